package mcp

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"
)

// inherited are the variables that the official SDKs, and so most editors, hand to a server.
const inherited = "HOME LOGNAME PATH SHELL TERM USER"

// watchdog leads a server's process group, and kills it when the host's end of a pipe closes, as it does
// even after kill -9. While it is unreaped, the group's number cannot pass to a stranger.
const watchdog = `trap '' HUP INT TERM; read _; kill -s TERM 0; sleep 1; kill -s KILL 0`

// hostChild is a command with no sandbox, in a process group of its own.
type hostChild struct {
	cmd, leader *exec.Cmd
	lifeline    io.Closer
	outputs     []*os.File
	copies      sync.WaitGroup

	mu     sync.Mutex
	reaped bool
}

func validateEnv(env map[string]string) error {
	for name, value := range env {
		if name == "" || strings.ContainsAny(name, "=\x00") || strings.Contains(value, "\x00") {
			return errors.New(`an entry of its "env" is not valid; write them as in {"NAME": "value"}`)
		}
	}
	return nil
}

func (s *Server) startOnHost(stdin *os.File, stdout, stderr io.Writer) (child, error) {
	env := map[string]string{}
	for name := range strings.FieldsSeq(inherited) {
		if value, ok := os.LookupEnv(name); ok {
			env[name] = value
		}
	}
	maps.Copy(env, s.Env)
	if info, err := os.Stat(cmp.Or(s.Dir, ".")); s.Dir != "" && (err != nil || !info.IsDir()) {
		return nil, fmt.Errorf(`its "cwd", %s, is not a directory; create or correct it`, s.Dir)
	}
	path, err := lookUp(s.Command, env["PATH"])
	if err != nil {
		return nil, err
	}
	c := &hostChild{cmd: &exec.Cmd{Path: path, Args: append([]string{s.Command}, s.Args...), Env: []string{}, Dir: s.Dir, Stdin: stdin}}
	for _, name := range slices.Sorted(maps.Keys(env)) {
		c.cmd.Env = append(c.cmd.Env, name+"="+env[name])
	}
	if err := c.startLeader(); err != nil {
		return nil, fmt.Errorf(`cannot start /bin/sh, which watches a server that has no "policy": %w`, err)
	}
	if err := c.start(stdout, stderr); err != nil {
		c.release()
		if failure, ok := errors.AsType[*os.PathError](err); ok {
			err = failure.Err
		}
		return nil, fmt.Errorf(`cannot start %s: %w; check its "command"`, program(s.Command), err)
	}
	return c, nil
}

// lookUp finds a command on the server's own PATH, which may not be the host's.
func lookUp(command, path string) (string, error) {
	if strings.Contains(command, "/") {
		return command, nil
	}
	for _, dir := range filepath.SplitList(path) {
		if found, err := exec.LookPath(filepath.Join(dir, command)); err == nil && filepath.IsAbs(dir) {
			return found, nil
		}
	}
	if strings.Contains(command, " ") {
		return "", errors.New(`its "command" holds spaces; keep only the program there, and put the rest in "args"`)
	}
	return "", fmt.Errorf(`%s is not on PATH; install it, or give its full path as the "command"`, program(command))
}

// program names a command without the arguments, and so the secrets, that may have been put with it.
func program(command string) string {
	if first, _, spaced := strings.Cut(command, " "); spaced {
		return first + " ..."
	}
	return command
}

func (c *hostChild) startLeader() (err error) {
	c.leader = exec.Command("/bin/sh", "-c", watchdog)
	c.leader.Env, c.leader.Dir = []string{"PATH=/usr/bin:/bin"}, "/"
	c.leader.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if c.lifeline, err = c.leader.StdinPipe(); err != nil {
		return err
	}
	return c.leader.Start()
}

// start has pipes of its own, since with exec's, Wait would wait for whatever the server leaves running.
func (c *hostChild) start(stdout, stderr io.Writer) error {
	var ends []io.Writer
	for _, to := range []io.Writer{stdout, stderr} {
		r, w, err := os.Pipe()
		if err != nil {
			return err
		}
		defer func() { _ = w.Close() }()
		c.outputs, ends = append(c.outputs, r), append(ends, w)
		c.copies.Go(func() {
			_, _ = io.Copy(to, r)
			_ = r.Close()
		})
	}
	c.cmd.Stdout, c.cmd.Stderr = ends[0], ends[1]
	c.cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: c.leader.Process.Pid}
	return c.cmd.Start()
}

func (c *hostChild) signal(signal syscall.Signal) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.reaped {
		_ = syscall.Kill(-c.leader.Process.Pid, signal)
	}
	if signal == syscall.SIGKILL && c.cmd.Process != nil {
		_ = c.cmd.Process.Kill() // it may have left the group
	}
}

// release kills the rest of the group.
func (c *hostChild) release() {
	c.signal(syscall.SIGKILL)
	c.mu.Lock()
	c.reaped = true
	c.mu.Unlock()
	_ = c.leader.Wait()
	_ = c.lifeline.Close()
}

func (c *hostChild) wait() string {
	_ = c.cmd.Wait() // the state says it
	c.release()
	giveUp := time.AfterFunc(grace, func() { // a daemon that left the group may hold the pipes
		for _, output := range c.outputs {
			_ = output.Close()
		}
	})
	defer giveUp.Stop()
	c.copies.Wait()
	return fmt.Sprintf("it ended (%v)", c.cmd.ProcessState)
}
