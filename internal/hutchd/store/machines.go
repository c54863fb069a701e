package store

import (
	"context"
	"time"

	"github.com/hutch-sandbox/hutch/machine"
	"github.com/hutch-sandbox/hutch/remote/wire"
)

// The states of a machine. The last three are final.
const (
	Queued  = "queued"  // waiting for its turn; an exec has this state too
	Pending = "pending" // being made
	Running = "running" // an exec has this state too
	Failed  = "failed"  // it could not be made; an exec that did not exit with 0 has this state too
	Dead    = "dead"
	Removed = "removed"
)

// Name is how a tenant knows a record.
type Name struct {
	Tenant, Name string
	// Digest stands for the request, so that a repeat can be told from a conflict.
	Digest string
}

// Machine is a machine's record. Its id is its Spec's.
type Machine struct {
	Name
	Job     string // the exec for which it is made and removed, if any
	Spec    machine.Spec
	Clamped []string
	State   string
	Paused  bool         // it is running, and its sandbox is paused
	Ref     *machine.Ref // once it has run
	Ending  Ending       // if its state is final

	Created, Expires, Finished time.Time
}

// Ending is why a machine is no more. One of the two is set.
type Ending struct {
	Error   *machine.Error `json:"error,omitempty"`
	Failure *wire.Failure  `json:"failure,omitempty"`
}

// Over says whether the state is final.
func (m Machine) Over() bool { return !m.Finished.IsZero() }

// Settled says whether the machine has started, or never will.
func (m Machine) Settled() bool { return m.Ref != nil || m.Over() }

const (
	isPaused       = `(t.state = 'running' AND EXISTS (SELECT 1 FROM hutch_sandboxes s WHERE s.id = t.name AND s.machine = t.id AND s.state = 'paused'))`
	selectMachines = `SELECT tenant, name, digest, job, spec, clamped, state, ` + isPaused + `, ref, ending, created, expires, finished FROM hutch_machines t `
)

func scanMachine(row scanner) (m Machine, err error) {
	err = row.Scan(&m.Tenant, &m.Name.Name, &m.Digest, &m.Job, asJSON{&m.Spec}, asJSON{&m.Clamped}, &m.State, &m.Paused,
		asJSON{&m.Ref}, asJSON{&m.Ending}, asTime{&m.Created}, asTime{&m.Expires}, asTime{&m.Finished})
	return m, err
}

// Machine gives one by its id.
func (db *DB) Machine(ctx context.Context, id string) (Machine, error) {
	return queryOne(ctx, db, scanMachine, selectMachines+`WHERE id = $1`, id)
}

// NamedMachine gives one of a tenant's.
func (db *DB) NamedMachine(ctx context.Context, tenant, name string) (Machine, error) {
	return queryOne(ctx, db, scanMachine, selectMachines+`WHERE tenant = $1 AND name = $2`, tenant, name)
}

// Page selects a tenant's records, newest first.
type Page struct {
	Tenant string
	State  string // if not empty
	// Before and BeforeID are of the last record of the page before, if there is one.
	Before   time.Time
	BeforeID string
	Limit    int
}

// clause is for a table that is called t. state is the expression for a row's state, and listed a condition on every row.
func (p Page) clause(state, listed string) (string, []any) {
	before := int64(1 << 62)
	if !p.Before.IsZero() {
		before = p.Before.UnixMilli()
	}
	clause := `WHERE t.tenant = $1 AND ` + listed + ` AND (` + state + ` = $2 OR $2 = '') AND (t.created, t.id) < ($3, $4) ORDER BY t.created DESC, t.id DESC LIMIT $5`
	return clause, []any{p.Tenant, p.State, before, p.BeforeID, p.Limit}
}

// Machines gives a page of them.
func (db *DB) Machines(ctx context.Context, page Page) ([]Machine, error) {
	clause, args := page.clause("CASE WHEN "+isPaused+" THEN 'paused' ELSE t.state END", "t.spare = ''")
	return queryAll(ctx, db, scanMachine, selectMachines+clause, args...)
}

// RunningMachines gives the ids of every tenant's.
func (db *DB) RunningMachines(ctx context.Context) ([]string, error) {
	return queryAll(ctx, db, scanValue[string], `SELECT id FROM hutch_machines WHERE finished = 0 AND state = 'running'`)
}

// AddMachine stores a queued machine, and gives its id. If the name is known it gives that one's id, or
// [ErrConflict]. With room of the tenant's queued already, it gives [ErrBusy]; 0 is no bound. On a disk that is
// nearly full it gives [ErrFull].
func (db *DB) AddMachine(ctx context.Context, m Machine, room int) (id string, err error) {
	err = db.transact(ctx, func(t *tx) {
		if id = db.admit(t, "hutch_machines", m.Name, room); id == "" {
			t.fail(db.room(0))
			id = t.insertMachine(m)
		}
	})
	return id, err
}

// admit gives the id of the record that has the name, or "" if one may be added.
func (db *DB) admit(t *tx, table string, name Name, room int) (id string) {
	db.exclude(t, table+"/"+name.Tenant+"/"+name.Name)
	var digest string
	if t.get([]any{&id, &digest}, `SELECT id, digest FROM `+table+` WHERE tenant = $1 AND name = $2`, name.Tenant, name.Name) {
		if digest != name.Digest {
			t.fail(ErrConflict)
		}
		return id
	}
	queued := 0
	if room > 0 && t.get([]any{&queued}, `SELECT count(*) FROM `+table+` WHERE finished = 0 AND tenant = $1 AND state = 'queued'`, name.Tenant) && queued >= room {
		t.fail(ErrBusy)
	}
	return ""
}

func (t *tx) insertMachine(m Machine) string {
	t.exec(`INSERT INTO hutch_machines (id, tenant, name, digest, job, spec, clamped, state, created, expires) VALUES ($1, $2, $3, $4, $5, $6, $7, 'queued', $8, $9)`,
		m.Spec.ID, m.Tenant, m.Name.Name, m.Digest, m.Job, asJSON{m.Spec}, asJSON{m.Clamped}, now(), asTime{&m.Expires})
	return m.Spec.ID
}

// MustWait says whether a queued machine would be one too many, of all or of its tenant's. If not, it is
// pending from now on.
func (db *DB) MustWait(ctx context.Context, m Machine, all, each int) (waits bool, err error) {
	err = db.transact(ctx, func(t *tx) {
		db.exclude(t, "hutch machines")
		var exist, own int
		t.get([]any{&exist, &own}, `SELECT count(*), count(*) FILTER (WHERE tenant = $1) FROM hutch_machines WHERE finished = 0 AND state <> 'queued'`, m.Tenant)
		if exist < all && own < each {
			t.exec(`UPDATE hutch_machines SET state = 'pending' WHERE id = $1 AND state = 'queued'`, m.Spec.ID)
		} else {
			waits = t.get([]any{new(string)}, `SELECT id FROM hutch_machines WHERE id = $1 AND state = 'queued'`, m.Spec.ID)
		}
	})
	return waits, err
}

// BeginMachine records that the back end is being asked for the machine, and adds its record if there is none.
func (db *DB) BeginMachine(ctx context.Context, spec machine.Spec) error {
	return db.transact(ctx, func(t *tx) {
		if !t.get([]any{new(string)}, `SELECT id FROM hutch_machines WHERE id = $1`, spec.ID) {
			t.insertMachine(Machine{Name: Name{Name: spec.ID}, Spec: spec})
		}
		t.exec(`UPDATE hutch_machines SET state = 'pending' WHERE id = $1 AND state = 'queued'`, spec.ID)
	})
}

// StartMachine records that the machine runs, unless it is over.
func (db *DB) StartMachine(ctx context.Context, ref machine.Ref) error {
	return db.transact(ctx, func(t *tx) {
		t.exec(`UPDATE hutch_machines SET state = 'running', ref = $2 WHERE id = $1 AND state = 'pending'`, ref.ID, asJSON{ref})
		t.topics = append(t.topics, Life(ref.ID))
	})
}

// Restate replaces the report of a machine whose rules have changed.
func (db *DB) Restate(ctx context.Context, ref machine.Ref) error {
	return db.transact(ctx, func(t *tx) { t.exec(`UPDATE hutch_machines SET ref = $2 WHERE id = $1`, ref.ID, asJSON{ref}) })
}

// EndMachine gives a machine a final state, unless it has one, and ends its execs that have not finished.
func (db *DB) EndMachine(ctx context.Context, id, state string, ending Ending) error {
	var execs []string
	err := db.transact(ctx, func(t *tx) {
		t.endMachine(id, state, ending)
		ending = Ending{} // an earlier one stands
		t.get([]any{asJSON{&ending}}, `SELECT ending FROM hutch_machines WHERE id = $1`, id)
	})
	if err == nil { // an exec that is added after this finds the machine over by itself
		execs, err = queryAll(ctx, db, scanValue[string], `SELECT id FROM hutch_execs WHERE machine = $1 AND finished = 0`, id)
	}
	for _, exec := range execs {
		if err == nil {
			err = db.Finish(ctx, exec, ending.Result())
		}
	}
	return err
}

func (t *tx) endMachine(id, state string, ending Ending) {
	if t.exec(`UPDATE hutch_machines SET state = $2, ending = $3, finished = $4 WHERE id = $1 AND finished = 0`, id, state, asJSON{ending}, now()) {
		t.topics = append(t.topics, Life(id))
	}
}

// Result is the end of an exec that has lost its machine so.
func (e Ending) Result() wire.Result {
	if e.Error != nil {
		return wire.Result{Error: &wire.Problem{Code: string(e.Error.Code), Message: e.Error.Message, Advice: e.Error.Advice}}
	}
	return wire.Result{SyntheticFailure: e.Failure}
}
