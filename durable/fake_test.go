package durable_test

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"maps"
	"net"
	"net/http"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/dbos-inc/dbos-transact-golang/dbos"

	"github.com/hutch-sandbox/hutch/durable"
	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/machine"
	"github.com/hutch-sandbox/hutch/remote/wire"
)

// fake is a back end whose machines and agent are in memory, so that tests can run on a fake clock. Its
// commands do nothing for as many seconds as their one word says.
type fake struct {
	sync.Mutex
	machines map[string]machine.Entry
	key      wire.Key
	life     machine.Liveness
	outage   error
	hung     bool // the agent takes requests, and answers none
	ends     map[string]time.Time
	submits  int

	conns chan net.Conn
}

func (f *fake) set(change func()) {
	f.Lock()
	defer f.Unlock()
	change()
}

func (f *fake) Create(_ context.Context, spec machine.Spec) (machine.Ref, error) {
	if spec.Image == "missing" {
		return machine.Ref{}, &machine.Error{Code: machine.ImageMissing, Message: "no such image"}
	}
	f.set(func() {
		f.machines[spec.ID] = machine.Entry{ID: spec.ID, Owner: spec.Owner, Created: time.Now()}
		f.key, _ = wire.ParseKey(spec.Secret)
	})
	return machine.Ref{ID: spec.ID}, nil
}

func (f *fake) Liveness(context.Context, string) (life machine.Liveness, err error) {
	f.set(func() { life, err = f.life, f.outage })
	return life, err
}

func (f *fake) Remove(_ context.Context, id string) error {
	f.set(func() { delete(f.machines, id) })
	return nil
}

func (f *fake) List(context.Context) (entries []machine.Entry, _ error) {
	f.set(func() { entries = slices.Collect(maps.Values(f.machines)) })
	return entries, nil
}

func (f *fake) Dial(context.Context, machine.Ref) (net.Conn, error) {
	ours, theirs := net.Pipe()
	f.conns <- theirs
	return ours, nil
}

func (f *fake) Accept() (net.Conn, error) {
	if conn, ok := <-f.conns; ok {
		return conn, nil
	}
	return nil, net.ErrClosed
}
func (f *fake) Close() error   { close(f.conns); return nil }
func (f *fake) Addr() net.Addr { return &net.UnixAddr{} }

func (f *fake) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var hung bool
	f.set(func() { hung = f.hung })
	if hung {
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
		return
	}
	var request wire.Request
	if r.URL.Path == "/exec" && json.NewDecoder(r.Body).Decode(&request) == nil {
		seconds, _ := strconv.Atoi(request.Command[0])
		f.set(func() {
			f.ends[request.ExecID], f.submits = time.Now().Add(time.Duration(seconds)*time.Second), f.submits+1
		})
		return
	}
	id, poll := strings.TrimPrefix(r.URL.Path, "/exec/"), wire.Poll{Status: wire.Running, Events: []wire.Event{}}
	f.Lock()
	end, key, outage := f.ends[id], f.key, f.outage
	f.Unlock()
	if outage != nil {
		w.WriteHeader(http.StatusBadGateway)
		return
	}
	wait, _ := strconv.Atoi(r.FormValue("waitMs"))
	select {
	case <-time.After(min(time.Duration(wait)*time.Millisecond, time.Until(end))):
	case <-r.Context().Done():
	}
	if !time.Now().Before(end) {
		poll.Result = &wire.Result{ExecID: id, ExitCode: new(0)}
	}
	body, _ := json.Marshal(poll)
	key.Sign(w.Header(), id, body, time.Now())
	_, _ = w.Write(body)
}

// app is an application with one workflow.
type app struct {
	t         *testing.T
	backend   machine.Backend
	file      string
	db        *durable.Database
	jobs      *durable.Client
	workflows dbos.Context
	body      func(ctx dbos.Context, input string) (*wire.Result, error)
	chores    sync.WaitGroup
}

func newApp(t *testing.T, backend machine.Backend) *app {
	a := &app{t: t, backend: backend, file: filepath.Join(t.TempDir(), "app.db")}
	a.body = a.job(machine.Spec{Policy: machine.DefaultPolicy()})
	t.Cleanup(a.stop)
	return a
}

// onFake runs a test on a fake clock, with an application on a fake back end.
func onFake(t *testing.T, test func(*testing.T, *app, *fake)) {
	synctest.Test(t, func(t *testing.T) {
		f := &fake{machines: map[string]machine.Entry{}, ends: map[string]time.Time{}, life: machine.Liveness{State: machine.Alive}, conns: make(chan net.Conn)}
		server := &http.Server{Handler: f}
		go func() { _ = server.Serve(f) }()
		t.Cleanup(func() { _ = server.Close() })
		test(t, newApp(t, f), f)
	})
}

// job gives a workflow that runs its input in a machine of its own, as the exec "e".
func (a *app) job(spec machine.Spec) func(dbos.Context, string) (*wire.Result, error) {
	return func(ctx dbos.Context, command string) (*wire.Result, error) {
		m, err := a.jobs.Create(ctx, spec)
		if err != nil {
			return nil, err
		}
		id, err := a.jobs.Submit(ctx, m.ID, wire.Request{ExecID: "e", Command: []string{command}})
		if err != nil {
			return nil, err
		}
		result, err := a.jobs.Await(ctx, id)
		if err != nil {
			return nil, err
		}
		return result, a.jobs.Teardown(ctx, m.ID)
	}
}

func (a *app) workflow(ctx dbos.Context, input string) (*wire.Result, error) {
	return a.body(ctx, input)
}

func (a *app) start() {
	a.t.Helper()
	var err error
	quiet := slog.New(slog.DiscardHandler)
	a.db, err = durable.Open(context.Background(), a.file)
	testenv.Check(a.t, err)
	a.jobs, _ = durable.New(durable.Config{Database: a.db, Backend: a.backend, Grace: time.Minute, Log: quiet})
	config := a.db.DBOSConfig("app")
	config.Logger = quiet
	a.workflows, err = dbos.NewContext(context.Background(), config)
	testenv.Check(a.t, err)
	dbos.RegisterWorkflow(a.workflows, a.workflow)
	testenv.Check(a.t, dbos.Launch(a.workflows))
	a.chores.Go(func() { a.jobs.Maintain(a.workflows) })
}

func (a *app) stop() {
	if err := dbos.Shutdown(a.workflows, time.Minute); err != nil {
		a.t.Error(err)
	}
	a.chores.Wait()
	a.db.Close()
}

// run starts the workflow with that id, unless it has been.
func (a *app) run(id, input string) dbos.WorkflowHandle[*wire.Result] {
	a.t.Helper()
	handle, err := dbos.RunWorkflow(a.workflows, a.workflow, input, dbos.WithWorkflowID(id))
	testenv.Check(a.t, err)
	return handle
}

func (a *app) steps(id string) []dbos.StepInfo {
	steps, err := dbos.GetWorkflowSteps(a.workflows, id)
	testenv.Check(a.t, err)
	return steps
}

var errOutage = errors.New("the engine does not answer")
