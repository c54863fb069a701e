//go:build linux

package namespaces

import (
	"slices"

	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/plan/login"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux"
)

// writeEtc makes the files of /etc that would otherwise tell of the host.
func (p *planner) writeEtc() {
	gitConfig := "/etc/gitconfig"
	if p.At(gitConfig).Kind != plan.None { // the host's /etc is granted
		gitConfig = p.Home + "/.gitconfig"
	}
	files := append(linux.Accounts(&p.Shape, p.Home), linux.NameFiles(plan.Hostname, p.resolvConf())...)
	if p.Interactive {
		profile := plan.Text{Name: login.SystemProfile, Content: login.Profile}
		if p.At(profile.Name).Kind != plan.None {
			profile.Name = p.Home + "/.profile"
		}
		files = slices.Concat(files, login.Programs(plan.OwnPrograms, p.Image.AsRoot), []plan.Text{profile})
	}
	for _, file := range append(files, plan.Text{Name: gitConfig, Content: p.Facts.GitConfig}) {
		linked := slices.ContainsFunc(p.Links, func(l plan.Link) bool { return l.Name == file.Name })
		if file.Content != "" && !linked && !p.Shows(file.Name) && !p.At(file.Name).Nested {
			p.Files = append(p.Files, file)
		}
	}
	if p.Facts.GitConfig != "" && gitConfig == "/etc/gitconfig" { // a git from conda or Homebrew would look in its own prefix
		p.Env = append(p.Env, "GIT_CONFIG_SYSTEM="+gitConfig)
	}
}
