package interpreter

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync"
	"syscall"

	"github.com/hutch-sandbox/hutch/internal/agent/process"
	"github.com/hutch-sandbox/hutch/internal/agent/rpc"
	"github.com/hutch-sandbox/hutch/remote/client"
)

// afresh ends each message about a kernel's death.
const afresh = "the context has lost its state, and starts afresh with the next cell"

// A kernel is the process of a context.
type kernel struct {
	language *language
	process  process.Running
	input    *os.File
	booted   chan struct{} // closed once it has been sent its source

	life  context.Context
	kill  context.CancelCauseFunc // takes a *Failure
	dead  chan struct{}
	death *Failure // set before dead is closed

	mu        sync.Mutex
	count     int
	running   *execution // nil between cells, when output is dropped
	worked    bool       // it has begun a cell
	complaint []byte     // the end of what it printed to stderr before that
}

// An execution is a cell in a kernel. The kernel's lock guards it.
type execution struct {
	caller      *caller
	count       int
	begun, done chan struct{}
	hasBegun    bool
	ended       [2]bool // by pipe
}

func (e *execution) isDone() bool {
	select {
	case <-e.done:
		return true
	default:
		return false
	}
}

func startKernel(c *codeContext) (*kernel, error) {
	theirs, input, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	k := &kernel{language: c.language, input: input, booted: make(chan struct{}), dead: make(chan struct{})}
	k.life, k.kill = context.WithCancelCause(c.life)
	release := func() {
		k.kill(nil)
		_, _ = theirs.Close(), input.Close()
	}
	token := rand.Text()
	k.process, err = c.start(k.life, process.Command{
		Argv: c.language.argv, Dir: c.Dir, Env: c.env,
		Stdin: theirs, Stdout: newOutput(k, stdout, token), Stderr: newOutput(k, stderr, token),
	})
	if err != nil {
		release()
		return nil, explainStart(err, c.language)
	}
	go func() {
		defer close(k.booted)
		_, _ = input.Write(c.language.boot(token)) // a failure is a death
	}()
	go func() {
		k.death = k.explain(k.process.Wait())
		release()
		close(k.dead)
	}()
	return k, nil
}

func explainStart(err error, l *language) error {
	refusal, ok := errors.AsType[*client.Error](err)
	switch {
	case !ok:
		return err
	case strings.Contains(refusal.Message, l.argv[0]) && strings.Contains(refusal.Message, "not found"):
		return rpc.Refuse(http.StatusNotFound, "%s cells need %s on the sandbox's PATH; install it, or use a template that has it: %s", l.name, l.needs, refusal.Message)
	}
	return rpc.Refuse(refusal.Status, "cannot start a %s context: %s", l.name, refusal.Message)
}

// explain says why the kernel has ended.
func (k *kernel) explain(exit process.Exit) *Failure {
	if killed, ok := errors.AsType[*Failure](context.Cause(k.life)); ok {
		return killed
	}
	name, how := "KernelDied", fmt.Sprintf("exited with code %d", exit.Code)
	switch {
	case exit.Error != nil && exit.Error.Code == "memory_limit":
		name, how = "OutOfMemory", "ran out of memory ("+exit.Error.Message+")"
	case exit.Error != nil:
		how = "was ended (" + exit.Error.Message + ")"
	case exit.Code > 128 && exit.Code <= 128+64:
		how += fmt.Sprintf(", as after signal %d (%v)", exit.Code-128, syscall.Signal(exit.Code-128))
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	if !k.worked {
		return failure(name, fmt.Sprintf("the kernel, which needs %s, %s before its first cell: %s", k.language.needs, how, strings.TrimSpace(string(k.complaint))))
	}
	return failure(name, "the kernel "+how+"; "+afresh)
}

// attach directs the kernel's output to a caller.
func (k *kernel) attach(caller *caller) *execution {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.count++
	k.running = &execution{caller: caller, count: k.count, begun: make(chan struct{}), done: make(chan struct{})}
	return k.running
}

func (k *kernel) detach() {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.running = nil
}

// feed sends the kernel a job, and its caller's interrupt. It returns when the job is done or the kernel is dead.
func (k *kernel) feed(next job, running *execution) {
	<-k.booted
	_, _ = k.input.Write(k.language.encode(next)) // a failure is a death
	interrupted := running.caller.interrupted
	var begun chan struct{}
	for {
		select {
		case <-interrupted:
			if k.language.interrupt != "" {
				_, _ = k.input.WriteString(k.language.interrupt)
			}
			interrupted, begun = nil, running.begun // until then, the kernel would ignore the signal
		case <-begun:
			_ = k.process.Signal(syscall.SIGINT)
			begun = nil
		case <-running.done:
			return
		case <-k.dead:
			return
		}
	}
}

// listener gives the caller that a pipe's output is for, or nil.
func (k *kernel) listener(from pipe) *caller {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.running == nil || k.running.ended[from] {
		return nil
	}
	return k.running.caller
}

// complain keeps the end of what a kernel prints as it starts, in case it gets no further.
func (k *kernel) complain(text []byte) {
	const most = 2 << 10
	k.mu.Lock()
	defer k.mu.Unlock()
	if !k.worked {
		k.complaint = append(k.complaint, text[max(0, len(text)-most):]...)
		k.complaint = k.complaint[max(0, len(k.complaint)-most):]
	}
}

// begin records that the kernel is now running the cell with that count.
func (k *kernel) begin(count int) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if e := k.running; e != nil && e.count == count && !e.hasBegun {
		e.hasBegun, k.worked, k.complaint = true, true, nil
		close(e.begun)
	}
}

// end records that a pipe has had all of that cell's output.
func (k *kernel) end(from pipe, count int) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if e := k.running; e != nil && e.count == count && !e.ended[from] {
		e.ended[from] = true
		if e.ended[stdout] && e.ended[stderr] {
			close(e.done)
		}
	}
}
