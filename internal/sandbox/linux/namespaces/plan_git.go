//go:build linux

package namespaces

import (
	_ "embed"
	"strings"

	"github.com/hutch-sandbox/hutch/internal/plan"
)

//go:embed git-clean.sh
var cleanScript string

const (
	gitAttributes = plan.OwnDir + "/gitattributes"
	gitClean      = plan.OwnDir + "/git-clean"

	// git diff asks no filter about an empty file, so it is told that both sides have no text.
	gitFilter = `[core]
	attributesFile = ` + gitAttributes + `
[filter "hutch-hidden"]
	clean = sh ` + gitClean + ` %f
	smudge = cat
	required = true
[diff "hutch-hidden"]
	textconv = true
`
)

// keepHiddenInGit has the guest's git take a hidden file for unchanged, where it would commit it as emptied.
func (p *planner) keepHiddenInGit() {
	if len(p.Facts.HiddenInGit) == 0 || p.Facts.NoExec {
		return
	}
	// A pattern in C's quotes. Its own special characters take a backslash, which the quotes double.
	escape := strings.NewReplacer(`\`, `\\\\`, `*`, `\\*`, `?`, `\\?`, `[`, `\\[`, `"`, `\"`, "\n", `\n`, "\r", `\r`)
	var attributes strings.Builder
	for _, name := range p.Facts.HiddenInGit {
		attributes.WriteString(`"/` + escape.Replace(name) + "\" filter=hutch-hidden diff=hutch-hidden\n")
	}
	p.Files = append(p.Files, plan.Text{Name: gitAttributes, Content: attributes.String()}, plan.Text{Name: gitClean, Content: cleanScript})
	p.Facts.GitConfig += gitFilter
}
