//go:build unix

// Package darwin is the back end of macOS: sandbox-exec with a Seatbelt profile, and a supervisor. All of it but
// the table of processes is plain Unix, so its tests run on Linux too.
package darwin

import (
	"os"
	"sync"
	"time"

	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/plan/survey"
	"github.com/hutch-sandbox/hutch/internal/sandbox"
	"github.com/hutch-sandbox/hutch/internal/sandbox/darwin/seatbelt"
	"github.com/hutch-sandbox/hutch/internal/sandbox/portable"
	"github.com/hutch-sandbox/hutch/policy"
)

// system is what macOS has beyond Unix, and what the probe found of it.
type system struct {
	sandboxExec string
	// list gives this user's processes, and may leave out those that began before since.
	list func(since int64) ([]proc, error)
	use  func(pid int) (usage, error)

	unconfined bool // Seatbelt cannot be applied at all
	sound      bool // the probe found no breach
}

// New makes the back end. helper is the binary that plays the roles, if not this one.
func New(helper string) sandbox.Backend {
	return &portable.Backend{System: &system{sandboxExec: "/usr/bin/sandbox-exec", list: list, use: use}, Scratch: scratchPrefix, Self: helper}
}

func (*system) Plan(pol policy.Policy, facts plan.Facts) (*plan.Plan, error) {
	return seatbelt.Plan(pol, facts, os.Geteuid())
}

func (s *system) Isolate(box *portable.Sandbox) (portable.Isolation, error) {
	return &supervisor{system: s, box: box, running: map[*process]struct{}{}}, nil
}

// supervisor starts a sandbox's commands, and meters them.
type supervisor struct {
	*system
	box    *portable.Sandbox
	limits policy.Limits

	mu      sync.Mutex
	running map[*process]struct{}
	spent   time.Duration // by commands that have ended
}

func (s *supervisor) Limit(limits policy.Limits) error {
	s.limits = limits
	return nil
}

func (*supervisor) Release() {}

func (s *supervisor) Sample() (r sandbox.Reading) {
	s.mu.Lock()
	defer s.mu.Unlock()
	r.CPU = s.spent
	threads := 0
	for p := range s.running {
		var cpu time.Duration
		members, _ := p.members()
		for _, member := range members { // a parent comes first, so a child that it reaps meanwhile is not counted twice
			if used, err := s.use(member.pid); err == nil {
				cpu, r.PeakMemory, threads = cpu+used.cpu+used.reapedCPU, r.PeakMemory+used.memory, threads+used.threads
			}
		}
		p.cpu = max(p.cpu, cpu)
		r.CPU += p.cpu
	}
	r.OverMemory = s.limits.Memory > 0 && r.PeakMemory > int64(s.limits.Memory)
	r.OverProcesses = s.limits.Processes > 0 && threads > s.limits.Processes
	return r
}

func realName(name string) (string, error) {
	file, err := survey.Resolve(name)
	return file.Name, err
}
