package store

import (
	"context"
	"time"

	"github.com/hutch-sandbox/hutch/remote/wire"
)

// clock is the database's time, which every host reads alike.
func (db *DB) clock() string {
	if db.Shared() {
		return `CAST(extract(epoch FROM clock_timestamp()) * 1000 AS BIGINT)`
	}
	return `CAST(unixepoch('subsec') * 1000 AS BIGINT)`
}

// Lease takes or renews a lease, and says whether holder has it. A term of 0 gives it up.
func (db *DB) Lease(ctx context.Context, name, holder string, term time.Duration) (held bool, err error) {
	err = db.transact(ctx, func(t *tx) {
		held = t.exec(`INSERT INTO hutch_leases VALUES ($1, $2, `+db.clock()+` + $3) ON CONFLICT (name) DO UPDATE
			SET holder = excluded.holder, expires = excluded.expires WHERE hutch_leases.holder = excluded.holder OR hutch_leases.expires <= `+db.clock(),
			name, holder, term.Milliseconds())
	})
	return held && err == nil, err
}

// EndLease deletes a lease, if holder has it.
func (db *DB) EndLease(ctx context.Context, name, holder string) error {
	return db.transact(ctx, func(t *tx) { t.exec(`DELETE FROM hutch_leases WHERE name = $1 AND holder = $2`, name, holder) })
}

// Holders gives the holders of the leases whose names have a prefix: of those that still hold, or of
// those that have lapsed.
func (db *DB) Holders(ctx context.Context, prefix string, lapsed bool) ([]string, error) {
	return queryAll(ctx, db, scanValue[string], `SELECT holder FROM hutch_leases WHERE name LIKE $1 AND (expires <= `+db.clock()+`) = $2`, prefix+"%", lapsed)
}

// DropLeases deletes the leases that lapsed more than an hour ago.
func (db *DB) DropLeases(ctx context.Context) error {
	return db.transact(ctx, func(t *tx) { t.exec(`DELETE FROM hutch_leases WHERE expires < ` + db.clock() + ` - 3600000`) })
}

// Awaiters gives the owners of a machine's execs that have not finished.
func (db *DB) Awaiters(ctx context.Context, machine string) ([]string, error) {
	return queryAll(ctx, db, scanValue[string], `SELECT DISTINCT owner FROM hutch_execs WHERE machine = $1 AND finished = 0`, machine)
}

// Waiting gives the ids of the execs, and of the machines made for no exec, that a tenant asked for
// before a time and that are still queued.
func (db *DB) Waiting(ctx context.Context, before time.Time) ([]string, error) {
	const queued = ` WHERE finished = 0 AND state = 'queued' AND tenant <> '' AND created < $1`
	return queryAll(ctx, db, scanValue[string], `SELECT id FROM hutch_execs`+queued+` UNION ALL SELECT id FROM hutch_machines`+queued+` AND job = ''`, before.UnixMilli())
}

// Queuing gives the id of hutchd's workflow for each machine that still waits for its turn.
func (db *DB) Queuing(ctx context.Context) ([]string, error) {
	return queryAll(ctx, db, scanValue[string], `SELECT CASE job WHEN '' THEN id ELSE job END FROM hutch_machines WHERE finished = 0 AND state = 'queued'`)
}

// Expire ends the machines whose time has passed, queued ones too. Unless busy is set, it spares those with
// an exec that is running.
func (db *DB) Expire(ctx context.Context, busy bool) error {
	ids, err := queryAll(ctx, db, scanValue[string], `SELECT id FROM hutch_machines m WHERE finished = 0 AND expires > 0 AND expires <= $1
		AND ($2 OR NOT EXISTS (SELECT 1 FROM hutch_execs WHERE machine = m.id AND finished = 0 AND state = 'running'))`, now(), busy)
	for _, id := range ids {
		if err == nil {
			err = db.EndMachine(ctx, id, Removed, Ending{Failure: &wire.Failure{Reason: wire.SandboxDead, Detail: "the machine's ttlSeconds had passed"}})
		}
	}
	return err
}

// Census counts the records that have not finished, as "execs" or "machines", by state.
func (db *DB) Census(ctx context.Context) (map[[2]string]int, error) {
	counts := map[[2]string]int{}
	_, err := queryAll(ctx, db, func(row scanner) (key [2]string, err error) {
		n := 0
		err = row.Scan(&key[0], &key[1], &n)
		counts[key] = n
		return key, err
	}, `SELECT 'execs', state, count(*) FROM hutch_execs WHERE finished = 0 GROUP BY state
		UNION ALL SELECT 'machines', state, count(*) FROM hutch_machines WHERE finished = 0 GROUP BY state`)
	return counts, err
}

// Prune deletes what finished before a time.
func (db *DB) Prune(ctx context.Context, before time.Time) error {
	const old = `finished > 0 AND finished < $1`
	const machines = `DELETE FROM hutch_machines WHERE id IN (SELECT id FROM hutch_machines m WHERE ` + old +
		` AND NOT EXISTS (SELECT 1 FROM hutch_execs WHERE machine = m.id) LIMIT 256)`
	return db.delete(ctx, append(deleteExecs(old), machines), before.UnixMilli())
}

// nobody is the tenant of an exec that is being deleted. No real one can have that name.
const nobody = "(deleted)"

// DeleteExec deletes an exec with its output, if it has finished. One write takes it from its tenant, so a crash
// leaves no part of it to be read.
func (db *DB) DeleteExec(ctx context.Context, id string) error {
	result := wire.Result{Error: &wire.Problem{Code: "deleted"}} // for its workflow, which may not have seen the real one
	if err := db.transact(ctx, func(t *tx) {
		t.exec(`UPDATE hutch_execs SET tenant = $2, name = id, result = $3, pushed = NULL WHERE id = $1 AND finished > 0`, id, nobody, asJSON{result})
	}); err != nil {
		return err
	}
	db.recount()
	return db.Purge(ctx)
}

// Purge frees what [DB.DeleteExec] has begun to.
func (db *DB) Purge(ctx context.Context) error {
	const which = `tenant = $1`
	if count, err := queryOne(ctx, db, scanValue[int], `SELECT count(*) FROM hutch_execs WHERE `+which, nobody); err != nil || count == 0 {
		return err
	}
	return db.delete(ctx, deleteExecs(which), nobody)
}

// deleteExecs gives the statements. A job's record stays while its workflow has a machine to remove.
func deleteExecs(which string) []string {
	return []string{
		`DELETE FROM hutch_journal WHERE (exec, n) IN (SELECT exec, n FROM hutch_journal WHERE exec IN (SELECT id FROM hutch_execs WHERE ` + which + `) LIMIT 64)`,
		`DELETE FROM hutch_execs WHERE id IN (SELECT id FROM hutch_execs x WHERE ` + which +
			` AND NOT EXISTS (SELECT 1 FROM hutch_machines m WHERE m.id = x.machine AND m.job = x.id AND m.finished = 0) LIMIT 64)`,
	}
}

// delete repeats each statement until it finds nothing, and then frees the space. It works in small
// transactions, so that it holds nothing up, and needs no more of the disk than the reserve.
func (db *DB) delete(ctx context.Context, statements []string, argument any) error {
	for _, statement := range statements {
		for more := true; more; {
			if err := db.transact(ctx, func(t *tx) { more = t.exec(statement, argument) }); err != nil {
				return err
			} else if more {
				db.recount()
			}
		}
	}
	_ = db.mend(ctx) // what is deleted stays so, and the next call tries again
	return nil
}
