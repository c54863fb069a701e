package sandboxes

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/hutch-sandbox/hutch/internal/hutchd/store"
	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/machine"
	"github.com/hutch-sandbox/hutch/remote/client"
)

type remover struct{ machine.Backend }

func (remover) Remove(context.Context, string) error { return nil }

// overdue gives a service without upkeep, and a sandbox whose time is up and whose agent gives only the error.
func overdue(t *testing.T, state, onTimeout string, agent error) (*Service, store.Sandbox) {
	db, err := store.Open(t.Context(), filepath.Join(t.TempDir(), "db"))
	testenv.Check(t, err)
	t.Cleanup(db.Close)
	s := &Service{life: t.Context(), locks: locks{db: db, held: map[string]chan struct{}{}}, Config: Config{
		DB: db, Backend: remover{}, Ceilings: map[string]machine.Ceiling{"acme": {}}, Log: slog.New(slog.DiscardHandler),
		Agent:   func(context.Context, string) (*client.Client, error) { return nil, agent },
		Options: Options{SnapshotDir: t.TempDir(), SnapshotQuota: 1 << 30},
	}}
	box := newSandbox("acme", "base", store.Settings{OnTimeout: onTimeout})
	box.State, box.Expires = state, time.Now().Add(-time.Second)
	fresh := &store.Machine{Spec: machine.Spec{Identity: machine.NewIdentity()}}
	testenv.Check(t, db.AddSandbox(t.Context(), &box, store.Supply{Kind: "any", Fresh: fresh, Most: 1, TenantMost: 1}))
	return s, box
}

func TestASandboxEndsOnTimeThoughItCannotBeThawed(t *testing.T) {
	s, box := overdue(t, store.Changing, "", errors.New("no answer"))
	s.attend(t.Context(), box.ID)
	if _, err := s.Find(t.Context(), box.ID); !IsNotFound(err) {
		t.Errorf("got %v", err)
	}
}

func TestASandboxThatCannotBePausedStaysUsable(t *testing.T) {
	s, box := overdue(t, store.Running, store.Paused, &client.Error{Status: http.StatusConflict, Signed: true})
	if box, err := s.Find(t.Context(), box.ID); err != nil || box.State != store.Running {
		t.Errorf("it is %s: %v", box.State, err)
	}
	testenv.Check(t, s.SetTimeout(t.Context(), box.ID, time.Hour))
}

func TestAKillDuringASaveLeavesNoFile(t *testing.T) {
	s, box := overdue(t, store.Stored, "", nil)
	box.Snapshot = "earlier"
	testenv.Check(t, os.WriteFile(s.file(box.Snapshot), []byte("files"), 0o600), s.Kill(t.Context(), box.ID, "a test"))
	if err := s.store(t.Context(), &box); !errors.Is(err, store.ErrNotFound) {
		t.Errorf("got %v", err)
	}
	if left, _ := os.ReadDir(s.SnapshotDir); len(left) != 1 {
		t.Errorf("the folder has %v", left)
	}
}

func TestAHostLeavesAloneTheSandboxesOfATenantThatItLacks(t *testing.T) {
	s, box := overdue(t, store.Starting, "", nil)
	clear(s.Ceilings)
	s.attend(t.Context(), box.ID)
	if _, err := s.DB.Sandbox(t.Context(), box.ID); err != nil {
		t.Errorf("one that another host is starting: %v", err)
	}
	box.Created, box.Expires = time.Now().Add(-time.Hour), time.Now().Add(-time.Hour)
	if !isAbandoned(box) {
		t.Error("one whose tenant is gone from every host is kept")
	}
}
