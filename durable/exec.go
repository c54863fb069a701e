package durable

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/dbos-inc/dbos-transact-golang/dbos"

	"github.com/hutch-sandbox/hutch/internal/hutchd/store"
	"github.com/hutch-sandbox/hutch/internal/sys/budget"
	"github.com/hutch-sandbox/hutch/policy"
	"github.com/hutch-sandbox/hutch/remote/client"
	"github.com/hutch-sandbox/hutch/remote/wire"
)

// maxID bounds an exec's id, which is a key in the database.
const maxID = 1024

// storable says whether every database takes id as a key.
func storable(id string) bool {
	return len(id) <= maxID && utf8.ValidString(id) && !strings.ContainsRune(id, 0)
}

// Submit starts a command in a machine, once, and gives the id to await. If the request has no ExecID, one
// is made from the workflow's id and its place in the workflow. If the command cannot be started, or the
// machine is dead, Submit succeeds and the result says so.
//
// The machine's limits on time and output hold, unless the request has lower ones. The request is stored
// until the exec has finished, so pass secrets by the machine's policy, and not in Env.
func (c *Client) Submit(ctx dbos.Context, machineID string, request wire.Request) (execID string, err error) {
	owner, err := dbos.GetWorkflowID(ctx)
	if err != nil {
		return "", err
	}
	if request.ExecID == "" {
		place, _ := dbos.GetStepID(ctx) // it fails only outside a workflow
		request.ExecID = fmt.Sprintf("x-%.12x", sha256.Sum256(fmt.Appendf(nil, "%d:%s:%s", place, machineID, owner)))
	}
	if err := request.Validate(); err != nil {
		return "", err
	} else if !storable(request.ExecID) {
		return "", fmt.Errorf("the exec's id is longer than %d bytes, or holds a NUL byte", maxID)
	}
	return step(ctx, "submit", func(ctx context.Context) (string, error) {
		var silent streak
		return request.ExecID, c.persist(ctx, "submit a command", request.ExecID, func() error { return c.submit(ctx, machineID, owner, request, &silent) })
	})
}

func (c *Client) submit(ctx context.Context, machineID, owner string, request wire.Request, silent *streak) error {
	stored := slices.Equal(request.Command, store.StoredCommand)
	if stored {
		if x, err := c.db.ExecState(ctx, request.ExecID); err != nil || x.State != store.Queued { // it may be canceled while its machine waits
			return err
		}
	}
	m, err := c.awaitMachine(ctx, machineID, store.Machine.Settled)
	if err != nil {
		return fmt.Errorf("machine %s: %w", machineID, err)
	}
	if stored {
		defer budget.Of(ctx).Clear()
		if request, err = c.load(ctx, request.ExecID); errors.Is(err, store.ErrNotFound) { // it has finished meanwhile
			return nil
		} else if err != nil {
			return err
		}
	}
	limits := m.Spec.Policy.WithDefaults().Limits
	if seconds := limits.Time.Seconds(); limits.Time != policy.Unlimited && (request.TimeoutSeconds == 0 || request.TimeoutSeconds > seconds) {
		request.TimeoutSeconds = seconds
	}
	if output := int64(limits.Output); output != policy.Unlimited && (request.OutputLimit == 0 || request.OutputLimit > output) {
		request.OutputLimit = output
	}
	request.Copied = true
	x, err := c.record(ctx, machineID, owner, request)
	switch {
	case err != nil || x.State != store.Queued:
		return err
	case m.Over():
		return c.db.Finish(ctx, x.ID, m.Ending.Result())
	}
	agent, err := c.agent(m)
	if err != nil {
		return permanent{err}
	}
	if x.Canceled { // an earlier attempt may have reached the agent
		asking, cancel := context.WithTimeout(ctx, brief)
		defer cancel()
		err = agent.Cancel(asking, x.ID)
	} else {
		err = agent.Submit(ctx, request)
	}
	var refusal *client.Error
	switch refused := errors.As(err, &refusal) && refusal.Signed; {
	case err == nil:
		if err = c.db.StartExec(ctx, x.ID); err == nil {
			x, err = c.db.Exec(ctx, x.ID)
		}
		if err == nil && x.Result != nil && x.Started.IsZero() { // this host was paused, and another has called it canceled
			_ = agent.Cancel(ctx, x.ID)
		}
		return err
	case refused && x.Canceled && refusal.Status == http.StatusNotFound:
		return c.db.Finish(ctx, x.ID, store.CanceledResult())
	case refused && refusal.Status < http.StatusTooManyRequests:
		return c.db.Finish(ctx, x.ID, wire.Result{ExitCode: new(127), Error: &wire.Problem{Code: "spawn_failed", Message: refusal.Message}})
	case errors.Is(err, client.ErrForged):
		return c.db.Finish(ctx, x.ID, forged(err))
	case !refused:
		dead, unknown := c.examine(ctx, machineID) // the next attempt sees what it finds
		if x.Canceled && dead == nil && unknown == nil && silent.lasts(silenceAfterCancel) {
			return c.kill(ctx, x)
		}
	}
	return err
}

// load reads a request that hutchd has stored, once its tenant's budget has room for it and its copies.
func (c *Client) load(ctx context.Context, execID string) (wire.Request, error) {
	size, err := c.db.RequestSize(ctx, execID)
	if err == nil {
		err = budget.Of(ctx).Take(ctx, 4*size)
	}
	if err != nil {
		return wire.Request{}, err
	}
	return c.db.Request(ctx, execID)
}

// record gives the exec's record, which it adds if hutchd has not.
func (c *Client) record(ctx context.Context, machineID, owner string, request wire.Request) (store.Exec, error) {
	x, err := c.db.Exec(ctx, request.ExecID)
	if err == nil && x.Tenant != "" || err != nil && !errors.Is(err, store.ErrNotFound) {
		return x, err
	}
	canonical, _ := json.Marshal([]any{machineID, request}) // Validate has refused what would fail
	name := store.Name{Name: request.ExecID, Digest: fmt.Sprintf("%x", sha256.Sum256(canonical))}
	if _, err := c.db.AddExec(ctx, store.NewExec{Name: name, Request: request, Owner: owner, Machine: machineID}, 0); errors.Is(err, store.ErrConflict) {
		return x, permanent{err}
	} else if err != nil {
		return x, err
	}
	return c.db.Exec(ctx, request.ExecID)
}

// Cancel has the exec killed, if it has not finished. Whoever awaits it does that, and gets a result that
// says so. It is no step, and may be called from anywhere.
func (c *Client) Cancel(ctx context.Context, execID string) error { return c.db.Cancel(ctx, execID) }

// Output copies to w the exact bytes of a stream from offset on, as far as they have arrived, and gives
// their count. It is no step, and needs no machine.
func (c *Client) Output(ctx context.Context, w io.Writer, execID string, stream wire.Stream, offset int64) (n int64, err error) {
	x, err := c.db.ExecState(ctx, execID)
	for err == nil && offset+n < *x.Of(stream) {
		var data []byte
		if data, err = c.db.Output(ctx, execID, stream, offset+n); err == nil {
			written, failed := w.Write(data)
			n, err = n+int64(written), failed
		}
	}
	return n, err
}

// Events gives the next of the events after since that have arrived, or none. It is no step.
func (c *Client) Events(ctx context.Context, execID string, since int64) ([]wire.Event, error) {
	return c.db.Events(ctx, execID, since)
}

// Callbacks is the handler to serve at the Callback of machines that have one. Any host that shares the
// database will do.
func (c *Client) Callbacks() http.Handler {
	return client.Door{Deliver: c.db.Push, Secret: func(ctx context.Context, execID string) (string, error) {
		if !storable(execID) {
			return "", nil
		}
		var m store.Machine
		x, err := c.db.ExecState(ctx, execID)
		if err == nil {
			m, err = c.db.Machine(ctx, x.Machine)
		}
		if errors.Is(err, store.ErrNotFound) {
			return "", nil
		}
		return m.Spec.Secret, err
	}}
}
