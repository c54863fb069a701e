package control

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/hutch-sandbox/hutch/internal/agent/rpc"
)

// A history has a sample for each Interval, and at most MaxSamples.
const (
	Interval   = 5 * time.Second
	MaxSamples = 120
)

// A Gauge measures one kind of machine.
type Gauge interface {
	// CPU gives the processor time used so far. It must be cheap, since it is all that an idle machine is asked.
	CPU() time.Duration
	// Measure gives a sample without its Time and CPUPercent.
	Measure() Sample
}

// ServeMetrics adds [Metrics] to an agent. Without a history, a call gives only its own sample.
func ServeMetrics(table rpc.Table, gauge Gauge, history bool) {
	r := &recorder{gauge: gauge, at: time.Now(), cpu: gauge.CPU()}
	if history {
		go func() { // an agent ends with its process
			for now := range time.Tick(Interval) {
				r.record(now)
			}
		}()
	}
	Metrics.Handle(table, func(context.Context, rpc.None) ([]Sample, error) { return r.samples(time.Now()), nil })
}

type recorder struct {
	gauge Gauge

	mu      sync.Mutex
	history []Sample
	at      time.Time     // of the last of those
	cpu     time.Duration // by then
}

// record adds a sample to the history. A machine that has not run since the last is taken to be as it was.
func (r *recorder) record(now time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	cpu := r.gauge.CPU()
	var sample Sample
	if len(r.history) > 0 && cpu == r.cpu {
		sample = r.history[len(r.history)-1]
	} else {
		sample = r.gauge.Measure()
	}
	if len(r.history) == MaxSamples {
		r.history = slices.Delete(r.history, 0, 1)
	}
	r.history = append(r.history, r.date(sample, now, cpu))
	r.at, r.cpu = now, cpu
}

// samples gives the history and a fresh sample, which is not kept, so that no caller can crowd out the others.
func (r *recorder) samples(now time.Time) []Sample {
	r.mu.Lock()
	defer r.mu.Unlock()
	return append(slices.Clone(r.history), r.date(r.gauge.Measure(), now, r.gauge.CPU()))
}

func (r *recorder) date(sample Sample, now time.Time, cpu time.Duration) Sample {
	now = slices.MaxFunc([]time.Time{now, r.at}, time.Time.Compare) // a tick may have overtaken the caller
	available := max(now.Sub(r.at), time.Millisecond) * time.Duration(max(sample.CPUCount, 1))
	sample.Time, sample.CPUPercent = now, min(100*float64(max(cpu-r.cpu, 0))/float64(available), 100)
	return sample
}
