// Package hostinit keeps the host's initialisers from running in a process that plays a role. They expect the
// host's variables, files and network, and many end a process that has none.
//
// The order of imports cannot do that: esbuild imports net/http, and a package of the host's that does too comes
// first if its path does. But the linker leaves a list of each package's initialisers, and the runtime passes over
// those that are marked as done. This package's initialiser marks all that no role needs.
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
	"unsafe"

	"github.com/hutch-sandbox/hutch/internal/reexec"
)

func init() {
	role := reexec.Asked()
	if role == "" {
		return
	}
	var unneeded []*task
	pending, linked := pendingTasks(), false
	for _, t := range pending {
		path := t.path()
		if path == "" || doubtful(path) {
			return
		}
		linked = linked || path == role.Package()
		if !needed(path) {
			unneeded = append(unneeded, t)
		}
	}
	if pending != nil && !linked {
		reexec.Refuse("this program was built without that role; " + reexec.Reserved)
	}
	for _, t := range unneeded {
		t.state = done
	}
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
	return packageOf(runtime.FuncForPC(first).Name())
}

// pendingTasks gives the tasks that come after this package's, or nil if the runtime is not as expected.
func pendingTasks() []*task {
	defer func() { _ = recover() }() // reflect panics if a field is missing, or of another kind
	frame, _ := runtime.CallersFrames([]uintptr{reflect.ValueOf(needed).Pointer() + 1}).Next()
	list := reflect.ValueOf(frame).FieldByName("funcInfo").FieldByName("datap").Elem().FieldByName("inittasks")
	record := list.Type().Elem().Elem()
	if record.Size() != unsafe.Sizeof(task{}) || record.Field(0).Name != "state" || record.Field(1).Name != "nfns" {
		return nil
	}
	tasks := unsafe.Slice((**task)(list.UnsafePointer()), list.Len())
	for i, t := range tasks {
		if t.state == done {
			continue
		}
		if t.state == running && t.path() == reexec.Module+"/internal/reexec/hostinit" {
			return tasks[i+1:]
		}
		break
	}
	return nil
}
