//go:build linux

package local

import (
	"context"
	"errors"
	"net/http"
	"runtime"

	"github.com/hutch-sandbox/hutch/internal/agent/control"
	"github.com/hutch-sandbox/hutch/internal/agent/rpc"
	"github.com/hutch-sandbox/hutch/internal/egress"
	"github.com/hutch-sandbox/hutch/internal/sandbox/launch"
)

func (k *keeper) serveControls(table rpc.Table) {
	control.Network.Handle(table, k.restrict)
	memory := control.MemoryTotal(int64(k.Spec.Policy.WithDefaults().Limits.Memory))
	control.ServeMetrics(table, gauge{k.controls, memory}, k.Spec.Interactive)
}

func (k *keeper) restrict(_ context.Context, rules control.Rules) (none rpc.None, err error) {
	if max(len(rules.Allow), len(rules.Deny)) > control.MaxRules {
		return none, rpc.Refuse(http.StatusBadRequest, "a list may have at most %d rules; use wildcards or ranges", control.MaxRules)
	}
	if err := k.controls.Restrict(rules.Allow, rules.Deny); errors.Is(err, egress.ErrBeyondCeiling) {
		return none, rpc.Refuse(http.StatusForbidden, "%v; its operator can allow more for new ones", err)
	} else if err != nil {
		return none, rpc.Refuse(http.StatusBadRequest, "%.1000s", err)
	}
	return none, nil
}

// gauge is a local machine's [control.Gauge].
type gauge struct {
	launch.Meter
	memoryTotal int64
}

func (g gauge) Measure() control.Sample {
	sample := control.Sample{CPUCount: runtime.NumCPU(), MemoryUsed: g.Memory(), MemoryTotal: g.memoryTotal}
	sample.DiskUsed, sample.DiskTotal = g.Disk()
	return sample
}
