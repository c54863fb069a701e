package sandboxes

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/hutch-sandbox/hutch/internal/agent/process"
	"github.com/hutch-sandbox/hutch/internal/hutchd/store"
	"github.com/hutch-sandbox/hutch/remote/client"
)

// changePatience bounds a change, which goes on if its caller leaves.
const changePatience = 15 * time.Minute

// reprieve is how long a sandbox runs on when its time is up and its agent has refused to pause it.
const reprieve = time.Minute

// change calls apply with the sandbox's lock, and a record that is running, paused or stored. It gives the record after that.
func (s *Service) change(ctx context.Context, id string, apply func(context.Context, *store.Sandbox) error) (store.Sandbox, error) {
	unlock, err := s.locks.lock(ctx, id)
	if err != nil {
		return store.Sandbox{}, err
	}
	defer unlock()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), changePatience)
	defer cancel()
	defer context.AfterFunc(s.life, cancel)()
	box, err := s.read(ctx, id)
	if err == nil {
		err = s.settle(ctx, &box)
	}
	if err == nil {
		err = apply(ctx, &box)
	}
	if err != nil { // whatever failed, that may be why
		if _, gone := s.DB.Sandbox(ctx, id); errors.Is(gone, store.ErrNotFound) {
			err = notFound(id)
		}
	}
	return box, err
}

// settle undoes a change that was cut short, and acts on a clock that has run out.
func (s *Service) settle(ctx context.Context, box *store.Sandbox) error {
	switch {
	case box.State == store.Starting:
		return errors.Join(s.Kill(ctx, box.ID, "its sandbox was never started"), store.ErrNotFound)
	case !box.Stopped() && box.Settings.OnTimeout == "" && !time.Now().Before(box.Expires): // which needs no answer of its agent's
		return errors.Join(s.Kill(ctx, box.ID, "its sandbox's time was up"), store.ErrNotFound)
	case box.State == store.Stored && box.Machine != "":
		return s.vacate(ctx, box)
	case box.State == store.Changing:
		if err := s.thaw(ctx, box); err != nil {
			return err
		}
	}
	if !isOverdue(*box) || box.Settings.OnTimeout == "" {
		return nil
	}
	err := s.pause(ctx, box)
	if isRefusal(err) { // its owner must be able to get in, and end the process that is in the way
		s.Log.Warn("a sandbox whose time is up cannot be paused, and runs on", "tenant", box.Tenant, "sandbox", box.ID, "error", err)
		box.State, box.Expires = store.Running, time.Now().Add(reprieve)
		return s.DB.SaveSandbox(ctx, box)
	} else if err != nil || box.Settings.OnTimeout == store.Paused {
		return err
	}
	err = s.store(ctx, box)
	if err != nil && box.State == store.Paused { // which loses nothing
		s.Log.Warn("a sandbox whose time was up stays paused in memory", "tenant", box.Tenant, "sandbox", box.ID, "error", err)
		return nil
	}
	return err
}

// isRefusal says whether an agent has answered, and has left its machine as it was.
func isRefusal(err error) bool {
	refusal, ok := errors.AsType[*client.Error](err)
	return ok && refusal.Signed
}

// SetTimeout gives a sandbox that much time from now, or from when it is resumed.
func (s *Service) SetTimeout(ctx context.Context, id string, timeout time.Duration) error {
	_, err := s.change(ctx, id, func(ctx context.Context, box *store.Sandbox) error {
		box.Settings.Timeout = timeout
		if box.Stopped() {
			box.Left = timeout
		} else {
			box.Expires = time.Now().Add(timeout)
		}
		return s.DB.SaveSandbox(ctx, box)
	})
	return err
}

// Connect resumes a sandbox if it is paused, and sees that it has at least that much time. With afresh, one that is
// paused keeps only its files.
func (s *Service) Connect(ctx context.Context, id string, atLeast time.Duration, afresh bool) (store.Sandbox, error) {
	return s.change(ctx, id, func(ctx context.Context, box *store.Sandbox) error {
		if afresh && box.State == store.Paused {
			if err := s.store(ctx, box); err != nil {
				return err
			}
		}
		return s.resume(ctx, box, atLeast)
	})
}

// Pause freezes a sandbox's processes and stops its clock. With toDisk it keeps only its files, and gives up its machine.
func (s *Service) Pause(ctx context.Context, id string, toDisk bool) error {
	_, err := s.change(ctx, id, func(ctx context.Context, box *store.Sandbox) error {
		ran := box.State == store.Running
		switch {
		case box.State == store.Stored, !ran && !toDisk:
			return refuse(http.StatusConflict, "the sandbox is paused already")
		case ran:
			if err := s.pause(ctx, box); err != nil || !toDisk {
				return err
			}
		}
		err := s.store(ctx, box)
		if err != nil && ran && box.State == store.Paused {
			_ = s.resume(ctx, box, 0) // or traffic does
		}
		return err
	})
	return err
}

func (s *Service) pause(ctx context.Context, box *store.Sandbox) error {
	if err := s.freeze(ctx, box); err != nil {
		return err
	}
	box.State, box.Left, box.Expires = store.Paused, time.Until(box.Expires), time.Now()
	if box.Left <= 0 {
		box.Left = box.Settings.Timeout
	}
	return s.DB.SaveSandbox(ctx, box)
}

// resume leaves a sandbox running, with at least that much time.
func (s *Service) resume(ctx context.Context, box *store.Sandbox, atLeast time.Duration) error {
	const moment = time.Second // for the request that has resumed it
	switch box.State {
	case store.Stored:
		return s.unstore(ctx, box, max(box.Left, atLeast, moment))
	case store.Paused:
		box.State, box.Expires = store.Changing, time.Now().Add(max(box.Left, atLeast, moment))
		if err := s.DB.SaveSandbox(ctx, box); err != nil {
			return err
		}
		return s.thaw(ctx, box)
	}
	if time.Until(box.Expires) >= atLeast {
		return nil
	}
	box.Expires = time.Now().Add(atLeast)
	return s.DB.SaveSandbox(ctx, box)
}

// freeze stops a running sandbox's processes, and leaves it changing. After an error the upkeep thaws it.
func (s *Service) freeze(ctx context.Context, box *store.Sandbox) error {
	box.State = store.Changing
	if err := s.DB.SaveSandbox(ctx, box); err != nil {
		return err
	}
	return s.setPaused(ctx, *box, true)
}

func (s *Service) thaw(ctx context.Context, box *store.Sandbox) error {
	if err := s.setPaused(ctx, *box, false); err != nil {
		return err
	}
	box.State = store.Running
	return s.DB.SaveSandbox(ctx, box)
}

func (s *Service) setPaused(ctx context.Context, box store.Sandbox, paused bool) error {
	agent, err := s.Agent(ctx, box.Machine)
	if err == nil {
		_, err = process.Pause.Call(ctx, agent, process.PauseRequest{Paused: paused})
	}
	return err
}
