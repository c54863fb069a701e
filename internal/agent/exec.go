//go:build linux

package agent

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/hutch-sandbox/hutch/internal/agent/spool"
	"github.com/hutch-sandbox/hutch/internal/agent/tree"
	"github.com/hutch-sandbox/hutch/remote/wire"
)

const (
	treeInterval = 2 * time.Second
	// The ring of events holds at least minEvents, and up to maxEvents while they are small.
	minEvents, maxEvents, ringBytes = 256, 4096, 4 << 20
	// maxFinished is how many finished execs keep their output, events and provenance, and maxDetails how
	// many bytes the last two may come to. The results of all are kept.
	maxFinished, maxDetails = 1024, 64 << 20
)

// digest stands for an id or a request, which may be long.
type digest [sha256.Size]byte

// exec is one command, from its submission until the agent ends.
type exec struct {
	request digest
	copied  bool
	output  *spool.Spool
	input   *input
	cancel  context.CancelCauseFunc
	details int // the bytes of its events and provenance, once it has finished

	mu         sync.Mutex
	events     []wire.Event
	eventBytes int
	cursor     int64
	denials    []string      // only grows, so a reader may keep it
	result     *wire.Result  // without id and inline output
	changed    chan struct{} // is closed at the next change; nil while nobody waits
}

var (
	errTimedOut = errors.New("timed out")
	errCanceled = errors.New("canceled")
)

// submit starts the exec, unless it is known.
func (a *Agent) submit(request wire.Request) (*exec, *refusal) {
	canonical, _ := json.Marshal(request) // it has no value that fails
	id, fingerprint := digest(sha256.Sum256([]byte(request.ExecID))), digest(sha256.Sum256(canonical))
	a.mu.Lock()
	defer a.mu.Unlock()
	switch known := a.execs[id]; {
	case known != nil && known.request != fingerprint:
		return nil, refuse(http.StatusConflict, "this execId was already used for another command; choose a new one")
	case known != nil:
		return known, nil
	case a.life.Err() != nil:
		return nil, refuse(http.StatusServiceUnavailable, "the agent is stopping")
	case a.running >= a.config.MaxExecs:
		return nil, refuse(http.StatusTooManyRequests, "%d commands are running, which is the most; try again later", a.running)
	}
	in, err := newInput(request)
	if err != nil {
		return nil, refuse(http.StatusServiceUnavailable, "cannot make the command's input: %v", err)
	}
	e := &exec{request: fingerprint, copied: request.Copied, input: in}
	ctx, cancel := context.WithCancelCause(a.life)
	keep := spool.Config{Dir: a.config.Spool, Limit: min(a.config.OutputLimit, cmp.Or(request.OutputLimit, math.MaxInt64)), Grown: func() { e.update(func() {}) }}
	if request.Copied {
		keep.Patient = ctx
	}
	e.cancel, e.output = cancel, spool.New(keep)
	a.execs[id] = e
	a.running++
	a.work.Go(func() { a.run(ctx, e, request) })
	if a.config.Callback != "" {
		a.work.Go(func() { a.postEvents(e, request.ExecID) })
		a.work.Go(func() { a.postResult(e, request.ExecID) })
	}
	return e, nil
}

func (a *Agent) find(id string) *exec {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.execs[sha256.Sum256([]byte(id))]
}

func (a *Agent) run(ctx context.Context, e *exec, request wire.Request) {
	command := Command{
		Argv: request.Command, Dir: a.files.Absolute(request.Cwd), Env: request.Env, Stdin: e.input.guest,
		Stdout: spool.Writer{Spool: e.output, Stream: wire.Stdout}, Stderr: spool.Writer{Spool: e.output, Stream: wire.Stderr},
		Deny: func(reason string) { a.deny(e, reason, maxExecDenials) },
	}
	if len(command.Argv) == 1 {
		command.Argv = []string{"sh", "-c", command.Argv[0]}
	}
	observation := a.watcher.Observe(command.Dir)
	stopReporting := e.reportChanges(request.ExecID, observation)

	began, limit := time.Now(), time.Duration(request.TimeoutSeconds*float64(time.Second))
	if request.TimeoutSeconds > 0 {
		defer time.AfterFunc(limit, func() { e.cancel(errTimedOut) }).Stop()
	}
	exit := a.config.Run(ctx, command)
	e.cancel(nil)
	e.input.close()
	for _, reason := range exit.Denials {
		a.deny(e, reason, 2*maxExecDenials)
	}
	result := &wire.Result{ExitCode: &exit.Code, DurationMs: new(time.Since(began).Milliseconds()), OOMKilled: exit.OOM, Error: exit.Error}
	switch cause := context.Cause(ctx); {
	case exit.Code == 0: // it ended by itself, a moment before
	case cause == errTimedOut:
		exit.Code, result.TimedOut = 124, true
		result.Error = &wire.Problem{Code: "time_limit", Message: fmt.Sprintf("ran longer than %v", limit)}
	case cause == errCanceled:
		exit.Code, result.Canceled, result.Error = 137, true, &wire.Problem{Code: "canceled", Message: "canceled"}
	case exit.Error != nil && exit.Error.Code == "spawn_failed":
		_, _ = fmt.Fprintln(command.Stderr, exit.Error.Message) // where clients of the protocol look
	}
	stopReporting()
	result.Provenance, e.details = observation.End()
	e.details += e.eventBytes
	result.Sizes, result.Dropped = e.output.State()

	a.mu.Lock()
	defer a.mu.Unlock()
	a.running--
	if a.life.Err() != nil {
		return
	}
	a.retire(e)
	e.update(func() { result.Denials, e.result = slices.Clip(e.denials), result })
}

// retire adds e to the finished execs, and has the oldest give up all but their results. Output that is
// copied stays until it is released, since its caller may be far behind.
func (a *Agent) retire(e *exec) {
	if !e.copied {
		a.spooled = append(a.spooled, e)
	}
	if len(a.spooled) > maxFinished {
		a.spooled[0].output.Release(wire.Sizes{StdoutBytes: math.MaxInt64, StderrBytes: math.MaxInt64})
		a.spooled = slices.Delete(a.spooled, 0, 1)
	}
	if e.details > 0 {
		a.detailed, a.details = append(a.detailed, e), a.details+e.details
	}
	for len(a.detailed) > maxFinished || a.details > maxDetails && len(a.detailed) > 1 {
		oldest := a.detailed[0]
		a.detailed, a.details = slices.Delete(a.detailed, 0, 1), a.details-oldest.details
		oldest.update(func() {
			result := *oldest.result
			result.Provenance = &wire.Provenance{Incomplete: []string{"it was discarded, since many commands have finished since"}}
			oldest.events, oldest.result = nil, &result
		})
	}
}

// reportChanges makes an event whenever files have changed. The function that it gives makes the last.
func (e *exec) reportChanges(id string, observation *tree.Observation) (stop func()) {
	stopping, stopped := make(chan struct{}), make(chan struct{})
	report := func(sure bool) {
		if changes, changed := observation.Changes(sure); changed {
			e.update(func() {
				e.addEvent(wire.TreeEvent{ExecID: id, Kind: "file-tree", Timestamp: time.Now().Unix(), Tree: changes})
			})
		}
	}
	go func() {
		defer close(stopped)
		for {
			select {
			case <-time.After(treeInterval):
				report(false)
			case <-stopping:
				report(true)
				return
			}
		}
	}()
	return func() {
		close(stopping)
		<-stopped
	}
}

func (e *exec) addEvent(event wire.TreeEvent) {
	e.cursor++
	event.Seq = e.cursor
	payload, _ := json.Marshal(event)
	e.events, e.eventBytes = append(e.events, wire.Event{Seq: e.cursor, Payload: payload}), e.eventBytes+len(payload)
	for len(e.events) > maxEvents || len(e.events) > minEvents && e.eventBytes > ringBytes {
		e.eventBytes -= len(e.events[0].Payload)
		e.events = slices.Delete(e.events, 0, 1)
	}
}

// update makes a change, and wakes those who wait for one.
func (e *exec) update(change func()) {
	e.mu.Lock()
	defer e.mu.Unlock()
	change()
	if e.changed != nil {
		close(e.changed)
		e.changed = nil
	}
}

// await gives the exec's state, with the events after since, once it has finished, enough says so, or
// ctx is done. Its result has no id or inline output.
func (e *exec) await(ctx context.Context, since int64, enough func(wire.Poll) bool) wire.Poll {
	for {
		e.mu.Lock()
		shed := e.cursor - int64(len(e.events))
		poll := wire.Poll{Status: status(e.result), Cursor: e.cursor, Truncated: shed > 0, Denials: slices.Clip(e.denials), Result: e.result}
		poll.Events = append([]wire.Event{}, e.events[max(0, min(since, e.cursor)-shed):]...)
		if e.changed == nil {
			e.changed = make(chan struct{})
		}
		changed := e.changed
		e.mu.Unlock()
		poll.Sizes, _ = e.output.State()
		if poll.Result != nil || ctx.Err() != nil || enough(poll) {
			return poll
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
}

func status(result *wire.Result) string {
	switch {
	case result == nil:
		return wire.Running
	case *result.ExitCode == 0:
		return wire.Completed
	}
	return wire.Failed
}
