package typescript

import (
	"context"
	"errors"
	"io"
	"os"

	"github.com/hutch-sandbox/hutch/internal/agent/process"
	"github.com/hutch-sandbox/hutch/internal/reexec"
	"github.com/hutch-sandbox/hutch/internal/sandbox/launch"
	"github.com/hutch-sandbox/hutch/policy"
)

// threads keeps Go from starting some for every processor, which count against the limit on processes.
const threads = "2"

// AsCommand runs the compiler as one of the machine's commands. That is for an agent whose binary they can execute.
func AsCommand(start process.Starter) Starter {
	return func(ctx context.Context) (io.ReadWriter, error) {
		theirs, requests, err := os.Pipe()
		if err != nil {
			return nil, err
		}
		answers, printed := io.Pipe()
		release := func() { _, _, _ = theirs.Close(), requests.Close(), printed.Close() }
		running, err := start(ctx, process.Command{
			Argv: []string{"/proc/self/exe"}, Dir: "/",
			Env:   map[string]string{reexec.Variable: string(reexec.Cells), "GOMAXPROCS": threads},
			Stdin: theirs, Stdout: printed, Stderr: io.Discard,
		})
		if err != nil {
			release()
			return nil, err
		}
		context.AfterFunc(ctx, func() { _ = answers.Close() }) // or Wait would wait for a reader
		go func() {
			running.Wait()
			release()
		}()
		return struct {
			io.Reader
			io.Writer
		}{answers, requests}, nil
	}
}

// InSandbox runs the compiler in a sandbox of its own, which has no grant and no network. run makes a Runner's
// command with the context, and waits for it.
func InSandbox(run func(ctx context.Context) error) Starter {
	return func(ctx context.Context) (io.ReadWriter, error) {
		d, ended := &driver{started: make(chan io.ReadWriter, 1)}, make(chan error, 1)
		go func() { ended <- run(launch.WithDriver(ctx, d)) }()
		select {
		case bridge := <-d.started:
			return bridge, nil
		case err := <-ended:
			return nil, errors.Join(errors.New("it ended at once"), err)
		}
	}
}

// driver is a [launch.Sealed] that hands out the bridge.
type driver struct{ started chan io.ReadWriter }

func (*driver) Describe(int64) (launch.Program, error) {
	return launch.Program{
		Argv: reexec.Cells.Argv(onBridge), Env: []string{reexec.Cells.Env(), "GOMAXPROCS=" + threads},
		Self: true, EmptyEnv: true, Unpooled: true,
	}, nil
}

func (*driver) Seal(limits *policy.Limits) bool {
	limits.Memory = memory
	return true
}

func (d *driver) Drive(ctx context.Context, process launch.Process) {
	d.started <- process.Bridge
	<-ctx.Done()
}

func (*driver) Conclude(exitCode int, _ string) launch.Outcome {
	return launch.Outcome{ExitCode: exitCode}
}
