package hutch

import (
	"cmp"
	"os"

	"github.com/hutch-sandbox/hutch/internal/plan/hint"
	"github.com/hutch-sandbox/hutch/internal/plan/survey"
)

// projectState is how a project was before a command, as far as it can come to harm with no error.
type projectState struct {
	tracked survey.Tracked
	member  hint.Member
	modules hint.Modules
}

// watchProject is called before the command can change anything.
func (c *Cmd) watchProject() {
	s := c.session
	if s.facts.NoProject {
		return
	}
	dir, shape := c.absolute(c.Dir), &s.plan.Shape
	c.before = projectState{survey.FindTracked(s.facts), hint.MemberOf(dir, shape), hint.ModulesOf(dir, s.facts.PnpmStore, shape)}
	c.note(c.before.tracked.Notes()...)
}

// noteHarm tells of work that a command has lost or spoilt because of what it was shown.
func (c *Cmd) noteHarm() {
	s := c.session
	if len(s.facts.Read)+len(s.facts.Write) == 0 && s.facts.KeptHome.Name == "" || s.facts.NoProject {
		return
	}
	c.note(c.before.tracked.Spoilt()...)
	c.note(c.before.member.Strays()...)
	c.note(c.before.modules.Stranded()...)
	layout := s.box.Layout()
	home, err := os.OpenRoot(cmp.Or(layout.HostHome, layout.Home))
	if err != nil {
		return // the guest has closed it
	}
	defer func() { _ = home.Close() }()
	c.note(hint.Lost(&s.plan.Shape, s.facts, home)...)
}
