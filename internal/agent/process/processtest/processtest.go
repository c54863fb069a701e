//go:build linux

// Package processtest is the one suite for the interactive processes of every kind of agent.
package processtest

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/hutch-sandbox/hutch/internal/agent/process"
	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/remote/client"
)

// Subject is a kind of agent. Its commands need bash and the usual small programs.
type Subject struct {
	// New makes a machine whose commands start in a writable directory, and may each print that many bytes.
	New func(t *testing.T, output int64) *client.Client
	// Apart says that one command cannot signal another's processes.
	Apart bool
}

// Run runs the suite, with a machine for each part.
func Run(t *testing.T, s Subject) {
	testenv.Program(t, "bash")
	for name, test := range map[string]func(Machine){
		"Commands": commands, "Refusals": refusals, "Input": input, "Signals": s.signals, "Leftovers": leftovers,
		"Timeout": timeout, "OutputLimit": outputLimit, "Reconnecting": reconnecting, "BackPressure": backPressure,
		"Terminal": terminal, "Pause": pause, "PauseOfATerminal": pauseOfATerminal, "PauseOfAWaker": pauseOfAWaker,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(Use(t, s.New(t, mostOutput)))
		})
	}
}

const mostOutput = 8 << 20

// Machine is an agent under test. Its methods end the test at an error.
type Machine struct {
	*testing.T
	Agent *client.Client
	ctx   context.Context
}

// Use wraps an agent. Its waits are bounded, only so that a hang has a name.
func Use(t *testing.T, agent *client.Client) Machine {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	return Machine{t, agent, ctx}
}

// Process is one that a test is attached to, with what it has read so far.
type Process struct {
	*process.Attachment
	process.Selector
	Stdout, Stderr string // a terminal's output counts as Stdout
	Skipped        bool
	Exit           *process.Exit

	t    *testing.T
	seen int // how much of Stdout Await has passed
}

// Script describes a command for bash.
func Script(text string) process.StartRequest {
	return process.StartRequest{Argv: []string{"bash", "-c", text}}
}

// Start starts a process.
func (m Machine) Start(request process.StartRequest) *Process {
	m.Helper()
	return m.follow(process.Start(m.ctx, m.Agent, request))
}

func (m Machine) attach(s process.Selector) *Process {
	m.Helper()
	return m.follow(process.Attach(m.ctx, m.Agent, s))
}

func (m Machine) follow(a *process.Attachment, err error) *Process {
	m.Helper()
	testenv.Check(m.T, err)
	return &Process{Attachment: a, Selector: process.Selector{PID: a.PID}, t: m.T}
}

// Prints checks that a script succeeds, with that output.
func (m Machine) Prints(script, want string) {
	m.Helper()
	if p := m.Start(Script(script)).Wait(); p.Exit.Code != 0 || strings.TrimSpace(p.Stdout) != want {
		m.Errorf("%s: got %q, %q and %+v, want %q", script, p.Stdout, p.Stderr, p.Exit, want)
	}
}

func (m Machine) write(p *Process, text string) {
	m.Helper()
	testenv.Check(m.T, process.Write(m.ctx, m.Agent, p.Selector, []byte(text)))
}

// refused checks that err is the agent's refusal, with that status and text.
func (m Machine) refused(err error, status int, text string) {
	m.Helper()
	if refusal, ok := errors.AsType[*client.Error](err); !ok || refusal.Status != status || !strings.Contains(refusal.Message, text) {
		m.Errorf("got %v, want %d with %q", err, status, text)
	}
}

func (p *Process) next() {
	p.t.Helper()
	event, err := p.Next()
	if err != nil {
		p.t.Fatalf("%v, after %.2000q and %.2000q", err, p.Stdout, p.Stderr)
	}
	switch event.Kind {
	case process.Stdout, process.Terminal:
		p.Stdout += string(event.Data)
	case process.Stderr:
		p.Stderr += string(event.Data)
	case process.Skipped:
		p.Skipped = true
	case process.Ended:
		p.Exit = &event.Exit
	}
}

// Wait reads to the end.
func (p *Process) Wait() *Process {
	p.t.Helper()
	for p.Exit == nil {
		p.next()
	}
	return p
}

// Await reads until text has come, after what earlier calls have waited for.
func (p *Process) Await(text string) *Process {
	p.t.Helper()
	for !strings.Contains(p.Stdout[p.seen:], text) {
		p.next()
	}
	p.seen += strings.Index(p.Stdout[p.seen:], text) + len(text)
	return p
}

// Ends checks the exit code, and the code of the error, which is empty if there should be none.
func (p *Process) Ends(code int, problem string) {
	p.t.Helper()
	got := ""
	if p.Wait().Exit.Error != nil {
		got = p.Exit.Error.Code
	}
	if p.Exit.Code != code || got != problem {
		p.t.Errorf("it ended with %d and %+v, want %d and %q; it printed %.2000q and %.2000q", p.Exit.Code, p.Exit.Error, code, problem, p.Stdout, p.Stderr)
	}
}
