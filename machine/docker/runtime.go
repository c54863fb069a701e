package docker

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/moby/moby/api/types/system"
)

// kernel is what answers a machine's system calls.
type kernel int

const (
	unknownKernel kernel = iota
	hostKernel
	gVisorKernel
)

// runtime is the program with which the engine starts a machine's container.
type runtime struct {
	name   string
	kernel kernel
	args   []string // those that the engine shows; a wrapper or a file of options may add more
}

// findRuntime takes the engine's default if name is empty. An administrator may give a runtime any name,
// so its program counts too.
func findRuntime(info system.Info, name string) runtime {
	name = cmp.Or(name, info.DefaultRuntime)
	entry := info.Runtimes[name]
	r := runtime{name: name, args: entry.Args}
	switch {
	case strings.Contains(name+" "+path.Base(entry.Path)+" "+entry.Type, "runsc"), name == "gvisor":
		r.kernel = gVisorKernel
	case slices.Contains([]string{"runc", "io.containerd.runc.v2", "crun", "nvidia"}, name):
		r.kernel = hostKernel
	}
	return r
}

// hasFlag says whether the runtime is given a boolean flag, in any of the spellings of Go's package flag.
func (r runtime) hasFlag(name string) (set bool) {
	for _, arg := range r.args {
		key, value, _ := strings.Cut(strings.TrimLeft(arg, "-"), "=")
		if key == name {
			set = !slices.Contains([]string{"0", "f", "false"}, strings.ToLower(value))
		}
	}
	return set
}
