package sandboxes

import (
	"context"
	"errors"
	"time"

	"github.com/hutch-sandbox/hutch/internal/hutchd/store"
)

const upkeepInterval, strayInterval = time.Second, 10 * time.Minute

// keepUp acts on the clocks that have run out, mends what a crash has left, and has spares make way for others' machines.
func (s *Service) keepUp(ctx context.Context) {
	for swept := (time.Time{}); store.Sleep(ctx, upkeepInterval, nil); {
		ids, err := s.DB.Unsettled(ctx)
		for _, id := range ids {
			if !s.locks.busy(id) { // each by itself, since pausing one to disk takes a while
				s.inBackground(func(ctx context.Context) { s.attend(ctx, id) })
			}
		}
		if waiting, _ := s.DB.KeptWaiting(ctx, time.Now().Add(-time.Second)); waiting {
			s.dropSpares(ctx)
		}
		if time.Since(swept) > strayInterval {
			swept, err = time.Now(), errors.Join(err, s.removeStrays(ctx))
		}
		if err != nil && ctx.Err() == nil {
			s.Log.Warn("cannot look after the sandboxes", "error", err)
		}
	}
}

// isAbandoned says whether no host has looked after a sandbox. One may know a tenant that this one does not know yet.
func isAbandoned(box store.Sandbox) bool {
	return box.State != store.Stored && min(time.Since(box.Created), time.Since(box.Expires)) > changePatience
}

func (s *Service) attend(ctx context.Context, id string) {
	box, err := s.DB.Sandbox(ctx, id)
	_, served := s.Ceilings[box.Tenant]
	if err == nil && !served && !isAbandoned(box) {
		return
	}
	if errors.Is(err, store.ErrNotFound) || err == nil && !served {
		err = s.Kill(ctx, id, "its sandbox has lost its machine or its tenant")
	} else if _, err = s.change(ctx, id, func(context.Context, *store.Sandbox) error { return nil }); IsNotFound(err) {
		return
	}
	if err != nil && ctx.Err() == nil {
		s.Log.Warn("cannot settle a sandbox yet", "sandbox", id, "error", err)
	}
}
