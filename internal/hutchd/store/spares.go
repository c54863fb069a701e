package store

import (
	"context"
	"time"
)

// A spare is a machine that is made ahead for a tenant's sandbox, and used once. No list shows it.

// Supply says where a sandbox's machine is to come from.
type Supply struct {
	// Kind stands for all that a machine is made with. A spare of that kind is taken if there is one.
	Kind string
	// Fresh is added otherwise, unless it is nil, or there are Most machines or TenantMost of the tenant's.
	Fresh            *Machine
	Most, TenantMost int
}

// supply gives the id of the sandbox's machine.
func (db *DB) supply(t *tx, s Sandbox, from Supply) (id string) {
	db.exclude(t, "hutch machines")
	const spare = `SELECT id FROM hutch_machines WHERE finished = 0 AND tenant = $1 AND spare = $3 AND expires > $4 AND (state = 'running' OR $5)
		ORDER BY state <> 'running', created LIMIT 1`
	safe := time.Now().Add(time.Minute).UnixMilli() // from a sweep that has found it expired
	if t.get([]any{&id}, `UPDATE hutch_machines SET name = $2, spare = '', expires = 0, created = $6 WHERE finished = 0 AND id = (`+spare+`) RETURNING id`,
		s.Tenant, s.ID, from.Kind, safe, from.Fresh != nil, now()) {
		return id
	}
	if from.Fresh == nil {
		t.fail(ErrNoSpare)
		return ""
	}
	if all, own := t.countMachines(s.Tenant); all >= from.Most || own >= from.TenantMost {
		t.fail(ErrCrowded)
	}
	m := *from.Fresh
	m.Name = Name{Tenant: s.Tenant, Name: s.ID}
	return t.insertMachine(m)
}

func (t *tx) countMachines(tenant string) (all, own int) {
	t.get([]any{&all, &own}, `SELECT count(*), count(*) FILTER (WHERE tenant = $1) FROM hutch_machines WHERE finished = 0`, tenant)
	return all, own
}

// AddSpare stores the Fresh machine as a spare, unless its tenant has enough of that kind, or the limits leave no room.
func (db *DB) AddSpare(ctx context.Context, from Supply, enough int) (added bool, err error) {
	m := *from.Fresh
	err = db.transact(ctx, func(t *tx) {
		db.exclude(t, "hutch machines")
		all, own := t.countMachines(m.Tenant)
		spares := 0
		t.get([]any{&spares}, `SELECT count(*) FROM hutch_machines WHERE finished = 0 AND tenant = $1 AND spare = $2`, m.Tenant, from.Kind)
		if added = spares < enough && all < from.Most && own < from.TenantMost && db.room(0) == nil; added {
			t.exec(`UPDATE hutch_machines SET spare = $2 WHERE id = $1`, t.insertMachine(m), from.Kind)
		}
	})
	return added && err == nil, err
}

// EndSpares ends every spare, and gives their ids.
func (db *DB) EndSpares(ctx context.Context, ending Ending) (ended []string, err error) {
	ids, err := queryAll(ctx, db, scanValue[string], `SELECT id FROM hutch_machines WHERE finished = 0 AND spare <> ''`)
	if err != nil || len(ids) == 0 {
		return nil, err
	}
	err = db.transact(ctx, func(t *tx) {
		db.exclude(t, "hutch machines")
		ended = nil
		for _, id := range ids {
			if t.get([]any{new(string)}, `SELECT id FROM hutch_machines WHERE id = $1 AND spare <> ''`, id) { // or it has just been taken
				t.endMachine(id, Removed, ending)
				ended = append(ended, id)
			}
		}
	})
	return ended, err
}

// KeptWaiting says whether a machine that someone has asked for has been queued since before a time.
func (db *DB) KeptWaiting(ctx context.Context, before time.Time) (bool, error) {
	return queryOne(ctx, db, scanValue[bool], `SELECT EXISTS (SELECT 1 FROM hutch_machines WHERE finished = 0 AND state = 'queued' AND spare = '' AND created < $1)`, before.UnixMilli())
}
