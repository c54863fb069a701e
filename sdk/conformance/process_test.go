package conformance

import (
	"encoding/json"
	"errors"
	"os/exec"
	"testing"
	"time"

	"github.com/hutch-sandbox/hutch/internal/testenv"
)

// A processRunner is a program that reads each call as a line of JSON, and answers with another.
type processRunner struct {
	process *exec.Cmd
	calls   *json.Encoder
	answers *json.Decoder
	models  bool
}

func startProcess(t *testing.T, process *exec.Cmd) *processRunner {
	process.Stderr, process.WaitDelay = t.Output(), patience
	stdin, stdout := must(process.StdinPipe()), must(process.StdoutPipe())
	testenv.Check(t, process.Start())
	r := &processRunner{process: process, calls: json.NewEncoder(stdin), answers: json.NewDecoder(stdout), models: true}
	t.Cleanup(func() {
		defer r.watch().Stop()
		if err := errors.Join(stdin.Close(), process.Wait()); err != nil {
			t.Errorf("the runner should end with its input: %v", err)
		}
	})
	return r
}

// watch kills a runner that hangs.
func (r *processRunner) watch() *time.Timer {
	return time.AfterFunc(patience, func() { _ = r.process.Process.Kill() })
}

func (r *processRunner) do(t *testing.T, call string, params any) (got answer) {
	defer r.watch().Stop()
	if err := errors.Join(r.calls.Encode([]any{call, params}), r.answers.Decode(&got)); err != nil {
		t.Fatalf("the runner has died, or hung, in %s or before: %v", call, err)
	}
	return got
}

func (r *processRunner) hasModels() bool { return r.models }
