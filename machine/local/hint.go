//go:build linux

package local

import (
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/result/advice"
	"github.com/hutch-sandbox/hutch/machine"
	"github.com/hutch-sandbox/hutch/machine/internal/paths"
)

// misplaced gives the variable for each of the usual names that leads commands nowhere.
func (v *view) misplaced() map[string]string {
	usual := paths.Variables(machine.Paths{Workspace: machine.WorkspaceDir, Libs: machine.LibsDir, Refs: machine.RefsDir})
	variables := map[string]string{}
	for variable, name := range usual {
		if v.real(name) != name {
			variables[name] = variable
		}
	}
	return variables
}

func (v *view) advise(name, variable string) string {
	return fmt.Sprintf("without namespaces %s is at %s; use $%s, which every machine sets", name, v.real(name), variable)
}

// notes are for the machine's report.
func (v *view) notes() (notes []advice.Remark) {
	misplaced := v.misplaced()
	for _, name := range slices.Sorted(maps.Keys(misplaced)) {
		notes = append(notes, advice.Remark{Layer: plan.Filesystem, Text: v.advise(name, misplaced[name])})
	}
	return notes
}

var absoluteName = regexp.MustCompile(`(?:^|file://|[^\w./~})-])(/[\w./-]+)`)

// hints tells of the usual names that a failed command has in texts, which are its arguments and the end of its output.
func (v *view) hints(texts []string) (hints []string) {
	misplaced := v.misplaced()
	if len(misplaced) == 0 {
		return nil
	}
	text := strings.Join(texts, "\n")
	for _, place := range v.unmounted { // a real name may begin like a usual one
		if strings.HasPrefix(place.From, place.To+"/") {
			text = strings.ReplaceAll(text, place.From, "real")
		}
	}
	for _, match := range absoluteName.FindAllStringSubmatch(text, 10_000) {
		for name, variable := range misplaced {
			if strings.HasPrefix(strings.TrimSuffix(match[1], ".")+"/", name+"/") {
				hints = append(hints, v.advise(name, variable))
				delete(misplaced, name)
			}
		}
	}
	return hints
}

// tail keeps the end of what passes through it.
type tail struct {
	io.Writer
	end []byte
}

func (t *tail) Write(data []byte) (int, error) {
	const size = 4096
	t.end = append(t.end, data[max(0, len(data)-size):]...)
	t.end = t.end[max(0, len(t.end)-size):]
	return t.Writer.Write(data)
}

func (t *tail) String() string { return string(t.end) }
