//go:build linux

package sidecar

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hutch-sandbox/hutch/api"
	"github.com/hutch-sandbox/hutch/internal/hutchd/datadir"
	"github.com/hutch-sandbox/hutch/internal/sidecar/protocol"
	"github.com/hutch-sandbox/hutch/internal/testenv"
)

// A daemon is a real hutchd, which the environment names. It has another port after each start.
type daemon struct {
	t    *testing.T
	data string
	cmd  *exec.Cmd
}

func startDaemon(t *testing.T) *daemon {
	d := &daemon{t: t, data: t.TempDir()}
	t.Setenv("HUTCH_DATA", d.data)
	t.Setenv("HUTCH_URL", "")
	t.Setenv("HUTCH_TOKEN", "")
	d.start()
	t.Cleanup(func() {
		defer d.kill()
		testenv.Eventually(t, "the machines to go", func() bool {
			left, _ := filepath.Glob(d.data + "/local/*/machines/*")
			return len(left) == 0
		})
	})
	testenv.Eventually(t, "hutchd to listen", func() bool { return d.url() != "" })
	return d
}

func (d *daemon) start() {
	d.cmd = exec.Command(testenv.Binary(d.t, "hutchd"), "--listen=127.0.0.1:0")
	testenv.Check(d.t, d.cmd.Start())
}

func (d *daemon) kill() { _, _ = d.cmd.Process.Kill(), d.cmd.Wait() }

func (d *daemon) url() string {
	text, _ := os.ReadFile(filepath.Join(d.data, datadir.URLFile))
	return strings.TrimSpace(string(text))
}

func TestJobsAndMachinesRideOutARestart(t *testing.T) {
	d, c := startDaemon(t), openClient(t, protocol.OpenParams{})
	machine := protocol.Named{ID: mustCall(c, protocol.CreateMachine, protocol.MachineParams{}).ID}
	defer func() { mustCall(c, protocol.DeleteMachine, machine) }()
	if got := mustCall(c, protocol.ListMachines, protocol.ListParams{State: "running"}); len(got.Items) != 1 || got.Items[0].ID != machine.ID {
		t.Fatalf("got %+v", got)
	}
	submit := func(line string) protocol.Named {
		return protocol.Named{ID: mustCall(c, protocol.SubmitJob, protocol.SubmitParams{Request: api.ExecRequest{Machine: machine.ID, Command: []string{line}}}).ID}
	}

	// The server is killed while a job's output is followed, and in the middle of the upload that the job waits for.
	job, printed, ended := submit("echo before; until test -e f; do sleep 0.02; done; wc -c < f"), make(chan []byte, 9), make(chan error)
	go func() {
		_, err := call(c, protocol.WaitJob, protocol.WaitParams{Named: job, Stdout: sinkOf(c, func(data []byte) error { printed <- data; return nil })})
		close(printed)
		ended <- err
	}()
	output, data, pieces := <-printed, noise(300_000), 0
	rest := bytes.NewReader(data)
	mustCall(c, protocol.Upload, protocol.UploadParams{Named: machine, Path: "f", Content: function(c, func(context.Context, protocol.None) (protocol.Piece, error) {
		if pieces++; pieces == 2 {
			d.kill()
			d.start()
		}
		piece, err := io.ReadAll(io.LimitReader(rest, 100_000))
		return protocol.Piece{Data: piece}, err
	})})
	for more := range printed {
		output = append(output, more...)
	}
	if err := <-ended; err != nil || string(output) != "before\n300000\n" {
		t.Errorf("got %q, %v", output, err)
	}
	var fetched bytes.Buffer
	mustCall(c, protocol.Fetch, protocol.FetchParams{Named: machine, Path: "f", Content: sinkInto(c, &fetched)})
	if !bytes.Equal(fetched.Bytes(), data) {
		t.Errorf("the file has %d other bytes", fetched.Len())
	}

	_, err := call(c, protocol.WaitJob, protocol.WaitParams{Named: job, Stdout: sinkOf(c, func([]byte) error { return errors.New("no room") })})
	wantFailure(t, err, protocol.Failed, "no room")
	if got := mustCall(c, protocol.CancelJob, submit("sleep 600")); got.Result == nil || !got.Result.Canceled {
		t.Errorf("got %+v", got)
	}
	mustCall(c, protocol.DeleteJob, job)
	if got := mustCall(c, protocol.ListJobs, protocol.ListParams{}); len(got.Items) != 1 {
		t.Errorf("got %+v", got)
	}
	_, err = call(c, protocol.GetJob, job)
	if data := wantFailure(t, err, protocol.Refused, job.ID); data.Status != http.StatusNotFound {
		t.Errorf("got %+v", data)
	}
	_, err = call(c, protocol.GetJob, protocol.Named{ID: "."})
	wantFailure(t, err, protocol.Invalid, "names no job")
	_, err = call(c, protocol.ListJobs, protocol.ListParams{AtServer: protocol.AtServer{Server: protocol.JobServer{URL: d.url()}}})
	wantFailure(t, err, protocol.Refused, "token")
}
