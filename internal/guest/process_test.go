//go:build unix

package guest_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/hutch-sandbox/hutch/internal/guest"
	"github.com/hutch-sandbox/hutch/internal/guest/guesttest"
	"github.com/hutch-sandbox/hutch/internal/testenv"
)

const testMemory = 256 << 20

// A process is a guest with no sandbox, and the host's end of its bridge.
type process struct {
	net.Conn
	cmd            *exec.Cmd
	stdout, stderr bytes.Buffer
}

func start(ctx context.Context, rt guest.Runtime, dir string, memory int64) (*process, error) {
	launch, err := guest.Describe(rt, dir, memory)
	if err != nil {
		return nil, err
	}
	for name, content := range launch.Files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644); err != nil {
			return nil, err
		}
	}
	program := launch.Argv[0]
	if launch.Self {
		if program, err = os.Executable(); err != nil {
			return nil, err
		}
	}

	syscall.ForkLock.RLock()
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err == nil {
		syscall.CloseOnExec(fds[0])
		syscall.CloseOnExec(fds[1])
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return nil, err
	}
	ours, theirs := os.NewFile(uintptr(fds[0]), "host"), os.NewFile(uintptr(fds[1]), "guest")
	p := &process{cmd: exec.CommandContext(ctx, program, launch.Argv[1:]...)}
	p.cmd.Env = append(launch.Env, "PATH="+os.Getenv("PATH"), "HOME="+dir)
	p.cmd.Dir = dir
	p.cmd.Stdout, p.cmd.Stderr = &p.stdout, &p.stderr
	p.cmd.ExtraFiles = []*os.File{theirs}
	if p.Conn, err = net.FileConn(ours); err == nil {
		err = p.cmd.Start()
	}
	return p, errors.Join(err, ours.Close(), theirs.Close())
}

// Close hangs up, and waits for the guest to exit of its own accord.
func (p *process) Close() error {
	return errors.Join(p.Conn.Close(), p.cmd.Wait())
}

// A booted is a guest that is ready for its script.
type booted struct {
	*guest.Guest
	process   *process
	compilers atomic.Int32
}

func boot(t testing.TB, rt guest.Runtime, memory int64, cfg guest.Config) *booted {
	t.Helper()
	guesttest.Require(t, rt)
	dir := t.TempDir()
	p, err := start(t.Context(), rt, dir, memory)
	testenv.Check(t, err)
	b := &booted{process: p}
	if cfg.StartCompiler == nil {
		cfg.StartCompiler = func(ctx context.Context) (io.ReadWriteCloser, error) {
			b.compilers.Add(1)
			return start(ctx, guest.Embedded, dir, memory)
		}
	}
	if b.Guest, err = guest.Connect(t.Context(), p, cfg); err != nil {
		t.Fatalf("%v\n%s", err, &p.stderr)
	}
	t.Cleanup(b.Close)
	return b
}

// run runs a script, and waits for the guest to exit.
func (b *booted) run(t testing.TB, req guest.Request) guesttest.Outcome {
	result, err := b.Run(t.Context(), req)
	b.Close()
	return guesttest.Outcome{Result: result, Err: err, Stdout: b.process.stdout.String(), Stderr: b.process.stderr.String()}
}
