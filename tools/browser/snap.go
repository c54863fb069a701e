package browser

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/hutch-sandbox/hutch/internal/result/advice"
	"github.com/hutch-sandbox/hutch/internal/sandbox/scratch"
	"github.com/hutch-sandbox/hutch/internal/sys/watchdog"
	"github.com/hutch-sandbox/hutch/tools/internal/tail"
)

// snapGrace is how long a snap has to end once its pipe is closed. Only so does it clear its own /tmp, which the
// host cannot reach. And it refuses signals from a host that has an AppArmor profile, such as the package's.
const snapGrace = 3 * time.Second

// snap is an application that snapd confines, as it does Ubuntu's Chromium. It sees neither the host's /tmp nor the
// hidden folders of the home, and would start with an empty profile in place of one that is there.
type snap struct {
	tool string // the command snap
	name string
}

// snapBehind finds the snap that program leads to, through links, or as a script that names one in snap/bin.
func snapBehind(program string) (snap, bool) {
	if s, ok := snapLinkedAt(program); ok {
		return s, true
	}
	file, err := os.Open(program)
	if err != nil {
		return snap{}, false
	}
	defer func() { _ = file.Close() }()
	text, _ := io.ReadAll(io.LimitReader(file, 64<<10))
	if !bytes.HasPrefix(text, []byte("#!")) {
		return snap{}, false
	}
	for _, name := range regexp.MustCompile(`(/[\w.-]+)*/snap/bin/[\w.-]+`).FindAll(text, -1) {
		if s, ok := snapLinkedAt(string(name)); ok {
			return s, true
		}
	}
	return snap{}, false
}

// snapLinkedAt follows links. The last before the command snap has the application's name.
func snapLinkedAt(name string) (snap, bool) {
	for range 40 {
		target, err := os.Readlink(name)
		if err != nil {
			break
		}
		if !filepath.IsAbs(target) {
			dir, _ := filepath.EvalSymlinks(filepath.Dir(name))
			target = filepath.Join(dir, target)
		}
		if filepath.Base(target) == "snap" {
			return snap{tool: target, name: filepath.Base(name)}, true
		}
		name = target
	}
	return snap{}, false
}

// folder asks the snap for the one that it shares with the user, and has snapd make it. That is usually
// ~/snap/NAME/common, but snapd can be set to keep it elsewhere, and goes by the user's account and not by HOME.
func (s snap) folder(ctx context.Context) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	var stderr tail.Buffer
	cmd := exec.CommandContext(ctx, s.tool, "run", "--shell", s.name, "-c", `printf '\n%s' "$SNAP_USER_COMMON"`)
	cmd.Env, cmd.Dir, cmd.Stderr, cmd.WaitDelay = []string{"PATH=/usr/bin:/bin"}, "/", &stderr, time.Second
	output, err := cmd.Output()
	dir := string(output[bytes.LastIndexByte(output, '\n')+1:]) // its launcher may print something first
	if err != nil || !filepath.IsAbs(dir) {
		said := strings.TrimSpace(stderr.String())
		return "", fmt.Errorf("the snap %s has no folder for this user's profile; name a Chromium that is not a snap with %v. It said: %q",
			s.name, advice.Chromium.To("PATH"), said[max(0, len(said)-400):])
	}
	return dir, nil
}

// settleInSnap makes the directory where the snap can reach it, and starts the watchdog that removes it.
func (p *process) settleInSnap(ctx context.Context, s snap) error {
	folder, err := s.folder(ctx)
	if err != nil {
		return err
	}
	prefix := filepath.Join(folder, dirPrefix)
	scratch.Sweep(prefix) // after a loss of power, since no boot clears this folder
	if p.snap, err = scratch.New(prefix); err != nil {
		return err
	}
	p.dir = p.snap.Name
	if p.watchdog, err = watchdog.StartPatient(snapGrace, p.dir); err != nil {
		p.snap.Remove()
	}
	return err
}
