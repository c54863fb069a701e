package store

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/hutch-sandbox/hutch/policy"
)

// QuotaError refuses an exec of a tenant that has stored all the output that it may.
type QuotaError struct{ Quota policy.Size }

func (e QuotaError) Error() string {
	return fmt.Sprintf("the tenant's stored output has reached its quota of %v", e.Quota)
}

// quota counts one tenant's stored output and events. The count is exact for what this host writes. It
// learns of other hosts' writes when it is read anew.
type quota struct {
	sync.Mutex
	limit, used int64
	stale       time.Time
}

// SetQuota bounds the bytes of output and events that a tenant has stored. Call it before the database is used.
func (db *DB) SetQuota(tenant string, limit int64) { db.quotas[tenant] = &quota{limit: limit} }

// withinQuota calls write with how many bytes the tenant may still store, and counts those that it has stored.
func (db *DB) withinQuota(ctx context.Context, tenant string, write func(left int64) (stored int64, err error)) error {
	q := db.quotas[tenant]
	if q == nil {
		_, err := write(1 << 62)
		return err
	}
	q.Lock()
	defer q.Unlock()
	if began := time.Now(); began.After(q.stale) {
		used, err := queryOne(ctx, db, scanValue[int64], `SELECT CAST(coalesce(sum(stdout + stderr + event_bytes), 0) AS BIGINT) FROM hutch_execs WHERE tenant = $1`, tenant)
		if err != nil {
			return err
		}
		q.used, q.stale = used, time.Now().Add(max(time.Second, 50*time.Since(began)))
	}
	stored, err := write(max(0, q.limit-q.used))
	if err == nil {
		q.used += stored
	}
	return err
}

func (db *DB) overQuota(tenant string) error { return QuotaError{policy.Size(db.quotas[tenant].limit)} }

// recount has every quota read anew, after a deletion.
func (db *DB) recount() {
	for _, q := range db.quotas {
		q.Lock()
		q.stale = time.Time{}
		q.Unlock()
	}
}
