package store

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/hutch-sandbox/hutch/internal/config/utf8text"
	"github.com/hutch-sandbox/hutch/remote/wire"
)

// Completed is the state of an exec that exited with 0.
const Completed = "completed"

// Exec is an exec's record. Its id is its Request's, which the agent knows it by.
type Exec struct {
	ID string
	Name
	Machine, MachineName string
	Owner                string   // the workflow that awaits it
	Command              []string // cut short, for lists
	Clamped              []string
	Timeout              time.Duration
	State                string
	Canceled             bool // a cancel has been asked for
	Position
	// Cut, if not empty, is why no more of its output is stored.
	Cut string

	Created, Started, Finished time.Time
	ExitCode                   *int
	// Pushed is the result that a callback brought. Neither it nor Result has inline output. They may be
	// large, so only [DB.Exec] gives them.
	Pushed, Result *wire.Result
}

// Over says whether the exec has a result.
func (x Exec) Over() bool { return !x.Finished.IsZero() }

// Position is how much of an exec is in its journal.
type Position struct {
	Entries, Seq int64
	wire.Sizes
}

func selectExecs(results string) string {
	return `SELECT t.id, t.tenant, t.name, t.machine, m.name, t.owner, t.command, t.clamped, t.timeout, t.state, t.canceled,
		t.entries, t.seq, t.stdout, t.stderr, t.cut, t.created, t.started, t.finished, t.exit, ` + results +
		` FROM hutch_execs t JOIN hutch_machines m ON m.id = t.machine `
}

func scanExec(row scanner) (x Exec, err error) {
	err = row.Scan(&x.ID, &x.Tenant, &x.Name.Name, &x.Machine, &x.MachineName, &x.Owner, asJSON{&x.Command}, asJSON{&x.Clamped}, &x.Timeout, &x.State, &x.Canceled,
		&x.Entries, &x.Seq, &x.StdoutBytes, &x.StderrBytes, &x.Cut, asTime{&x.Created}, asTime{&x.Started}, asTime{&x.Finished}, &x.ExitCode, asJSON{&x.Pushed}, asJSON{&x.Result})
	return x, err
}

// Exec gives one by its id.
func (db *DB) Exec(ctx context.Context, id string) (Exec, error) {
	return queryOne(ctx, db, scanExec, selectExecs("t.pushed, t.result")+`WHERE t.id = $1`, id)
}

// ExecState is [DB.Exec] without the results.
func (db *DB) ExecState(ctx context.Context, id string) (Exec, error) {
	return queryOne(ctx, db, scanExec, selectExecs("NULL, NULL")+`WHERE t.id = $1`, id)
}

// NamedExec gives one of a tenant's.
func (db *DB) NamedExec(ctx context.Context, tenant, name string) (Exec, error) {
	return queryOne(ctx, db, scanExec, selectExecs("NULL, NULL")+`WHERE t.tenant = $1 AND t.name = $2`, tenant, name)
}

// Execs gives a page of them.
func (db *DB) Execs(ctx context.Context, page Page) ([]Exec, error) {
	clause, args := page.clause("t.state", "TRUE")
	return queryAll(ctx, db, scanExec, selectExecs("NULL, NULL")+clause, args...)
}

// ExecsIn gives a page of those of the machine that has the id.
func (db *DB) ExecsIn(ctx context.Context, machine string, page Page) ([]Exec, error) {
	clause, args := page.clause("t.state", "TRUE")
	join := fmt.Sprintf("AND m.id = $%d ", len(args)+1)
	return queryAll(ctx, db, scanExec, selectExecs("NULL, NULL")+join+clause, append(args, machine)...)
}

// Request gives what an exec is to run. It is kept only until the exec has finished.
func (db *DB) Request(ctx context.Context, id string) (wire.Request, error) {
	return queryOne(ctx, db, func(row scanner) (request wire.Request, err error) {
		err = row.Scan(asJSON{&request})
		return request, err
	}, `SELECT request FROM hutch_requests WHERE exec = $1`, id)
}

// StoredCommand, in a request that hutchd gives to package durable, stands for the exec's [DB.Request]. That may be
// large, and so is read only for each attempt to submit it.
var StoredCommand = []string{"the request that hutchd has stored"}

// RequestSize gives the bytes of what [DB.Request] would read.
func (db *DB) RequestSize(ctx context.Context, id string) (int64, error) {
	return queryOne(ctx, db, scanValue[int64], `SELECT coalesce(max(octet_length(request)), 0) FROM hutch_requests WHERE exec = $1`, id)
}

// NewExec is an exec to add.
type NewExec struct {
	Name
	Request wire.Request
	Owner   string
	Clamped []string
	// Machine is the id of one that exists, unless Own is set, which is added with the exec.
	Machine string
	Own     *Machine
}

// AddExec is to execs what [DB.AddMachine] is to machines. It may also give a [QuotaError].
func (db *DB) AddExec(ctx context.Context, x NewExec, room int) (id string, err error) {
	var command []string
	for _, arg := range x.Request.Command[:min(len(x.Request.Command), 32)] {
		command = append(command, fmt.Sprintf("%.256s", arg))
	}
	var request strings.Builder
	if err := json.NewEncoder(&request).Encode(x.Request); err != nil {
		return "", err
	}
	x.Request.Stdin = nil // so that it can be freed
	refusal := db.withinQuota(ctx, x.Tenant, func(left int64) (int64, error) {
		if left == 0 {
			return 0, db.overQuota(x.Tenant)
		}
		return 0, db.room(request.Len())
	})
	err = db.transact(ctx, func(t *tx) {
		if id = db.admit(t, "hutch_execs", x.Name, room); id != "" { // a repeat is never refused
			return
		}
		t.fail(refusal)
		id = x.Request.ExecID
		if x.Own != nil {
			x.Machine = t.insertMachine(*x.Own)
		}
		t.exec(`INSERT INTO hutch_execs (id, tenant, name, digest, machine, owner, command, clamped, timeout, state, created) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, 'queued', $10)`,
			id, x.Tenant, x.Name.Name, x.Digest, x.Machine, x.Owner, asJSON{command}, asJSON{x.Clamped}, int64(x.Request.TimeoutSeconds*float64(time.Second)), now())
		t.exec(`INSERT INTO hutch_requests VALUES ($1, $2)`, id, request.String())
	})
	return id, err
}

// StartExec records that the agent has the exec.
func (db *DB) StartExec(ctx context.Context, id string) error {
	return db.transact(ctx, func(t *tx) {
		t.exec(`UPDATE hutch_execs SET state = 'running', started = $2 WHERE id = $1 AND state = 'queued'`, id, now())
		t.topics = append(t.topics, Progress(id))
	})
}

// CanceledResult is the end of an exec that was canceled before it started.
func CanceledResult() wire.Result {
	return wire.Result{ExitCode: new(137), DurationMs: new(int64), Canceled: true, Error: &wire.Problem{Code: "canceled", Message: "canceled before it started"}}
}

// Cancel asks whoever awaits the exec to cancel it. If its machine has not started it is canceled at
// once, and with it a machine of its own.
func (db *DB) Cancel(ctx context.Context, id string) error {
	return db.transact(ctx, func(t *tx) {
		var machine, job string
		// The second write takes the machine's row, so that it cannot start meanwhile.
		if t.get([]any{&machine}, `UPDATE hutch_execs SET canceled = 1 WHERE id = $1 AND finished = 0 RETURNING machine`, id) &&
			t.get([]any{&job}, `UPDATE hutch_machines SET state = state WHERE id = $1 AND state IN ('queued', 'pending') RETURNING job`, machine) {
			t.finish(id, CanceledResult())
			if job == id {
				t.endMachine(machine, Removed, Ending{Failure: &wire.Failure{Reason: wire.SandboxDead, Detail: "its exec was canceled"}})
			}
		}
		t.topics = append(t.topics, Signals(id))
	})
}

// Push records a callback. A result is kept if it is the first.
func (db *DB) Push(ctx context.Context, id string, result *wire.Result) error {
	return db.transact(ctx, func(t *tx) {
		if result != nil && !db.Tight() { // it only stands in for a pull
			t.exec(`UPDATE hutch_execs SET pushed = $2 WHERE id = $1 AND finished = 0 AND pushed IS NULL`, id, asJSON{bare(*result)})
		}
		t.topics = append(t.topics, Signals(id))
	})
}

func bare(result wire.Result) wire.Result {
	result.Stdout, result.Stderr, result.InlineTruncated = "", "", false
	return result
}

// Finish stores an exec's result, unless it has one. The reserve is too small for long lists of files, so a
// result that has them may get [ErrFull].
func (db *DB) Finish(ctx context.Context, id string, result wire.Result) error {
	if provenance, _ := json.Marshal(result.Provenance); len(provenance) > pageSize {
		if err := db.room(len(provenance)); err != nil {
			return err
		}
	}
	return db.transact(ctx, func(t *tx) { t.finish(id, result) })
}

// OutputGone is why output was dropped that the agent had, and the journal never got.
const OutputGone = "the output was gone from the machine before it could be copied"

func (t *tx) finish(id string, result wire.Result) {
	var pushed *wire.Result
	var stored wire.Sizes
	var cut string
	if !t.get([]any{asJSON{&pushed}, &stored.StdoutBytes, &stored.StderrBytes, &cut},
		`UPDATE hutch_execs SET finished = $2 WHERE id = $1 AND finished = 0 RETURNING pushed, stdout, stderr, cut`, id, now()) {
		return
	}
	if result.SyntheticFailure != nil && pushed != nil { // the command ended before its machine did
		result = *pushed
	}
	if lost := result.StdoutBytes + result.StderrBytes - stored.StdoutBytes - stored.StderrBytes; lost > 0 || cut != "" {
		dropped := *cmp.Or(result.Dropped, &wire.Dropped{})
		dropped.Bytes, dropped.Reason = dropped.Bytes+max(0, lost), cmp.Or(cut, OutputGone)
		result.Dropped = &dropped
	}
	state := Failed
	result.ExecID, result.Sizes = id, stored
	if result.ExitCode != nil && *result.ExitCode == 0 {
		state = Completed
	}
	t.exec(`UPDATE hutch_execs SET state = $2, exit = $3, result = $4, pushed = NULL WHERE id = $1`, id, state, result.ExitCode, asJSON{bare(result)})
	t.exec(`DELETE FROM hutch_requests WHERE exec = $1`, id)
	t.topics = append(t.topics, Progress(id), Signals(id))
}

// maxInline is how much of each stream a stored result shows.
const maxInline = 64 << 10

// Inline gives a finished exec's result with the start of its output.
func (db *DB) Inline(ctx context.Context, x Exec) (*wire.Result, error) {
	result := *x.Result
	for stream, into := range map[wire.Stream]*string{wire.Stdout: &result.Stdout, wire.Stderr: &result.Stderr} {
		var text []byte
		for size := min(*x.Of(stream), maxInline); int64(len(text)) < size; {
			data, err := db.Output(ctx, x.ID, stream, int64(len(text)))
			if err != nil {
				return nil, err
			}
			text = append(text, data[:min(len(data), maxInline-len(text))]...)
		}
		if *x.Of(stream) > maxInline || result.Dropped != nil {
			text = utf8text.Whole(text)
		}
		*into, result.InlineTruncated = strings.ToValidUTF8(string(text), "\uFFFD"), result.InlineTruncated || *x.Of(stream) > int64(len(text))
	}
	return &result, nil
}
