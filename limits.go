package hutch

import (
	"errors"
	"time"

	"github.com/hutch-sandbox/hutch/internal/config/units"
	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/result"
	"github.com/hutch-sandbox/hutch/internal/result/advice"
	"github.com/hutch-sandbox/hutch/internal/sandbox"
	"github.com/hutch-sandbox/hutch/policy"
)

// divide has the sandbox name the command that passes a limit, or notes that it cannot.
func (s *Session) divide() {
	err := errors.ErrUnsupported
	if divisible, ok := s.box.Sandbox.(sandbox.Divisible); ok {
		err = divisible.Divide()
	}
	if err != nil {
		const text = "the commands' use of memory and processes cannot be told apart (%w), so passing either limit ends them all"
		result.AddNotes(&s.report, advice.Remarkf(plan.Resources, text, err))
	}
}

// join counts c among the running commands, and keeps the sandbox until it leaves.
func (s *Session) join(c *Cmd) *Error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.life.Err() != nil {
		return canceled(s.life)
	}
	if s.shared { // what has happened so far is judged without c
		if len(s.running) == 0 {
			s.box.Settle()
		}
		if budget := s.policy.Limits.CPU; s.spent(s.judge()) {
			return overLimit(CPULimit, advice.CPU, "was not started: the session has used up its %s of CPU time", units.FormatDuration(budget))
		}
	}
	s.commands.Add(1)
	s.joined++
	c.id, s.running[s.joined] = s.joined, c
	if s.watch == nil {
		s.watch = time.AfterFunc(firstReading, s.tick)
	}
	return nil
}

const firstReading = 10 * time.Millisecond

func (s *Session) leave(c *Cmd) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.running, c.id)
	if len(s.running) == 0 {
		s.stopWatching()
	}
	s.commands.Done()
}

func (s *Session) stopWatching() {
	if s.watch != nil {
		s.watch.Stop()
		s.watch = nil
	}
}

func (s *Session) tick() {
	again := s.check().Again
	s.draft.gauge.glance()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.watch != nil {
		s.watch.Reset(again)
	}
}

// check reads the meter, and ends the commands that have passed a shared limit.
func (s *Session) check() sandbox.Reading {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.judge()
}

// judge is check, for a caller that holds the lock.
func (s *Session) judge() sandbox.Reading {
	reading, limits := s.box.Read(), s.policy.Limits
	for _, id := range reading.MemoryOffenders {
		if c := s.running[id]; c != nil {
			c.end(s.outOfMemory())
		}
	}
	for _, id := range reading.ProcessOffenders {
		if c := s.running[id]; c != nil && limits.Processes != policy.Unlimited {
			c.end(s.outOfProcesses())
		}
	}
	var verdict *Error
	switch {
	case reading.OverMemory:
		verdict = s.outOfMemory()
	case reading.OverProcesses && limits.Processes != policy.Unlimited:
		verdict = s.outOfProcesses()
	case reading.OverScratch && s.plan.InImage():
		verdict = overLimit(MemoryLimit, advice.Scratch, "put more than %v in the image's writable layer", limits.Scratch)
	case reading.OverScratch: // which with namespaces is memory
		verdict = overLimit(MemoryLimit, advice.Scratch, "put more than %v in its home and its temporary directory", limits.Scratch)
	case s.spent(reading):
		verdict = overLimit(CPULimit, advice.CPU, "used more than %s of CPU time%s", units.FormatDuration(limits.CPU), s.company())
	default:
		return reading
	}
	for _, c := range s.running {
		c.end(verdict)
	}
	return reading
}

func (s *Session) spent(reading sandbox.Reading) bool {
	budget := s.policy.Limits.CPU
	return budget != policy.Unlimited && reading.CPU > budget
}

func (s *Session) outOfMemory() *Error {
	limit := s.policy.Limits.Memory
	if limit == policy.Unlimited {
		return failure(MemoryLimit, "was killed because the host ran out of memory")
	}
	return overLimit(MemoryLimit, advice.Memory, "used more than %v of memory%s", limit, s.company())
}

func (s *Session) outOfProcesses() *Error {
	return overLimit(ProcessLimit, advice.Processes, "needed more than %d processes and threads%s", s.policy.Limits.Processes, s.company())
}

// company ends the text of a verdict that a command may not have earned by itself.
func (s *Session) company() string {
	if !s.shared || s.joined < 2 {
		return ""
	}
	return together
}

const together = ", together with the session's other commands"
