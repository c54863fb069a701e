package darwin

import (
	"testing"

	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/sandbox/portable"
	"github.com/hutch-sandbox/hutch/internal/testenv"
)

func TestGitAndZshAreSteered(t *testing.T) {
	git := testenv.Program(t, "git")
	b := backendWith(t, passThrough)
	for config, want := range map[string]string{"": "read: ", "[user]\nname = Ada\n": "read: user.name=Ada"} {
		c := buildWith(t, b, degrading(), plan.Facts{GitConfig: config})
		t.Cleanup(c.Close)
		// Git fails here if the file is missing.
		_, got := shell(t, c, `list=$(`+git+` config --system --list) && echo "$TMPPREFIX ${GIT_CONFIG_SYSTEM:+read}: $list."`)
		if want := c.Layout().Temp + "/zsh " + want + "."; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
		own := c.(*portable.Sandbox).Isolation.(*supervisor).steer([]string{"GIT_CONFIG_SYSTEM=/own", "TMPPREFIX="})
		if len(own) != 2 {
			t.Errorf("the policy's variables became %q", own)
		}
	}
}
