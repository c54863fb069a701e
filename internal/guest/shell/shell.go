// Package shell is the guest for shell scripts. It takes a script from the
// bridge and hands it to a shell through a pipe, so that the source and the
// variables are in no argument, no file and no /proc/PID/environ of the shell's.
// The shell has the guest's stdout and stderr, and the script's context, unless
// that is null, as JSON on its stdin.
//
// Its initialiser takes over a process that was started as this guest.
package shell

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"

	"github.com/hutch-sandbox/hutch/internal/config/envrule"
	"github.com/hutch-sandbox/hutch/internal/guest/bridge"
	"github.com/hutch-sandbox/hutch/internal/guest/wire"
	"github.com/hutch-sandbox/hutch/internal/reexec"
)

func init() { reexec.Shell.Enter(serve) }

// loader reads the assignments that parcel wrote to descriptor 3, and closes that.
// It runs them out of sight of -x and -v, and then the script. Being one line, it
// keeps line numbers true.
const loader = `{ hutch_source=$(command -p cat <&3) || exit 126; eval "$hutch_source"; } 2>/dev/null; ` +
	`exec 3<&-; eval "unset hutch_source; $hutch_source"`

// readOnly lists the variables that some shell refuses to assign.
const readOnly = " BASHOPTS BASH_VERSINFO EUID OPTIND PPID SHELLOPTS UID "

// parcel gives the commands that export the run's variables and set hutch_source
// to the script. The variables that a shell can't export are returned as NAME=VALUE.
func parcel(req wire.Request) (commands string, others []string) {
	quote := func(s string) string { return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'" }
	var text strings.Builder
	for name, value := range req.Env {
		if envrule.ValidName(name) && !strings.ContainsAny(name, ".-") && !strings.Contains(readOnly, " "+name+" ") {
			text.WriteString("export " + name + "=" + quote(value) + "\n")
		} else {
			others = append(others, name+"="+value)
		}
	}
	return text.String() + "hutch_source=" + quote(req.Source), others
}

// A lastWord is a stream that says when it has carried the answer to run.
type lastWord struct {
	*os.File
	answering atomic.Bool
	written   chan struct{}
}

func (w *lastWord) Write(p []byte) (int, error) {
	last := w.answering.Swap(false)
	n, err := w.File.Write(p)
	if last {
		close(w.written)
	}
	return n, err
}

// serve runs one script, and returns the guest's exit status.
func serve() int {
	for name := range strings.SplitSeq(os.Getenv(wire.LaunchVars), ",") {
		_ = os.Unsetenv(name)
	}
	stream := &lastWord{File: os.NewFile(wire.Descriptor, "bridge"), written: make(chan struct{})}
	status := 1
	conn := bridge.New(context.Background(), stream, func(ctx context.Context, call bridge.Request) (any, error) {
		if call.Method != wire.MethodRun || call.Notification {
			return nil, bridge.MethodNotFound(call.Method)
		}
		defer stream.answering.Store(true)
		var req wire.Request
		if err := json.Unmarshal(call.Params, &req); err != nil {
			return nil, &bridge.Error{Code: bridge.CodeInvalidParams, Message: err.Error()}
		}
		code, err := run(ctx, req)
		if err != nil {
			return nil, err
		}
		status = code
		return wire.Result{Value: json.RawMessage("null"), ExitCode: code}, nil
	}, bridge.Limits{Requests: 1})

	// This fails only if the host has gone, which is seen next.
	_ = conn.Notify(context.Background(), wire.MethodReady, wire.Ready{Protocol: wire.Protocol})
	select {
	case <-stream.written:
		return status
	case <-conn.Done():
		return 0
	}
}

// run runs the script and returns its exit status.
func run(ctx context.Context, req wire.Request) (int, error) {
	if strings.Contains(req.Source, "\x00") {
		return 0, errors.New("a shell script can't contain a NUL character")
	}
	argv, err := interpreter(req.Source)
	if err != nil {
		return 0, err
	}
	if req.Compiled != nil && req.Compiled.Check {
		return 0, check(ctx, argv, req)
	}
	if req.Dir != "" {
		if err := os.Chdir(req.Dir); err != nil {
			return 0, fmt.Errorf("can't work in %s; grant it with %s: %w", req.Dir, req.Terms.Read, errors.Unwrap(err))
		}
	}
	commands, env := parcel(req)
	source, err := pipeOf(commands)
	if err != nil {
		return 0, err
	}
	cmd := exec.CommandContext(ctx, argv[0], append(argv[1:], "-c", loader, req.File)...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	cmd.ExtraFiles = []*os.File{source} // this takes the bridge's number, which hides the bridge
	cmd.Env = append(os.Environ(), env...)
	if string(req.Context) != "null" {
		if cmd.Stdin, err = pipeOf(string(req.Context) + "\n"); err != nil {
			return 0, err
		}
	}

	err = cmd.Run()
	if cmd.ProcessState == nil {
		return 0, fmt.Errorf("start the shell: %w", err)
	}
	if status, ok := cmd.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return 128 + int(status.Signal()), nil
	}
	return cmd.ProcessState.ExitCode(), nil
}

// pipeOf returns a pipe from which text can be read. What the shell leaves
// unread goes when this process exits.
func pipeOf(text string) (*os.File, error) {
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	go func() {
		_, _ = io.WriteString(w, text)
		_ = w.Close()
	}()
	return r, nil
}

// interpreter returns the shell and the options that a #! line asks for, or /bin/sh.
func interpreter(source string) ([]string, error) {
	first, _, _ := strings.Cut(source, "\n")
	line, ok := strings.CutPrefix(first, "#!")
	argv := strings.Fields(line)
	if !ok || len(argv) == 0 {
		return []string{"/bin/sh"}, nil
	}
	if path.Base(argv[0]) == "env" && len(argv) > 1 {
		argv = argv[1:]
		if argv[0] == "-S" && len(argv) > 1 {
			argv = argv[1:]
		}
	}
	if !slices.Contains([]string{"sh", "ash", "bash", "dash", "ksh", "zsh"}, path.Base(argv[0])) {
		return nil, fmt.Errorf("the #! line names %.80q, which is not sh, ash, bash, dash, ksh or zsh; use hutch run", argv[0])
	}
	if _, err := exec.LookPath(argv[0]); err != nil { // a script's author cannot have a host's file brought in
		argv[0] = path.Base(argv[0])
	}
	return slices.DeleteFunc(argv, func(arg string) bool { return arg == "-" || arg == "--" }), nil
}
