package server

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"sync"
	"time"

	"github.com/dbos-inc/dbos-transact-golang/dbos"

	"github.com/hutch-sandbox/hutch/internal/hutchd/store"
	"github.com/hutch-sandbox/hutch/internal/sys/budget"
	"github.com/hutch-sandbox/hutch/machine"
	"github.com/hutch-sandbox/hutch/remote/wire"
)

// These names, and the order of each workflow's steps, are stored with workflows in flight. A change needs
// dbos.Patch, or a new workflow beside the old.
const (
	execWorkflow    = "hutchd.exec"
	machineWorkflow = "hutchd.machine"
	holdStep        = "hutchd.hold"
	// machineQueue has every workflow that makes a machine, and holds its place until that is removed.
	machineQueue = "hutchd.machines"
)

func (s *Server) launch() (err error) {
	never := dbos.WithMaxRecoveryAttempts(math.MaxInt32 - 1) // a job of days may see many restarts
	dbos.RegisterWorkflow(s.workflows, s.runExec, dbos.WithWorkflowName(execWorkflow), never)
	dbos.RegisterWorkflow(s.workflows, s.runMachine, dbos.WithWorkflowName(machineWorkflow), never)
	s.queue, err = dbos.RegisterQueue(s.workflows, machineQueue,
		dbos.WithGlobalConcurrency(s.config.Machines), dbos.WithPartitionConcurrency(s.config.TenantMachines),
		dbos.WithQueueBasePollingInterval(100*time.Millisecond), dbos.WithQueueOnConflict(dbos.QueueConflictAlwaysUpdate))
	if err != nil {
		return err
	}
	return dbos.Launch(s.workflows)
}

// start starts the workflow of a record, unless it has one.
func (s *Server) start(id, tenant string, makesMachine bool) error {
	workflow, options := s.runExec, []dbos.WorkflowOption{dbos.WithWorkflowID(id)}
	if isMachine(id) {
		workflow = s.runMachine
	}
	if makesMachine {
		options = append(options, dbos.WithQueue(s.queue), dbos.WithQueuePartitionKey(tenant))
	}
	_, err := dbos.RunWorkflow(s.workflows, workflow, id, options...)
	return err
}

func isMachine(id string) bool { return strings.HasPrefix(id, "m-") }

func (s *Server) runExec(ctx dbos.Context, id string) (struct{}, error) {
	return s.attend(ctx, id, func() error {
		x, err := s.db.ExecState(ctx, id)
		if err != nil {
			return err
		}
		m, err := s.db.Machine(ctx, x.Machine)
		if err != nil {
			return err
		}
		if m.Job == id {
			err = s.create(ctx, m)
		} else if m.Ref == nil {
			err = s.awaitTurn(ctx, x)
		}
		if err != nil {
			return err
		}
		var request, output *budget.Account // both pass through memory
		if u := s.usage[x.Tenant]; u != nil {
			request, output = u.memory.Open(), u.output.Open()
			defer request.Close()
			defer output.Close()
		}
		if _, err := s.durable.Submit(dbos.WithValue(ctx, budget.Key{}, request), x.Machine, wire.Request{ExecID: id, Command: store.StoredCommand}); err != nil {
			return err
		}
		result, err := s.durable.Await(dbos.WithValue(ctx, budget.Key{}, output), id)
		if err == nil && m.Job == id {
			err = s.durable.Teardown(ctx, x.Machine)
		}
		if err == nil {
			s.finished(x, result)
		}
		return err
	})
}

func (s *Server) runMachine(ctx dbos.Context, id string) (struct{}, error) {
	return s.attend(ctx, id, func() error {
		m, err := s.db.Machine(ctx, id)
		if err == nil {
			err = s.create(ctx, m)
		}
		if err == nil {
			_, err = dbos.RunAsStep(ctx, func(ctx context.Context) (struct{}, error) { return struct{}{}, s.hold(ctx, id) }, dbos.WithStepName(holdStep))
		}
		if err == nil {
			err = s.durable.Teardown(ctx, id)
		}
		return err
	})
}

// create succeeds even if the machine cannot be made. Its record and its execs then say why.
func (s *Server) create(ctx dbos.Context, m store.Machine) error {
	// The queue alone would let too many in once a workflow has lost its place; see [Server.resumeDisplaced].
	for waits := m.State == store.Queued; waits; {
		var err error
		if waits, err = s.db.MustWait(ctx, m, s.config.Machines, s.config.TenantMachines); err != nil {
			return err
		} else if waits && !store.Sleep(ctx, time.Second, nil) {
			return ctx.Err()
		}
	}
	if tenant := s.tenants[m.Tenant]; tenant != nil {
		m.Spec.Secrets = tenant.secretsOf(m.Spec.Policy)
	}
	_, err := s.durable.Create(ctx, m.Spec)
	if refusal, ok := errors.AsType[*machine.Error](err); ok {
		s.log.Warn("a machine could not be made", "tenant", m.Tenant, "machine", m.Name.Name, "code", refusal.Code, "error", err)
		return nil
	}
	return err
}

// awaitTurn returns when the exec's machine has started or is over, or the exec was canceled.
func (s *Server) awaitTurn(ctx context.Context, x store.Exec) error {
	for range s.db.Watch(ctx, 30*time.Second, store.Life(x.Machine), store.Signals(x.ID)) {
		m, err := s.db.Machine(ctx, x.Machine)
		if err == nil {
			x, err = s.db.ExecState(ctx, x.ID)
		}
		if err != nil || m.Settled() || x.Over() {
			return err
		}
	}
	return ctx.Err()
}

// hold returns when the machine is over.
func (s *Server) hold(ctx context.Context, id string) error {
	for range s.db.Watch(ctx, time.Minute, store.Life(id)) {
		if m, err := s.db.Machine(ctx, id); err == nil && m.Over() || errors.Is(err, store.ErrNotFound) {
			return nil
		}
	}
	return ctx.Err()
}

// attend runs a workflow's body. Whatever befalls a job is in its result, so an error here is the
// database's, such as a full disk, and must not end the workflow. DBOS leaves one pending if it hears that
// another execution has it, and the sweep then resumes it.
func (s *Server) attend(ctx dbos.Context, id string, body func() error) (struct{}, error) {
	s.active.add(id, 1)
	defer s.active.add(id, -1)
	err := body()
	switch {
	case err == nil, errors.Is(err, store.ErrNotFound): // its record has passed the retention
		return struct{}{}, nil
	case ctx.Err() == nil && !errors.Is(err, dbos.ErrConflictingWorkflowID):
		s.log.Error("a workflow is interrupted, and will be resumed", "id", id, "error", err)
	}
	return struct{}{}, fmt.Errorf("%w: %w", dbos.ErrConflictingWorkflowID, err)
}

func (s *Server) finished(x store.Exec, result *wire.Result) {
	outcome := store.Completed
	switch {
	case result.SyntheticFailure != nil:
		outcome = result.SyntheticFailure.Reason
	case result.Error != nil:
		outcome = result.Error.Code
	case *result.ExitCode != 0:
		outcome = store.Failed
	}
	s.log.Info("an exec has finished", "tenant", x.Tenant, "exec", x.Name.Name, "outcome", outcome)
	if strings.Trim(outcome, "abcdefghijklmnopqrstuvwxyz_-") != "" || len(outcome) > 32 { // it comes from a machine
		outcome = store.Failed
	}
	s.metrics.GetOrCreateCounter(`hutchd_execs_finished_total{outcome="` + outcome + `"}`).Inc()
}

// activity counts the executions of each workflow in this process.
type activity struct {
	sync.Mutex
	count map[string]int
}

// add gives the new count.
func (a *activity) add(id string, n int) int {
	a.Lock()
	defer a.Unlock()
	n += a.count[id]
	a.count[id] = n
	if n == 0 {
		delete(a.count, id)
	}
	return n
}
