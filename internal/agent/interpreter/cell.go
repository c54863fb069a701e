package interpreter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hutch-sandbox/hutch/internal/agent/interpreter/typescript"
)

// A job is a cell as its kernel is told of it.
type job struct {
	Count     int               `json:"count"` // of the kernel's cells so far
	Code      string            `json:"code"`
	Env       map[string]string `json:"env,omitempty"`
	SourceMap string            `json:"sourceMap,omitempty"`
}

// run waits for the cell's turn, and runs it. It gives the failure, if any, that the kernel could not send itself.
func (s *service) run(c *codeContext, cell Cell, caller *caller) *Failure {
	select {
	case c.turn <- struct{}{}:
		defer func() { <-c.turn }()
	case <-c.life.Done():
		return asFailure(context.Cause(c.life))
	case <-caller.interrupted:
		return failure("Interrupted", "the cell was withdrawn before its turn")
	}
	next := job{Code: cell.Code, Env: cell.Env}
	if c.language.typed {
		compiled, err := s.compiler.Compile(c.life, cell.Code)
		if err != nil {
			return asFailure(err)
		}
		next.Code, next.SourceMap = compiled.Code, compiled.SourceMap
	}
	k, err := c.currentKernel()
	if err != nil {
		return asFailure(err)
	}
	failed := s.supervise(k, next, caller)
	if failed != nil {
		c.forget(k)
	}
	return failed
}

// supervise hands a kernel a job. It returns nil when that is done, or else why the kernel is dead.
func (s *service) supervise(k *kernel, next job, caller *caller) *Failure {
	select {
	case <-k.dead:
		if k.count == 0 { // there was no last one. Only the cell whose turn it is changes the count
			return k.death
		}
		return failure(k.death.Name, "this cell was not run: since the last one, "+k.death.Value)
	default:
	}
	running := k.attach(caller)
	defer k.detach()
	// A caller that does not read would keep the kernel's output from being drained, and so its death from being known.
	defer context.AfterFunc(k.life, caller.hurry)()
	next.Count = running.count
	caller.count = running.count

	finished := make(chan struct{})
	go func() { // whatever the kernel leaves unread, this ends with it
		defer close(finished)
		k.feed(next, running)
	}()
	select {
	case <-finished:
	case <-caller.interrupted:
		if !s.endsInGrace(finished) {
			k.kill(failure("KernelKilled", fmt.Sprintf("the cell went on for %v after an interrupt, so its kernel was killed; %s", s.gracePeriod(), afresh)))
			<-finished
		}
	}
	if running.isDone() && k.life.Err() == nil {
		return nil
	}
	<-k.dead
	if running.isDone() { // the death is for the next cell to report
		return nil
	}
	return k.death
}

func (s *service) gracePeriod() time.Duration { return cmp.Or(s.grace, Grace) }

// endsInGrace counts only the time for which the machine runs.
func (s *service) endsInGrace(finished <-chan struct{}) bool {
	const steps = 20
	ticker := time.NewTicker(s.gracePeriod() / steps)
	defer ticker.Stop()
	for left := steps; left > 0; {
		select {
		case <-finished:
			return true
		case <-ticker.C:
			if started, paused := s.Admit(); paused == nil {
				started()
				left--
			}
		}
	}
	return false
}

func asFailure(err error) *Failure {
	if failed, ok := errors.AsType[*Failure](err); ok {
		return failed
	}
	if mistake, ok := errors.AsType[*typescript.SyntaxError](err); ok {
		return &Failure{Name: "SyntaxError", Value: mistake.Message, Traceback: "SyntaxError: " + mistake.Message + "\n" + mistake.Place}
	}
	return failure("KernelError", err.Error())
}
