//go:build linux

package jail

import (
	"errors"
	"math/rand/v2"
	"path"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/child"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/child/forked"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/seccomp"
	"github.com/hutch-sandbox/hutch/policy"
)

// Exec turns the process into the command. After an error, the caller kills it.
func (p *Process) Exec(e Exec) error {
	if !p.jail.shape.Namespaces {
		if err := p.enclose(e); err != nil {
			return err
		}
	}
	program := p.prepare(e)
	key := 0
	if (e.SingleProcess || p.jail.shape.Embedded) && p.jail.shape.Seccomp {
		key = int(rand.Uint64()) // the runtime's generator is a cryptographic one
		installFilter(program, seccomp.SingleProcess(uint64(key)), 0)
	}
	program.Step(VerbExec, e.Path)
	argv, env := program.Strings(e.Argv), program.Strings(e.Env)
	candidates := candidates(e)
	if e.Binary != 0 {
		program.Call(unix.SYS_EXECVEAT, program.File(e.Binary), "", argv, env, unix.AT_EMPTY_PATH, key)
		candidates = nil
	}
	for _, name := range candidates {
		program.Call(unix.SYS_EXECVE, name, argv, env, 0, 0, key)
		program.Tolerate(unix.ENOENT, unix.ENOTDIR, unix.EACCES)
	}
	p.child.SetDeadline(time.Now().Add(buildTimeout))
	reply, err := p.child.Run(program)
	if errors.Is(err, unix.ENOEXEC) && e.Binary == 0 && !e.SingleProcess { // a script without a #! line, which shells accept
		program = new(child.Program)
		program.Step(VerbExec, e.Path)
		argv = program.Strings(slices.Concat([]string{"sh", "-c", `exec "$0" "$@"`, e.Path}, e.Argv[1:]))
		program.Call(unix.SYS_EXECVE, "/bin/sh", argv, program.Strings(e.Env))
		_, err = p.child.Run(program)
	}
	switch {
	case Gone(err): // execve closed its socket
		return nil
	case errors.Is(err, unix.E2BIG):
		return &child.Error{Verb: VerbExec, Subject: e.Path, Errno: unix.E2BIG}
	case err != nil:
		return err
	case reply.Tolerated>>unix.EACCES&1 != 0:
		return &child.Error{Verb: VerbExec, Subject: e.Path, Errno: unix.EACCES}
	}
	return &child.Error{Verb: VerbExec, Subject: e.Path, Errno: unix.ENOENT}
}

func candidates(e Exec) (names []string) {
	if strings.Contains(e.Path, "/") {
		return []string{e.Path}
	}
	for dir := range strings.SplitSeq(e.SearchPath, ":") {
		if dir != "" {
			names = append(names, path.Join(dir, e.Path))
		}
	}
	return names
}

// prepare writes the steps that come before execve.
func (p *Process) prepare(e Exec) *child.Program {
	j, program := p.jail, new(child.Program)
	program.Step("set up", "the command's descriptors")
	for target, fd := range e.Files[:min(len(e.Files), forked.Control)] {
		if fd < 0 {
			program.Call(unix.SYS_DUP3, program.Call(unix.SYS_OPENAT, unix.AT_FDCWD, "/dev/null", unix.O_RDWR|unix.O_CLOEXEC), target, 0)
		} else {
			program.Call(unix.SYS_DUP3, program.File(fd), target, 0)
		}
	}
	program.Step("make a process group", "")
	program.Call(unix.SYS_SETPGID, 0, 0)
	if slave := p.Terminal[1]; slave >= 0 {
		program.Call(unix.SYS_IOCTL, program.File(slave), unix.TIOCSPGRP, program.Words(uint64(p.pid)))
	}
	program.Step(VerbChdir, e.Dir)
	program.Call(unix.SYS_CHDIR, e.Dir)

	program.Step("set resource limits", "")
	limit := func(resource int, value int64) {
		var own unix.Rlimit
		if value != policy.Unlimited && unix.Getrlimit(resource, &own) == nil {
			most := min(uint64(value), own.Max) // no process can raise its hard limit
			program.Call(unix.SYS_PRLIMIT64, 0, resource, program.Words(most, most), 0)
		}
	}
	limit(unix.RLIMIT_CORE, 1) // unlike 0, this also stops a dump through a pipe to a handler on the host
	limit(unix.RLIMIT_FSIZE, int64(j.limits.FileSize))
	if j.group == nil && j.shape.Namespaces && j.limits.Processes != policy.Unlimited {
		// The kernel counts this one for each user namespace. It lets one process too many start, so
		// that the supervisor can see the limit passed, and leaves room for a session's shepherds.
		spare := 2
		if p.shepherd {
			spare = 32
		}
		limit(unix.RLIMIT_NPROC, int64(j.limits.Processes+spare))
	} else if j.group == nil && j.limits.Processes != policy.Unlimited {
		// Here it counts all of the user's processes, so it can only stop a fork bomb between two samples.
		const othersMayStart = 1024
		limit(unix.RLIMIT_NPROC, int64(machineTasks()+othersMayStart+j.limits.Processes))
	}
	files := int64(j.limits.OpenFiles)
	if files == policy.Unlimited {
		files = 1 << 20
	}
	limit(unix.RLIMIT_NOFILE, files)
	program.Call(unix.SYS_RT_SIGPROCMASK, unix.SIG_SETMASK, program.Words(0), 0, 8)
	return program
}
