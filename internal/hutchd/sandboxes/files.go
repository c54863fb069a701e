package sandboxes

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"time"

	"github.com/hutch-sandbox/hutch/internal/agent/snapshot"
	"github.com/hutch-sandbox/hutch/internal/hutchd/store"
	"github.com/hutch-sandbox/hutch/internal/sys/disk"
	"github.com/hutch-sandbox/hutch/policy"
	"github.com/hutch-sandbox/hutch/remote/client"
)

const (
	// diskFloor is what snapshots leave free on their disk, or half of one that is small. The database may be there too.
	diskFloor = 256 << 20
	// leastSize is what a snapshot counts for in a quota, so that their number is bounded too.
	leastSize = 1 << 20
)

// CanStore gives the reason why this server can keep no files of a sandbox's, or nil.
func (s *Service) CanStore() error {
	if s.SnapshotDir == "" {
		return refuse(http.StatusNotImplemented, "the hosts of a cluster share no disk, so they keep no snapshots and cannot pause to disk; "+
			"give them all one volume with --snapshots, or pause in memory, or fork")
	}
	return nil
}

func (s *Service) file(id string) string { return filepath.Join(s.SnapshotDir, id) }

// removeFile leaves a failure to [Service.removeStrays].
func (s *Service) removeFile(id string) {
	if id != "" && s.SnapshotDir != "" {
		_ = os.Remove(s.file(id))
	}
}

// save writes a sandbox's files to a new snapshot. They are on disk before record is called.
func (s *Service) save(ctx context.Context, box store.Sandbox, record func(store.Snapshot) error) (files store.Snapshot, err error) {
	if err := s.CanStore(); err != nil {
		return files, err
	}
	unlock, err := s.locks.lock(ctx, "snapshots/"+box.Tenant) // or two could each take what is left of the quota
	if err != nil {
		return files, err
	}
	defer unlock()
	used, err := s.DB.SnapshotBytes(ctx, box.Tenant)
	if err != nil {
		return files, err
	}
	out := &rationed{dir: s.SnapshotDir, quota: s.SnapshotQuota, left: s.SnapshotQuota - used}
	files = store.Snapshot{ID: newID("s"), Tenant: box.Tenant, Sandbox: box.ID, Image: box.Settings.Image}
	if err := os.MkdirAll(s.SnapshotDir, 0o700); err != nil {
		return files, err
	}
	if out.file, err = os.OpenFile(s.file(files.ID), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600); err != nil {
		return files, err
	}
	err = errors.Join(s.export(ctx, box, out), out.file.Sync(), out.file.Close())
	if out.refusal != nil {
		err = out.refusal
	}
	if err != nil {
		s.removeFile(files.ID)
		return files, err
	}
	if dir, err := os.Open(s.SnapshotDir); err == nil {
		_, _ = dir.Sync(), dir.Close() // which not every system can
	}
	files.Size = max(out.written, leastSize)
	if err = record(files); errors.Is(err, store.ErrNotFound) { // after another error the record may be there all the same
		s.removeFile(files.ID)
	}
	return files, err
}

func (s *Service) export(ctx context.Context, box store.Sandbox, to io.Writer) error {
	if box.State == store.Stored {
		return s.withFile(box.Snapshot, func(from *os.File) error {
			_, err := io.Copy(to, from)
			return err
		})
	}
	agent, err := s.Agent(ctx, box.Machine)
	if err != nil {
		return err
	}
	return snapshot.Save(ctx, agent, to)
}

func (s *Service) fromSnapshot(id string) filler {
	return func(ctx context.Context, agent *client.Client) error {
		return s.withFile(id, func(from *os.File) error { return snapshot.Restore(ctx, agent, from) })
	}
}

func (s *Service) withFile(id string, use func(*os.File) error) error {
	if err := s.CanStore(); err != nil {
		return err
	}
	file, err := os.Open(s.file(id))
	if errors.Is(err, fs.ErrNotExist) {
		return refuse(http.StatusGone, "the saved files are gone: their snapshot has just been deleted, or hutchd has another --snapshots than it had")
	} else if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	return use(file)
}

// rationed writes a snapshot, within a quota and the disk's room.
type rationed struct {
	file                 *os.File
	dir                  string
	quota, left, written int64
	refusal              error
}

func (r *rationed) Write(data []byte) (int, error) {
	const cure = "delete snapshots, or kill sandboxes that are paused to disk"
	size := int64(len(data))
	if max(r.written+size, leastSize) > r.left {
		r.refusal = refuse(http.StatusInsufficientStorage, "the tenant's snapshots would pass their quota of %v; %s, or raise --max-tenant-snapshots", policy.Size(r.quota), cure)
	} else if space, err := disk.Of(r.dir); err == nil && space.Free-size < min(diskFloor, space.Size/2) {
		r.refusal = refuse(http.StatusInsufficientStorage, "the server's disk has no room for these files; %s", cure)
	}
	if r.refusal != nil {
		return 0, r.refusal
	}
	r.written += size
	return r.file.Write(data)
}

var validSnapshotID = regexp.MustCompile(`^s[a-z2-7]{20}$`)

// removeStrays removes the files that a crash has left without a record.
func (s *Service) removeStrays(ctx context.Context) error {
	entries, _ := os.ReadDir(s.SnapshotDir) // it is made with the first
	for _, entry := range entries {
		info, err := entry.Info()
		if err != nil || !validSnapshotID.MatchString(entry.Name()) || time.Since(info.ModTime()) < changePatience {
			continue
		}
		if known, err := s.DB.HasSnapshot(ctx, entry.Name()); err != nil {
			return err
		} else if !known {
			s.removeFile(entry.Name())
		}
	}
	return nil
}
