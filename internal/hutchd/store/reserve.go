package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"modernc.org/sqlite"

	"github.com/hutch-sandbox/hutch/internal/sys/disk"
	"github.com/hutch-sandbox/hutch/remote/wire"
)

// These are in units: a MiB, or less on a disk of under 128 MiB.
const (
	logUnits, pageUnits = 10, 6 // the two parts of the reserve
	// requestFloor is what the disk must have free to take a request. An exec's output must leave as much more as it
	// has stored, up to outputMargin. So one that prints without end leaves room for others.
	requestFloor, outputMargin = 8, 16
)

const (
	pageSize = 4096
	// logPages is when SQLite moves its log into the file, and vacuumPages how many pages one transaction
	// gives back. Both are far less than the log's reserve.
	logPages, vacuumPages = 512, 128
)

// reserve keeps SQLite working on a full disk. A reserve in a file of its own would be lost, once it was let
// go, to whoever had filled the disk. So it lies within SQLite's files: the log is kept long, and the table
// hutch_reserve has pages, which become free ones when the disk is nearly full. New requests and output are
// then refused, so those pages serve only to end, cancel and delete what was accepted.
type reserve struct {
	file string    // of the database
	last *sql.Conn // to close

	mending sync.Mutex
	spent   atomic.Bool
}

// space gives how full the disk is, and its unit. A disk that does not say counts as empty.
func (r *reserve) space() (space disk.Space, unit int64) {
	space, err := disk.Of(filepath.Dir(r.file))
	if err != nil {
		space = disk.Space{Size: 1 << 60, Free: 1 << 60}
	}
	return space, min(1<<20, space.Size/128)
}

// lengthen makes the log as long as its reserve, as far as there is room. SQLite takes zeros for its end.
func (r *reserve) lengthen() {
	name := r.file + "-wal"
	_, unit := r.space()
	info, err := os.Stat(name)
	if err != nil || info.Size() >= logUnits*unit {
		return
	}
	if file, err := os.OpenFile(name, os.O_WRONLY|os.O_APPEND, 0); err == nil {
		_, _ = file.Write(make([]byte, logUnits*unit-info.Size()))
		_ = file.Close()
	}
}

// hold opens a connection that outlasts the others, since the last to close would delete the log.
func (r *reserve) hold(ctx context.Context, pool *sql.DB) (err error) {
	if r.last, err = pool.Conn(ctx); err != nil {
		return err
	}
	return errors.Join(r.last.QueryRowContext(ctx, `PRAGMA schema_version`).Scan(new(int)), r.last.Raw(func(conn any) error {
		_, err := conn.(sqlite.FileControl).FileControlPersistWAL("main", 1)
		return err
	}))
}

// Tight says whether the database lives on its reserve. What can be left unwritten should be.
func (db *DB) Tight() bool { return db.reserve != nil && db.reserve.spent.Load() }

// room gives [ErrFull] unless the disk can take bytes more of a request, in the log and in the file.
func (db *DB) room(bytes int) error {
	if db.reserve == nil {
		return nil
	}
	if space, unit := db.reserve.space(); db.Tight() || space.Free < requestFloor*unit+2*int64(bytes) {
		return ErrFull
	}
	return nil
}

// roomForOutput gives how many bytes an exec may add to those that it has. Each takes room in the log, in the
// file and in the margin.
func (db *DB) roomForOutput(has wire.Sizes) int64 {
	if db.reserve == nil {
		return 1 << 62
	} else if db.Tight() {
		return 0
	}
	space, unit := db.reserve.space()
	return max(0, space.Free-requestFloor*unit-min(has.StdoutBytes+has.StderrBytes, outputMargin*unit)) / 3
}

// HoldsUp says whether the disk is too full for more of an exec's output.
func (db *DB) HoldsUp(x Exec) bool { return x.Cut == "" && db.roomForOutput(x.Sizes) < leastPart }

// keepReserve follows the disk until the function that it gives is called. DBOS writes by itself, so the
// reserve cannot wait to be asked for.
func (db *DB) keepReserve() (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var keeping sync.WaitGroup
	keeping.Go(func() {
		for Sleep(ctx, time.Second/2, nil) {
			if db.room(0) != nil {
				_ = db.mend(ctx) // the next round tries again
			}
		}
	})
	return func() {
		cancel()
		keeping.Wait()
	}
}

// mend spends the reserve or fills it, as the disk demands, and gives the disk what has been deleted.
func (db *DB) mend(ctx context.Context) error {
	r := db.reserve
	if r == nil {
		return nil
	}
	r.mending.Lock()
	defer r.mending.Unlock()
	ctx = context.WithoutCancel(ctx) // a cancel would close the connection, and lose its settings
	space, unit := r.space()
	if space.Free < requestFloor*unit {
		r.spent.Store(true)
		err := db.spend(ctx, pageUnits*unit/pageSize, space.Free/pageSize)
		if space, _ = r.space(); err != nil || space.Free < requestFloor*unit { // or that has made room
			return err
		}
	}
	err := db.pragma(ctx, "max_page_count = %d", 1<<32-2)
	for n := 0; n < pageUnits && err == nil; n++ {
		_, err = db.write.ExecContext(ctx, `INSERT INTO hutch_reserve SELECT $1, zeroblob($2) WHERE $1 NOT IN (SELECT n FROM hutch_reserve)`, n, unit)
	}
	if err != nil {
		return err
	}
	r.spent.Store(false)
	defer r.lengthen()
	return db.vacuum(ctx, 0, 0)
}

// spend frees the reserve's pages, and keeps that many. The disk has room for spare pages more.
func (db *DB) spend(ctx context.Context, keep, spare int64) error {
	info, err := os.Stat(db.reserve.file)
	if err != nil {
		return err
	}
	// The log can be emptied only if all its pages fit in the file, so there must never be more than that.
	fit := info.Size()/pageSize + spare/2
	_ = db.pragma(ctx, "wal_checkpoint(RESTART)") // which works unless there are too many already
	_, err = db.write.ExecContext(ctx, `DELETE FROM hutch_reserve`)
	return errors.Join(err, db.vacuum(ctx, keep, fit), db.pragma(ctx, "max_page_count = %d", fit), db.pragma(ctx, "wal_checkpoint(RESTART)"))
}

// vacuum drops free pages from the database's end until only keep are left, and beyond that until it has
// at most fit pages in all. Its file shrinks with it.
func (db *DB) vacuum(ctx context.Context, keep, fit int64) error {
	for shrunk := false; ; shrunk = true {
		var free, all int64
		if err := db.write.QueryRowContext(ctx, `SELECT * FROM pragma_freelist_count, pragma_page_count`).Scan(&free, &all); err != nil {
			return err
		}
		drop := min(free, max(free-keep, all-fit), vacuumPages)
		switch {
		case drop <= 0 && shrunk:
			return db.pragma(ctx, "wal_checkpoint(PASSIVE)")
		case drop <= 0:
			return nil
		}
		if err := db.pragma(ctx, "incremental_vacuum(%d)", drop); err != nil {
			return err
		}
	}
}

// pragma runs one to its end. Some do a part of their work for each row.
func (db *DB) pragma(ctx context.Context, format string, args ...any) error {
	rows, err := db.write.QueryContext(ctx, "PRAGMA "+fmt.Sprintf(format, args...))
	if err != nil {
		return err
	}
	for rows.Next() {
	}
	return errors.Join(rows.Err(), rows.Close())
}

// Crowds says whether an exec has stored the most of those that have not finished, while these together have
// half of the disk. No retention frees that, so they could wait for room for ever.
func (db *DB) Crowds(ctx context.Context, id string) (bool, error) {
	if db.reserve == nil {
		return false, nil
	}
	space, _ := db.reserve.space()
	return queryOne(ctx, db, scanValue[bool], `SELECT coalesce(sum(stdout + stderr) >= $2 AND
		$1 = (SELECT id FROM hutch_execs WHERE finished = 0 AND cut = '' ORDER BY stdout + stderr DESC, id LIMIT 1), FALSE)
		FROM hutch_execs WHERE finished = 0`, id, space.Size/2)
}
