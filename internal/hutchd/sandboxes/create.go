package sandboxes

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/hutch-sandbox/hutch/internal/hutchd/store"
	"github.com/hutch-sandbox/hutch/remote/client"
)

// Request asks for a sandbox. Of the Settings, the Template decides the image and whether it seems to be root.
type Request struct {
	Template string
	Settings store.Settings
	// Key, if not empty, makes the request safe to repeat for as long as the sandbox lasts.
	Key string
}

// A filler puts files in a new machine.
type filler func(ctx context.Context, agent *client.Client) error

// Create makes a sandbox, and returns when it runs.
func (s *Service) Create(ctx context.Context, tenant string, r Request) (store.Sandbox, error) {
	image, snapshot, err := s.Template(ctx, tenant, r.Template)
	if err != nil {
		return store.Sandbox{}, err
	}
	if err := s.checkRules(tenant, r.Settings.Network); err != nil {
		return store.Sandbox{}, err
	}
	canonical, err := json.Marshal(r)
	if err != nil {
		return store.Sandbox{}, err
	}
	r.Settings.Image = image
	box := newSandbox(tenant, r.Template, r.Settings)
	box.Key, box.Digest = cmp.Or(r.Key, box.ID), fmt.Sprintf("%x", sha256.Sum256(canonical))
	var fill filler
	if snapshot != "" {
		fill = s.fromSnapshot(snapshot)
	}
	box, err = s.create(ctx, box, fill)
	if repeat, ok := errors.AsType[store.RepeatError](err); ok {
		return s.Find(ctx, repeat.ID)
	}
	return box, err
}

func newID(prefix string) string { return prefix + strings.ToLower(rand.Text()[:20]) }

func newSandbox(tenant, template string, settings store.Settings) store.Sandbox {
	id := newID("i")
	return store.Sandbox{ID: id, Key: id, Tenant: tenant, Template: template, Settings: settings, AccessToken: rand.Text(), TrafficToken: rand.Text()}
}

// create takes one write if a spare will do as it is. fill may be nil.
func (s *Service) create(ctx context.Context, box store.Sandbox, fill filler) (store.Sandbox, error) {
	supply, err := s.supply(&box)
	if err != nil {
		return box, err
	}
	if fill == nil && !s.narrowsLive(box) {
		box.State, box.Expires = store.Running, time.Now().Add(box.Settings.Timeout)
		if err := s.DB.AddSandbox(ctx, &box, store.Supply{Kind: supply.Kind}); !errors.Is(err, store.ErrNoSpare) {
			if err == nil {
				s.restock(box)
			}
			return box, err
		}
	}
	unlock, err := s.locks.lock(ctx, box.ID)
	if err != nil {
		return box, err
	}
	defer unlock()
	box.State = store.Starting
	if err := s.makingRoom(ctx, func() error { return s.DB.AddSandbox(ctx, &box, supply) }); err != nil {
		return box, err
	}
	if err = s.ready(ctx, box, supply, fill); err == nil {
		box.State, box.Expires = store.Running, time.Now().Add(box.Settings.Timeout)
		err = s.DB.SaveSandbox(ctx, &box)
	}
	if err != nil {
		_ = s.Kill(context.WithoutCancel(ctx), box.ID, "its sandbox could not be started") // or the upkeep does
		return box, err
	}
	s.restock(box)
	return box, nil
}

// makingRoom has add try again without the spares, if those are in its way.
func (s *Service) makingRoom(ctx context.Context, add func() error) error {
	err := add()
	if errors.Is(err, store.ErrCrowded) && len(s.dropSpares(ctx)) > 0 {
		err = add()
	}
	if errors.Is(err, store.ErrCrowded) {
		return refuse(http.StatusTooManyRequests, "there are as many machines as there may be, paused sandboxes included; "+
			"kill one, pause one to disk, or raise --max-machines and --max-tenant-machines")
	}
	return err
}

// ready waits for the machine that a sandbox has been given, and then gives it the sandbox's rules and files.
func (s *Service) ready(ctx context.Context, box store.Sandbox, supply store.Supply, fill filler) error {
	if box.Machine == supply.Fresh.Spec.ID {
		s.Begin(box.Machine, box.Tenant)
	}
	if err := s.awaitMachine(ctx, box.Machine); err != nil {
		return err
	}
	agent, err := s.Agent(ctx, box.Machine)
	if err == nil && s.narrowsLive(box) {
		err = s.applyRules(ctx, box)
	}
	if err == nil && fill != nil {
		err = fill(ctx, agent)
	}
	return err
}

func (s *Service) awaitMachine(ctx context.Context, id string) error {
	for range s.DB.Watch(ctx, 5*time.Second, store.Life(id)) {
		switch m, err := s.DB.Machine(ctx, id); {
		case err != nil:
			return err
		case m.Ending.Error != nil:
			return m.Ending.Error
		case m.Over():
			return refuse(http.StatusConflict, "the sandbox ended as it started: %s", m.Ending.Failure.Detail)
		case m.Settled():
			return nil
		}
	}
	return context.Cause(ctx)
}
