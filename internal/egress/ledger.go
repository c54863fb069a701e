package egress

import (
	"slices"
	"sync"
	"time"
)

// Socket is the guest's end of some traffic.
type Socket struct {
	Protocol         string // "tcp", "udp", or one without ports
	Port, RemotePort uint16
}

// A Tracer is called as traffic arrives while several commands run, with their IDs, and must return at once. If
// the traffic goes wrong, suspects is called, where possible before the guest learns of it. It gives those of the
// commands that may have sent it.
type Tracer func(from Socket, among []int) (suspects func() []int)

// A guest chooses how often it is refused, so the time for tracing is rationed. Beyond it, all are suspects.
const (
	traceShare = 4                      // one part in this many, in the long run
	traceBurst = 500 * time.Millisecond // of which half is kept for targets that have not been traced yet
	maxTraced  = 1024                   // targets that are remembered
)

// ledger keeps apart the reports of the commands that share a filter.
type ledger struct {
	tracer Tracer

	mu       sync.Mutex
	accounts map[int]*account
	ids      []int // of the accounts, oldest first; replaced, and never changed

	tracing sync.Mutex // guards the rest
	debt    time.Duration
	repaid  time.Time
	traced  map[string]bool
}

type account struct {
	log
	denied func(Entry)
}

// origin is what was known of some traffic's sender when it arrived.
type origin struct {
	among    []int
	suspects func() []int // nil if there is nothing to choose, or no way
}

// Shared gives [Config.Shared].
func (f *Filter) Shared() bool { return f.cfg.Shared }

// TraceWith gives a shared filter its way to tell commands apart. It comes before any traffic.
func (f *Filter) TraceWith(tracer Tracer) { f.ledger.tracer = tracer }

// OpenAccount begins the report of a command, before it runs. denied is told of each new entry among its
// denials, from any goroutine, and must not block.
func (f *Filter) OpenAccount(id int, denied func(Entry)) {
	l := &f.ledger
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.accounts == nil {
		l.accounts = map[int]*account{}
	}
	l.accounts[id], l.ids = &account{denied: denied}, append(slices.Clip(l.ids), id)
}

// CloseAccount ends the report of a command, and gives it.
func (f *Filter) CloseAccount(id int) Report {
	l := &f.ledger
	l.mu.Lock()
	defer l.mu.Unlock()
	closed := l.accounts[id]
	if closed == nil {
		return Report{}
	}
	delete(l.accounts, id)
	l.ids = slices.DeleteFunc(slices.Clone(l.ids), func(other int) bool { return other == id })
	return closed.take()
}

func (f *Filter) originOf(socket Socket) (from origin) {
	if !f.cfg.Shared {
		return from
	}
	l := &f.ledger
	l.mu.Lock()
	from.among = l.ids
	l.mu.Unlock()
	if len(from.among) > 1 && l.tracer != nil {
		from.suspects = l.tracer(socket, from.among)
	}
	return from
}

// charge enters an event for the command that caused it, and says whether it could. Otherwise the event is a
// suspicion for each that may have.
func (l *ledger) charge(from origin, k kind, e Entry) (charged bool) {
	suspects := l.trace(from, e.Target)
	if len(suspects) != 1 {
		k = suspicion
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, id := range suspects {
		a := l.accounts[id]
		if a == nil {
			continue
		}
		charged = k != suspicion
		if fresh := a.add(k, e); fresh && k == denial {
			a.denied(e)
		}
	}
	return charged
}

func (l *ledger) trace(from origin, target string) []int {
	if from.suspects == nil {
		return from.among
	}
	l.tracing.Lock()
	defer l.tracing.Unlock()
	began := time.Now()
	l.debt, l.repaid = max(0, l.debt-began.Sub(l.repaid)/traceShare), began
	credit := traceBurst
	if l.traced[target] {
		credit /= 2
	}
	if l.debt >= credit {
		return from.among
	}
	if l.traced == nil || len(l.traced) == maxTraced {
		l.traced = map[string]bool{}
	}
	l.traced[target] = true
	suspects := from.suspects()
	l.debt += time.Since(began)
	return suspects
}
