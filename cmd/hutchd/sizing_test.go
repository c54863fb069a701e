//go:build linux

package main

import (
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/hutch-sandbox/hutch/api"
	"github.com/hutch-sandbox/hutch/internal/sys/procfs"
	"github.com/hutch-sandbox/hutch/internal/testenv"
)

// BenchmarkSizing measures what docs/deploy.md is worked out from: the cost of a job's start and end, and of
// a minute of its running quietly, on PostgreSQL.
func BenchmarkSizing(b *testing.B) {
	testenv.MinimalEnvironment(b, "hutchd")
	const jobs = 100
	address := testenv.StartPostgres(b).NewDatabase(b)
	i := newInstallation(b, "--database="+address)
	d := i.start()
	conn, err := pgx.Connect(b.Context(), address)
	testenv.Check(b, err)
	type reading struct{ rows, transactions, bytes, cpuMs, mib float64 }
	// after reports what each job has added during work and for a while after it, in which PostgreSQL
	// publishes its statistics.
	after := func(pause time.Duration, work func()) (r reading) {
		read := func(sign float64) {
			var now reading
			if err := conn.QueryRow(b.Context(), `SELECT (SELECT sum(n_tup_ins)::float8 FROM pg_stat_user_tables), (xact_commit + xact_rollback)::float8,
				pg_database_size(datid)::float8 FROM pg_stat_database WHERE datname = current_database()`).Scan(&now.rows, &now.transactions, &now.bytes); err != nil {
				b.Fatal(err)
			}
			stat, _ := procfs.StatOf(d.cmd.Process.Pid)
			r = reading{r.rows + sign*now.rows, r.transactions + sign*now.transactions, r.bytes + sign*now.bytes, r.cpuMs + sign*float64(stat.CPU.Milliseconds()), r.mib + sign*residentMiB(d.cmd.Process.Pid)}
		}
		read(-1)
		work()
		time.Sleep(pause)
		read(1)
		return r
	}
	for b.Loop() {
		const window = 40 * time.Second
		after(12*time.Second, func() {})
		idle := after(window, func() {})
		net := func(total, idle float64, took time.Duration) float64 {
			return (total - idle*took.Seconds()/window.Seconds()) / jobs
		}
		began := time.Now()
		short := after(12*time.Second, func() {
			for range jobs {
				d.submit(api.ExecRequest{Command: []string{"echo done"}})
			}
			testenv.Eventually(b, "the jobs", func() bool {
				time.Sleep(time.Second)
				queued, _ := d.Execs(b.Context(), "queued", "")
				return len(queued.Items)+len(i.machines()) == 0
			})
		})
		took := time.Since(began)
		started := after(25*time.Second, func() {
			for range jobs {
				d.submit(api.ExecRequest{Command: []string{"sleep 300"}})
			}
		})
		quiet := after(window, func() {})
		for name, value := range map[string]float64{
			"idle-tx/s": idle.transactions / window.Seconds(), "rows/job": short.rows / jobs, "KiB/job": short.bytes / 1024 / jobs,
			"tx/job": net(short.transactions, idle.transactions, took), "cpu-ms/job": net(short.cpuMs, idle.cpuMs, took),
			"rows/job-min": quiet.rows / jobs / window.Minutes(), "tx/job-min": net(quiet.transactions, idle.transactions, window) / window.Minutes(),
			"cpu-ms/job-min": net(quiet.cpuMs, idle.cpuMs, window) / window.Minutes(), "KiB-memory/job": (short.mib + started.mib + quiet.mib) * 1024 / jobs, "ns/op": 0,
		} {
			b.ReportMetric(value, name)
		}
	}
}
