// Package hostinit keeps the host's initialisers from running in a process that plays a role. They expect the
// host's variables, files and network, and many end a process that has none.
//
// The order of imports cannot do that: esbuild imports net/http, and a package of the host's that does too comes
// first if its path does. But the linker leaves a list of each package's initialisers, and the runtime passes over
// those that are marked as done. The host finds those that no role needs, once, since reading their names takes longer
// than a guest can spare. It tells each process in a variable, and this package's initialiser marks them there.
//
// The list is private to the runtime. So it is found by reflection, which assumes no layout, and is changed only
// if it shows this very initialiser as running, and every later package is known to be needed or not. Otherwise
// the host's initialisers run in Go's order.
//
// The package imports nothing above reflect, not even strings. So it comes before any package that imports fmt.
package hostinit

import (
	"reflect"
	"runtime"
	"syscall"
	"unsafe"

	"github.com/hutch-sandbox/hutch/internal/reexec"
)

// variable holds a letter for each task of the binary.
const variable = reexec.Variable + "_INITIALISERS"

// The letters.
const (
	run      = 'r'
	passOver = 'p'
	thisOne  = 't'
)

func init() {
	letters, _ := syscall.Getenv(variable)
	if letters == "" || reexec.Asked() == "" {
		return
	}
	_ = syscall.Unsetenv(variable)
	all, reached := tasks(), false
	if len(all) != len(letters) {
		return
	}
	for i, t := range all {
		switch {
		case letters[i] == thisOne:
			reached = t.state == running
		case letters[i] == passOver && reached:
			t.state = done
		}
	}
}

// Env gives what to add to the environment of this very binary, when it is executed for a role.
func Env() []string {
	var letters []byte
	reached := false
	for _, t := range tasks() {
		letter, path := byte(run), t.path()
		switch {
		case path == reexec.Module+"/internal/reexec/hostinit":
			letter, reached = thisOne, true
		case !reached:
		case path == "" || doubtful(path):
			return nil
		case !needed(path):
			letter = passOver
		}
		letters = append(letters, letter)
	}
	return []string{variable + "=" + string(letters)}
}

// A task is the runtime's record of one package's initialisers. Their addresses follow it.
type task struct{ state, count uint32 }

// The states of a task that has been begun.
const (
	running = 1
	done    = 2
)

// path gives the package's import path, or "" if that cannot be told.
func (t *task) path() string {
	first := *(*uintptr)(unsafe.Add(unsafe.Pointer(t), unsafe.Sizeof(*t)))
	// Its first instructions may be of a function that was inlined, and then have that one's name.
	for pc := first; ; pc++ {
		function := runtime.FuncForPC(pc)
		if function == nil || function.Entry() != first {
			return ""
		}
		if path := packageOf(function.Name()); path != "" {
			return path
		}
	}
}

// tasks gives those of the binary in their order, or nil if the runtime is not as expected.
func tasks() []*task {
	defer func() { _ = recover() }() // reflect panics if a field is missing, or of another kind
	frame, _ := runtime.CallersFrames([]uintptr{reflect.ValueOf(needed).Pointer() + 1}).Next()
	list := reflect.ValueOf(frame).FieldByName("funcInfo").FieldByName("datap").Elem().FieldByName("inittasks")
	record := list.Type().Elem().Elem()
	if record.Size() != unsafe.Sizeof(task{}) || record.Field(0).Name != "state" || record.Field(1).Name != "nfns" {
		return nil
	}
	return unsafe.Slice((**task)(list.UnsafePointer()), list.Len())
}
