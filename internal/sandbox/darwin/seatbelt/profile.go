package seatbelt

import (
	"cmp"
	_ "embed"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/hutch-sandbox/hutch/internal/plan"
)

//go:embed base.sb
var base string

// ScratchPrefix starts the name of every sandbox's scratch directory. It is short, since the path of a
// socket has at most 104 bytes.
const ScratchPrefix = "/private/tmp/hutch-cell-"

// Command is what one command may reach. Every path is a real name.
type Command struct {
	Shape   plan.Shape
	Scratch []string // its private directories
	Self    string   // the host's binary, which runs first
	// Only, if not nil, lists the programs that may be executed, and forbids forking.
	Only []string
}

// The operations that paths are granted for. A rule for one operation beats any rule for a wildcard that
// covers it, whatever their order, so what is denied is spelt exactly as it was allowed.
const (
	reading   = "file-read* file-clone"
	writing   = "file-write* file-link"
	loading   = "file-map-executable"
	executing = "process-exec*"
)

// Arguments gives the options that make sandbox-exec confine c. Paths go as parameters and never into the
// profile's text, so no name can change its meaning.
func Arguments(c Command) ([]string, error) {
	p := &profile{Command: c}
	p.text.WriteString(base)
	// The last rule that matches decides, so a path comes after those that enclose it.
	mounts := slices.SortedStableFunc(slices.Values(c.Shape.Mounts), func(a, b plan.Mount) int { return cmp.Compare(a.Name, b.Name) })
	for _, m := range mounts {
		p.mount(m)
	}
	p.rule("deny", strings.Join([]string{reading, writing, loading, executing}, " "), `(regex #"^`+ScratchPrefix+`")`)
	for _, dir := range c.Scratch {
		p.grant(dir, true, !c.Shape.ReadOnly, !c.Shape.NoExec)
		p.pin(dir)
		if !c.Shape.ReadOnly {
			p.rule("allow", "network-bind network-inbound network-outbound", p.filter("subpath", dir))
		}
	}
	for _, dir := range c.Shape.GitDirs { // the file would send git to other hooks
		if c.Shape.At(dir+"/config").Kind == plan.Guard {
			p.rule("deny", writing, p.filter("literal", dir+"/commondir"))
		}
	}
	p.rule("allow", reading+" "+loading+" "+executing, p.filter("literal", c.Self))
	for _, program := range c.Only {
		p.rule("allow", executing, p.filter("literal", program))
	}
	if c.Only == nil {
		p.text.WriteString("(allow process-fork)\n")
	}
	args := []string{"-p", p.text.String()}
	for i, name := range p.paths {
		if !path.IsAbs(name) || path.Clean(name) != name || strings.ContainsRune(name, 0) {
			return nil, fmt.Errorf("%q is not a real name, so no rule for it would ever match", name)
		}
		args = append(args, "-D", fmt.Sprintf("P%d=%s", i, name))
	}
	return args, nil
}

type profile struct {
	Command
	text  strings.Builder
	paths []string
}

func (p *profile) mount(m plan.Mount) {
	shown, trusted := m.Kind < plan.Mask, m.Kind <= plan.Installed
	p.grant(m.Name, shown, m.Kind == plan.Write, shown && (trusted || !p.Shape.NoExec))
	if m.Kind == plan.Write { // rules go by name, so what they protect must not move
		p.pin(m.Name)
		for _, pin := range m.Pins {
			p.pin(pin.Name)
		}
	}
	if shown && m.Type == plan.Socket {
		p.rule("allow", "network-outbound", p.filter("literal", m.Name))
	}
}

// grant sets the access to name and all beneath it, whatever earlier rules said.
func (p *profile) grant(name string, read, write, run bool) {
	operations := map[bool][]string{}
	operations[read] = append(operations[read], reading)
	operations[write] = append(operations[write], writing)
	operations[run] = append(operations[run], loading)
	if p.Only == nil {
		operations[run] = append(operations[run], executing)
	}
	p.rule("allow", strings.Join(operations[true], " "), p.filter("subpath", name))
	p.rule("deny", strings.Join(operations[false], " "), p.filter("subpath", name))
}

// pin keeps name from being removed or renamed.
func (p *profile) pin(name string) { p.rule("deny", "file-write-unlink", p.filter("literal", name)) }

func (p *profile) rule(action, operations, filter string) {
	if operations != "" {
		fmt.Fprintf(&p.text, "(%s %s %s)\n", action, operations, filter)
	}
}

func (p *profile) filter(kind, name string) string {
	i := slices.Index(p.paths, name)
	if i < 0 {
		i, p.paths = len(p.paths), append(p.paths, name)
	}
	return fmt.Sprintf(`(%s (param "P%d"))`, kind, i)
}
