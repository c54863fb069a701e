//go:build linux

package process

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"math"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hutch-sandbox/hutch/internal/agent/rpc"
	"github.com/hutch-sandbox/hutch/internal/stdio"
)

// A process that has ended is known for this long, unless maxEnded others end after it.
const memory, maxEnded = 10 * time.Minute, 256

// table has the processes that clients have started, by which they find them again.
type table struct {
	machine *Machine
	store   store
	typing  typing

	mu      sync.Mutex
	entries []*entry // oldest first
	ended   []*entry // those of them that have ended, in that order
}

// entry is one process. Its fields are fixed once ready is closed.
type entry struct {
	id, tag string
	request [sha256.Size]byte // its digest, if it has an id
	ready   chan struct{}
	failure error // of its start
	pid     int
	log     *log
	input   *inlet // nil if its stdin is /dev/null

	// The table's lock guards these. They are nil while it starts, and once it has ended.
	running *running
	info    *Info
	expiry  *time.Timer // nil until it has ended
}

// Serve adds the methods of this package to an agent.
func (m *Machine) Serve(methods rpc.Table) {
	t := &table{machine: m, store: store{patience: readerPatience}}
	t.serve(methods)
}

func (t *table) serve(methods rpc.Table) {
	start.Handle(methods, t.start)
	attach.Handle(methods, t.attach)
	List.Handle(methods, t.list)
	input.Handle(methods, t.write)
	handle(methods, CloseStdin, t.closeStdin)
	handle(methods, Resize, t.resize)
	handle(methods, Signal, t.signal)
	handle(methods, Pause, func(in PauseRequest) error { return t.machine.SetPaused(in.Paused) })
}

// handle adds a method that has no answer, and is carried out even if its caller has gone.
func handle[In any](methods rpc.Table, method rpc.Method[In, rpc.None], do func(In) error) {
	method.Handle(methods, func(_ context.Context, in In) (rpc.None, error) { return rpc.None{}, do(in) })
}

func (t *table) start(_ context.Context, in StartRequest) (rpc.Talk, error) {
	switch {
	case len(in.ID) > MaxName || len(in.Tag) > MaxName:
		return nil, rpc.Refuse(http.StatusBadRequest, "an id or a tag may have at most %d bytes", MaxName)
	case in.TimeoutMs < 0 || in.TimeoutMs > math.MaxInt64/int64(time.Millisecond):
		return nil, rpc.Refuse(http.StatusBadRequest, "the timeout must be from 0, which is none, to 290 years")
	}
	var digest [sha256.Size]byte
	if in.ID != "" {
		canonical, _ := json.Marshal(in) // it has no value that fails
		digest = sha256.Sum256(canonical)
	}
	e, known := t.claim(in, digest)
	if known {
		if e.request != digest {
			return nil, rpc.Refuse(http.StatusConflict, "this id was already used for another command; choose a new one")
		}
		<-e.ready
		if e.failure != nil {
			return nil, e.failure
		}
		return e.follow()
	}
	defer close(e.ready)
	talk, _ := e.follow() // the first reader is never one too many, and must be there before any output
	if e.failure = t.launch(e, in); e.failure != nil {
		t.remove(e)
		return nil, e.failure
	}
	return talk, nil
}

// claim gives the entry with the request's id, or else adds one.
func (t *table) claim(in StartRequest, digest [sha256.Size]byte) (e *entry, known bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if i := slices.IndexFunc(t.entries, func(e *entry) bool { return e.id == in.ID }); in.ID != "" && i >= 0 {
		return t.entries[i], true
	}
	e = &entry{id: in.ID, tag: in.Tag, request: digest, ready: make(chan struct{}), log: t.store.open()}
	t.entries = append(t.entries, e)
	return e, false
}

// launch starts the entry's process.
func (t *table) launch(e *entry, in StartRequest) error {
	command := Command{
		Argv: in.Argv, Dir: cmp.Or(in.Dir, t.machine.Dir), Env: in.Env, Terminal: in.Terminal, Timeout: time.Duration(in.TimeoutMs) * time.Millisecond,
		Stdout: e.log.writer(Stdout), Stderr: e.log.writer(Stderr),
	}
	var stdin *os.File
	if in.Terminal != nil {
		command.Stdout = e.log.writer(Terminal)
	} else if in.Stdin {
		var err error
		if command.Stdin, stdin, err = os.Pipe(); err != nil {
			return fmt.Errorf("make a pipe: %w", err)
		}
		defer func() { _ = command.Stdin.Close() }()
	}
	r, err := t.machine.start(context.Background(), command) // it ends with the agent, whose sockets its reapers watch
	if err != nil {
		_ = stdin.Close()
		return err
	}
	if file := cmp.Or(stdin, r.Master); file != nil {
		e.input = newInlet(file)
	}
	info := describe(Info{PID: r.PID, Tag: in.Tag, Argv: in.Argv, Dir: command.Dir, Env: in.Env, Terminal: r.terminal})
	t.mu.Lock()
	e.pid, e.running, e.info = r.PID, r, &info
	t.mu.Unlock()
	go func() {
		exit := r.Wait()
		t.retire(e)
		_ = stdin.Close()
		e.log.end(exit)
	}()
	return nil
}

// describe cuts a description down to maxInfo.
func describe(info Info) Info {
	for room := maxInfo; ; room /= 2 {
		if text, _ := json.Marshal(info); len(text) <= maxInfo { // it has no value that fails
			return info
		}
		argv := info.Argv
		info.Argv, info.Dir, info.Env, info.Cut = nil, cut(info.Dir, room), nil, true
		for left := room; len(argv) > 0 && left > 0; argv = argv[1:] {
			info.Argv = append(info.Argv, cut(argv[0], left))
			left -= len(argv[0]) + 1
		}
	}
}

// cut gives a copy of the start of text, which lets the rest be collected.
func cut(text string, size int) string { return strings.Clone(text[:min(len(text), size)]) }

// retire counts an entry among those that have ended.
func (t *table) retire(e *entry) {
	t.mu.Lock()
	e.running, e.info, e.expiry = nil, nil, time.AfterFunc(memory, func() { t.remove(e) })
	t.ended = append(t.ended, e)
	oldest, tooMany := t.ended[0], len(t.ended) > maxEnded
	if tooMany {
		t.ended = slices.Delete(t.ended, 0, 1)
	}
	t.mu.Unlock()
	if tooMany {
		t.remove(oldest)
	}
}

func (t *table) remove(e *entry) {
	t.mu.Lock()
	defer t.mu.Unlock()
	is := func(other *entry) bool { return other == e }
	t.entries, t.ended = slices.DeleteFunc(t.entries, is), slices.DeleteFunc(t.ended, is)
	if e.expiry != nil {
		e.expiry.Stop()
	}
	e.log.close()
}

// find gives the entry that a selector means, with its process unless that has ended.
func (t *table) find(s Selector) (*entry, *running, error) {
	if (s.PID == 0) == (s.Tag == "") {
		return nil, nil, rpc.Refuse(http.StatusBadRequest, "a process is selected by either its pid or its tag")
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	var ended *entry
	for _, e := range slices.Backward(t.entries) {
		switch {
		case e.pid == 0 || e.pid != s.PID && (s.Tag == "" || e.tag != s.Tag):
		case e.running != nil:
			return e, e.running, nil
		case ended == nil:
			ended = e
		}
	}
	if ended == nil {
		return nil, nil, rpc.Refuse(http.StatusNotFound, "the process with %v was not found", s)
	}
	return ended, nil, nil
}

// findRunning is find for a request that a process which has ended is of no use to.
func (t *table) findRunning(s Selector) (*entry, *running, error) {
	e, r, err := t.find(s)
	if err == nil && r == nil {
		err = hasEnded(s)
	}
	return e, r, err
}

func hasEnded(s Selector) error {
	return rpc.Refuse(http.StatusNotFound, "the process with %v has ended", s)
}

func (t *table) attach(_ context.Context, s Selector) (rpc.Talk, error) {
	e, _, err := t.find(s)
	if err != nil {
		return nil, err
	}
	return e.follow()
}

// follow adds a reader, which the Talk serves.
func (e *entry) follow() (rpc.Talk, error) {
	reader, err := e.log.follow()
	if err != nil {
		return nil, err
	}
	return func(conn net.Conn) { reader.send(conn, e.pid) }, nil
}

func (t *table) list(context.Context, rpc.None) ([]Info, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	infos := []Info{}
	for _, e := range t.entries {
		if e.info != nil {
			infos = append(infos, *e.info)
		}
	}
	return infos, nil
}

func (t *table) resize(in ResizeRequest) error {
	if err := in.Size.check(); err != nil {
		return rpc.Refuse(http.StatusBadRequest, "%v", err)
	}
	_, r, err := t.findRunning(in.Selector)
	switch {
	case err != nil:
		return err
	case !r.terminal:
		return rpc.Refuse(http.StatusConflict, "the process with %v has no terminal", in.Selector)
	case stdio.ResizeTerminal(r.Master, in.Size.Cols, in.Size.Rows) != nil:
		return hasEnded(in.Selector)
	}
	return nil
}

func (t *table) signal(in SignalRequest) error {
	const lastSignal = 64
	if in.Signal < 1 || in.Signal > lastSignal {
		return rpc.Refuse(http.StatusBadRequest, "there is no signal %d", in.Signal)
	}
	_, r, err := t.findRunning(in.Selector)
	if err != nil {
		return err
	}
	if err = r.Signal(in.Signal); err != nil && err != errPaused {
		return hasEnded(in.Selector)
	}
	return err
}
