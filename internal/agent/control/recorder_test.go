package control

import (
	"testing"
	"time"
)

type fakeGauge struct {
	cpu      time.Duration
	measured int64
}

func (g *fakeGauge) CPU() time.Duration { return g.cpu }

func (g *fakeGauge) Measure() Sample {
	g.measured++
	return Sample{CPUCount: 2, DiskUsed: g.measured}
}

func TestTheHistoryIsBoundedAndMeasuresNoIdleMachine(t *testing.T) {
	gauge, now := new(fakeGauge), time.Unix(0, 0)
	r := &recorder{gauge: gauge, at: now}
	for range 2 * MaxSamples {
		now = now.Add(Interval)
		r.record(now)
	}
	gauge.cpu, now = Interval, now.Add(Interval)
	r.record(now)
	samples := r.samples(now.Add(time.Second))
	if len(samples) != MaxSamples+1 {
		t.Fatalf("%d samples", len(samples))
	}
	want := [...]Sample{
		{Time: now.Add(-Interval), CPUCount: 2, DiskUsed: 1},
		{Time: now, CPUCount: 2, CPUPercent: 50, DiskUsed: 2},
		{Time: now.Add(time.Second), CPUCount: 2, DiskUsed: 3},
	}
	if got := [3]Sample(samples[MaxSamples-2:]); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}
