//go:build linux

package landlock

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/sandbox"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/broker"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/host"
	"github.com/hutch-sandbox/hutch/internal/sandbox/scratch"
	"github.com/hutch-sandbox/hutch/policy"
)

// Layout implements [sandbox.Sandbox].
func (s *Sandbox) Layout() sandbox.Layout {
	if s.scratch == nil { // the guest needs only a directory to stand in, where no relative name means a user's file
		return sandbox.Layout{Home: "/dev", Temp: "/tmp"}
	}
	own := s.scratch.Name + "/own" // beside home and tmp, and read-only
	// Without a directory for their locks and sockets, some programs make one in /tmp, whatever $TMPDIR says.
	env := append([]string{"GIT_CONFIG_SYSTEM=" + own + "/" + gitConfig, "XDG_RUNTIME_DIR=" + s.scratch.Temp(), "TMUX_TMPDIR=" + s.scratch.Temp()}, s.Shape.Env...)
	return sandbox.Layout{Home: cmp.Or(s.keptHome, s.scratch.Home()), Temp: s.scratch.Temp(), Files: own, Env: env}
}

// makeScratch makes the sandbox's directories and files, and removes those whose hosts were killed.
func (s *Sandbox) makeScratch() error {
	uid, gid := s.Shape.HostUID, s.Shape.HostGID
	parent, err := tempDir(uid)
	if err == nil {
		scratch.Sweep(parent + "/hutch-scratch-")
		s.scratch, err = scratch.New(parent + "/hutch-scratch-")
	}
	if err == nil && uid != os.Geteuid() {
		err = s.scratch.GiveTo(uid, gid)
		if errors.Is(err, unix.EINVAL) || errors.Is(err, unix.EPERM) {
			return s.Host.Lacks(host.Drop, err)
		}
	}
	if err != nil {
		return fmt.Errorf("make scratch space: %w; set TMPDIR to a writable directory", err)
	}
	own := s.Layout().Files
	err = cmp.Or(os.Mkdir(own, 0o755), os.Chmod(own, 0o755), scratch.WriteFiles(own, s.Shape.Files)) // whatever the umask
	for _, link := range s.Shape.Links {
		err = cmp.Or(err, s.link(link))
	}
	if s.brokered {
		err = cmp.Or(err, s.makeProvisions())
	}
	return err
}

// tempDir gives the real name of a directory for temporary files that a user can reach.
func tempDir(uid int) (string, error) {
	parent, err := filepath.Abs(os.TempDir())
	if err == nil {
		parent, err = filepath.EvalSymlinks(parent)
	}
	if err != nil {
		return "", err
	}
	for dir := parent; uid != os.Geteuid() && dir != "/"; dir = filepath.Dir(dir) {
		if info, err := os.Stat(dir); err != nil || info.Mode()&0o001 == 0 { // root's own is closed to the workload
			return "/tmp", nil
		}
	}
	return parent, nil
}

// link makes a link in home, where nothing has run yet.
func (s *Sandbox) link(link plan.Link) error {
	home := s.scratch.Home()
	for _, dir := range plan.Between(home, home+link.Name) {
		if err := os.Mkdir(dir, 0o700); err == nil {
			_ = os.Lchown(dir, s.Shape.HostUID, s.Shape.HostGID) // home has just been given to the same user
		} else if !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	return os.Symlink(link.Target, home+link.Name)
}

// Settle implements [sandbox.Sandbox].
func (s *Sandbox) Settle() {
	if s.scratch != nil && s.Shape.Scratch != policy.Unlimited {
		s.asOwner(s.scratch.Settle)
	}
}

// asOwner does work with the workload's rights over its files and processes.
func (s *Sandbox) asOwner(work func()) {
	broker.User{UID: s.Shape.HostUID, GID: s.Shape.HostGID, Powerful: true}.Do(work)
}

func (s *Sandbox) overScratch() bool {
	return s.scratch != nil && s.Shape.Scratch != policy.Unlimited && s.scratch.Outgrew(int64(s.Shape.Scratch), s.nameless)
}

// nameless gives the files in scratch space that are open and have no name, as a temporary file often has none.
func (s *Sandbox) nameless(yield func(fs.FileInfo) bool) {
	census := s.Census()
	for _, pid := range census.PIDs {
		for name, target := range census.Proc.OpenFiles(strconv.Itoa(pid)) {
			if !strings.HasSuffix(target, " (deleted)") || !plan.Within(target, s.scratch.Name) {
				continue
			}
			if info, err := os.Stat(name); err == nil && !yield(info) {
				return
			}
		}
	}
}

// Disk is part of a launch.Meter.
func (s *Sandbox) Disk() (used, total int64) {
	var disk unix.Statfs_t
	if s.scratch == nil || unix.Statfs(s.scratch.Name, &disk) != nil { // the sandbox is closed
		return 0, 0
	}
	s.asOwner(func() { used = s.scratch.Used() })
	if s.Shape.Scratch == policy.Unlimited {
		return used, used + int64(disk.Bavail)*disk.Bsize
	}
	return used, int64(s.Shape.Scratch)
}
