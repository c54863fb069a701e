package store

import (
	"context"
	"time"
)

// Snapshot is the record of a file that holds a sandbox's files.
type Snapshot struct {
	ID, Tenant string
	// Name is the one that sandboxes are made from. It is empty if the files are those of a stored sandbox.
	Name    string
	Sandbox string // that it was taken of
	Image   string
	Size    int64
	Created time.Time
}

const selectSnapshots = `SELECT id, tenant, name, sandbox, image, size, created FROM hutch_snapshots `

func scanSnapshot(row scanner) (s Snapshot, err error) {
	err = row.Scan(&s.ID, &s.Tenant, &s.Name, &s.Sandbox, &s.Image, &s.Size, asTime{&s.Created})
	return s, err
}

// NamedSnapshot gives one of a tenant's.
func (db *DB) NamedSnapshot(ctx context.Context, tenant, name string) (Snapshot, error) {
	return queryOne(ctx, db, scanSnapshot, selectSnapshots+`WHERE tenant = $1 AND name = $2 AND name <> ''`, tenant, name)
}

// Snapshots gives a page of a tenant's, newest first. The sandbox and the start of the name choose, unless they are empty.
func (db *DB) Snapshots(ctx context.Context, tenant, sandbox, prefix string, after Cursor, limit int) ([]Snapshot, error) {
	return queryAll(ctx, db, scanSnapshot, selectSnapshots+`WHERE tenant = $1 AND name <> '' AND (sandbox = $2 OR $2 = '') AND substr(name, 1, $3) = $4
		AND ($6 = '' OR (created, id) < ($5, $6)) ORDER BY created DESC, id DESC LIMIT $7`, tenant, sandbox, len(prefix), prefix, asTime{&after.Created}, after.ID, limit)
}

// SnapshotBytes gives the size of all of a tenant's.
func (db *DB) SnapshotBytes(ctx context.Context, tenant string) (int64, error) {
	return queryOne(ctx, db, scanValue[int64], `SELECT CAST(coalesce(sum(size), 0) AS BIGINT) FROM hutch_snapshots WHERE tenant = $1`, tenant)
}

// AddSnapshot stores one, and gives the id of the one that had its name, if any.
func (db *DB) AddSnapshot(ctx context.Context, s Snapshot) (replaced string, err error) {
	err = db.transact(ctx, func(t *tx) {
		db.exclude(t, "hutch_snapshots/"+s.Tenant+"/"+s.Name)
		t.get([]any{&replaced}, `DELETE FROM hutch_snapshots WHERE tenant = $1 AND name = $2 AND name <> '' RETURNING id`, s.Tenant, s.Name)
		t.insertSnapshot(s)
	})
	return replaced, err
}

func (t *tx) insertSnapshot(s Snapshot) {
	t.exec(`INSERT INTO hutch_snapshots VALUES ($1, $2, $3, $4, $5, $6, $7)`, s.ID, s.Tenant, s.Name, s.Sandbox, s.Image, s.Size, now())
}

// Store is [DB.SaveSandbox] for a sandbox whose files are in a snapshot from now on.
func (db *DB) Store(ctx context.Context, s *Sandbox, files Snapshot) error {
	return db.saveSandbox(ctx, s, func(t *tx) {
		t.insertSnapshot(files)
		s.State, s.Snapshot = Stored, files.ID
	})
}

// Unstore is [DB.SaveSandbox] for a sandbox whose files are in its machine again.
func (db *DB) Unstore(ctx context.Context, s *Sandbox) error {
	id := s.Snapshot
	return db.saveSandbox(ctx, s, func(t *tx) {
		t.exec(`DELETE FROM hutch_snapshots WHERE id = $1`, id)
		s.State, s.Snapshot = Running, ""
	})
}

// DeleteSnapshot deletes the record of one.
func (db *DB) DeleteSnapshot(ctx context.Context, id string) error {
	return db.transact(ctx, func(t *tx) { t.exec(`DELETE FROM hutch_snapshots WHERE id = $1`, id) })
}

// HasSnapshot says whether there is a record with that id.
func (db *DB) HasSnapshot(ctx context.Context, id string) (bool, error) {
	return queryOne(ctx, db, scanValue[bool], `SELECT EXISTS (SELECT 1 FROM hutch_snapshots WHERE id = $1)`, id)
}
