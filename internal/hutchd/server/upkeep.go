package server

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/dbos-inc/dbos-transact-golang/dbos"

	"github.com/hutch-sandbox/hutch/internal/hutchd/store"
)

const (
	// HostLeases begins the name of each host's lease.
	HostLeases = "host/"

	leaseTerm, leaseRenewal = 10 * time.Second, 2 * time.Second
	sweepInterval           = 2 * time.Second
	// catchUp is how long after a start the machines that have expired are left, since their commands may have
	// finished while no server was there to copy the results.
	catchUp = time.Minute
)

func (s *Server) renew(ctx context.Context, term time.Duration) (err error) {
	if s.db.Shared() {
		_, err = s.db.Lease(ctx, HostLeases+s.config.Host, s.config.Host, term)
	}
	return err
}

// keepLease shows that this host lives, and takes over from those that do not. DBOS refuses the checkpoints
// of a host that has lost a workflow, and every step may run twice, so a wrong guess does no harm.
func (s *Server) keepLease(ctx context.Context) {
	for renewed, steady := time.Now(), time.Now(); store.Sleep(ctx, leaseRenewal, nil); {
		if s.renew(ctx, leaseTerm) != nil {
			continue
		}
		if time.Since(renewed) > 2*leaseRenewal { // the database was away, and the others need time to renew too
			steady = time.Now().Add(2 * leaseRenewal)
		}
		renewed = time.Now()
		if leads, _ := s.db.Lease(ctx, "takeover", s.config.Host, leaseTerm); leads && renewed.After(steady) {
			if err := s.takeOver(ctx); err != nil && ctx.Err() == nil {
				s.log.Warn("cannot take over from other hosts", "error", err)
			}
		}
	}
	ctx = context.WithoutCancel(ctx) // the others need not wait
	_, _ = s.db.Lease(ctx, "takeover", s.config.Host, 0)
	_ = s.renew(ctx, 0)
}

func (s *Server) takeOver(ctx context.Context) error {
	gone, err := s.db.Holders(ctx, HostLeases, true)
	if err != nil || len(gone) == 0 {
		return err
	}
	orphans, err := s.list(ctx, dbos.WithFilterExecutorIDs(gone...), dbos.WithFilterStatus(dbos.WorkflowStatusPending))
	switch {
	case err != nil:
		return err
	case len(orphans) == 0:
		return s.db.DropLeases(ctx)
	}
	s.log.Warn("taking over the jobs of hosts whose leases have lapsed", "jobs", len(orphans))
	s.metrics.GetOrCreateCounter("hutchd_takeovers_total").Add(len(orphans))
	return s.resume(ctx, orphans)
}

func (s *Server) list(ctx context.Context, filters ...dbos.ListWorkflowsOption) ([]dbos.WorkflowStatus, error) {
	return dbos.ListWorkflows(dbos.From(s.workflows, ctx), append(filters, dbos.WithFilterLoadInput(false), dbos.WithFilterLoadOutput(false))...)
}

// resume puts workflows back in their queues, from which any host takes them.
func (s *Server) resume(ctx context.Context, workflows []dbos.WorkflowStatus) error {
	byQueue := map[string][]string{}
	for _, w := range workflows {
		byQueue[w.QueueName] = append(byQueue[w.QueueName], w.ID)
	}
	for queue, ids := range byQueue {
		if _, err := dbos.ResumeWorkflows[struct{}](dbos.From(s.workflows, ctx), ids, dbos.WithResumeQueue(queue)); err != nil {
			return err
		}
	}
	return nil
}

// sweep mends what a crash or a fault of the database leaves between two writes, ends the machines that
// have expired, and frees what is no longer needed.
func (s *Server) sweep(ctx context.Context) {
	var idle, displaced map[string]bool
	for pause, started := time.Duration(0), time.Now(); store.Sleep(ctx, pause, nil); {
		began := time.Now()
		err := errors.Join(s.db.Expire(ctx, began.Sub(started) > catchUp),
			s.startMissing(ctx), s.resumeIdle(ctx, &idle), s.resumeDisplaced(ctx, &displaced), s.forget(ctx), s.db.Purge(ctx))
		if err != nil && ctx.Err() == nil {
			s.log.Warn("cannot sweep the workflows", "error", err)
		}
		pause = max(sweepInterval, min(50*time.Since(began), 20*time.Second)) // with many jobs it takes a while
	}
}

// startMissing starts the workflows of requests that were accepted, and have none.
func (s *Server) startMissing(ctx context.Context) error {
	waiting, err := s.db.Waiting(ctx, time.Now().Add(-time.Second))
	for ids := range slices.Chunk(waiting, 500) {
		known, err := s.list(ctx, dbos.WithFilterWorkflowIDs(ids...))
		for _, id := range ids {
			if err == nil && !slices.ContainsFunc(known, func(w dbos.WorkflowStatus) bool { return w.ID == id }) {
				err = s.restart(ctx, id)
			}
		}
		if err != nil {
			return err
		}
	}
	return err
}

func (s *Server) restart(ctx context.Context, id string) error {
	machineID := id
	if !isMachine(id) {
		x, err := s.db.ExecState(ctx, id)
		if err != nil {
			return err
		}
		machineID = x.Machine
	}
	m, err := s.db.Machine(ctx, machineID)
	if err != nil {
		return err
	}
	return s.start(id, m.Tenant, m.Spec.Owner == id)
}

// resumeIdle resumes the workflows that are this host's, and that it was not running at this sweep or the last.
func (s *Server) resumeIdle(ctx context.Context, idle *map[string]bool) error {
	own, err := s.list(ctx, dbos.WithFilterExecutorIDs(dbos.GetExecutorID(s.workflows)), dbos.WithFilterStatus(dbos.WorkflowStatusPending))
	before := *idle
	*idle = map[string]bool{}
	return errors.Join(err, s.resume(ctx, slices.DeleteFunc(own, func(w dbos.WorkflowStatus) bool {
		running := s.active.add(w.ID, 0) > 0
		(*idle)[w.ID] = !running && !before[w.ID]
		return running || !before[w.ID]
	})))
}

// resumeDisplaced resumes, outside the queue, the workflows that were in it at this sweep and the last
// although their machines wait no more. A restart or a takeover sends each workflow through the queue again, where
// its place may go to another tenant, or be gone with a lower limit. And a machine may end while it waits.
func (s *Server) resumeDisplaced(ctx context.Context, displaced *map[string]bool) error {
	before := *displaced
	*displaced = map[string]bool{}
	queued, err := s.list(ctx, dbos.WithFilterQueueName(machineQueue), dbos.WithFilterStatus(dbos.WorkflowStatusEnqueued))
	if err != nil || len(queued) == 0 {
		return err
	}
	queuing, err := s.db.Queuing(ctx)
	if err != nil {
		return err
	}
	slices.Sort(queuing)
	var due []dbos.WorkflowStatus
	for _, w := range queued {
		if _, waits := slices.BinarySearch(queuing, w.ID); !waits && before[w.ID] {
			due = append(due, dbos.WorkflowStatus{ID: w.ID})
		} else if !waits {
			(*displaced)[w.ID] = true
		}
	}
	return s.resume(ctx, due)
}

// dequeue has the workflow of a machine that has ended while it waited finish outside the queue, where it would
// hold up its tenant's next. If it cannot, the sweep will.
func (s *Server) dequeue(ctx context.Context, id string) {
	queued, err := s.list(ctx, dbos.WithFilterWorkflowIDs(id), dbos.WithFilterQueueName(machineQueue), dbos.WithFilterStatus(dbos.WorkflowStatusEnqueued))
	if err == nil && len(queued) > 0 {
		_ = s.resume(ctx, []dbos.WorkflowStatus{{ID: id}})
	}
}

// forget deletes the checkpoints of workflows that have ended. The records hold all that a caller can ask for.
func (s *Server) forget(ctx context.Context) error {
	const batch = 100
	keep := time.Minute
	if retention := s.config.Retention; retention > 0 {
		keep = min(keep, retention)
	}
	for {
		old, err := s.list(ctx, dbos.WithFilterStatus(dbos.WorkflowStatusSuccess), dbos.WithFilterCompletedBefore(time.Now().Add(-keep)), dbos.WithFilterLimit(batch))
		if err != nil || len(old) == 0 {
			return err
		}
		var ids []string
		for _, w := range old {
			ids = append(ids, w.ID)
		}
		if err := dbos.DeleteWorkflows(dbos.From(s.workflows, ctx), ids); err != nil || len(old) < batch {
			return err
		}
	}
}
