//go:build linux

package survey

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/policy"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// makeHome makes a home and enters it. An entry is "name", "name = content", "name -> target" or
// "name/", and ~ in a content or a target is the home. Files are executable.
func makeHome(t *testing.T, entries ...string) string {
	home, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	t.Chdir(home)
	t.Setenv("HOME", home)
	for _, name := range []string{"RUSTUP_HOME", "UV_PYTHON_INSTALL_DIR", "XDG_DATA_HOME", "PNPM_HOME", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL"} {
		t.Setenv(name, "")
	}
	for _, entry := range entries {
		entry = strings.ReplaceAll(entry, "~", home)
		name, target, isLink := strings.Cut(entry, " -> ")
		name, content, _ := strings.Cut(name, " = ")
		must(t, os.MkdirAll(filepath.Dir(name), 0o755))
		if isLink {
			must(t, os.Symlink(target, name))
		} else if !strings.HasSuffix(name, "/") {
			must(t, os.WriteFile(name, []byte(content), 0o755))
		}
	}
	return home
}

// within gives the names of the files in home, relative to it and sorted.
func within(home string, files []plan.Path) string {
	var names []string
	for _, file := range files {
		if plan.Within(file.Name, home) {
			names = append(names, strings.TrimPrefix(file.Name, home+"/"))
		}
	}
	slices.Sort(names)
	return strings.Join(slices.Compact(names), " ")
}

func factsOf(t *testing.T, files policy.Files) plan.Facts {
	grants, err := ResolveGrants(policy.Policy{Files: files})
	must(t, err)
	return grants.Facts(System())
}

func TestResolve(t *testing.T) {
	home := makeHome(t, "real/sub/", "real/file", "near -> real/sub", "far -> ~/near", "loop -> loop", "dangling -> nothing")
	file, err := Resolve(home + "/far/../file")
	want := []plan.Link{{Name: home + "/far", Target: home + "/near"}, {Name: home + "/near", Target: "real/sub"}}
	if err != nil || file.Name != home+"/real/file" || !slices.Equal(file.Via, want) {
		t.Errorf("got %+v, %v", file, err)
	}
	for name, want := range map[string]error{"loop": unix.ELOOP, "dangling": unix.ENOENT, "real/file/x": unix.ENOTDIR} {
		if _, err := Resolve(home + "/" + name); !errors.Is(err, want) {
			t.Errorf("%s: got %v, want %v", name, err, want)
		}
	}
}

func TestGrantOfEverythingLeavesOutTheKernelAndSockets(t *testing.T) {
	var names []string
	for _, file := range factsOf(t, policy.Files{Read: []string{"/"}}).Read {
		names = append(names, file.Name)
	}
	if !slices.Contains(names, "/etc") || slices.ContainsFunc(names, func(name string) bool { return among("/ /proc /sys /dev /run /tmp", name) }) {
		t.Errorf("a grant of / is %v", names)
	}
}

func TestSystemLeavesOutSecrets(t *testing.T) {
	system := System().System
	for name, want := range map[string]bool{"/usr/bin": true, "/etc/shadow": false, "/etc/passwd": false, "/etc/ssl/private": false, "/root": false, "/var/log": false} {
		if beneath(name, system) != want {
			t.Errorf("%s is shown: %v", name, !want)
		}
	}
}

func TestGuards(t *testing.T) {
	repository := func(dir, config string) []string {
		return []string{dir + "/HEAD", dir + "/objects/", dir + "/refs/", dir + "/hooks/", dir + "/config = " + config}
	}
	const usual = "p/.git/config p/.git/hooks"
	for name, c := range map[string]struct {
		config      string
		more        []string
		grant, want string
	}{
		"plain":          {want: usual},
		"from above":     {grant: "~", want: usual},
		"nested":         {more: repository("p/a/.git", ""), want: usual + " p/a/.git/config p/a/.git/hooks"},
		"bare":           {more: repository("p/b.git", ""), want: usual + " p/b.git/config p/b.git/hooks"},
		"submodule":      {more: append(repository("p/.git/modules/m", ""), "p/m/.git = gitdir: ../.git/modules/m"), want: usual + " p/.git/modules/m/config p/.git/modules/m/hooks p/m/.git"},
		"hooks moved":    {config: "[core]\nhooksPath=h", more: []string{"p/h/"}, want: usual + " p/h"},
		"hooks off":      {config: "[core]\nhooksPath=/dev/null", want: usual},
		"husky":          {config: "[core]\nhooksPath=.husky/_", more: []string{"p/.husky/_/"}, want: usual + " p/.husky p/.husky/_"},
		"a linked hook":  {more: []string{"p/check", "p/.git/hooks/pre-commit -> ../../check"}, want: usual + " p/check"},
		"included":       {config: "[include]\npath=../more", more: []string{"p/more = [core]\nhooksPath=h", "p/h/"}, want: usual + " p/h p/more"},
		"includes loop":  {config: "[include]\npath=config", want: usual},
		"subdirectory":   {config: "[core]\nhooksPath=web/h", more: []string{"p/web/h/"}, grant: "p/web", want: usual + " p/web/h"},
		"the user's own": {more: []string{".gitconfig = [core]\nhooksPath=h", "p/h/"}, want: ".gitconfig " + usual + " p/h"},
	} {
		t.Run(name, func(t *testing.T) {
			home := makeHome(t, append(repository("p/.git", c.config), c.more...)...)
			if c.grant == "" {
				c.grant = "p"
			}
			if got := within(home, factsOf(t, policy.Files{Write: []string{c.grant}}).Guards); got != c.want {
				t.Errorf("\n got %s\nwant %s", got, c.want)
			}
		})
	}
}

func TestPlantedFIFOIsGuardedAndNotRead(t *testing.T) {
	home := makeHome(t, "p/.git/")
	must(t, unix.Mkfifo("p/.git/config", 0o600))
	if got := within(home, factsOf(t, policy.Files{Write: []string{"p"}}).Guards); got != "p/.git/config" {
		t.Errorf("guarded %q", got)
	}
}
