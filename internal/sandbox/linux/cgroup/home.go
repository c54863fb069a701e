//go:build linux

// Package cgroup makes one control group for each sandbox, on cgroup v2 or v1. They are beneath this process's own
// cgroup, or the one that HUTCH_CGROUP names.
//
// A v2 cgroup cannot both hold processes and limit its children, so hutch's own processes live in a leaf:
//
//	home               has the controllers switched on, and no process
//	├── hutch.host     the host, if home was its own cgroup, and the keepers of machines
//	└── hutch-PID-ID   a sandbox
package cgroup

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

// The controllers that hutch uses. On v2 they share one directory.
const (
	memory = iota
	pids
	cpu
	controllers
)

// hostLeaf holds hutch's own processes in a v2 Home.
const hostLeaf = "hutch.host"

// variable names the directory of a v2 cgroup to use in place of this process's own.
const variable = "HUTCH_CGROUP"

// Home is the place where this process can make groups.
type Home struct {
	Version int
	dirs    [controllers]string
	joined  bool     // this process was never in it: it is named, or the parent of the leaf
	vacated bool     // this process has left it for the leaf, and so may put it back as it was
	inUse   *os.File // holds a shared lock on a v2 Home, which keeps others from putting it back
}

// A process has one Home, however many Runners share it.
var shared struct {
	sync.Mutex
	home      *Home
	users     int
	survivors bool
}

// ExpectSurvivors says that sandboxes will outlive this process or its parent. From then on, [Acquire] does not
// take a cgroup in which systemd would have to start that process again.
func ExpectSurvivors() {
	shared.Lock()
	defer shared.Unlock()
	shared.survivors = true
}

// Acquire finds the Home. The error says why there is none. Each success needs a [Home.Release].
func Acquire() (*Home, error) {
	shared.Lock()
	defer shared.Unlock()
	if shared.home == nil {
		home, err := find()
		if err == nil {
			err = home.claim(shared.survivors)
		}
		if err != nil {
			return nil, err
		}
		shared.home = home
	}
	shared.users++
	return shared.home, nil
}

// Release gives the Home up. The last release puts this process's cgroup back as it was, unless another
// process still has sandboxes there.
func (h *Home) Release() {
	shared.Lock()
	defer shared.Unlock()
	shared.users--
	if shared.users == 0 && h.leave() {
		shared.home = nil
	}
}

func find() (*Home, error) {
	membership, err1 := os.ReadFile("/proc/self/cgroup")
	mounts, err2 := os.ReadFile("/proc/self/mountinfo")
	if err := errors.Join(err1, err2); err != nil {
		return nil, err
	}
	home, err := locate(string(membership), string(mounts))
	if dir := os.Getenv(variable); dir != "" && err == nil && home.Version == 2 {
		return named(dir)
	}
	return home, err
}

// named gives the Home that [variable] names. In a plain directory, limits would be files that hold nothing back.
func named(dir string) (*Home, error) {
	var stat unix.Statfs_t
	if err := unix.Statfs(dir, &stat); err != nil {
		return nil, fmt.Errorf("%s names %s: %w", variable, dir, err)
	}
	if !filepath.IsAbs(dir) || stat.Type != unix.CGROUP2_SUPER_MAGIC {
		return nil, fmt.Errorf("%s is %s, which is not the absolute name of a v2 cgroup's directory", variable, dir)
	}
	return &Home{Version: 2, dirs: [...]string{dir, dir, dir}, joined: true}, nil
}

// locate finds this process's directories from the text of /proc/self/cgroup and /proc/self/mountinfo.
func locate(membership, mounts string) (*Home, error) {
	dir := func(controller string) string {
		for line := range strings.Lines(membership) {
			fields := strings.SplitN(strings.TrimSuffix(line, "\n"), ":", 3)
			if len(fields) == 3 && slices.Contains(strings.Split(fields[1], ","), controller) {
				return mounted(mounts, controller, fields[2])
			}
		}
		return ""
	}
	if v1 := [...]string{dir("memory"), dir("pids"), dir("cpuacct")}; !slices.Contains(v1[:], "") {
		return &Home{Version: 1, dirs: v1}, nil
	}
	if own := dir(""); own != "" {
		v2 := strings.TrimSuffix(own, "/"+hostLeaf) // a process that was born in the leaf shares its Home
		return &Home{Version: 2, dirs: [...]string{v2, v2, v2}, joined: v2 != own}, nil
	}
	return nil, errors.New("no cgroup file system with the memory and pids controllers is mounted")
}

// mounted gives the directory of a cgroup in the hierarchy of a v1 controller, or of v2 for "".
func mounted(mounts, controller, cgroup string) (dir string) {
	for line := range strings.Lines(mounts) {
		before, after, ok := strings.Cut(line, " - cgroup")
		mount, source := strings.Fields(before), strings.Fields(after)
		if !ok || len(mount) < 5 || len(source) < 2 || strings.HasPrefix(after, "2") != (controller == "") {
			continue
		}
		if controller != "" && !slices.Contains(strings.Split(source[len(source)-1], ","), controller) {
			continue
		}
		if outside(mount[3]) || outside(cgroup) {
			continue
		}
		if below, err := filepath.Rel(unescape(mount[3]), cgroup); err == nil && filepath.IsLocal(below) {
			dir = filepath.Join(unescape(mount[4]), below) // a later mount covers an earlier one
		}
	}
	return dir
}

// outside says whether a cgroup's name leaves this process's cgroup namespace. Such a name does not tell
// which directory is ours, and the wrong one would let sandboxes out from under the host's own limits.
func outside(name string) bool { return strings.HasPrefix(name+"/", "/../") }

// unescape decodes a name in mountinfo. The names of systemd's cgroups often hold a backslash.
func unescape(name string) string {
	if !strings.Contains(name, `\`) {
		return name
	}
	return strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`).Replace(name)
}

func write(path, text string) error {
	fd, err := unix.Open(path, unix.O_WRONLY|unix.O_CLOEXEC, 0)
	if err == nil {
		for err = unix.EINTR; err == unix.EINTR; { // a limit on memory gives up at any signal, and Go sends its own
			_, err = unix.Write(fd, []byte(text))
		}
		_ = unix.Close(fd)
	}
	if err != nil {
		return &os.PathError{Op: "write " + text + " to", Path: path, Err: err}
	}
	return nil
}
