//go:build linux

package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/hutch-sandbox/hutch/api"
	"github.com/hutch-sandbox/hutch/internal/testenv"
)

// storm is a client of a server that comes and goes at one address. Each of its chores does one thing that a user
// would, repeats what may be repeated, and checks the outcome.
type storm struct {
	*installation
	api.Client
	ctx context.Context

	mu  sync.Mutex
	ran []string // the jobs that must be in the ledger
}

// insist repeats a request until it has had an answer that is final.
func (s *storm) insist(request func() error) error {
	for {
		err := request()
		if status := statusOf(err); err == nil || s.ctx.Err() != nil || !slices.Contains([]int{0, 429, 503, 507}, status) {
			return err
		}
		time.Sleep(50 * time.Millisecond)
	}
}

func (s *storm) begin(request api.ExecRequest) error {
	return s.insist(func() error {
		_, err := s.Submit(s.ctx, request, 0)
		return err
	})
}

// finish reads an exec to its end, over as many connections as that takes.
func (s *storm) finish(id string) (got outcome, _ error) {
	var stdout strings.Builder
	stream := api.Stream{Stdout: &stdout, Stderr: io.Discard, Follow: true}
	err := s.insist(func() (err error) {
		got.Exec, err = s.Read(s.ctx, id, &stream)
		return err
	})
	got.stdout = stdout.String()
	return got, err
}

// expect runs a request that records itself in the ledger, with meanwhile between its start and its end.
func (s *storm) expect(request api.ExecRequest, meanwhile func() error, right func(outcome) bool) error {
	request.Command = []string{fmt.Sprintf("echo %s >>ledger; %s", request.ID, request.Command[0])}
	if request.Machine == "" {
		request.MachineOptions = wholeWorkspace("").MachineOptions
	}
	s.mu.Lock()
	s.ran = append(s.ran, request.ID)
	s.mu.Unlock()
	err := s.begin(request)
	if err == nil && meanwhile != nil {
		err = meanwhile()
	}
	if err != nil {
		return err
	}
	got, err := s.finish(request.ID)
	if err == nil && !right(got) {
		err = fmt.Errorf("got %d bytes, %.100q, and %+v with %+v", len(got.stdout), got.stdout, got.Exec, got.Result.Error)
	}
	return err
}

func (s *storm) post(path, body string) error {
	request, _ := http.NewRequestWithContext(s.ctx, "POST", s.URL+path, strings.NewReader(body))
	request.Header.Set("Authorization", "Bearer "+s.Token)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if answer, _ := io.ReadAll(response.Body); response.StatusCode >= 300 {
		return &api.Error{Status: response.StatusCode, Message: string(answer)}
	}
	return nil
}

func (s *storm) awaitOutput(id string) error {
	return s.insist(func() error {
		if x, err := s.Exec(s.ctx, id, 0); err != nil || x.StdoutBytes > 0 || x.Result != nil {
			return err
		}
		return errors.New("no output yet")
	})
}

func anyMachine(random *rand.Rand) string { return []string{"", "shared"}[random.IntN(2)] }

func (s *storm) prints(id string, random *rand.Rand) error {
	lines := random.IntN(300000)
	return s.expect(inMachine(anyMachine(random), id, fmt.Sprintf("seq %d; sleep 0.%d; echo €", lines, random.IntN(10))), nil, func(got outcome) bool {
		return got.State == "completed" && got.stdout == sequence(lines)+"€\n" && strings.HasPrefix(got.stdout, got.Result.Stdout) && len(got.Result.Denials) == 0
	})
}

// reads writes at offsets, and repeats each write until it is accepted.
func (s *storm) reads(id string, random *rand.Rand) error {
	request, input := inMachine(anyMachine(random), id, "cat"), sequence(random.IntN(100000))
	request.OpenStdin = true
	return s.expect(request, func() (err error) {
		for at, end := 0, 0; at < len(input) && err == nil; at = end {
			end = min(len(input), at+1+random.IntN(100000))
			err = s.insist(func() error { return s.post(fmt.Sprintf("/v1/execs/%s/stdin?offset=%d", id, at), input[at:end]) })
		}
		return errors.Join(err, s.closeInput(id))
	}, func(got outcome) bool { return got.stdout == input })
}

func (s *storm) closeInput(id string) error {
	if err := s.insist(func() error { return s.post("/v1/execs/"+id+"/stdin?close=true", "") }); statusOf(err) != 409 { // or a repeat found it over
		return err
	}
	return nil
}

// appends repeats no write. One that was accepted is there once, and one that had no answer at most once.
func (s *storm) appends(id string, random *rand.Rand) error {
	request, accepted := inMachine(anyMachine(random), id, "echo up; cat"), []string{"up"}
	request.OpenStdin = true
	return s.expect(request, func() error {
		err := s.awaitOutput(id)
		for n := range 40 {
			if line := fmt.Sprint("v", n); s.post("/v1/execs/"+id+"/stdin", line+"\n") == nil {
				accepted = append(accepted, line)
			}
			time.Sleep(time.Duration(random.IntN(20)) * time.Millisecond)
		}
		return errors.Join(err, s.closeInput(id))
	}, func(got outcome) bool {
		lines := strings.Fields(got.stdout)
		return len(slices.Compact(slices.Sorted(slices.Values(lines)))) == len(lines) &&
			slices.Equal(accepted, slices.DeleteFunc(lines, func(line string) bool { return !slices.Contains(accepted, line) }))
	})
}

const versionSize = 6 << 20

// transfers replaces a file that others replace too, and downloads it.
func (s *storm) transfers(_ string, random *rand.Rand) error {
	version := bytes.Repeat([]byte{byte(random.Uint32())}, versionSize)
	var got bytes.Buffer
	err := errors.Join(s.insist(func() error { return s.Upload(s.ctx, "shared", "file", bytes.NewReader(version)) }), s.insist(func() error {
		got.Reset()
		return s.Download(s.ctx, "shared", "file", &got)
	}))
	if err == nil && (got.Len() != versionSize || bytes.Count(got.Bytes(), got.Bytes()[:1]) != versionSize) {
		return fmt.Errorf("the %d bytes are not one version", got.Len())
	}
	return err
}

// isCanceled has a machine of its own, whose keeper may be stopped.
func (s *storm) isCanceled(id string, random *rand.Rand) error {
	return s.expect(inMachine("", id, "echo up; sleep 200"), func() error {
		err := s.awaitOutput(id)
		if x, _ := s.Exec(s.ctx, id, 0); random.IntN(2) == 0 && x.Machine != "" {
			for _, dir := range s.machines() {
				if filepath.Base(dir) == x.Machine {
					err = signalKeeper(dir, syscall.SIGSTOP)
				}
			}
		}
		return errors.Join(err, s.insist(func() error { return s.post("/v1/execs/"+id+"/cancel", "") }))
	}, func(got outcome) bool { return got.Result.Canceled && got.stdout == "up\n" })
}

// isWithdrawn is canceled at once, and so may or may not have begun.
func (s *storm) isWithdrawn(id string, _ *rand.Rand) error {
	err := errors.Join(s.begin(inMachine("", id, "sleep 200")), s.insist(func() error { return s.post("/v1/execs/"+id+"/cancel", "") }))
	if got, ended := s.finish(id); err != nil || ended != nil || !got.Result.Canceled {
		return fmt.Errorf("got %+v, %w", got.Result, errors.Join(err, ended))
	}
	return nil
}

func (s *storm) hogs(id string, _ *rand.Rand) error {
	return s.expect(inMachine("shared", id, "head -c 400M /dev/zero | (tail; sleep 20)"), nil, func(got outcome) bool { return got.Result.OOMKilled })
}

func (s *storm) isDenied(id string, _ *rand.Rand) error {
	return s.expect(inMachine("shared", id, "getent hosts "+id+".test"), nil, func(got outcome) bool {
		return len(got.Result.Denials) == 1 && strings.Contains(got.Result.Denials[0], id+".test")
	})
}

func (s *storm) isTooLate(id string, _ *rand.Rand) error {
	if err := s.begin(inMachine("spent", id, "echo "+id+" >>ledger")); err != nil {
		return err
	} else if got, err := s.finish(id); err != nil || got.Result.Error == nil || got.Result.Error.Code != "cpu_limit" {
		return fmt.Errorf("got %+v, %w", got.Result, err)
	}
	return nil
}

// stalls leaves requests that are never read or finished.
func (s *storm) stalls(string, *rand.Rand) error {
	for route, length := range map[string]int{"GET /v1/machines/shared/files?path=file": 0, "PUT /v1/machines/shared/files?path=file": 1 << 20} {
		if conn, err := net.Dial("tcp", strings.TrimPrefix(s.URL, "http://")); err == nil {
			context.AfterFunc(s.ctx, func() { _ = conn.Close() })
			_, _ = fmt.Fprintf(conn, "%s HTTP/1.1\r\nHost: h\r\nAuthorization: Bearer %s\r\nContent-Length: %d\r\n\r\n%s", route, s.Token, length, make([]byte, length/16))
		}
	}
	return nil
}

// work does every chore once, in a random order.
func (s *storm) work(worker int, random *rand.Rand) {
	chores := []func(string, *rand.Rand) error{s.prints, s.prints, s.reads, s.appends, s.transfers, s.isCanceled, s.isWithdrawn, s.hogs, s.isDenied, s.isTooLate, s.stalls}
	for _, n := range random.Perm(len(chores)) {
		id := fmt.Sprintf("w%d-chore%d", worker, n)
		if err := chores[n](id, random); err != nil {
			s.t.Errorf("%s: %v", id, err)
		}
	}
}

// The seed fixes the chores and the faults, and the scheduler their interleaving. HUTCH_TEST_SEED picks another.
func TestRootRandomFaults(t *testing.T) {
	testenv.Program(t, "getent")
	i := onSmallDisk(t, "--memory=256MiB", "--max-machines=5")
	if i == nil {
		return
	}
	seed := uint64(1)
	_, _ = fmt.Sscan(os.Getenv("HUTCH_TEST_SEED"), &seed)
	d := i.start()
	i.flags = append(i.flags, "--listen="+strings.TrimPrefix(d.URL, "http://"))
	spent := wholeWorkspace("spent")
	spent.Policy.Limits.CPU = 100 * time.Millisecond
	d.machine(spent)
	d.run(inMachine("spent", "", "while :; do :; done"))
	d.machine(wholeWorkspace("shared"))
	testenv.Check(t, os.WriteFile(i.workspace+"/file", make([]byte, versionSize), 0o600))

	ctx, cancel := context.WithTimeout(t.Context(), 4*time.Minute)
	defer cancel()
	s, calm := &storm{installation: i, Client: d.Client, ctx: ctx}, make(chan struct{})
	var workers sync.WaitGroup
	for worker := range 4 {
		workers.Go(func() { s.work(worker, rand.New(rand.NewPCG(seed, uint64(worker+1)))) })
	}
	go func() {
		workers.Wait()
		close(calm)
	}()
	keepers := map[int]bool{}
	for random, faults := rand.New(rand.NewPCG(seed, 0)), 0; faults < 25 && ctx.Err() == nil; faults++ {
		select {
		case <-calm:
			cancel()
		case <-time.After(time.Duration(random.IntN(1000)) * time.Millisecond):
		}
		for _, dir := range i.machines() {
			keepers[keeperOf(dir)] = true
		}
		if i.unfill(); random.IntN(4) == 0 {
			i.fill()
		}
		if stop := []syscall.Signal{0, syscall.SIGTERM, syscall.SIGKILL, syscall.SIGKILL, syscall.SIGKILL}[random.IntN(5)]; stop != 0 {
			d.stop(stop)
			d = i.start()
		}
	}
	i.unfill()
	<-calm
	cancel()

	if ledger := slices.Sorted(slices.Values(strings.Fields(i.read("ledger")))); !slices.Equal(ledger, slices.Sorted(slices.Values(s.ran))) {
		t.Errorf("the ledger has %q, for the jobs %q", ledger, s.ran)
	}
	testenv.Eventually(t, "an empty budget", func() bool { return d.buffered() == 0 })
	d.expect("DELETE /v1/machines/shared", "", 204, "")
	d.expect("DELETE /v1/machines/spent", "", 204, "")
	i.awaitNoMachines()
	d.stop(syscall.SIGKILL)
	i.start("--retention=1s")
	for _, table := range []string{"hutch_execs", "hutch_machines", "hutch_journal", "hutch_requests", "workflow_status", "operation_outputs"} {
		testenv.Eventually(t, "an empty "+table, func() bool { return i.rows(table) == 0 })
	}
	testenv.Eventually(t, "an empty disk", func() bool { return i.freeMiB() >= 100 })
	if info, err := os.Stat(i.workspace + "/file"); err != nil || info.Mode() != 0o600 {
		t.Errorf("the file is %v, %v", info, err)
	}
	if entries, _ := os.ReadDir(i.workspace); len(entries) != 2 {
		t.Errorf("the workspace has %v", entries)
	}
	delete(keepers, 0) // which had no pid yet
	for pid := range keepers {
		testenv.Eventually(t, fmt.Sprint("the end of keeper ", pid, " and its cgroups"), func() bool { return testenv.Dead(pid) && len(testenv.CgroupsOf(pid)) == 0 })
	}
}
