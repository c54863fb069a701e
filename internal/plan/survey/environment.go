//go:build unix

package survey

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/result/advice"
)

// addEnvironments binds what the project's virtual environments were made from: those in the writable grants, and
// those in the granted directories at and above the command's, where tools look for one.
func (f *finder) addEnvironments() {
	environments := slices.Clone(f.facts.Environments)
	for dir := f.dir; len(dir) > 1 && f.granted(dir); dir = filepath.Dir(dir) {
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries[:min(len(entries), mostLooked)] {
			if name := dir + "/" + entry.Name(); !entry.Type().IsRegular() && exists(name+"/pyvenv.cfg") {
				environments = append(environments, name)
			}
		}
	}
	for _, environment := range environments {
		f.addEnvironment(environment)
	}
}

// addEnvironment binds the Python of a virtual environment. It gives that program if the guest still cannot have it.
// A guest may have written the environment, so it brings nothing but a Python.
func (f *finder) addEnvironment(dir string) (missing string) {
	python, err := Resolve(dir + "/bin/python")
	if err != nil || !executable(python.Name) {
		return "" // it is broken outside as well
	}
	base := filepath.Base(python.Name)
	if (strings.Contains(base, "python") || strings.Contains(base, "pypy") || strings.Contains(base, "graalpy")) && !strings.Contains(python.Name, "/node_modules/") {
		f.follow(dir+"/bin/python", false)
	}
	needed := []string{python.Name}
	if original, err := Resolve(basePython(dir)); err == nil && plan.Within(python.Name, dir) { // a copy has no library of its own
		needed = append(needed, original.Name)
	}
	for _, name := range needed {
		if !f.sees(name) || beneath(name, f.facts.Hide) {
			return name
		}
	}
	return ""
}

// basePython gives the program that a virtual environment says it was made from, or "".
func basePython(environment string) string {
	for line := range strings.Lines(head(environment+"/pyvenv.cfg", 4096)) {
		if key, value, _ := strings.Cut(line, "="); strings.TrimSpace(key) == "home" {
			return filepath.Join("/", strings.TrimSpace(value), "python3")
		}
	}
	return ""
}

// sees says whether the guest will have the file of that real name.
func (f *finder) sees(name string) bool {
	return f.inSystem(name) || f.granted(name) || slices.ContainsFunc(f.Installs, func(i plan.Install) bool { return beneath(name, i.Parts) })
}

// guardEnvironments makes each virtual environment read-only whose Python the guest cannot have. A tool
// would take it for broken, and replace it.
func guardEnvironments(facts *plan.Facts) {
	facts.Environments = facts.Environments[:min(len(facts.Environments), mostLooked)]
	f := finder{facts: *facts}
	for _, name := range facts.Environments {
		if python := f.addEnvironment(name); python != "" {
			strand(facts, name, python)
		}
	}
}

// strand makes an environment read-only for the lack of its Python, unless it is granted by name.
func strand(facts *plan.Facts, name, python string) {
	dir, err := Resolve(name)
	if err != nil || slices.ContainsFunc(facts.Write, func(grant plan.Path) bool { return grant.Name == name }) {
		return
	}
	facts.Read = append(facts.Read, dir)
	facts.Stranded = append(facts.Stranded, plan.Link{Name: name, Target: python})
	facts.Notes = append(facts.Notes, advice.Remark{Layer: plan.Filesystem, Text: name + " is read-only: its Python is outside the sandbox, so a tool would take it for broken"})
}
