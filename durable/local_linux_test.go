package durable_test

import (
	"bytes"
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/machine"
	"github.com/hutch-sandbox/hutch/machine/local"
	"github.com/hutch-sandbox/hutch/policy"
	"github.com/hutch-sandbox/hutch/remote/wire"
)

func TestAnApplicationsOwnWorkflowOnARealMachine(t *testing.T) {
	root := t.TempDir()
	backend, err := local.New(local.Config{Dir: t.TempDir(), Workspace: root})
	testenv.Check(t, err)
	a := newApp(t, backend)
	spec := machine.Spec{Policy: machine.DefaultPolicy(), Workspace: ".", Step: ".", Secrets: map[string]string{"KEY": "the-real-value"}}
	spec.Policy.Network.Allow, spec.Policy.Secrets = []string{"example.test"}, []policy.Secret{{Name: "KEY", Hosts: []string{"example.test"}}}
	a.body = a.job(spec)
	a.start()
	const command = "echo ran >>runs; echo one; for i in $(seq 2000); do [ -e go ] && break; sleep 0.05; done; echo two"
	a.run("w", command)
	testenv.Eventually(t, "output", func() bool {
		n, _ := a.jobs.Output(t.Context(), new(bytes.Buffer), "e", wire.Stdout, 0)
		return n > 0
	})
	a.stop()
	testenv.Check(t, os.WriteFile(root+"/go", nil, 0o644))
	a.start()

	result, err := a.run("w", command).GetResult()
	if runs, _ := os.ReadFile(root + "/runs"); err != nil || result.Stdout != "one\ntwo\n" || string(runs) != "ran\n" {
		t.Fatalf("got %+v, %v, having run as %q", result, err, runs)
	}
	var rest bytes.Buffer
	if _, err := a.jobs.Output(t.Context(), &rest, "e", wire.Stdout, 2); err != nil || rest.String() != "e\ntwo\n" {
		t.Errorf("got %q, %v", rest.String(), err)
	}
	if events, err := a.jobs.Events(t.Context(), "e", 0); err != nil || !bytes.Contains(events[0].Payload, []byte(`"runs"`)) {
		t.Errorf("got %v, %v", events, err)
	}
	checkpoints, _ := json.Marshal(a.steps("w"))
	if text := string(checkpoints); strings.Contains(text, "the-real-value") || !strings.Contains(text, "KEY") {
		t.Errorf("the checkpoints are %s", text)
	}
}
