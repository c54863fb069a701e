// Package autorun knows the files that tools run without being asked, so that a review can point them out. It is
// advice and no protection: any source file runs when its project is built or tested.
package autorun

import (
	"encoding/json"
	"maps"
	"path"
	"strings"
)

// Each line has a reason, and the ends of the paths that it holds for. A pattern also covers what lies beneath its match.
const table = `git runs it as a hook: .git/hooks .husky .githooks
a hook manager runs the commands in it: .pre-commit-config.yaml lefthook.y*ml .lefthook.y*ml lefthook-local.y*ml .lintstagedrc* .huskyrc*
git runs the commands that it names: .gitconfig .config/git/config
direnv or mise runs it on entering the directory: .envrc mise.toml .mise.toml mise.local.toml
an editor runs the commands in it: .vscode/tasks.json .vscode/settings.json .vscode/launch.json *.code-workspace .idea/workspace.xml .idea/runConfigurations .idea/watcherTasks.xml .zed/tasks.json .zed/settings.json .exrc .nvim.lua .vimrc .dir-locals.el .devcontainer .devcontainer.json
a coding agent runs the commands in it: .claude/settings*.json .claude/hooks .mcp.json .vscode/mcp.json .cursor/mcp.json .cursor/hooks.json .codex/config.toml .gemini/settings.json
CI runs it on a push: .github/workflows .github/actions .forgejo/workflows .gitea/workflows .gitlab-ci.yml .circleci/config.yml .buildkite .travis.yml Jenkinsfile azure-pipelines.yml bitbucket-pipelines.yml
Python runs it at start-up: site-packages/*.pth dist-packages/*.pth sitecustomize.py usercustomize.py
a package manager runs it, or the commands that it names: .npmrc .yarnrc .yarnrc.yml .yarn/plugins .yarn/releases .pnpmfile.cjs .cargo/config .cargo/config.toml
a shell runs it at start-up: .profile .bashrc .bash_profile .bash_login .bash_logout .zshrc .zshenv .zprofile .zlogin .config/fish
a debugger runs it at start-up: .gdbinit .lldbinit .pdbrc
it takes effect at login: .config/autostart .config/systemd/user .ssh/rc .ssh/config .ssh/authorized_keys`

// Names tells by a file's path who runs it.
type Names struct{ rules []rule }

type rule struct {
	parts  []string
	reason string
}

// Known gives the files of common tools.
func Known() (n Names) {
	for line := range strings.SplitSeq(table, "\n") {
		reason, patterns, _ := strings.Cut(line, ": ")
		for pattern := range strings.FieldsSeq(patterns) {
			n.rules = append(n.rules, rule{strings.Split(pattern, "/"), reason})
		}
	}
	return n
}

// Why says who runs the file of that name, or gives "". isRepository says whether a directory is git's own,
// as one with any name can be.
func (n Names) Why(name string, isRepository func(dir string) bool) string {
	dir, base := path.Dir(name), path.Base(name)
	switch {
	case strings.HasSuffix(base, ".sample"):
		return ""
	case base == ".git":
		return "git runs the hooks of the repository that it points to"
	case (base == "config" || base == "config.worktree" || base == "commondir") && isRepository(dir):
		return "git runs the commands that it names"
	case base == "hooks" && isRepository(dir), path.Base(dir) == "hooks" && isRepository(path.Dir(dir)):
		return "git runs it as a hook"
	case InPackages(name): // their authors' settings, which no tool reads there
		return ""
	}
	parts := strings.Split(name, "/")
	for _, r := range n.rules {
		if r.matches(parts) {
			return r.reason
		}
	}
	return ""
}

// matches also holds for a file or link in the place of the rule's dot directory, since it may lead anywhere.
func (r rule) matches(parts []string) bool {
	if r.parts[0] == parts[len(parts)-1] && r.parts[0][0] == '.' {
		return true
	}
	for ; len(parts) >= len(r.parts); parts = parts[1:] {
		i := 0
		for i < len(r.parts) && matches(r.parts[i], parts[i]) {
			i++
		}
		if i == len(r.parts) {
			return true
		}
	}
	return false
}

func matches(pattern, name string) bool {
	before, after, wild := strings.Cut(pattern, "*")
	rest, ok := strings.CutPrefix(name, before)
	return ok && (rest == "" && !wild || wild && strings.HasSuffix(rest, after))
}

// InPackages says whether name lies among npm's installed packages.
func InPackages(name string) bool { return strings.Contains(name, "/node_modules/") }

// Scripts says who runs the scripts that differ between two versions of a package.json, or gives "".
func Scripts(before, after []byte) string {
	was, _ := installScripts(before)
	now, err := installScripts(after)
	maps.DeleteFunc(now, func(name, command string) bool { return was[name] == command })
	if err == nil && len(now) == 0 {
		return ""
	}
	return "npm runs some of its scripts unasked, as it installs or beside another script"
}

// installScripts gives the scripts that run with no `npm run`, or before and after another.
func installScripts(manifest []byte) (scripts map[string]string, err error) {
	var fields map[string]json.RawMessage // a struct would take "Scripts" for "scripts", which npm does not
	err = json.Unmarshal(manifest, &fields)
	if err == nil && fields["scripts"] != nil {
		err = json.Unmarshal(fields["scripts"], &scripts)
	}
	maps.DeleteFunc(scripts, func(name, _ string) bool {
		return name != "install" && name != "dependencies" && !strings.HasPrefix(name, "pre") && !strings.HasPrefix(name, "post")
	})
	return scripts, err
}
