package egress

import (
	"net/netip"
	"strings"
	"sync"
	"unicode"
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

// TakeReport returns what has happened since it was last called.
func (f *Filter) TakeReport() Report {
	f.log.mu.Lock()
	defer f.log.mu.Unlock()
	report := f.log.report
	f.log.report = Report{}
	return report
}

func (l *log) add(list *[]Entry, e Entry) {
	e.Reason = strings.Map(func(r rune) rune {
		if !unicode.IsPrint(r) {
			return '?'
		}
		return r
	}, e.Reason[:min(len(e.Reason), maxReason)])
	l.mu.Lock()
	defer l.mu.Unlock()
	for i := range *list {
		// The text of a failure varies with the local port, so the first stands for all.
		if seen := &(*list)[i]; seen.Target == e.Target && (seen.Reason == e.Reason || list == &l.report.Failures) {
			seen.Count++
			return
		}
	}
	if len(*list) == MaxReported {
		l.report.Omitted++
		return
	}
	e.Count = 1
	*list = append(*list, e)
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

func (f *Filter) refuse(t target, refusal *Refusal) {
	f.log.add(&f.log.report.Denials, Entry{Target: t.String(), Reason: refusal.Reason, Hint: flag("--allow-net", refusal.Rule)})
	f.observe(t, refusal)
}

func (f *Filter) fail(t target, err error) {
	if f.ctx.Err() == nil {
		f.log.add(&f.log.report.Failures, Entry{Target: t.String(), Reason: err.Error()})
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
// or another protocol, named as in "udp".
func (f *Filter) Blocked(protocol string, to netip.AddrPort) {
	t := f.targetOf(normalize(to))
	if protocol == "tcp" {
		if refusal := f.cfg.Rules.check(t); refusal != nil {
			f.refuse(t, refusal)
		}
		return
	}
	refusal := &Refusal{Reason: "only TCP and DNS leave the sandbox"}
	f.log.add(&f.log.report.Denials, Entry{Target: t.String() + "/" + protocol, Reason: refusal.Reason})
	f.observe(t, refusal)
}
