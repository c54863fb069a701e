package durable

import (
	"context"
	"errors"
	"time"

	"github.com/dbos-inc/dbos-transact-golang/dbos"

	"github.com/hutch-sandbox/hutch/internal/hutchd/store"
	"github.com/hutch-sandbox/hutch/machine"
	"github.com/hutch-sandbox/hutch/remote/wire"
)

// created is the checkpoint of a creation. A permanent error is a value in it, so that a replay gives the same type.
type created struct {
	Ref   machine.Ref    `json:"ref"`
	Error *machine.Error `json:"error,omitempty"`
}

// Create makes a machine, and waits until it runs. If the machine cannot be made, the error is a
// [*machine.Error], and nothing is left.
//
// If spec has no identity, one is minted and checkpointed first; otherwise the caller must have stored it.
// If it has no Owner, that is this workflow. The reaper removes the machine once its owner has ended. The
// values in spec.Secrets are in no checkpoint, so give them again on every replay.
func (c *Client) Create(ctx dbos.Context, spec machine.Spec) (_ machine.Ref, err error) {
	if spec.Owner == "" {
		if spec.Owner, err = dbos.GetWorkflowID(ctx); err != nil {
			return machine.Ref{}, err
		}
	}
	if spec.ID == "" {
		if spec.Identity, err = step(ctx, "mint", func(context.Context) (machine.Identity, error) { return machine.NewIdentity(), nil }); err != nil {
			return machine.Ref{}, err
		}
	}
	out, err := step(ctx, "create", func(ctx context.Context) (out created, err error) {
		err = c.persist(ctx, "make a machine", spec.ID, func() (err error) {
			out, err = c.create(ctx, spec)
			return err
		})
		return out, err
	})
	if err == nil && out.Error != nil {
		return machine.Ref{}, out.Error
	}
	return out.Ref, err
}

func (c *Client) create(ctx context.Context, spec machine.Spec) (created, error) {
	if err := c.db.BeginMachine(ctx, spec); err != nil {
		return created{}, err
	}
	m, err := c.db.Machine(ctx, spec.ID)
	if err == nil && m.State == store.Pending {
		if err = c.spawn(ctx, spec); err == nil {
			m, err = c.db.Machine(ctx, spec.ID)
		}
	}
	switch {
	case err != nil:
		return created{}, err
	case m.Ref != nil: // if it has died since, its execs will say so
		return created{Ref: *m.Ref}, nil
	case m.Ending.Error == nil:
		m.Ending.Error = &machine.Error{Code: machine.StartFailed, Message: "the machine was removed before it had started"}
	}
	return created{Error: m.Ending.Error}, c.config.Backend.Remove(ctx, spec.ID)
}

// spawn takes a pending machine to its next state.
func (c *Client) spawn(ctx context.Context, spec machine.Spec) error {
	creating, abandon := context.WithCancelCause(ctx)
	defer abandon(nil)
	go func() { // it may be removed while it waits for room
		if _, err := c.awaitMachine(creating, spec.ID, store.Machine.Over); err == nil {
			abandon(ErrNotRunning)
		}
	}()
	ref, err := c.config.Backend.Create(creating, spec)
	var refusal *machine.Error
	switch {
	case context.Cause(creating) == ErrNotRunning:
		return nil
	case errors.As(err, &refusal):
		return c.db.EndMachine(ctx, spec.ID, store.Failed, store.Ending{Error: refusal})
	case err != nil:
		return err
	}
	return c.db.StartMachine(ctx, ref)
}

// awaitMachine gives the machine's record once it satisfies ready.
func (c *Client) awaitMachine(ctx context.Context, id string, ready func(store.Machine) bool) (m store.Machine, err error) {
	for range c.db.Watch(ctx, 30*time.Second, store.Life(id)) {
		err = c.persist(ctx, "read a machine", id, func() (err error) {
			m, err = c.db.Machine(ctx, id)
			return err
		})
		if err != nil || ready(m) {
			return m, err
		}
	}
	return m, context.Cause(ctx)
}

// Teardown removes a machine, and fails its execs that have not finished. Removing one that is gone succeeds.
func (c *Client) Teardown(ctx dbos.Context, machineID string) error {
	_, err := step(ctx, "teardown", func(ctx context.Context) (struct{}, error) {
		return struct{}{}, c.persist(ctx, "remove a machine", machineID, func() error { return c.remove(ctx, machineID, "the machine was removed") })
	})
	return err
}

func (c *Client) remove(ctx context.Context, id, why string) error {
	if err := c.db.EndMachine(ctx, id, store.Removed, store.Ending{Failure: &wire.Failure{Reason: wire.SandboxDead, Detail: why}}); err != nil {
		return err
	}
	return c.config.Backend.Remove(ctx, id)
}

// examine asks the back end about a machine. If that is dead, it records so, and says how.
func (c *Client) examine(ctx context.Context, id string) (*wire.Failure, error) {
	life, err := c.config.Backend.Liveness(ctx, id)
	if err != nil || life.State != machine.Dead {
		return nil, err
	}
	failure := &wire.Failure{Reason: wire.SandboxDead, Detail: life.Reason}
	if life.OOM {
		failure.Reason = wire.SandboxOOMKilled
	} else if life.Evicted {
		failure.Reason = wire.SandboxEvicted
	}
	return failure, c.db.EndMachine(ctx, id, store.Dead, store.Ending{Failure: failure})
}
