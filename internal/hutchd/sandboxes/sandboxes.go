// Package sandboxes has the life cycle of agents' sandboxes. Each is an interactive machine with a clock, which can be
// paused, stored, copied and ended. Everything that happens inside one is its agent's business.
//
// A change that takes several steps has the sandbox's lock, and its record says so first. Whoever next gets the lock
// and finds such a record knows that the change was cut short, and undoes it.
package sandboxes

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"regexp"
	"sync"
	"time"

	"github.com/hutch-sandbox/hutch/api"
	"github.com/hutch-sandbox/hutch/internal/hutchd/store"
	"github.com/hutch-sandbox/hutch/machine"
	"github.com/hutch-sandbox/hutch/remote/client"
	"github.com/hutch-sandbox/hutch/remote/wire"
)

// Config sets up a [Service].
type Config struct {
	DB       *store.DB
	Backend  machine.Backend
	Ceilings map[string]machine.Ceiling // by tenant
	// Begin starts the workflow of a machine that has been stored, and Agent reaches one that runs.
	Begin func(machineID, tenant string)
	Agent func(ctx context.Context, machineID string) (*client.Client, error)

	Options
	// Machines and TenantMachines bound how many exist, sandboxes' and others'.
	Machines, TenantMachines int
	Log                      *slog.Logger
}

// Options are the operator's choices.
type Options struct {
	// Spares is how many machines are kept ready for each tenant and template in use.
	Spares int
	// SnapshotDir is a private directory that every host has, or empty. SnapshotQuota bounds one tenant's bytes there.
	SnapshotDir   string
	SnapshotQuota int64
	// LiveNetwork says that the back end can change the rules of a running machine.
	LiveNetwork bool
}

// Service is safe for concurrent use. Its refusals are [*api.Error] values.
type Service struct {
	Config
	locks locks

	life   context.Context
	end    context.CancelFunc
	mu     sync.Mutex // orders additions to chores before the end of life
	chores sync.WaitGroup
}

// New starts the upkeep of sandboxes, which lasts until [Service.Close].
func New(config Config) *Service {
	s := &Service{Config: config, locks: locks{db: config.DB, held: map[string]chan struct{}{}}}
	s.life, s.end = context.WithCancel(context.Background())
	s.dropSpares(s.life) // their secrets, images or release may be out of date
	s.inBackground(s.keepUp)
	return s
}

// Close leaves the sandboxes running, and removes the spares.
func (s *Service) Close() {
	s.mu.Lock()
	s.end()
	s.mu.Unlock()
	s.chores.Wait()
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	for _, id := range s.dropSpares(ctx) {
		_ = s.Backend.Remove(ctx, id) // or the next server does
	}
}

func (s *Service) inBackground(chore func(context.Context)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.life.Err() == nil {
		s.chores.Go(func() { chore(s.life) })
	}
}

func refuse(status int, format string, args ...any) error {
	return &api.Error{Status: status, Message: fmt.Sprintf(format, args...)}
}

type missing struct{ error }

func (m missing) Unwrap() error { return m.error }

func notFound(id string) error {
	return missing{refuse(http.StatusNotFound, "the sandbox %.40q was not found: it has been killed, or its time was up", id)}
}

// IsNotFound says whether err is about a sandbox that has ended, never was, or is another tenant's.
func IsNotFound(err error) bool { return errors.As(err, new(missing)) }

var validID = regexp.MustCompile(`^i[a-z2-7]{20}$`)

// Find gives a sandbox of whichever tenant, as its clock has it by now.
func (s *Service) Find(ctx context.Context, id string) (store.Sandbox, error) {
	box, err := s.read(ctx, id)
	if err == nil && (box.State == store.Starting || isOverdue(box)) {
		return s.change(ctx, id, func(context.Context, *store.Sandbox) error { return nil })
	}
	return box, err
}

// FindOwn is [Service.Find] for one tenant.
func (s *Service) FindOwn(ctx context.Context, tenant, id string) (store.Sandbox, error) {
	box, err := s.Find(ctx, id)
	if err == nil && box.Tenant != tenant {
		return store.Sandbox{}, notFound(id)
	}
	return box, err
}

func (s *Service) read(ctx context.Context, id string) (store.Sandbox, error) {
	if !validID.MatchString(id) {
		return store.Sandbox{}, notFound(id)
	}
	box, err := s.DB.Sandbox(ctx, id)
	if _, served := s.Ceilings[box.Tenant]; errors.Is(err, store.ErrNotFound) || err == nil && !served {
		return store.Sandbox{}, notFound(id)
	}
	return box, err
}

func isOverdue(box store.Sandbox) bool {
	return box.State == store.Running && !time.Now().Before(box.Expires)
}

// Reach gives the agent of a sandbox that traffic has come for. One that is paused is resumed first, and box is updated.
func (s *Service) Reach(ctx context.Context, box *store.Sandbox) (*client.Client, error) {
	if box.State != store.Running {
		resumed, err := s.change(ctx, box.ID, func(ctx context.Context, box *store.Sandbox) error {
			if box.Stopped() && box.Settings.StaysPaused {
				return refuse(http.StatusConflict, "the sandbox is paused, and was made with autoResume off; connect to it first")
			}
			return s.resume(ctx, box, 0)
		})
		if err != nil {
			return nil, err
		}
		*box = resumed
	}
	return s.Agent(ctx, box.Machine)
}

// ErrStored says that a sandbox has given up the machine that a request was using.
var ErrStored = refuse(http.StatusConflict, "the sandbox was paused to disk meanwhile, and may have been saved without this change; make it again")

// Confirm gives [ErrStored] unless a sandbox still has what has just been written to the machine that it had. A pause to disk
// stops no write that is on its way, and may have saved the files before that arrived.
func (s *Service) Confirm(ctx context.Context, was store.Sandbox) error {
	box, err := s.read(ctx, was.ID)
	if err == nil && box.State != store.Running {
		box, err = s.change(ctx, was.ID, func(context.Context, *store.Sandbox) error { return nil })
	}
	if err == nil && box.Machine != was.Machine {
		return ErrStored
	}
	return err
}

// Variables gives those that each of a sandbox's commands has.
func Variables(box store.Sandbox) map[string]string {
	env := map[string]string{"E2B_SANDBOX": "true", "E2B_SANDBOX_ID": box.ID, "E2B_TEMPLATE_ID": box.Template}
	maps.Copy(env, box.Settings.Env)
	return env
}

// Kill ends a sandbox in any state. It takes no lock: a change that is under way finds the record gone.
func (s *Service) Kill(ctx context.Context, id, why string) error {
	machineID, snapshot, err := s.DB.DeleteSandbox(ctx, id, ending(why))
	if err != nil {
		return err
	}
	s.removeFile(snapshot)
	return s.removeMachine(ctx, machineID, why)
}

func ending(why string) store.Ending {
	return store.Ending{Failure: &wire.Failure{Reason: wire.SandboxDead, Detail: why}}
}

// removeMachine does what the machine's workflow is about to, since callers want it gone on return.
func (s *Service) removeMachine(ctx context.Context, id, why string) error {
	if id == "" {
		return nil
	}
	if err := s.DB.EndMachine(ctx, id, store.Removed, ending(why)); err != nil {
		return err
	}
	return s.Backend.Remove(ctx, id)
}
