package store

import (
	"context"
	"crypto/rand"
	"database/sql/driver"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// migrations bring a database from the version that is their index to the next. One that has been
// released is never changed. Times are Unix milliseconds, and 0 is never. A timeout is in nanoseconds.
var migrations = []string{`
CREATE TABLE hutch_machines (
	id TEXT PRIMARY KEY, tenant TEXT NOT NULL, name TEXT NOT NULL, digest TEXT NOT NULL, job TEXT NOT NULL,
	spec TEXT NOT NULL, clamped TEXT, state TEXT NOT NULL, ref TEXT, ending TEXT,
	created BIGINT NOT NULL, expires BIGINT NOT NULL, finished BIGINT NOT NULL DEFAULT 0, UNIQUE (tenant, name));
CREATE INDEX hutch_machines_listed ON hutch_machines (tenant, created, id);
CREATE INDEX hutch_machines_finished ON hutch_machines (finished, tenant, state);
CREATE TABLE hutch_execs (
	id TEXT PRIMARY KEY, tenant TEXT NOT NULL, name TEXT NOT NULL, digest TEXT NOT NULL,
	machine TEXT NOT NULL REFERENCES hutch_machines, owner TEXT NOT NULL, command TEXT NOT NULL, clamped TEXT,
	timeout BIGINT NOT NULL, state TEXT NOT NULL, canceled BIGINT NOT NULL DEFAULT 0,
	entries BIGINT NOT NULL DEFAULT 0, seq BIGINT NOT NULL DEFAULT 0, stdout BIGINT NOT NULL DEFAULT 0, stderr BIGINT NOT NULL DEFAULT 0,
	event_bytes BIGINT NOT NULL DEFAULT 0, created BIGINT NOT NULL, started BIGINT NOT NULL DEFAULT 0, finished BIGINT NOT NULL DEFAULT 0, exit BIGINT,
	pushed TEXT, result TEXT, UNIQUE (tenant, name));
CREATE INDEX hutch_execs_listed ON hutch_execs (tenant, created, id);
CREATE INDEX hutch_execs_finished ON hutch_execs (finished, tenant, state);
CREATE INDEX hutch_execs_machine ON hutch_execs (machine, finished);
CREATE TABLE hutch_requests (exec TEXT PRIMARY KEY REFERENCES hutch_execs ON DELETE CASCADE, request TEXT NOT NULL);
CREATE TABLE hutch_journal (
	exec TEXT NOT NULL REFERENCES hutch_execs ON DELETE CASCADE, n BIGINT NOT NULL,
	kind TEXT NOT NULL, pos BIGINT NOT NULL, data BYTES NOT NULL, PRIMARY KEY (exec, n));
CREATE INDEX hutch_journal_streams ON hutch_journal (exec, kind, pos);
CREATE TABLE hutch_leases (name TEXT PRIMARY KEY, holder TEXT NOT NULL, expires BIGINT NOT NULL)`, `
ALTER TABLE hutch_execs ADD COLUMN cut TEXT NOT NULL DEFAULT '';
CREATE TABLE hutch_reserve (n BIGINT PRIMARY KEY, data BYTES NOT NULL)`, `
ALTER TABLE hutch_machines ADD COLUMN spare TEXT NOT NULL DEFAULT '';
CREATE TABLE hutch_sandboxes (
	id TEXT PRIMARY KEY, tenant TEXT NOT NULL, request TEXT NOT NULL, digest TEXT NOT NULL, template TEXT NOT NULL,
	access TEXT NOT NULL, traffic TEXT NOT NULL, settings TEXT NOT NULL, state TEXT NOT NULL, machine TEXT NOT NULL, snapshot TEXT NOT NULL,
	created BIGINT NOT NULL, expires BIGINT NOT NULL, remaining BIGINT NOT NULL, version BIGINT NOT NULL, UNIQUE (tenant, request));
CREATE INDEX hutch_sandboxes_listed ON hutch_sandboxes (tenant, created, id);
CREATE INDEX hutch_sandboxes_machine ON hutch_sandboxes (machine);
CREATE TABLE hutch_snapshots (
	id TEXT PRIMARY KEY, tenant TEXT NOT NULL, name TEXT NOT NULL, sandbox TEXT NOT NULL, image TEXT NOT NULL, size BIGINT NOT NULL, created BIGINT NOT NULL);
CREATE INDEX hutch_snapshots_named ON hutch_snapshots (tenant, name)`,
}

func (db *DB) migrate(ctx context.Context) error {
	err := db.transact(ctx, func(t *tx) {
		bytes, stored := "BLOB", "0"
		if db.Shared() { // hosts may start together
			bytes = "BYTEA"
			t.exec(`SELECT pg_advisory_xact_lock(hashtext('hutch schema'))`)
		}
		t.exec(`CREATE TABLE IF NOT EXISTS hutch_settings (name TEXT PRIMARY KEY, value TEXT NOT NULL)`)
		t.get([]any{&stored}, `SELECT value FROM hutch_settings WHERE name = 'version'`)
		version, err := strconv.Atoi(stored)
		if err != nil || version < 0 || version > len(migrations) {
			t.fail(fmt.Errorf("its schema has version %s, and this release knows only up to %d; use a newer hutch", stored, len(migrations)))
			return
		}
		for _, migration := range migrations[version:] {
			for statement := range strings.SplitSeq(strings.ReplaceAll(migration, "BYTES", bytes), ";") {
				t.exec(statement)
			}
			version++
			t.exec(setSetting, "version", strconv.Itoa(version))
		}
	})
	if err != nil {
		return fmt.Errorf("open the database: %w", err)
	}
	return nil
}

const setSetting = `INSERT INTO hutch_settings VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET value = excluded.value`

// Setting gives a value that all hosts share, and stores initial if there is none yet.
func (db *DB) Setting(ctx context.Context, name, initial string) (value string, err error) {
	err = db.transact(ctx, func(t *tx) {
		t.exec(`INSERT INTO hutch_settings VALUES ($1, $2) ON CONFLICT DO NOTHING`, name, initial)
		t.get([]any{&value}, `SELECT value FROM hutch_settings WHERE name = $1`, name)
	})
	return value, err
}

// SetSetting replaces a value.
func (db *DB) SetSetting(ctx context.Context, name, value string) error {
	return db.transact(ctx, func(t *tx) { t.exec(setSetting, name, value) })
}

// Installation gives a random name that lasts as long as the database.
func (db *DB) Installation(ctx context.Context) (string, error) {
	return db.Setting(ctx, "installation", strings.ToLower(rand.Text()))
}

// asJSON is a column that holds the JSON of what it points to, or NULL for null.
type asJSON struct{ pointer any }

func (j asJSON) Value() (driver.Value, error) {
	data, err := json.Marshal(j.pointer)
	if string(data) == "null" {
		return nil, nil
	}
	return string(data), err
}

func (j asJSON) Scan(value any) error {
	if text, ok := value.(string); ok {
		return json.Unmarshal([]byte(text), j.pointer)
	}
	return nil
}

// asTime is a column of Unix milliseconds.
type asTime struct{ *time.Time }

func (t asTime) Value() (driver.Value, error) {
	if t.IsZero() {
		return int64(0), nil
	}
	return t.UnixMilli(), nil
}

func (t asTime) Scan(value any) error {
	if ms, _ := value.(int64); ms != 0 {
		*t.Time = time.UnixMilli(ms).UTC()
	}
	return nil
}

func now() int64 { return time.Now().UnixMilli() }
