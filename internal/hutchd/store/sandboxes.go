package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/hutch-sandbox/hutch/policy"
)

// The states of a sandbox, besides [Running]. One that has ended has no record.
const (
	Starting = "starting" // its machine is being readied
	Changing = "changing" // its processes may be frozen; unless someone has its lock, it should run
	Paused   = "paused"   // its processes are frozen
	Stored   = "stored"   // it is only a snapshot
)

// Sandbox is an agent's sandbox. While it has a machine, that has its id as a name.
type Sandbox struct {
	ID     string
	Tenant string
	// Key makes the request for it safe to repeat, and Digest stands for that request.
	Key, Digest string
	Template    string
	// AccessToken opens its commands and files, and TrafficToken its previews.
	AccessToken, TrafficToken string
	Settings                  Settings

	State    string
	Machine  string // its id, or empty
	Snapshot string // the id of its files, while it is stored
	Created  time.Time
	// Expires is when its time is up. While its clock is stopped, Left is how much it has, and Expires is when it stopped.
	Expires time.Time
	Left    time.Duration

	version int64
}

// Settings are what a sandbox was asked to be.
type Settings struct {
	Image    string            `json:"image,omitempty"`
	AsRoot   bool              `json:"asRoot,omitempty"`
	Env      map[string]string `json:"env,omitempty"`
	Metadata map[string]string `json:"metadata,omitempty"`
	// Network narrows the tenant's ceiling. A nil Allow is the ceiling's.
	Network Network `json:"network,omitzero"`
	// Timeout is the latest that was asked for. A sandbox that paused when its time was up gets as much again.
	Timeout time.Duration `json:"timeout"`
	// OnTimeout is [Paused] or [Stored], or empty if the sandbox then ends.
	OnTimeout string `json:"onTimeout,omitempty"`
	// StaysPaused keeps traffic from resuming it.
	StaysPaused bool     `json:"staysPaused,omitempty"`
	Previews    Previews `json:"previews,omitzero"`
}

// Network holds a sandbox's rules.
type Network struct {
	Allow []string `json:"allow,omitzero"`
	Deny  []string `json:"deny,omitempty"`
	// Asked is the request that these were made of, to be shown again.
	Asked json.RawMessage `json:"asked,omitempty"`
}

// Rules gives them as a policy's.
func (n Network) Rules() policy.Network { return policy.Network{Allow: n.Allow, Deny: n.Deny} }

// Previews say how a sandbox's ports are served.
type Previews struct {
	Public     bool     `json:"public,omitempty"`
	Host       string   `json:"host,omitempty"` // what the guest is told, in which ${PORT} stands for the port
	HTTPSPorts []uint16 `json:"httpsPorts,omitempty"`
}

// Stopped says whether the sandbox's clock is.
func (s Sandbox) Stopped() bool { return s.State == Paused || s.State == Stored }

// A sandbox ends with its machine, unless it is stored.
const (
	lost = `(t.state <> 'stored' AND NOT EXISTS (SELECT 1 FROM hutch_machines m WHERE m.id = t.machine AND m.finished = 0))`

	selectSandboxes = `SELECT id, tenant, request, digest, template, access, traffic, settings, state, machine, snapshot, created, expires, remaining, version
		FROM hutch_sandboxes t `
)

func scanSandbox(row scanner) (s Sandbox, err error) {
	err = row.Scan(&s.ID, &s.Tenant, &s.Key, &s.Digest, &s.Template, &s.AccessToken, &s.TrafficToken, asJSON{&s.Settings},
		&s.State, &s.Machine, &s.Snapshot, asTime{&s.Created}, asTime{&s.Expires}, &s.Left, &s.version)
	return s, err
}

// Sandbox gives one by its id.
func (db *DB) Sandbox(ctx context.Context, id string) (Sandbox, error) {
	return queryOne(ctx, db, scanSandbox, selectSandboxes+`WHERE id = $1 AND NOT `+lost, id)
}

// SandboxPage selects those of a tenant's sandboxes that have started, by their time of creation and their id.
type SandboxPage struct {
	Tenant      string
	OldestFirst bool
	After       Cursor
	Limit       int
}

// Cursor is a place in a list. Its zero value is the start.
type Cursor struct {
	Created time.Time
	ID      string
}

// Sandboxes gives a page of them.
func (db *DB) Sandboxes(ctx context.Context, page SandboxPage) ([]Sandbox, error) {
	compare, order := "<", "DESC"
	if page.OldestFirst {
		compare, order = ">", "ASC"
	}
	clause := fmt.Sprintf(`WHERE tenant = $1 AND state <> 'starting' AND ($3 = '' OR (created, id) %s ($2, $3)) AND NOT %s
		ORDER BY created %s, id %[3]s LIMIT $4`, compare, lost, order)
	return queryAll(ctx, db, scanSandbox, selectSandboxes+clause, page.Tenant, asTime{&page.After.Created}, page.After.ID, page.Limit)
}

// AccessTokens gives the token of each sandbox that has a machine, with its id.
func (db *DB) AccessTokens(ctx context.Context) ([][2]string, error) {
	return queryAll(ctx, db, func(row scanner) (pair [2]string, err error) {
		err = row.Scan(&pair[0], &pair[1])
		return pair, err
	}, `SELECT access, id FROM hutch_sandboxes WHERE machine > ''`)
}

// Unsettled gives the ids of the sandboxes whose time is up, and of those that are between two states.
func (db *DB) Unsettled(ctx context.Context) ([]string, error) {
	return queryAll(ctx, db, scanValue[string], `SELECT id FROM hutch_sandboxes t WHERE machine > ''
		AND (state NOT IN ('running', 'paused') OR state = 'running' AND expires <= $1 OR `+lost+`)`, now())
}

// RepeatError says that a request has made a sandbox before.
type RepeatError struct{ ID string }

func (e RepeatError) Error() string { return "the request has already made the sandbox " + e.ID }

// AddSandbox stores a sandbox with a machine. If its Key is known the error is a [RepeatError], or [ErrConflict].
func (db *DB) AddSandbox(ctx context.Context, s *Sandbox, from Supply) error {
	s.Created = time.UnixMilli(now()).UTC()
	return db.transact(ctx, func(t *tx) {
		if s.Key != s.ID {
			db.exclude(t, "hutch_sandboxes/"+s.Tenant+"/"+s.Key)
			t.exec(`DELETE FROM hutch_sandboxes AS t WHERE tenant = $1 AND request = $2 AND `+lost, s.Tenant, s.Key)
			var id, digest string
			if known := t.get([]any{&id, &digest}, `SELECT id, digest FROM hutch_sandboxes WHERE tenant = $1 AND request = $2`, s.Tenant, s.Key); known && digest == s.Digest {
				t.fail(RepeatError{id})
			} else if known {
				t.fail(ErrConflict)
			}
		}
		t.fail(db.room(0))
		s.Machine = db.supply(t, *s, from)
		t.exec(`INSERT INTO hutch_sandboxes VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, '', $11, $12, 0, 0)`, s.ID, s.Tenant, s.Key, s.Digest, s.Template,
			s.AccessToken, s.TrafficToken, asJSON{s.Settings}, s.State, s.Machine, asTime{&s.Created}, asTime{&s.Expires})
	})
}

// SaveSandbox stores what can change of a sandbox. It gives [ErrNotFound] if the record is no longer the one that was read.
func (db *DB) SaveSandbox(ctx context.Context, s *Sandbox) error {
	return db.saveSandbox(ctx, s, func(*tx) {})
}

// Rehouse is [DB.SaveSandbox] for a stored sandbox without a machine, and gives it one.
func (db *DB) Rehouse(ctx context.Context, s *Sandbox, from Supply) error {
	return db.saveSandbox(ctx, s, func(t *tx) { s.Machine = db.supply(t, *s, from) })
}

// Vacate is [DB.SaveSandbox] for a sandbox whose machine has ended, and takes its name off that.
func (db *DB) Vacate(ctx context.Context, s *Sandbox) error {
	return db.saveSandbox(ctx, s, func(t *tx) {
		t.exec(`UPDATE hutch_machines SET name = id WHERE tenant = $1 AND name = $2`, s.Tenant, s.ID)
		s.Machine = ""
	})
}

func (db *DB) saveSandbox(ctx context.Context, s *Sandbox, first func(*tx)) error {
	err := db.transact(ctx, func(t *tx) {
		first(t)
		if !t.exec(`UPDATE hutch_sandboxes SET settings = $3, state = $4, machine = $5, snapshot = $6, expires = $7, remaining = $8, version = version + 1
			WHERE id = $1 AND version = $2`, s.ID, s.version, asJSON{s.Settings}, s.State, s.Machine, s.Snapshot, asTime{&s.Expires}, int64(s.Left)) {
			t.fail(ErrNotFound)
		}
	})
	if err == nil {
		s.version++
	}
	return err
}

// DeleteSandbox ends a sandbox and its machine in one write. It gives the ids of the machine and of the snapshot
// that it had, which may be empty. The machine's execs end with [DB.EndMachine].
func (db *DB) DeleteSandbox(ctx context.Context, id string, ending Ending) (machine, snapshot string, err error) {
	err = db.transact(ctx, func(t *tx) {
		t.get([]any{&machine, &snapshot}, `DELETE FROM hutch_sandboxes WHERE id = $1 RETURNING machine, snapshot`, id)
		t.exec(`DELETE FROM hutch_snapshots WHERE id = $1`, snapshot)
		t.endMachine(machine, Removed, ending)
	})
	return machine, snapshot, err
}

// Why a sandbox gets no machine.
var (
	ErrNoSpare = errors.New("no machine has been made ahead")
	ErrCrowded = errors.New("there are as many machines as there may be")
)
