//go:build linux

package agent

import (
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/agent/shepherd"
	"github.com/hutch-sandbox/hutch/remote/wire"
)

// Processes gives the Runner of an agent that is its machine's first process, or stands in for it.
// Commands are its descendants, with its user and its environment. It first hides this process from them.
func Processes() (Runner, error) {
	wipeEnvironment()
	if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
		return nil, fmt.Errorf("cannot hide the agent's memory: %w", err)
	}
	flock, err := shepherd.NewFlock()
	if err != nil {
		return nil, err
	}
	base := map[string]string{"PATH": "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"}
	for _, entry := range os.Environ() {
		name, value, _ := strings.Cut(entry, "=")
		base[name] = value
	}
	return func(ctx context.Context, command Command) Exit {
		env := maps.Clone(base)
		env["PWD"] = command.Dir
		maps.Copy(env, command.Env)
		order := shepherd.Order{Argv: command.Argv, Dir: command.Dir}
		for _, name := range slices.Sorted(maps.Keys(env)) {
			order.Env = append(order.Env, name+"="+env[name])
		}
		kills := memoryKills()
		outcome := withPipes(command, func(stdio [3]*os.File) shepherd.Outcome { return flock.Run(ctx, order, stdio) })
		exit := Exit{Code: outcome.Code}
		if outcome.Problem != "" {
			exit.Error = &wire.Problem{Code: "spawn_failed", Message: outcome.Problem}
		} else if exit.Code != 0 && ctx.Err() == nil && memoryKills() > kills {
			exit.OOM, exit.Error = true, &wire.Problem{Code: "memory_limit", Message: "the machine ran out of memory; ask for more"}
		}
		return exit
	}, nil
}

// withPipes copies the output of run, which returns when the command's processes are dead.
func withPipes(command Command, run func([3]*os.File) shepherd.Outcome) shepherd.Outcome {
	stdio := [3]*os.File{command.Stdin}
	var copying sync.WaitGroup
	defer copying.Wait()
	for i, to := range []io.Writer{command.Stdout, command.Stderr} {
		from, theirs, err := os.Pipe()
		if err != nil {
			return shepherd.Outcome{Code: 127, Problem: "cannot make a pipe: " + err.Error()}
		}
		stdio[i+1] = theirs
		defer func() { // another command may hold the pipe open, so its end is not waited for
			_ = theirs.Close()
			_ = from.SetReadDeadline(time.Now())
		}()
		copying.Go(func() { copyPipe(to, from) })
	}
	return run(stdio)
}

// copyPipe copies until the pipe ends or its deadline passes, and then what it still holds.
func copyPipe(to io.Writer, from *os.File) {
	defer func() { _ = from.Close() }()
	buffer := make([]byte, 64<<10)
	_, _ = io.CopyBuffer(to, struct{ io.Reader }{from}, buffer)
	left := 0
	if raw, err := from.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { left, _ = unix.IoctlGetInt(int(fd), unix.TIOCINQ) })
	}
	_ = from.SetReadDeadline(time.Time{})
	for left > 0 {
		_ = from.SetReadDeadline(time.Now().Add(time.Second)) // in case another reader took it
		n, err := from.Read(buffer[:min(left, len(buffer))])
		_, _ = to.Write(buffer[:n])
		if err != nil {
			return
		}
		left -= n
	}
}

// memoryKills counts the processes that the kernel has killed in the container's cgroup.
func memoryKills() int {
	for _, name := range []string{"/sys/fs/cgroup/memory.events", "/sys/fs/cgroup/memory/memory.oom_control"} {
		text, _ := os.ReadFile(name)
		fields := strings.Fields(string(text))
		if i := slices.Index(fields, "oom_kill"); i >= 0 && i+1 < len(fields) {
			count, _ := strconv.Atoi(fields[i+1])
			return count
		}
	}
	return 0
}

// wipeEnvironment blanks what /proc/PID/environ shows, which some capabilities can read even of a process
// that is not dumpable. Go has its own copy.
func wipeEnvironment() {
	const envStart = 50 - 3 // proc_pid_stat(5) counts from 1, and two fields precede
	stat, _ := os.ReadFile("/proc/self/stat")
	fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
	if len(fields) < envStart+2 {
		return
	}
	from, _ := strconv.ParseInt(fields[envStart], 10, 64)
	to, _ := strconv.ParseInt(fields[envStart+1], 10, 64)
	if memory, err := os.OpenFile("/proc/self/mem", os.O_WRONLY, 0); err == nil {
		if 0 < from && from < to {
			_, _ = memory.WriteAt(make([]byte, to-from), from)
		}
		_ = memory.Close()
	}
}
