// Package store holds machines, execs, their output and leases, in the database that DBOS uses, on
// SQLite or PostgreSQL. Every write is on disk when it returns, and may be repeated. Where two hosts race,
// the first wins, so one that wakes from a pause can change nothing that has been decided.
package store

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/dbos-inc/dbos-transact-golang/dbos"
	_ "github.com/dbos-inc/dbos-transact-golang/dbos/driver/sqlite" // also the database/sql driver
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/hutch-sandbox/hutch/internal/sys/filelock"
)

// Errors that callers act on.
var (
	ErrNotFound = errors.New("there is no such record")
	ErrConflict = errors.New("the id was already used for another request")
	ErrBusy     = errors.New("the queue is full")
	ErrStale    = errors.New("the record has moved on")
	ErrFull     = errors.New("the database's disk is nearly full")
)

const connectTimeout, transactionTimeout = 10 * time.Second, time.Minute

// DB is safe for concurrent use.
type DB struct {
	write, read *sql.DB
	pool        *pgxpool.Pool // nil for SQLite
	lock        *os.File      // of SQLite's file
	reserve     *reserve      // nil for PostgreSQL
	quotas      map[string]*quota
	hub         hub
	stop        func()
}

// Open opens a postgres:// URL, or else a SQLite file, with or without "sqlite:" before it. It makes or
// migrates the tables.
func Open(ctx context.Context, address string) (*DB, error) {
	db, err := &DB{stop: func() {}, quotas: map[string]*quota{}}, error(nil)
	scheme, rest, isURL := strings.Cut(address, "://")
	switch {
	case scheme == "postgres" || scheme == "postgresql":
		err = db.openPostgres(ctx, address)
	case isURL && scheme == "sqlite":
		err = db.openSQLite(ctx, rest)
	case isURL || strings.Contains(address, "host="):
		err = errors.New("the database must be a postgres:// URL or a SQLite file")
	default:
		err = db.openSQLite(ctx, strings.TrimPrefix(address, "sqlite:"))
	}
	if err == nil {
		err = db.migrate(ctx)
	}
	if err != nil && db.room(0) != nil {
		err = fmt.Errorf("%w; its disk is full, so free 16 MiB there", err)
	}
	if err != nil {
		db.Close()
		return nil, err
	}
	if db.reserve != nil {
		_ = db.mend(ctx) // whatever it cannot do now is tried again
		db.stop = db.keepReserve()
	}
	return db, nil
}

func (db *DB) openSQLite(ctx context.Context, name string) (err error) {
	if name, err = filepath.Abs(name); err != nil {
		return err
	}
	// SQLite gives its other files this one's mode. Closing a descriptor of it would drop SQLite's locks.
	if file, err := os.OpenFile(name, os.O_CREATE|os.O_EXCL, 0o600); err == nil {
		_ = file.Close()
	}
	if name, err = filepath.EvalSymlinks(name); err != nil {
		return fmt.Errorf("cannot make the database: %w", err)
	}
	if db.lock, err = os.OpenFile(name+".lock", os.O_RDWR|os.O_CREATE, 0o600); err != nil {
		return err
	}
	if err = filelock.Try(db.lock); errors.Is(err, filelock.ErrHeld) {
		return fmt.Errorf("another process is using %s; stop it, or use PostgreSQL to run several", name)
	} else if err != nil {
		return err
	}
	db.reserve = &reserve{file: name}
	source := "file:" + (&url.URL{Path: filepath.ToSlash(name)}).EscapedPath() + "?_pragma=busy_timeout(10000)"
	// SQLite makes the log's index anew as it starts. Where no file can hold that, memory does, and other
	// processes are locked out.
	if space, unit := db.reserve.space(); space.Free < unit && runtime.GOOS != "windows" {
		source += "&vfs=unix-excl"
	}
	if db.write, err = sql.Open("sqlite", source+"&_txlock=immediate&_pragma=auto_vacuum(INCREMENTAL)&_pragma=journal_mode(WAL)"+
		"&_pragma=synchronous(FULL)&_pragma=foreign_keys(ON)&_pragma=journal_size_limit(16777216)"+
		fmt.Sprintf("&_pragma=wal_autocheckpoint(%d)&_pragma=secure_delete(FAST)", logPages)); err != nil {
		return err
	}
	db.write.SetMaxOpenConns(1) // writers then queue here, where SQLite would have them sleep and try again
	if db.read, err = sql.Open("sqlite", source+"&_pragma=query_only(ON)"); err != nil {
		return err
	}
	db.read.SetMaxOpenConns(5)
	db.read.SetMaxIdleConns(4)
	if err := db.write.PingContext(ctx); err != nil { // which gives a new database its log
		return err
	}
	return db.reserve.hold(ctx, db.read)
}

func (db *DB) openPostgres(ctx context.Context, address string) error {
	config, err := pgxpool.ParseConfig(address)
	if err != nil {
		return err
	}
	if !strings.Contains(address, "pool_max_conns") {
		config.MaxConns = 16
	}
	config.AfterConnect = func(ctx context.Context, conn *pgx.Conn) error {
		// A host that is paused in a transaction must not hold its locks for longer than its lease.
		_, err := conn.Exec(ctx, `SELECT set_config('idle_in_transaction_session_timeout', '10s', false),
			set_config('synchronous_commit', replace(current_setting('synchronous_commit'), 'off', 'on'), false)`)
		return err
	}
	config.ConnConfig.ConnectTimeout = cmp.Or(config.ConnConfig.ConnectTimeout, connectTimeout)
	if db.pool, err = pgxpool.NewWithConfig(ctx, config); err != nil {
		return err
	}
	db.write = stdlib.OpenDBFromPool(db.pool)
	db.read, db.stop = db.write, db.listen(config.ConnConfig)
	return nil
}

// Close may follow the shutdown of DBOS, which closes a part.
func (db *DB) Close() {
	db.stop()
	for _, pool := range []*sql.DB{db.read, db.write} {
		if pool != nil {
			_ = pool.Close()
		}
	}
	if db.pool != nil {
		db.pool.Close()
	}
	if db.reserve != nil && db.reserve.last != nil {
		_ = db.reserve.last.Close()
	}
	if db.lock != nil {
		_ = db.lock.Close()
	}
}

// Shared says whether other hosts can use the database at the same time.
func (db *DB) Shared() bool { return db.pool != nil }

// Connect has DBOS use this database.
func (db *DB) Connect(config *dbos.Config) {
	if db.Shared() {
		config.SystemDBPool = db.pool
	} else {
		config.SQLiteSystemDB = db.write
	}
}

// Ping gives nil if the database answers.
func (db *DB) Ping(ctx context.Context) error { return db.read.PingContext(ctx) }

// Full says whether err means that the database has no room.
func Full(err error) bool {
	var lite *sqlite.Error
	var postgres *pgconn.PgError
	return errors.Is(err, ErrFull) || errors.As(err, &lite) && (lite.Code() == sqlite3.SQLITE_FULL || lite.Code() == sqlite3.SQLITE_IOERR_SHMSIZE) ||
		errors.As(err, &postgres) && postgres.Code == "53100"
}

// tx is a transaction that keeps its first error, so that a run of statements needs one check.
type tx struct {
	ctx    context.Context
	sql    *sql.Tx
	err    error
	topics []Topic // are announced with the commit
}

// exec says whether the statement changed a row.
func (t *tx) exec(statement string, args ...any) bool {
	var result sql.Result
	if t.err == nil {
		result, t.err = t.sql.ExecContext(t.ctx, statement, args...)
	}
	if t.err != nil {
		return false
	}
	n, _ := result.RowsAffected()
	return n > 0
}

// get says whether the query gave a row.
func (t *tx) get(into []any, query string, args ...any) bool {
	if t.err != nil {
		return false
	}
	err := t.sql.QueryRowContext(t.ctx, query, args...).Scan(into...)
	if !errors.Is(err, sql.ErrNoRows) {
		t.err = err
	}
	return err == nil
}

func (t *tx) fail(err error) { t.err = cmp.Or(t.err, err) }

// exclude keeps other hosts' transactions with that name waiting. SQLite has one writer anyway.
func (db *DB) exclude(t *tx, name string) {
	if db.Shared() {
		t.exec(`SELECT pg_advisory_xact_lock(hashtext($1))`, name)
	}
}

// transact may call work twice, if the disk has filled up since the reserve last looked.
func (db *DB) transact(ctx context.Context, work func(*tx)) error {
	err := db.attempt(ctx, work)
	if Full(err) && !errors.Is(err, ErrFull) && db.reserve != nil && db.mend(ctx) == nil {
		return db.attempt(ctx, work)
	}
	return err
}

func (db *DB) attempt(ctx context.Context, work func(*tx)) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	// It is short, and a cancel in the middle would leave its outcome unknown.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), transactionTimeout)
	defer cancel()
	t := &tx{ctx: ctx}
	if t.sql, t.err = db.write.BeginTx(ctx, nil); t.err != nil {
		return t.err
	}
	defer func() { _ = t.sql.Rollback() }()
	work(t)
	if db.Shared() {
		for _, topic := range t.topics {
			t.exec(`SELECT pg_notify($1, $2)`, channel, string(topic))
		}
	}
	if t.err == nil {
		t.err = t.sql.Commit()
	}
	if t.err == nil {
		db.hub.announce(t.topics...)
	}
	return t.err
}

// scanner is a row, or the current one of several.
type scanner interface{ Scan(...any) error }

func queryAll[T any](ctx context.Context, db *DB, scan func(scanner) (T, error), query string, args ...any) (list []T, err error) {
	rows, err := db.read.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	defer func() { _ = rows.Close() }()
	for rows.Next() {
		item, err := scan(rows)
		if err != nil {
			return nil, err
		}
		list = append(list, item)
	}
	return list, rows.Err()
}

func queryOne[T any](ctx context.Context, db *DB, scan func(scanner) (T, error), query string, args ...any) (T, error) {
	item, err := scan(db.read.QueryRowContext(ctx, query, args...))
	if errors.Is(err, sql.ErrNoRows) {
		err = ErrNotFound
	}
	return item, err
}

func scanValue[T any](row scanner) (value T, err error) {
	err = row.Scan(&value)
	return value, err
}
