package hutch

import (
	"cmp"
	"slices"
	"strings"

	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/plan/login"
	"github.com/hutch-sandbox/hutch/internal/result/advice"
	"github.com/hutch-sandbox/hutch/internal/sandbox"
)

// dropClosedToolchains leaves out of an interactive machine the toolchains that only their owner can reach, and says
// whether there were any. Without mounts they would cost a protection, and nobody has asked for them.
func (s *Session) dropClosedToolchains() bool {
	if !s.facts.Interactive {
		return false
	}
	var open []plan.Install
	for _, install := range s.facts.Installs {
		if !slices.ContainsFunc(install.Parts, func(part plan.Path) bool { return part.Enclosed || !part.Public }) {
			open = append(open, install)
			continue
		}
		const text = "the toolchain in %s is left out, since it is closed to the workload's user; install it where anyone may read it"
		s.facts.Notes = append(s.facts.Notes, advice.Remarkf(plan.Filesystem, text, install.Root))
	}
	dropped := len(open) < len(s.facts.Installs)
	s.facts.Installs = open
	return dropped
}

// logIn completes the variables of an interactive machine's command.
func (c *Cmd) logIn(layout sandbox.Layout) {
	s := c.session
	own := []string{cmp.Or(layout.Files, plan.OwnPrograms), login.UserPrograms(layout.Home)}
	if !slices.ContainsFunc(slices.Concat(c.Env, c.SecretEnv), setsPath) { // a caller's own directories stay first
		c.env["PATH"] = own[0] + ":" + own[1] + ":" + c.env["PATH"]
	}
	login.SetPath(c.env, own...)
	c.env.fill(s.toolchainEnv...)
	c.env.accommodate([]string{"node", "java"}, s.policy.Limits.Memory, &s.plan.Shape) // either may be typed
}

func setsPath(entry string) bool { return strings.HasPrefix(entry, "PATH=") }
