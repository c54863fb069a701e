//go:build linux

package main

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"flag"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/hutch-sandbox/hutch/api"
	"github.com/hutch-sandbox/hutch/internal/hutchd/store"
	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/remote/wire"
)

var newFixture = flag.String("new-fixture", "", "write this release's database to testdata/`NAME`.db.gz")

// Each fixture is a database of a release, with workflows in flight and its snapshots beside it. None is ever changed or removed.
func TestEveryReleasesDatabaseResumes(t *testing.T) {
	t.Parallel()
	if *newFixture != "" {
		writeFixture(t, "testdata/"+*newFixture+".db.gz")
	}
	names, _ := filepath.Glob("testdata/*.db.gz")
	if len(names) == 0 {
		t.Fatal("there is no fixture")
	}
	for _, name := range names {
		i := newInstallation(t, "--retention=unlimited")
		unpacked, err := gzip.NewReader(strings.NewReader(readFile(name)))
		testenv.Check(t, err)
		data, _ := io.ReadAll(unpacked)
		_ = os.WriteFile(i.data+"/hutchd.db", data, 0o600)
		snapshots := strings.TrimSuffix(name, ".db.gz") + ".snapshots"
		_, lacksSandboxes := os.Stat(snapshots)
		if lacksSandboxes == nil {
			testenv.Check(t, os.CopyFS(i.data+"/snapshots", os.DirFS(snapshots)))
		}
		d := i.start("--spare-sandboxes=0")
		if lacksSandboxes == nil {
			checkStoredSandbox(t, d)
		}
		d.keyed("DELETE "+d.lodge("").path(), "", 204, "")
		if got := d.await("finished"); got.stdout != "done\n" || got.State != "completed" {
			t.Errorf("%s: got %+v", name, got)
		}
		if got := d.await("running"); got.stdout != "so far\n" || got.Result.SyntheticFailure.Reason != wire.SandboxDead {
			t.Errorf("%s: got %+v", name, got)
		}
		if got := d.await("queued"); got.stdout != "at last\n" || got.State != "completed" {
			t.Errorf("%s: got %+v", name, got)
		}
		if m, err := d.Machine(t.Context(), "kept", 0); m.State != "dead" {
			t.Errorf("%s: got %+v, %v", name, m, err)
		}
		i.awaitNoMachines()
		if strings.Contains(d.said(), `"ERROR"`) {
			t.Errorf("%s: a workflow did not replay", name)
		}
	}
}

func checkStoredSandbox(t *testing.T, d *daemon) {
	var stored []lodging
	_ = json.Unmarshal([]byte(d.keyed("GET /v2/sandboxes?state=paused&metadata=of=fixture", "", 200, "sandboxID")), &stored)
	for _, l := range append(stored, d.lodge(`"templateID":"saved","envVars":{"WORD":"too"}`)) {
		if got := d.within(l, "echo $(cat file) $WORD"); got != "kept too\n" {
			t.Errorf("got %q", got)
		}
		d.keyed("DELETE "+l.path(), "", 204, "")
	}
}

func writeFixture(t *testing.T, name string) {
	i := newInstallation(t, "--max-machines=2", "--spare-sandboxes=0")
	d := i.start()
	l := d.lodge(`"metadata":{"of":"fixture"},"envVars":{"WORD":"too"}`)
	d.within(l, "echo kept > file")
	d.keyed("POST "+l.path()+"/snapshots", `{"name":"saved"}`, 201, "")
	d.keyed("POST "+l.path()+"/pause", `{"memory":false}`, 204, "")
	testenv.Check(t, os.CopyFS(strings.TrimSuffix(name, ".db.gz")+".snapshots", os.DirFS(i.data+"/snapshots")))
	d.machine(api.MachineRequest{ID: "kept"})
	d.run(api.ExecRequest{ID: "finished", Machine: "kept", Command: []string{"echo done"}})
	d.submit(api.ExecRequest{ID: "running", Command: []string{"echo so far; sleep 200"}})
	d.awaitOutput("running")
	d.submit(api.ExecRequest{ID: "queued", Command: []string{"echo at last"}})
	d.stop(syscall.SIGKILL)
	db, err := store.Open(context.Background(), i.data+"/hutchd.db")
	testenv.Check(t, err)
	_ = db.SetSetting(context.Background(), "site", `{"kind":"local","dir":"/nonexistent","mark":"gone"}`)
	db.Close() // which folds the log into the file
	var packed bytes.Buffer
	packer, _ := gzip.NewWriterLevel(&packed, gzip.BestCompression)
	_, _ = io.WriteString(packer, readFile(i.data+"/hutchd.db"))
	_, _ = packer.Close(), os.MkdirAll("testdata", 0o755)
	testenv.Check(t, os.WriteFile(name, packed.Bytes(), 0o644))
}
