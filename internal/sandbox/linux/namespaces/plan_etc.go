//go:build linux

package namespaces

import (
	"fmt"
	"slices"

	"github.com/hutch-sandbox/hutch/internal/plan"
)

// writeEtc makes the files of /etc that would otherwise tell of the host.
func (p *planner) writeEtc() {
	passwd := fmt.Sprintf("root:x:0:0:root:/root:/bin/sh\n%s:x:%d:%d:%[1]s:%[4]s:/bin/sh\n", plan.UserName, p.UID, p.GID, p.Home)
	group := fmt.Sprintf("root:x:0:\n%s:x:%d:\n", plan.UserName, p.GID)
	gitConfig := "/etc/gitconfig"
	if p.At(gitConfig).Kind != plan.None { // the host's /etc is granted
		gitConfig = p.Home + "/.gitconfig"
	}
	for _, file := range []plan.Text{
		{Name: "/etc/passwd", Content: passwd + "nobody:x:65534:65534:nobody:/nonexistent:/bin/false\n"},
		{Name: "/etc/group", Content: group + "nogroup:x:65534:\n"},
		{Name: "/etc/hostname", Content: plan.Hostname + "\n"},
		{Name: "/etc/hosts", Content: guestHosts},
		{Name: "/etc/nsswitch.conf", Content: "passwd: files\ngroup: files\nhosts: files dns\nservices: files\nprotocols: files\n"},
		{Name: "/etc/resolv.conf", Content: p.resolvConf()},
		{Name: gitConfig, Content: p.Facts.GitConfig},
	} {
		linked := slices.ContainsFunc(p.Links, func(l plan.Link) bool { return l.Name == file.Name })
		if file.Content != "" && !linked && !p.Shows(file.Name) && !p.At(file.Name).Nested {
			p.Files = append(p.Files, file)
		}
	}
	if p.Facts.GitConfig != "" && gitConfig == "/etc/gitconfig" { // a git from conda or Homebrew would look in its own prefix
		p.Env = append(p.Env, "GIT_CONFIG_SYSTEM="+gitConfig)
	}
}
