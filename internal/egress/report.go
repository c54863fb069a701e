package egress

import (
	"net/netip"
	"strings"
	"sync"
	"unicode"

	"github.com/hutch-sandbox/hutch/internal/config/utf8text"
)

const (
	// MaxReported is the most distinct entries in each list of a [Report].
	MaxReported = 100
	maxReason   = 512
)

// Report is what went wrong on a sandbox's network. Its text is safe to print.
type Report struct {
	// Denials are what the policy refused, in order of first occurrence.
	Denials []Entry
	// Failures are connections that were allowed but could not be made. The guest saw only a reset or a 502.
	Failures []Entry
	// Suspected are denials and failures that may have been another command's.
	Suspected []Entry
	// Omitted counts the events for which the lists had no room.
	Omitted int
}

// Entry is one kind of event, however often it happened.
type Entry struct {
	Target string // "example.net:443"; "example.net" for a DNS query; "192.0.2.1:443/udp"
	Reason string
	Hint   string // the flag that would allow it, if one would
	Count  int
}

type log struct {
	mu     sync.Mutex
	report Report
}

// kind names a list of a [Report].
type kind int

const (
	denial kind = iota
	failure
	suspicion
)

// TakeReport returns what has happened since it was last called, unless the filter is shared.
func (f *Filter) TakeReport() Report { return f.log.take() }

func (l *log) take() Report {
	l.mu.Lock()
	defer l.mu.Unlock()
	report := l.report
	l.report = Report{}
	return report
}

// add says whether the entry is new to the log.
func (l *log) add(k kind, e Entry) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	list := [...]*[]Entry{denial: &l.report.Denials, failure: &l.report.Failures, suspicion: &l.report.Suspected}[k]
	for i := range *list {
		// The text of a failure varies with the local port, so the first stands for all.
		if seen := &(*list)[i]; seen.Target == e.Target && (seen.Reason == e.Reason || k != denial) {
			seen.Count++
			return false
		}
	}
	if len(*list) == MaxReported {
		l.report.Omitted++
		return false
	}
	e.Count = 1
	*list = append(*list, e)
	return true
}

// enter puts an event in the report of whoever caused it.
func (f *Filter) enter(from origin, k kind, e Entry) {
	e.Reason = strings.Map(func(r rune) rune {
		if !unicode.IsPrint(r) {
			return '?'
		}
		return r
	}, utf8text.Whole(e.Reason[:min(len(e.Reason), maxReason)]))
	if !f.cfg.Shared {
		f.log.add(k, e)
		return
	}
	charged := f.ledger.charge(from, k, e)
	if !charged && k == denial && f.cfg.Stray != nil {
		f.cfg.Stray(e)
	}
}

func (f *Filter) decision(t target, refusal *Refusal) Decision {
	d := Decision{Sandbox: f.cfg.Sandbox, Host: t.Host(), Port: t.Port, Allowed: refusal == nil}
	if refusal != nil {
		d.Reason = refusal.Reason
	}
	return d
}

func (f *Filter) observe(t target, refusal *Refusal) {
	if f.cfg.Observe != nil {
		f.cfg.Observe(f.decision(t, refusal))
	}
}

func (f *Filter) refuse(from origin, t target, refusal *Refusal) {
	f.enter(from, denial, Entry{Target: t.String(), Reason: refusal.Reason, Hint: flag("--allow-net", refusal.Rule)})
	f.observe(t, refusal)
}

func (f *Filter) fail(from origin, t target, err error) {
	if f.ctx.Err() == nil {
		f.enter(from, failure, Entry{Target: t.String(), Reason: err.Error()})
	}
}

// flag spells a flag for a shell, where brackets and stars are a pattern.
func flag(name, value string) string {
	switch {
	case value == "":
		return ""
	case strings.ContainsAny(value, "[*"):
		return name + " '" + value + "'"
	}
	return name + " " + value
}

// Blocked records traffic that was refused before it reached the filter: TCP outside [Filter.Routes],
// or another protocol, named as in "udp". port is the guest's own.
func (f *Filter) Blocked(protocol string, port uint16, to netip.AddrPort) {
	f.blocked(f.originOf(Socket{Protocol: protocol, Port: port, RemotePort: to.Port()}), protocol, to)
}

func (f *Filter) blocked(from origin, protocol string, to netip.AddrPort) {
	t := f.targetOf(normalize(to))
	if protocol == "tcp" {
		if refusal := f.rules().check(t); refusal != nil {
			f.refuse(from, t, refusal)
		}
		return
	}
	refusal := &Refusal{Reason: "only TCP and DNS leave the sandbox"}
	f.enter(from, denial, Entry{Target: t.String() + "/" + protocol, Reason: refusal.Reason})
	f.observe(t, refusal)
}
