package sandboxes

import (
	"context"
	"errors"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/hutch-sandbox/hutch/internal/agent/snapshot"
	"github.com/hutch-sandbox/hutch/internal/hutchd/store"
	"github.com/hutch-sandbox/hutch/remote/client"
)

// store takes a paused sandbox to disk.
func (s *Service) store(ctx context.Context, box *store.Sandbox) error {
	stored := *box
	if _, err := s.save(ctx, *box, func(files store.Snapshot) error { return s.DB.Store(ctx, &stored, files) }); err != nil {
		return err
	}
	*box = stored
	return s.vacate(ctx, box)
}

// vacate removes the machine of a sandbox that is stored.
func (s *Service) vacate(ctx context.Context, box *store.Sandbox) error {
	if err := s.removeMachine(ctx, box.Machine, "its sandbox was paused to disk"); err != nil {
		return err
	}
	return s.DB.Vacate(ctx, box)
}

// unstore gives a stored sandbox a machine again. Its snapshot stays until that has all of its files.
func (s *Service) unstore(ctx context.Context, box *store.Sandbox, timeout time.Duration) error {
	if box.Settings.Image == "" && len(s.Ceilings[box.Tenant].Images) > 0 {
		return errHostGone
	}
	supply, err := s.supply(box)
	if err == nil {
		err = s.makingRoom(ctx, func() error { return s.DB.Rehouse(ctx, box, supply) })
	}
	if err != nil {
		return err
	}
	files := box.Snapshot
	if err := s.ready(ctx, *box, supply, s.fromSnapshot(files)); err != nil {
		_ = s.vacate(ctx, box) // or the upkeep does
		return err
	}
	box.Expires = time.Now().Add(timeout)
	if err := s.DB.Unstore(ctx, box); err != nil {
		return err
	}
	s.removeFile(files)
	s.restock(*box)
	return nil
}

// still calls use while none of the sandbox's processes runs, so that its files are those of one moment.
func (s *Service) still(ctx context.Context, id string, use func(context.Context, store.Sandbox) error) error {
	_, err := s.change(ctx, id, func(ctx context.Context, box *store.Sandbox) error {
		if box.Stopped() {
			return use(ctx, *box)
		}
		if err := s.freeze(ctx, box); err != nil {
			return err
		}
		began := time.Now()
		err := use(ctx, *box)
		box.Expires = box.Expires.Add(time.Since(began))
		if failed := s.thaw(ctx, box); failed != nil { // the upkeep tries again, and what use has made stands
			s.Log.Warn("cannot thaw a sandbox yet", "sandbox", id, "error", failed)
		}
		return err
	})
	return err
}

// Fork is one outcome of [Service.Fork].
type Fork struct {
	store.Sandbox
	Err error
}

// Fork makes count sandboxes with the files and settings of one, and none of its processes.
func (s *Service) Fork(ctx context.Context, id string, count int, timeout time.Duration) ([]Fork, error) {
	forks := make([]Fork, count)
	return forks, s.still(ctx, id, func(ctx context.Context, source store.Sandbox) error {
		fill := s.fromSnapshot(source.Snapshot)
		if source.State != store.Stored {
			from, err := s.Agent(ctx, source.Machine)
			if err != nil {
				return err
			}
			fill = func(ctx context.Context, to *client.Client) error { return snapshot.Copy(ctx, from, to) }
		}
		source.Settings.Timeout = timeout
		var group errgroup.Group
		group.SetLimit(4)
		for i := range forks {
			group.Go(func() error {
				forks[i].Sandbox, forks[i].Err = s.create(ctx, newSandbox(source.Tenant, source.Template, source.Settings), fill)
				return nil
			})
		}
		return group.Wait()
	})
}

var validSnapshotName = regexp.MustCompile(`^[A-Za-z0-9][\w./-]{0,127}(:[\w.-]{1,64})?$`)

// withTag gives a snapshot's whole name.
func withTag(name string) string {
	if strings.Contains(name, ":") {
		return name
	}
	return name + ":default"
}

// Snapshot saves a sandbox's files as a template. It replaces one of that name. Without a name it gets one.
func (s *Service) Snapshot(ctx context.Context, id, name string) (taken store.Snapshot, _ error) {
	if name == "" {
		name = newID("s")
	} else if !validSnapshotName.MatchString(name) {
		return taken, refuse(http.StatusBadRequest, "a snapshot's name has up to 128 letters, digits and . _ - /, and perhaps a :tag")
	}
	err := s.still(ctx, id, func(ctx context.Context, box store.Sandbox) (err error) {
		if slices.ContainsFunc(slices.Concat(usualTemplates, s.Ceilings[box.Tenant].Images), func(other string) bool { return withTag(other) == withTag(name) }) {
			return refuse(http.StatusBadRequest, "%s is a template of the server's; choose another name", name)
		}
		taken, err = s.save(ctx, box, func(files store.Snapshot) error {
			files.Name = withTag(name)
			replaced, err := s.DB.AddSnapshot(ctx, files)
			if err == nil {
				s.removeFile(replaced)
			}
			return err
		})
		taken.Name = withTag(name)
		return err
	})
	return taken, err
}

// FindSnapshot gives one of a tenant's, or [store.ErrNotFound].
func (s *Service) FindSnapshot(ctx context.Context, tenant, name string) (store.Snapshot, error) {
	if !validSnapshotName.MatchString(name) {
		return store.Snapshot{}, store.ErrNotFound
	}
	return s.DB.NamedSnapshot(ctx, tenant, withTag(name))
}

// DeleteSnapshot deletes one of a tenant's. Sandboxes that were made of it are not affected.
func (s *Service) DeleteSnapshot(ctx context.Context, tenant, name string) error {
	found, err := s.FindSnapshot(ctx, tenant, name)
	if errors.Is(err, store.ErrNotFound) {
		return refuse(http.StatusNotFound, "the snapshot %.200q was not found", name)
	}
	if err == nil {
		err = s.DB.DeleteSnapshot(ctx, found.ID)
	}
	if err == nil {
		s.removeFile(found.ID)
	}
	return err
}
