// Package paths tells the commands of every kind of machine where their files are.
package paths

import (
	"maps"
	"path"

	"github.com/hutch-sandbox/hutch/machine"
)

// Mounted gives the paths of a machine that can mount. libs and refs are the back end's stores, or empty.
func Mounted(spec machine.Spec, libs, refs string) (at machine.Paths) {
	if spec.Workspace != "" {
		at.Workspace = machine.WorkspaceDir
		if spec.Step != "" {
			at.Step = path.Join(machine.WorkspaceDir, spec.Step)
		}
	}
	if libs != "" {
		at.Libs = machine.LibsDir
	}
	if refs != "" {
		at.Refs = machine.RefsDir
	}
	return at
}

// Variables gives one for each path that the machine has.
func Variables(at machine.Paths) map[string]string {
	env := map[string]string{"HUTCH_WORKSPACE": at.Workspace, "HUTCH_STEP": at.Step, "HUTCH_LIBS": at.Libs, "HUTCH_REFS": at.Refs}
	maps.DeleteFunc(env, func(_, value string) bool { return value == "" })
	return env
}
