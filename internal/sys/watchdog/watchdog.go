// Package watchdog kills a process group when the host dies, even by kill -9. A watchdog is a /bin/sh that
// waits for the host's end of a pipe to close, so there is none on Windows.
package watchdog

import (
	_ "embed"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"time"
)

//go:embed watchdog.sh
var script string

// A Watchdog is one such shell. Keep it reachable until Wait or Dismiss: the garbage collector would close its pipe.
type Watchdog struct {
	shell    *exec.Cmd
	lifeline io.WriteCloser
}

// Start starts a watchdog in a session of its own. It kills the group that is given to Watch, and then
// removes dir, unless that is empty. dir must be absolute.
func Start(dir string) (*Watchdog, error) { return start(ownSession(), 0, dir) }

// StartPatient is like [Start], but sends SIGTERM first, and gives the group that grace to end by itself.
func StartPatient(grace time.Duration, dir string) (*Watchdog, error) {
	return start(ownSession(), grace, dir)
}

// StartLeader starts a watchdog that leads a new process group, for other processes to join. It sends them
// SIGTERM, and SIGKILL after the grace, which is rounded up to seconds. The group's number cannot pass to a
// stranger before Wait or Dismiss.
func StartLeader(grace time.Duration) (w *Watchdog, group int, err error) {
	if w, err = start(OwnGroup(), grace, ""); err != nil {
		return nil, 0, err
	}
	group = w.shell.Process.Pid
	if err := w.Watch(group); err != nil {
		w.Dismiss()
		return nil, 0, err
	}
	return w, group, nil
}

func start(attributes *syscall.SysProcAttr, grace time.Duration, dir string) (*Watchdog, error) {
	seconds := int((grace + time.Second - 1) / time.Second)
	shell := exec.Command("/bin/sh", "-c", script, "hutch-watchdog", strconv.Itoa(seconds), dir)
	shell.Env, shell.Dir, shell.SysProcAttr = []string{"PATH=/usr/bin:/bin:" + os.Getenv("PATH")}, "/", attributes
	lifeline, err := shell.StdinPipe()
	if err != nil {
		return nil, err
	}
	if err := shell.Start(); err != nil {
		return nil, err
	}
	return &Watchdog{shell, lifeline}, nil
}

// Watch names the process group, once. Call Trigger or Dismiss as soon as the group has ended, before its
// number can be another's.
func (w *Watchdog) Watch(group int) error {
	if group <= 1 { // to kill, these mean the watchdog's own group, and every process
		return fmt.Errorf("%d is not a process group to watch", group)
	}
	_, err := fmt.Fprintln(w.lifeline, group)
	return err
}

// Trigger makes the watchdog act as if the host had died. It does not wait, and may be called again.
func (w *Watchdog) Trigger() { _ = w.lifeline.Close() }

// Wait waits until a triggered watchdog has done its work.
func (w *Watchdog) Wait() { _ = w.shell.Wait() }

// Dismiss ends the watchdog, and leaves the group and the directory alone.
func (w *Watchdog) Dismiss() {
	_ = w.shell.Process.Kill()
	w.Wait() // it closes the lifeline
}
