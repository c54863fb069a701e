package darwin

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/sandbox"
	"github.com/hutch-sandbox/hutch/internal/sandbox/portable"
	"github.com/hutch-sandbox/hutch/internal/stdio"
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

func TestHereDocumentsAreLentOnlyInAReadOnlyFolderAndSwept(t *testing.T) {
	shared, project := t.TempDir(), t.TempDir()
	b := backendWith(t, `printf %s "$2" >`+shared+`/profile; `+passThrough)
	b.System.(*system).hereDocuments = shared + "/sh-thd-"
	must(t, os.WriteFile(shared+"/sh-thd-1", nil, 0o600))
	time.Sleep(50 * time.Millisecond)
	grant := []plan.Path{{Name: project, Type: plan.Dir}}
	for _, test := range []struct {
		facts plan.Facts
		want  string
	}{
		{plan.Facts{Write: grant}, "profile sh-thd-1 sh-thd-2 sh-thd-3x"},
		{plan.Facts{Read: grant}, "lent profile sh-thd-1 sh-thd-3x"},
	} {
		c := buildWith(t, b, degrading(), test.facts)
		started, err := c.Start(t.Context(), sandbox.Command{
			Path: "touch", SearchPath: "/usr/bin:/bin", Argv: []string{"touch", "-d", "2001-01-01", shared + "/sh-thd-2", shared + "/sh-thd-3x"}, Dir: project,
		})
		must(t, err)
		started.Relay.Start(stdio.Streams{Stdout: io.Discard, Stderr: io.Discard}, 1<<20, nil)
		wait(started)
		started.Relay.Close()
		c.Close()
		profile, err := os.ReadFile(shared + "/profile")
		must(t, err)
		got, _ := filepath.Glob(shared + "/*")
		if strings.Contains(string(profile), "sh-thd") {
			got = append([]string{"lent"}, got...)
		}
		if got := strings.ReplaceAll(strings.Join(got, " "), shared+"/", ""); got != test.want {
			t.Errorf("got %q, want %q", got, test.want)
		}
	}
}
