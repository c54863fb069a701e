package hutch

import (
	"cmp"
	"os"

	"github.com/hutch-sandbox/hutch/internal/plan/hint"
	"github.com/hutch-sandbox/hutch/internal/plan/survey"
	"github.com/hutch-sandbox/hutch/internal/result"
)

// watchHidden notes what git has of the hidden paths, before the command can change that.
func (c *Cmd) watchHidden() {
	if facts := c.session.facts; len(facts.Hide) > 0 && !facts.Impersonal {
		tracked := survey.FindTracked(facts)
		c.tracked = &tracked
		result.AddNotes(&c.result.Sandbox, tracked.Notes()...)
	}
}

// noteHarm tells of work that a command has lost or spoilt, with no error, because of what it was shown.
func (c *Cmd) noteHarm() {
	s, report := c.session, &c.result.Sandbox
	if len(s.facts.Write) == 0 || s.facts.Impersonal {
		return
	}
	if c.tracked != nil {
		result.AddNotes(report, c.tracked.Spoilt()...)
	}
	layout := s.box.Layout()
	home, err := os.OpenRoot(cmp.Or(layout.HostHome, layout.Home))
	if err != nil {
		return // the guest has closed it
	}
	defer func() { _ = home.Close() }()
	result.AddNotes(report, hint.Replaced(&s.plan.Shape, home.FS())...)
	if s.hasCallersHome() && !c.shared && s.facts.KeptHome.Name == "" {
		result.AddNotes(report, hint.Discarded(&s.plan.Shape, home.FS(), c.Args)...)
	}
}

// hasCallersHome says whether the private home has the name of the caller's.
func (s *Session) hasCallersHome() bool { return s.plan.Home != "" && s.plan.Home == s.facts.Home }
