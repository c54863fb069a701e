package machinetest

import (
	"fmt"
	"slices"
	"testing"

	"github.com/hutch-sandbox/hutch/internal/agent/control"
	"github.com/hutch-sandbox/hutch/internal/agent/rpc"
	"github.com/hutch-sandbox/hutch/machine"
)

func interactive(t *testing.T, b Backend) {
	spec := b.Spec(t)
	spec.Interactive = true
	m := b.Start(t, spec)
	if m.Dir != machine.HomeDir {
		t.Errorf("commands start in %s", m.Dir)
	}
	if !b.SharedRoot {
		m.Prints(t, `echo "$HOME"`, machine.HomeDir)
	}
	m.Prints(t, `echo $(whoami) $USER; test "$PWD" = "$HOME" -a -O .`, "user user")
	m.Prints(t, `mkdir -p .local/bin && printf '#!/bin/sh\necho mine' >.local/bin/mine && chmod +x .local/bin/mine && sh -l -c mine`, "mine")
	m.Prints(t, `case $(sh -l -c 'echo $PATH') in "$PATH"*) echo kept; esac`, "kept")
	m.Fails(t, `sh -l -c 'sudo true'`, "hutchd --image NAME --allow-as-root")
	metrics(t, m, spec)
}

func metrics(t *testing.T, m Machine, spec machine.Spec) {
	const size = 8 << 20
	m.Prints(t, fmt.Sprintf("head -c %d /dev/urandom >large", size), "")
	samples, err := control.Metrics.Call(bounded(t), m.Agent, rpc.None{})
	must(t, err)
	s := samples[len(samples)-1]
	if s.CPUCount < 1 || s.MemoryTotal != int64(spec.Policy.Limits.Memory) || s.MemoryUsed > s.MemoryTotal || s.DiskUsed < size || s.DiskTotal < s.DiskUsed {
		t.Errorf("the last sample is %+v", s)
	}
	if !slices.ContainsFunc(samples, func(s control.Sample) bool { return s.CPUPercent > 0 }) {
		t.Errorf("no processor time was used: %+v", samples)
	}
	t.Logf("%+v", s)
}
