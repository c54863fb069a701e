package kube_test

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/machine"
	"github.com/hutch-sandbox/hutch/machine/internal/machinetest"
	"github.com/hutch-sandbox/hutch/machine/kube"
)

func ExampleNew() {
	_, err := kube.New(kube.Config{
		Installation: "example",
		Agent:        "registry.example.com/hutch:1",
		NodeSelector: map[string]string{"pool": "jobs"},
		Tolerations:  []string{"pool=jobs:Never"},
	})
	fmt.Println(err)
	// Output: the toleration "pool=jobs:Never" is not like KEY, KEY=VALUE or KEY=VALUE:NoSchedule
}

func kubeconfig(t *testing.T, server string) string {
	file := filepath.Join(t.TempDir(), "kubeconfig")
	text := fmt.Sprintf("{current-context: c, contexts: [{name: c, context: {cluster: c}}], clusters: [{name: c, cluster: {server: %q}}]}", server)
	testenv.Check(t, os.WriteFile(file, []byte(text), 0o600))
	return file
}

// mock is a back end on an API that lists those pods, and gives that answer to all else.
func mock(t *testing.T, pods string, status int, body string) *kube.Backend {
	server := machinetest.Serve(t, "", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if strings.HasSuffix(r.URL.Path, "/pods") {
			_, _ = io.WriteString(w, `{"apiVersion": "v1", "kind": "PodList", "items": [`+pods+`]}`)
		} else {
			w.WriteHeader(status)
			_, _ = io.WriteString(w, body)
		}
	})
	b, err := kube.New(kube.Config{Installation: "test", Agent: "hutch", Kubeconfig: kubeconfig(t, server.URL)})
	testenv.Check(t, err)
	return b
}

func TestAnOutageIsNotDeath(t *testing.T) {
	for status, body := range map[int]string{
		500: "busy", 404: "page not found", 200: "<html>", 403: `{"apiVersion": "v1", "kind": "Status", "status": "Failure", "reason": "Forbidden"}`,
	} {
		b := mock(t, "", status, body)
		if l, err := b.Liveness(t.Context(), "m"); err == nil || b.Remove(t.Context(), "m") == nil {
			t.Errorf("%d %s: got %+v, %v, or Remove succeeded", status, body, l, err)
		}
	}
}

func TestLiveness(t *testing.T) {
	ended := func(state string) string {
		return `"containerStatuses": [{"name": "agent", "state": {"terminated": {"message": "forged", ` + state + `}}}]`
	}
	const disrupted = `"conditions": [{"type": "DisruptionTarget", "status": "True", "reason": "PreemptionByScheduler"}]`
	for status, want := range map[string]machine.Liveness{
		`"phase": "Running", ` + disrupted:                                       {State: machine.Alive},
		`"phase": "Unknown"`:                                                     {State: machine.Pending, Reason: "the pod is starting"},
		`"phase": "Failed", ` + disrupted:                                        {State: machine.Dead, Evicted: true, Reason: "PreemptionByScheduler"},
		`"phase": "Failed", "reason": "Evicted", "message": "low on disk"`:       {State: machine.Dead, Evicted: true, Reason: "Evicted: low on disk"},
		`"phase": "Running", ` + ended(`"reason": "OOMKilled", "exitCode": 137`): {State: machine.Dead, OOM: true, Reason: "OOMKilled: the container exited with status 137"},
		`"phase": "Failed", ` + ended(`"reason": "OOMKilled", "exitCode": 137`):  {State: machine.Dead, OOM: true, Reason: "OOMKilled: the container exited with status 137"},
		`"phase": "Succeeded", ` + ended(`"reason": "Completed"`):                {State: machine.Dead, Reason: "Completed: the container exited with status 0"},
	} {
		if got, err := mock(t, `{"status": {`+status+`}}`, 500, "").Liveness(t.Context(), "m"); err != nil || got != want {
			t.Errorf("%s: got %+v, %v", status, got, err)
		}
	}
}

func TestNewRefusesBadSettings(t *testing.T) {
	for want, change := range map[string]func(*kube.Config){
		"needs a name":   func(c *kube.Config) { c.Installation = "" },
		"holds hutch":    func(c *kube.Config) { c.Agent = "" },
		"both its claim": func(c *kube.Config) { c.WorkspaceClaim = "work" },
		"negative":       func(c *kube.Config) { c.TTL = -1 },
		"no-such-file":   func(c *kube.Config) { c.Kubeconfig += "no-such-file" },
	} {
		config := kube.Config{Installation: "test", Agent: "hutch", Kubeconfig: kubeconfig(t, "http://127.0.0.1:1")}
		change(&config)
		if _, err := kube.New(config); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
