//go:build linux

package survey

import (
	"slices"
	"strings"
	"testing"

	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/policy"
)

func TestInstallations(t *testing.T) {
	const (
		python = ".py/bin .py/lib"
		node   = ".nvm/v22/bin .nvm/v22/lib"
	)
	common := []string{
		".ssh/id", ".ssh/bin/tool", "notes", "lib/mine", "p/",
		".py/bin/python3", ".py/lib/os.py", ".py/token",
		".nvm/v22/bin/node", ".nvm/v22/lib/node_modules/", ".nvm/v22/etc/npmrc",
		"app/bin/tool", "app/lib/", "app/.env",
	}
	const elf = "\x7fELF"
	dotnet := []string{".dotnet/dotnet = " + elf, ".dotnet/host/fxr/", ".dotnet/sdk/", ".dotnet/packs/", ".dotnet/corefx/"}
	zig := []string{"zig-0.15/zig = " + elf, "zig-0.15/lib/", "zig-0.15/doc/", "zig-0.15/.cache/"}
	venv := func(dir string) []string {
		return []string{dir + "/pyvenv.cfg = home = ~/.py/bin", dir + "/bin/python -> ~/.py/bin/python3"}
	}
	for name, c := range map[string]struct {
		files         []string
		command, path string // the command runs in p
		grant, want   string
	}{
		"a system program":                {command: "true", path: ".py/bin"},
		"a prefix":                        {command: "tool", path: "app/bin", want: "app/bin app/lib"},
		"by a relative name":              {command: "../app/bin/tool", want: "app/bin app/lib"},
		"a lone program":                  {files: []string{"x/tool", "x/other"}, command: "../x/tool", want: "x/tool"},
		"in the home itself":              {files: []string{"tool"}, command: "../tool", want: "tool"},
		"in the home's bin":               {files: []string{"bin/tool", "bin/python3"}, command: "tool", path: "bin", want: "bin/tool"},
		"in .local":                       {files: []string{".local/bin/tool", ".local/share/keyrings/"}, command: "tool", path: ".local/bin", want: ".local/bin/tool"},
		"pip install --user":              {files: []string{".local/bin/tool = #!~/.py/bin/python3", ".local/lib/", ".local/share/"}, command: "tool", path: ".local/bin", want: ".local/bin/tool .local/lib " + python},
		"among credentials":               {command: "tool", path: ".ssh/bin"},
		"linked to them":                  {files: []string{"p/tool -> ../.ssh/id"}, command: "./tool"},
		"pyenv":                           {files: []string{".pyenv/shims/python", ".pyenv/versions/", ".pyenv/libexec/", ".pyenv/.git/"}, command: "python", path: ".pyenv/shims", want: ".pyenv/libexec .pyenv/shims .pyenv/versions"},
		"asdf":                            {files: []string{".asdf/shims/ruby", ".asdf/installs/", ".tool-versions"}, command: "ruby", path: ".asdf/shims", want: ".asdf/installs .asdf/shims .tool-versions"},
		"conda":                           {files: []string{"c/bin/R", "c/conda-meta/", "c/ssl/", "c/.condarc", "c/envs/"}, command: "R", path: "c/bin", want: "c/bin c/ssl"},
		"Go":                              {files: []string{"g/bin/go", "g/pkg/tool/", "g/src/"}, command: "go", path: "g/bin", want: "g/bin g/pkg g/src"},
		"GOPATH":                          {files: []string{"go/bin/tool", "go/pkg/mod/", "go/src/"}, command: "tool", path: "go/bin", want: "go/bin"},
		"rustup":                          {files: []string{".cargo/bin/rustup", ".cargo/bin/cargo", ".cargo/credentials.toml", ".rustup/toolchains/", ".rustup/update-hashes/"}, command: "cargo", path: ".cargo/bin", want: ".cargo/bin .rustup/toolchains .rustup/update-hashes"},
		"a venv and its base":             {files: venv("v"), command: "python", path: "v/bin", want: python + " v/bin v/pyvenv.cfg"},
		"an interpreter":                  {files: []string{"p/run = #!/usr/bin/env -S node --flag"}, command: "./run", path: ".nvm/v22/bin", grant: "p", want: node},
		"a planted link":                  {files: []string{"p/run -> ../app/bin/tool"}, command: "./run", grant: "p"},
		"a planted #! line":               {files: []string{"p/run = #!~/notes"}, command: "./run", grant: "p"},
		"a shell's words":                 {command: "sh -c node;tool", path: ".nvm/v22/bin:app/bin:.py/bin", want: node},
		"a path outside":                  {command: "sh -c ../.py/bin/python3", grant: "p"},
		"a venv in the grant":             {files: venv("p/v"), command: "sh -c v/bin/activate", grant: "p", want: python},
		"a granted program":               {command: "true", grant: ".py/bin/python3", want: python},
		"a shell in a project":            {files: venv("p/.venv"), command: "sh", path: ".nvm/v22/bin:app/bin:.ssh/bin", grant: "p", want: node + " " + python},
		"any program in a project":        {command: "true", path: ".nvm/v22/bin:app/bin:.py/bin", grant: "p", want: node + " " + python},
		"a venv of any name":              {files: venv("p/env-3.13"), command: "true", grant: "p", want: python},
		"a link to a venv":                {files: append(venv("v"), "p/.venv -> ../v"), command: "true", grant: "p", want: python + " v/bin v/pyvenv.cfg"},
		"a venv that is no Python's":      {files: []string{"p/v/pyvenv.cfg", "p/v/bin/python -> ~/.nvm/v22/bin/node"}, command: "true", grant: "p"},
		"a Python in .local":              {files: []string{".local/bin/python3.13", ".local/bin/mine", ".local/lib/python3.13/os.py", ".local/lib/libpython3.13.so", ".local/lib/other", "p/v/pyvenv.cfg", "p/v/bin/python -> ~/.local/bin/python3.13"}, command: "true", grant: "p", want: ".local/bin/python3.13 .local/lib/libpython3.13.so .local/lib/python3.13"},
		"make altinstall":                 {files: []string{"o/bin/python3.13", "o/lib/python3.13/os.py", "p/v/pyvenv.cfg", "p/v/bin/python -> ~/o/bin/python3.13"}, command: "true", grant: "p", want: "o/bin o/lib"},
		"links among the user's programs": {files: []string{"bin/python3 -> ../.py/bin/python3", "bin/tool -> ../app/bin/tool", "bin/uv = " + elf, "bin/pnpm", "bin/mine = " + elf}, command: "true", path: "bin", grant: "p", want: python + " bin/uv"},
		".NET":                            {files: dotnet, command: "../.dotnet/dotnet", want: ".dotnet/dotnet .dotnet/host .dotnet/packs .dotnet/sdk"},
		"an SDK on the path":              {files: zig, command: "true", path: "zig-0.15", grant: "p", want: "zig-0.15/lib zig-0.15/zig"},
		"an SDK as the command":           {files: zig, command: "zig", path: "zig-0.15", want: "zig-0.15/doc zig-0.15/lib zig-0.15/zig"},
		"a program with one library":      {files: []string{"r/r-clone = " + elf, "r/x.so", "r/conf", "clone/clone = " + elf, "clone/x.so", "clone/conf", "clone/data/"}, command: "true", path: "r:clone", grant: "p", want: "clone/clone clone/x.so"},
		"scripts beside a link to Python": {files: []string{"dot/bin/python3 -> /bin/sh", "dot/bin/deploy"}, command: "true", path: "dot/bin", grant: "p"},
		"uv's Pythons":                    {files: []string{"bin/uv = " + elf, ".local/share/uv/python/cpython-3.13/bin/", ".local/share/uv/credentials/"}, command: "uv", path: "bin", want: ".local/share/uv/python bin/uv"},
		"an SDK behind a link":            {files: []string{"fox/fox = " + elf, "fox/a.so", "fox/b.so.1", "fox/libxul.so", "fox/omni.ja", "fox/.env", "bin/fox -> ../fox/fox"}, command: "fox", path: "bin", want: "fox/a.so fox/b.so.1 fox/fox fox/libxul.so fox/omni.ja"},
		"an SDK by its name":              {files: zig, command: "../zig-0.15/zig", want: "zig-0.15/lib zig-0.15/zig"},
		"an SDK in conda":                 {files: []string{"c/conda-meta/", "c/bin/", "c/lib/net/net"}, command: "net", path: "c/lib/net", want: "c/bin c/lib"},
		"a script with a lib":             {files: []string{"x/x", "x/lib/", "x/data/", "x/token"}, command: "x", path: "x", want: "x/lib x/x"},
		"a repository with a lib":         {files: []string{"x/x = " + elf, "x/lib/", "x/.git/"}, command: "x", path: "x", want: "x/x"},
		"the caller's folder":             {files: []string{"p/p = " + elf, "p/lib/"}, command: "./p", want: "p/p"},
		"a planted link to an SDK":        {files: append([]string{"p/zig -> ../zig-0.15/zig"}, zig...), command: "./zig", path: "p", grant: "p"},
		"a shell elsewhere":               {command: "sh", path: ".nvm/v22/bin"},
	} {
		t.Run(name, func(t *testing.T) {
			home := makeHome(t, slices.Concat(common, c.files)...)
			path := "/usr/bin:/bin"
			if c.path != "" {
				path = home + "/" + strings.ReplaceAll(c.path, ":", ":"+home+"/") + ":" + path
			}
			facts := factsOf(t, policy.Files{Read: strings.Fields(c.grant)})
			found := Lookup(strings.Fields(c.command), path, home+"/p", facts)
			var parts []plan.Path
			for _, install := range found.Installs {
				parts = append(parts, install.Parts...)
			}
			parts = slices.DeleteFunc(parts, func(part plan.Path) bool { return beneath(part.Name, facts.Read) })
			if got := within(home, parts); found.Path == "" || got != c.want {
				t.Errorf("found %q with\n     %s\nwant %s", found.Path, got, c.want)
			}
		})
	}
}

func TestLinkedPartIsNotFollowed(t *testing.T) {
	home := makeHome(t, "app/bin/tool", "app/lib -> ~")
	found := Lookup([]string{"app/bin/tool"}, "", home, factsOf(t, policy.Files{}))
	if len(found.Installs) != 1 || within(home, found.Installs[0].Parts) != "app/bin" {
		t.Errorf("bound %+v", found.Installs)
	}
}

func TestEnvironmentsOfAWritableGrant(t *testing.T) {
	home := makeHome(t, ".py/bin/python3", ".py/lib/", "odd/python", "hidden/bin/python3", "elsewhere/",
		"p/services/api/.venv/pyvenv.cfg", "p/services/api/.venv/bin/python -> ~/.py/bin/python3",
		"p/odd/pyvenv.cfg", "p/odd/bin/python -> ~/odd/python",
		"p/hid/pyvenv.cfg", "p/hid/bin/python -> ~/hidden/bin/python3",
		"p/named/pyvenv.cfg", "p/named/bin/python -> ~/odd/python",
		"odd/python3", "p/copy/pyvenv.cfg = home = ~/odd", "p/copy/bin/python",
		"p/broken/pyvenv.cfg", "p/broken/bin/python -> ~/gone")
	facts := factsOf(t, policy.Files{Write: []string{"p", "p/named"}, Hide: []string{"hidden"}})
	if got := within(home, facts.Read); got != "p/copy p/hid p/odd" {
		t.Errorf("read-only are %q", got)
	}
	found := Lookup([]string{"true"}, "/usr/bin:/bin", home+"/elsewhere", facts)
	if !slices.ContainsFunc(found.Installs, func(i plan.Install) bool { return i.Root == home+"/.py" }) {
		t.Errorf("bound %+v", found.Installs)
	}
}

func TestTenantGetsNoFolderOfTheOperators(t *testing.T) {
	home := makeHome(t, "tool/tool = \x7fELF", "tool/a.so", "tool/b.so", "tool/c.so", "tool/config", "bin/uv = \x7fELF", ".local/share/uv/python/cpython-3.13/")
	for noProject, want := range map[bool]string{false: ".local/share/uv/python bin/uv tool/a.so tool/b.so tool/c.so tool/config tool/tool", true: "bin/uv"} {
		facts := factsOf(t, policy.Files{})
		facts.NoProject = noProject
		var parts []plan.Path
		for _, install := range Toolchains([]string{"tool", "uv"}, home+"/tool:"+home+"/bin", facts).Installs {
			parts = append(parts, install.Parts...)
		}
		if got := within(home, parts); got != want {
			t.Errorf("bound %q, want %q", got, want)
		}
	}
}
