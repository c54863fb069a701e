package script

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/hutch-sandbox/hutch/internal/guest"
	"github.com/hutch-sandbox/hutch/internal/guest/bridge"
	"github.com/hutch-sandbox/hutch/internal/guest/wire"
	"github.com/hutch-sandbox/hutch/internal/sandbox/launch"
	"github.com/hutch-sandbox/hutch/internal/sys/budget"
	"github.com/hutch-sandbox/hutch/internal/sys/codecache"
	"github.com/hutch-sandbox/hutch/script/internal/journal"
)

// driver is the host's side of one run. It implements launch.Driver.
type driver struct {
	runtime guest.Runtime
	request guest.Request
	image   string // in which it runs, or ""
	invalid error  // refuses the run, once it has a report

	cache *codecache.Cache // the CLI's, or nil
	trade *guest.Trade

	journal *journal.Log // or nil

	// Tools set these: what serves the methods that only they bring, and the bytes that those may add up to.
	handler    bridge.Handler
	limits     bridge.Limits
	unanswered int64

	memory   int64
	maxValue int64

	result guest.Result
	err    error
	turns  turns
}

// maxValue is the most that a value may be, whatever the limit on output.
const maxValue = 63 << 20

// These are about how many times a value is in memory on its way from the bridge to the caller's caller, and
// a request on its way from there.
const valueCopies, requestCopies = 4, 7

var (
	errFlood = errors.New("the guest flooded the bridge")
	errStray = errors.New("the guest called a method that the host does not offer")
)

func newDriver(s Script) *driver {
	d := &driver{image: s.Image}
	if s.Compiled != nil {
		if s, d.invalid = s.Compiled.fill(s); d.invalid != nil {
			return d
		}
	}
	d.runtime, d.request, d.invalid = s.prepare()
	if s.Compiled != nil {
		d.offer(s.Compiled.bytes)
	}
	return d
}

func (d *driver) Describe(memory int64) (launch.Program, error) {
	if d.invalid != nil {
		return launch.Program{}, d.invalid
	}
	d.memory = memory
	program, err := guest.Describe(d.runtime, launch.Dir, memory)
	program.Ahead = guest.Ahead(d.runtime, d.request)
	if d.request.Packages != "" {
		program.Code = []string{packageCode(d.request.Packages, d.runtime)}
	}
	return program, err
}

func (d *driver) Drive(ctx context.Context, process launch.Process) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	d.request.Env, d.request.Dir, d.request.AtHome = process.Env, process.Dir, process.AtHome
	d.maxValue = maxValue
	if process.Output > 0 {
		d.maxValue = min(process.Output, maxValue)
	}
	store := d.useCache()
	defer store()

	counted := budget.Counted{ReadWriteCloser: process.Bridge, Context: ctx, In: valueCopies, Out: requestCopies}
	stream := bridge.NewMeter(counted, d.allowance(), func() { stop(errFlood) })
	g := guest.Attach(stream, guest.Config{
		Limits: d.limits,
		Trade:  d.trade,
		Handler: func(ctx context.Context, req bridge.Request) (any, error) {
			if req.Method == wire.MethodTurn && req.Notification && d.turns.add(req.Params) {
				stream.Allow(turnSize)
				return nil, nil
			}
			if d.handler != nil {
				return d.handler(ctx, req)
			}
			stop(errStray)
			return nil, errStray
		},
		StartCompiler: func(ctx context.Context) (io.ReadWriteCloser, error) {
			if process.Join == nil {
				stop(errStray)
				return nil, errStray
			}
			program, err := guest.Describe(guest.Embedded, launch.Dir, d.memory)
			if err != nil {
				return nil, err
			}
			return process.Join(ctx, program)
		},
	})
	defer g.Close()
	request := d.request
	d.request = guest.Request{} // so that it is freed once it has been sent
	d.result, d.err = g.Run(ctx, request)
	if cause := context.Cause(ctx); cause != nil { // it wins over an answer that came just after
		d.err = cause
	} else if int64(len(d.result.Value)) > max(d.maxValue, int64(len("null"))) {
		d.err = fmt.Errorf("%w: its value has %d bytes", errFlood, len(d.result.Value))
	}
}

// allowance gives the most bytes that an honest guest sends without waiting for an answer: its value,
// which chunks may double; an error; its sources, escaped twice, for the compiler; or what it has compiled.
func (d *driver) allowance() int64 {
	sources := len(d.request.Source)
	for _, source := range d.request.Modules {
		sources += len(source)
	}
	allowance := 2*d.maxValue + bridge.MaxFrame + 8*int64(sources) + d.unanswered
	if compiled := d.request.Compiled; compiled != nil && compiled.Keep {
		allowance += wire.MaxCompiled * 3 / 2
	}
	return allowance
}
