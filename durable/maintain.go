package durable

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dbos-inc/dbos-transact-golang/dbos"
	"golang.org/x/sync/errgroup"

	"github.com/hutch-sandbox/hutch/internal/hutchd/store"
	"github.com/hutch-sandbox/hutch/machine"
)

const (
	leaseTerm, leaseRenewal = 10 * time.Second, 2 * time.Second
	watchdogInterval        = 5 * time.Second
	reaperInterval          = 15 * time.Second
)

// Maintain runs the watchdog and the reaper, and applies the retention, until ctx is done. That is the
// application's launched DBOS context. If several processes share the database, one of them does this at
// a time.
//
// The watchdog fails the execs of dead machines. The reaper removes machines whose owner has ended, or has
// been unknown for the grace period, unless a live workflow awaits an exec in them. It also removes what is
// left of those that have died or were torn down.
func (c *Client) Maintain(ctx dbos.Context) {
	var chores sync.WaitGroup
	var until atomic.Int64 // when this process stops leading, unless it renews
	repeat := func(what string, interval time.Duration, chore func() error) {
		chores.Go(func() {
			for pause := time.Duration(0); store.Sleep(ctx, pause, nil); {
				pause = leaseRenewal
				if c.db.Shared() && time.Now().UnixNano() > until.Load() {
					continue
				}
				pause = interval
				if err := chore(); err != nil && ctx.Err() == nil {
					c.config.Log.Warn("cannot "+what, "error", err)
				}
			}
		})
	}
	repeat("check the machines", watchdogInterval, func() error { return c.watch(ctx) })
	repeat("reap the machines", reaperInterval, func() error { return c.reap(ctx) })
	if keep := c.config.Retention; keep > 0 {
		repeat("delete old execs", max(time.Second, min(keep/10, 10*time.Minute)), func() error { return c.db.Prune(ctx, time.Now().Add(-keep)) })
	}
	if c.db.Shared() {
		self := rand.Text()
		for pause := time.Duration(0); store.Sleep(ctx, pause, nil); pause = leaseRenewal {
			asked := time.Now()
			if held, _ := c.db.Lease(ctx, "maintenance", self, leaseTerm); held {
				until.Store(asked.Add(leaseTerm).UnixNano())
			}
		}
		chores.Wait()
		_, _ = c.db.Lease(context.WithoutCancel(ctx), "maintenance", self, 0)
	}
	chores.Wait()
}

// each calls do for every item, a few at a time, and gives the first error.
func each[T any](items []T, do func(T) error) error {
	var group errgroup.Group
	group.SetLimit(8)
	for _, item := range items {
		group.Go(func() error { return do(item) })
	}
	return group.Wait()
}

// watch is the watchdog. Its verdicts go into the database, where nothing from the network can put one.
func (c *Client) watch(ctx context.Context) error {
	ids, err := c.db.RunningMachines(ctx)
	return errors.Join(err, each(ids, func(id string) error {
		ctx, cancel := context.WithTimeout(ctx, time.Minute)
		defer cancel()
		failure, err := c.examine(ctx, id)
		if failure != nil {
			c.config.Log.Warn("a machine has died", "id", id, "reason", failure.Reason, "detail", failure.Detail)
		}
		return err
	}))
}

func (c *Client) reap(ctx dbos.Context) error {
	entries, err := c.config.Backend.List(ctx)
	if err != nil {
		return err
	}
	var owners []string
	for _, entry := range entries {
		owners = append(owners, entry.Owner)
	}
	live, err := liveness(ctx, owners)
	if err != nil {
		return err
	}
	running, err := c.db.RunningMachines(ctx)
	if err != nil {
		return err
	}
	slices.Sort(running)
	return each(entries, func(entry machine.Entry) error {
		bounded, cancel := context.WithTimeout(ctx, 5*time.Minute)
		defer cancel()
		if _, runs := slices.BinarySearch(running, entry.ID); !runs {
			if m, err := c.db.Machine(ctx, entry.ID); err == nil && m.Over() { // its owner may be waiting in a queue
				return c.remove(bounded, entry.ID, "")
			}
		}
		if alive, known := live[entry.Owner]; alive || !known && time.Since(entry.Created) < c.config.Grace {
			return nil
		}
		awaiters, err := c.db.Awaiters(ctx, entry.ID)
		if err != nil {
			return err
		}
		live, err := liveness(ctx, awaiters)
		if err != nil || slices.ContainsFunc(awaiters, func(id string) bool { return live[id] }) {
			return err
		}
		c.config.Log.Info("removing a machine that has no owner", "id", entry.ID, "owner", entry.Owner)
		return c.remove(bounded, entry.ID, "the machine was removed, since its owner had ended")
	})
}

// liveness says, of each workflow that DBOS knows, whether it has yet to end.
func liveness(workflows dbos.Client, ids []string) (map[string]bool, error) {
	live := map[string]bool{}
	for some := range slices.Chunk(ids, 500) {
		list, err := dbos.ListWorkflows(workflows, dbos.WithFilterWorkflowIDs(some...), dbos.WithFilterLoadInput(false), dbos.WithFilterLoadOutput(false))
		if err != nil {
			return nil, err
		}
		for _, w := range list { // a status that this release does not know counts as live
			live[w.ID] = !slices.Contains([]dbos.WorkflowStatusType{
				dbos.WorkflowStatusSuccess, dbos.WorkflowStatusError, dbos.WorkflowStatusCancelled, dbos.WorkflowStatusMaxRecoveryAttemptsExceeded,
			}, w.Status)
		}
	}
	return live, nil
}
