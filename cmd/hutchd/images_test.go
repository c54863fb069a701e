//go:build linux

package main

import (
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/hutch-sandbox/hutch/api"
	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/internal/testenv/testimage"
)

// emptyRegistry gives the address of a registry that has nothing, and counts what it is asked.
func emptyRegistry(t *testing.T) (address string, requests *atomic.Int64) {
	requests = new(atomic.Int64)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		http.NotFound(w, r)
	}))
	t.Cleanup(server.Close)
	return server.Listener.Addr().String(), requests
}

func TestAMachineKeepsItsImage(t *testing.T) {
	t.Parallel()
	registry, _ := emptyRegistry(t)
	name := registry + "/tools:1"
	i := newInstallation(t, "--image="+name, "--allow-as-root")
	store := filepath.Join(i.data, "store") // as under systemd
	testimage.Busybox(t).With(t, testimage.File("etc/release", "first\n")).AddTo(t, store, name)
	d := i.start("HUTCH_STORE=" + store)

	d.machine(api.MachineRequest{ID: "plain", MachineOptions: api.MachineOptions{Workspace: ".", Step: "out"}})
	d.machine(api.MachineRequest{ID: "root", MachineOptions: api.MachineOptions{AsRoot: true}})
	in := func(machine, script, want string) {
		t.Helper()
		if got := d.run(api.ExecRequest{Machine: machine, Command: []string{script}}); got.stdout != want {
			t.Errorf("%s in %s: got %q and %q, want %q; %+v", script, machine, got.stdout, got.stderr, want, got.Result)
		}
	}
	for _, machine := range []string{"plain", "root"} {
		testenv.Check(t, d.Upload(t.Context(), machine, "given", strings.NewReader("given\n")))
		in(machine, "cat given /etc/release | tee made", "given\nfirst\n")
		d.expect("GET /v1/machines/"+machine+"/files?path=made", "", http.StatusOK, "given\nfirst\n")
	}
	if got := i.read("out/made"); got != "given\nfirst\n" {
		t.Errorf("the step has %q", got)
	}
	in("root", "id -u; echo changed > /etc/release", "0\n")
	in("plain", "[ $(id -u) = 0 ] || cat /etc/release", "first\n")

	d.stop(syscall.SIGKILL)
	remove := exec.Command(testenv.Binary(t, "hutch"), "image", "remove", name)
	remove.Env = []string{"HUTCH_STORE=" + store}
	testenv.Output(t, remove)
	testimage.Busybox(t).With(t, testimage.File("etc/release", "second\n")).AddTo(t, store, name)
	d = i.start("HUTCH_STORE=" + store)
	in("root", "cat /etc/release", "changed\n")
	in("plain", "cat /etc/release", "first\n")
	in("", "cat /etc/release", "second\n")
}

func TestOnlyTheOperatorsImagesAreOffered(t *testing.T) {
	t.Parallel()
	registry, requests := emptyRegistry(t)
	store, missing, others := filepath.Join(t.TempDir(), "store"), registry+"/missing:1", registry+"/others:1"
	testimage.Image{}.With(t, testimage.File("secret", "")).AddTo(t, store, others)
	i := newInstallation(t, "--image="+missing)
	i.refuses("jobs could reach the images", "HUTCH_STORE="+i.workspace+"/store")
	i.refuses("cannot offer the image", "HUTCH_STORE="+store, "--image="+registry+"/Not A Name")
	i.refuses("are for --backend local", "--backend=docker", "--allow-as-root")
	newInstallation(t).refuses("only in an image", "--allow-as-root")

	const acme = "the-token-of-acme"
	tenants := filepath.Join(i.data, "tenants")
	testenv.Check(t, os.WriteFile(tenants, []byte("tenants: {acme: {tokens: ["+acme+"], allowAsRoot: true}}"), 0o600))
	d := i.start("HUTCH_STORE="+store, "--tenants="+tenants)
	atStart := requests.Load()
	if atStart == 0 || !strings.Contains(d.said(), "cannot pull an image") {
		t.Error("hutchd has not tried to pull the operator's image")
	}

	refusal := func(name string) string {
		answer := d.expect("POST /v1/machines", `{"image": "`+name+`"}`, http.StatusUnprocessableEntity, "is not allowed")
		return strings.ReplaceAll(answer, name, "")
	}
	if stored, absent := refusal(others), refusal(registry+"/absent:1"); stored != absent {
		t.Errorf("a tenant can tell what the store has:\n%s\n%s", stored, absent)
	}
	d.expect("POST /v1/machines", `{"asRoot": true}`, http.StatusUnprocessableEntity, "ask the operator")
	d.Token = acme
	m, err := d.CreateMachine(t.Context(), api.MachineRequest{MachineOptions: api.MachineOptions{AsRoot: true}}, time.Minute)
	if err != nil || m.Code != "image_missing" || strings.Contains(m.Reason, store) {
		t.Errorf("got %+v, %v", m, err)
	}
	if requests.Load() != atStart {
		t.Error("a request has caused a pull")
	}
}
