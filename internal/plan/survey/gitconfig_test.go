//go:build linux

package survey

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/testenv"
)

var gitConfigs = []string{
	"[user]\n\tname = Zoë  Doe \n\temail=z@example.com",
	"\ufeff[CORE]\r\n\tHooksPath = a\\\r\nb\r\n",
	"[core] hooksPath = same line ; comment\n",
	"[core]\n# a comment does not go on \\\nhooksPath = x\n",
	"[core]\neditor = a # nor here \\\nhooksPath = x\n",
	"[core]\neditor = ends in\\\\\nhooksPath = x\n",
	"[core]\nbare\nhooksPath = \" a;b#c \" \\t\\n\\\"\n",
	"[a][core]hooksPath=\n",
	"[includeIf \"gitdir:a]b\\\"]\"] path = x\n[user \"other\"]\nname = n\n[old.style]\nkey = v\n",
}

func TestGitConfigIsReadAsGitDoes(t *testing.T) {
	git := testenv.Program(t, "git")
	for _, text := range gitConfigs {
		cmd := exec.Command(git, "config", "--file", "-", "--list", "--null")
		cmd.Dir, cmd.Stdin = t.TempDir(), strings.NewReader(text)
		out, err := cmd.Output()
		must(t, err)
		var want []string
		for entry := range strings.SplitSeq(strings.TrimSuffix(string(out), "\x00"), "\x00") {
			if !strings.Contains(entry, "\n") {
				entry += "\ntrue"
			}
			want = append(want, entry)
		}
		var got []string
		for _, s := range parseGitConfig(text) {
			if s.subsection != "" {
				s.key = strings.Replace(s.key, ".", "."+s.subsection+".", 1)
			}
			got = append(got, s.key+"\n"+s.value)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%q:\n got %q\nwant %q", text, got, want)
		}
	}
}

// Whatever the user's file holds, the guest's has the shown settings, unchanged, and beside them only harmless filters.
func FuzzGitConfig(f *testing.F) {
	for _, text := range append(gitConfigs, "[user]name=\"a\\n[core]\\npager=b\"", "[filter \"a\"]required\nclean=b c", "[", "[a \"\\", "=\\") {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		settings := parseGitConfig(text)
		got := parseGitConfig(guestGitConfig(settings, "/p", "/home"))
		got = slices.DeleteFunc(got, func(s setting) bool {
			return strings.HasPrefix(s.key, "filter.") && (holdsNoSecret(s.value) || strings.HasPrefix(s.value, "echo "+plan.WithheldFilter))
		})
		want := slices.DeleteFunc(settings, func(s setting) bool { return !among(shownSettings, s.key) || s.subsection != "" })
		if !slices.EqualFunc(got, want, func(a, b setting) bool { return a.key == b.key && a.value == b.value }) {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}

func TestFilterCommandsThatMayBeShown(t *testing.T) {
	for command, want := range map[string]bool{
		"git-lfs clean -- %f": true, "git-lfs filter-process --skip": true, "git lfs smudge %f": true,
		`"/opt/bin/git-crypt" clean`: true, "cat": true,
		"openssl enc -pass pass:hunter2": false, "crypt clean hunter2": false, "KEY=hunter2 clean": false,
		"crypt\thunter2": false, "crypt<<<hunter2": false,
	} {
		if holdsNoSecret(command) != want {
			t.Errorf("%s is not %v", command, want)
		}
	}
}

func TestIncludeConditions(t *testing.T) {
	for condition, want := range map[string]bool{
		"gitdir:~/Work/": true, "gitdir:~/Work/**": true, "gitdir:Work/": true, "gitdir:**/Work/": true,
		"gitdir:/h/Work/p/.git": true, "gitdir/i:~/work/": true,
		"gitdir:~/work/": false, "gitdir:~/Wo/": false, "gitdir:ork/": false, "gitdir:": false, "onbranch:Work/": false,
	} {
		if holdsIn(condition, "/h/Work/p", "/h") != want {
			t.Errorf("%s is not %v", condition, want)
		}
	}
}
