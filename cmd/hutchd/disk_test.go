//go:build linux

package main

import (
	"database/sql"
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/hutch-sandbox/hutch/api"
	"github.com/hutch-sandbox/hutch/internal/sys/disk"
	"github.com/hutch-sandbox/hutch/internal/testenv"
)

// onSmallDisk gives an installation whose data directory is a disk of 128 MiB. The test runs in a process of its
// own, so its first gets nil.
func onSmallDisk(t *testing.T, flags ...string) *installation {
	testenv.Root(t)
	if !testenv.InChild(t, &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNS}) {
		return nil
	}
	data := t.TempDir()
	testenv.Check(t, testenv.Mount("small", data, "tmpfs", 0, "size=128m,mode=700"))
	t.Cleanup(func() { _ = testenv.Unmount(data) })
	return installIn(t, data, flags...)
}

// fill takes every byte that the small disk has left, as another program might.
func (i *installation) fill() {
	file, err := os.OpenFile(i.data+"/filler", os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	testenv.Check(i.t, err)
	defer func() { _ = file.Close() }()
	for n := 0; n <= 128 && err == nil; n++ {
		_, err = file.Write(make([]byte, 1<<20))
	}
	if !errors.Is(err, syscall.ENOSPC) {
		i.t.Errorf("the disk is not full: %v", err)
	}
}

func (i *installation) unfill() { _ = os.Remove(i.data + "/filler") }

func (i *installation) freeMiB() int64 {
	space, _ := disk.Of(i.data)
	return space.Free >> 20
}

// rows counts those of a table in the SQLite file.
func (i *installation) rows(table string) (count int) {
	db := i.database()
	testenv.Check(i.t, db.QueryRow("SELECT count(*) FROM "+table).Scan(&count), db.Close())
	return count
}

// change runs a statement on the SQLite file.
func (i *installation) change(statement string) {
	db := i.database()
	_, err := db.Exec(statement)
	testenv.Check(i.t, err, db.Close())
}

func (i *installation) database() *sql.DB {
	db, err := sql.Open("sqlite", "file:"+i.data+"/hutchd.db?_pragma=busy_timeout(10000)")
	testenv.Check(i.t, err)
	return db
}

// awaitService waits until a job is accepted, and checks that it runs.
func (d *daemon) awaitService() {
	d.t.Helper()
	var x api.Exec
	testenv.Eventually(d.t, "a job that is accepted", func() (accepted bool) {
		x, _ = d.Submit(d.t.Context(), api.ExecRequest{Command: []string{"echo served"}}, 0)
		return x.ID != ""
	})
	if got := d.await(x.ID); got.stdout != "served\n" {
		d.t.Errorf("got %+v", got.Result)
	}
}

func TestRootAFullDiskLosesNothing(t *testing.T) {
	i := onSmallDisk(t)
	if i == nil {
		return
	}
	d := i.start()
	request := job("j", "echo ran >>runs; echo start; "+untilGo+"echo >going; seq 1000000")
	d.submit(request)
	d.awaitOutput("j")
	i.fill()
	d.expect("POST /v1/execs", `{"command":["true"]}`, 507, "disk is full")
	d.expect("POST /v1/machines", `{}`, 507, "disk is full")
	d.submit(request) // a repeat is no new request
	i.touch("go")
	testenv.Eventually(t, "a write that fails", func() bool {
		return i.read("j/going") != "" && strings.Contains(d.said(), "cannot follow a command yet")
	})
	d.expect("GET /v1/execs/j", "", 200, "disk is nearly full")
	i.unfill()
	if got := d.await("j"); got.stdout != "start\n"+sequence(1000000) || got.State != "completed" || i.read("j/runs") != "ran\n" {
		t.Errorf("got %d bytes, %+v", len(got.stdout), got.Result.Dropped)
	}
	i.awaitNoMachines()
}

// Whatever hutchd frees is taken again at once, until the last step.
func TestRootAFullDiskIsNoDeadEnd(t *testing.T) {
	i := onSmallDisk(t)
	if i == nil {
		return
	}
	d := i.start()
	d.run(job("deleted", "yes | head -c 25M"))
	d.run(job("old", "yes | head -c 40M"))
	stops := []syscall.Signal{syscall.SIGKILL, syscall.SIGTERM}
	for n := range stops {
		d.machine(api.MachineRequest{ID: fmt.Sprint("m", n)})
		d.submit(job(fmt.Sprint("j", n), "echo up; "+untilGo+"yes | head -c 20M; sleep 200"))
		d.awaitOutput(fmt.Sprint("j", n))
	}
	i.fill()
	i.touch("go")
	for n, stop := range stops {
		d.stop(stop)
		i.fill()
		d = i.start()
		d.expect(fmt.Sprintf("POST /v1/execs/j%d/cancel?wait=1m", n), "", 200, `"canceled":true`)
		i.fill()
		d.expect(fmt.Sprint("DELETE /v1/machines/m", n), "", 204, "")
	}
	i.awaitNoMachines()
	i.fill()
	d.expect("DELETE /v1/execs/deleted", "", 204, "")
	d.expect("POST /v1/execs?wait=1m", `{"command":["true"]}`, 202, `"completed"`)
	if got := d.await("old"); len(got.stdout) != 40<<20 {
		t.Errorf("got %d bytes", len(got.stdout))
	}
	d.stop(syscall.SIGKILL)
	i.fill()
	d = i.start("--retention=5s")
	testenv.Eventually(t, "the retention", func() bool { return i.freeMiB() >= 30 })
	d.awaitService()
}

// Space that hutchd lets go never comes back here, as on a file system whose last blocks are kept for root.
func TestRootItStartsOnADiskThatIsOverfull(t *testing.T) {
	i := onSmallDisk(t)
	if i == nil {
		return
	}
	testenv.Check(t, os.WriteFile(i.data+"/token", []byte(token), 0o600)) // for the CLI
	d := i.start()
	for _, stop := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		d.run(job("old", "yes | head -c 50M"))
		i.fill()
		d.stop(stop)
		if info, err := os.Stat(i.data + "/hutchd.db-wal"); err != nil || info.Size() < 10<<20 {
			t.Fatalf("the log has not kept its length: %v", err)
		}
		_ = os.Remove(i.data + "/hutchd.db-shm") // SQLite would empty it anyway
		i.fill()
		d = i.start()
		if out, err := i.cli("rm", "old").CombinedOutput(); err != nil {
			t.Errorf("%v: %s", err, out)
		}
		i.unfill()
		d.awaitService()
	}
}

func TestRootAJobCannotFillTheDisk(t *testing.T) {
	i := onSmallDisk(t)
	if i == nil {
		return
	}
	d := i.start()
	d.submit(job("bystander", "echo one; "+untilGo+"echo two"))
	got := d.run(job("runaway", "yes | head -c 300M; exit 3"))
	kept, dropped := int64(len(got.stdout)), got.Result.Dropped
	if *got.ExitCode != 3 || dropped == nil || kept+dropped.Bytes != 300<<20 || !strings.Contains(dropped.Reason, "disk was full") || strings.Trim(got.stdout, "y\n") != "" {
		t.Errorf("got %d bytes, %+v, %+v", kept, got.Exec, dropped)
	}
	if got := d.run(job("smaller", "seq 500000")); got.stdout != sequence(500000) {
		t.Errorf("a later job got %d bytes", len(got.stdout))
	}
	i.touch("go")
	if got := d.await("bystander"); got.stdout != "one\ntwo\n" {
		t.Errorf("the bystander got %q", got.stdout)
	}
	d.expect("DELETE /v1/execs/runaway", "", 204, "")
	if got := d.run(job("next", "seq 1000000")); got.stdout != sequence(1000000) || i.freeMiB() < 64 {
		t.Errorf("got %d bytes, with %d MiB free", len(got.stdout), i.freeMiB())
	}
}

func TestATenantsQuotaOfOutput(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, database func(*testing.T) string) {
		i := newInstallation(t, database(t), "--max-tenant-output=unlimited")
		free, d := i.withTenant("storedOutput: 1 MiB")
		first := api.ExecRequest{ID: "first", Command: []string{"seq 100000"}}
		d.run(first)
		got, whole := d.run(api.ExecRequest{Command: []string{"seq 200000; exit 3"}}), sequence(200000)
		if kept := 1<<20 - len(sequence(100000)); got.stdout != whole[:kept] || *got.ExitCode != 3 ||
			got.Result.Dropped.Bytes != int64(len(whole)-kept) || !strings.Contains(got.Result.Dropped.Reason, "quota of 1MiB") {
			t.Errorf("got %d bytes, %+v", len(got.stdout), got.Result.Dropped)
		}
		d.expect("POST /v1/execs", `{"command":["true"]}`, 507, "quota of 1MiB")
		d.submit(first) // a repeat is no new request
		if got := free.run(api.ExecRequest{Command: []string{"seq 200000"}}); got.stdout != whole {
			t.Errorf("a tenant without a quota got %d bytes", len(got.stdout))
		}
		d.expect("DELETE /v1/execs/first", "", 204, "")
		d.awaitService()
	})
}

// A trigger stands for a crash in the middle of a deletion.
func TestNoPartOfADeletedExecIsRead(t *testing.T) {
	t.Parallel()
	i := newInstallation(t, "--retention=unlimited")
	d := i.start()
	d.run(job("j", "yes | head -c 5M"))
	i.change("DELETE FROM hutch_journal WHERE n = 2")
	if _, err := d.Read(t.Context(), "j", &api.Stream{}); err == nil {
		t.Error("a stream has skipped a hole")
	}
	i.change("CREATE TRIGGER crash BEFORE DELETE ON hutch_journal BEGIN SELECT raise(FAIL, 'crash'); END")
	d.expect("DELETE /v1/execs/j", "", 503, "")
	d.expect("GET /v1/execs/j/stdout", "", 404, "")
	d.expect("GET /v1/execs", "", 200, `{"items":[]}`)
	i.change("DROP TRIGGER crash")
	testenv.Eventually(t, "an empty database", func() bool { return i.rows("hutch_execs")+i.rows("hutch_journal") == 0 })
}

func TestAJobThatIsDeletedAtOnceLeavesNoMachine(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, database func(*testing.T) string) {
		i := newInstallation(t, database(t), "--max-machines=1")
		d := i.start()
		for n := range 20 {
			d.expect(fmt.Sprint("POST /v1/execs?wait=", n%2*60, "s"), `{"id":"j","command":["true"]}`, 202, "")
			d.expect("POST /v1/execs/j/cancel?wait=1m", "", 200, "")
			d.expect("DELETE /v1/execs/j", "", 204, "")
		}
		d.awaitService()
		i.awaitNoMachines()
		if strings.Contains(d.said(), "has no owner") {
			t.Error("a machine was left to the reaper")
		}
	})
}

func TestOutputEndsWithTheRetention(t *testing.T) {
	t.Parallel()
	i := newInstallation(t, "--retention=3s")
	d := i.start()
	d.submit(api.ExecRequest{ID: "j", Command: []string{"seq -f private%g 3000"}})
	testenv.Eventually(t, "the job", func() bool { return strings.Contains(d.said(), `"exec":"j","outcome":"completed"`) })
	// A checkpoint is JSON in base64, which spells a text in one of three ways.
	for _, spelling := range []string{"private1", "cHJpdmF0ZT", "ByaXZhdGUx", "wcml2YXRlM"} {
		if i.rows(fmt.Sprintf("operation_outputs WHERE instr(output, '%s')", spelling)) > 0 {
			t.Error("a checkpoint holds output")
		}
	}
	testenv.Eventually(t, "an empty database", func() bool { return i.rows("hutch_execs")+i.rows("hutch_journal")+i.rows("operation_outputs") == 0 })
}
