//go:build linux

package agent

import (
	"slices"
	"strings"
	"sync"

	"github.com/hutch-sandbox/hutch/internal/config/utf8text"
	"github.com/hutch-sandbox/hutch/remote/wire"
)

// A workload chooses what it is refused, so both the reasons and their number are bounded.
const (
	maxReason         = 1024 // bytes
	maxExecDenials    = 100  // while it runs, and as many again from its Exit
	maxMachineDenials = 256
)

// denials are the latest distinct reasons of a whole machine, oldest first.
type denials struct {
	mu      sync.Mutex
	reasons []string
}

func (d *denials) add(reason string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if at := slices.Index(d.reasons, reason); at >= 0 {
		d.reasons = slices.Delete(d.reasons, at, at+1)
	} else if len(d.reasons) == maxMachineDenials {
		d.reasons = slices.Delete(d.reasons, 0, 1)
	}
	d.reasons = append(d.reasons, reason)
}

func (d *denials) list() []string {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.Clone(d.reasons)
}

// Deny records a denial that belongs to no exec. It is safe for concurrent use.
func (a *Agent) Deny(reason string) { a.denials.add(shortened(reason)) }

// deny records a denial for the machine, and for e unless that has finished or has room for no more. An
// exec's list only grows, so a reader may keep a count of what it has shown.
func (a *Agent) deny(e *exec, reason string, room int) {
	reason = shortened(reason)
	a.denials.add(reason)
	e.update(func() {
		if e.result == nil && len(e.denials) < room && !slices.Contains(e.denials, reason) {
			e.denials = append(e.denials, reason)
		}
	})
}

func (e *exec) denied() []string {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.Clip(e.denials)
}

func shortened(reason string) string {
	const ellipsis = "..."
	reason = strings.ToValidUTF8(reason, "\uFFFD")
	if len(reason) <= maxReason {
		return reason
	}
	return utf8text.Whole(reason[:maxReason-len(ellipsis)]) + ellipsis
}

func (a *Agent) serveDenials(q *query) (any, *refusal) {
	if !q.Has("exec") {
		return wire.Denials{Denials: a.denials.list()}, nil
	}
	e := a.find(q.Get("exec"))
	if e == nil {
		return nil, unknownExec
	}
	return wire.Denials{Denials: e.denied()}, nil
}
