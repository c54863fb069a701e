package launch

import (
	"context"
	"os"

	"github.com/hutch-sandbox/hutch/internal/plan"
)

// Machine makes a Session one whose commands come from strangers. Nothing in a command can then bring a
// file of the host's into the sandbox, apart from the recognised toolchains on the host's PATH.
type Machine struct {
	// Places are grants under other names. A sandbox that cannot mount leaves them where they are; see [View.Shared].
	Places []plan.Place
	// Interactive gives commands the account [plan.InteractiveUser], and all that a login shell needs.
	Interactive bool
	// Controls is set when the Session has been opened.
	Controls Controls
	// Denied, if not nil, is told of each denial of the network's that belongs to no running command, or to one that
	// cannot be told. Any goroutine may call it, and it must not block.
	Denied func(reason string)
	// View is set when the Session has been opened. Its files stay open, for a process that ends with its machine.
	View View
}

// View is a Session's files as its commands see them.
type View struct {
	Root     *os.File // good only as the start of a path
	Home     string
	UID, GID int // the workload's, on the host
	// Dead says whether the sandbox has been killed from outside.
	Dead func() bool
	// Shared is nil if the sandbox has a root of its own.
	Shared *SharedRoot
	// Own is empty unless it has.
	Own OwnDirs
}

// OwnDirs hold what the commands of a sandbox write outside its grants, even where a grant covers one of them.
// The files are good only as the start of a path.
type OwnDirs struct {
	Temp *os.File
	// Home is nil if it is part of the image, or is kept on the host.
	Home *os.File
	// Upper is the upper directory of the image's overlay, which is Root. It is nil without an image.
	Upper *os.File
	// Room measures how many more bytes Upper may hold. It is nil unless its file system would take more.
	Room func() int64
}

// SharedRoot describes a sandbox whose root is the host's. Its places have the host's names, and no mount keeps whoever
// acts for its commands from the host's other files, from writing in a read-only place, or from filling the disk.
type SharedRoot struct {
	// Confine holds the calling thread to the files that the commands may use, for good.
	Confine func() error
	// Lists says whether the commands may list the directory of that real name, and all beneath it.
	Lists func(name string) bool
	// Guarded are the grants that Confine and Lists leave out, since they are or overlap a writable one with a hidden or
	// read-only path in it.
	Guarded []string
	// Scratch is the host's directory that holds Home.
	Scratch string
	// Room measures how many more bytes scratch space may hold. It is nil if there is no limit.
	Room func() int64
}

type machineContext struct {
	context.Context
	machine *Machine
}

// WithMachine gives the context for Runner.OpenWith that has it open a machine.
func WithMachine(ctx context.Context, machine *Machine) context.Context {
	return machineContext{ctx, machine}
}

// MachineOf undoes [WithMachine]. For any other context the Machine is nil.
func MachineOf(ctx context.Context) (*Machine, context.Context) {
	if with, ok := ctx.(machineContext); ok {
		return with.machine, with.Context
	}
	return nil, ctx
}

type deniedContext struct {
	context.Context
	denied func(reason string)
}

// WithDenied gives the context for Session.Command that has it call denied as the network refuses something to
// the command. The reason is the one that its Result will have. Any goroutine may call it, and it must not block.
func WithDenied(ctx context.Context, denied func(reason string)) context.Context {
	return deniedContext{ctx, denied}
}

// DeniedOf undoes [WithDenied]. For any other context the function is nil.
func DeniedOf(ctx context.Context) (func(reason string), context.Context) {
	if with, ok := ctx.(deniedContext); ok {
		return with.denied, with.Context
	}
	return nil, ctx
}
