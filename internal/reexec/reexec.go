// Package reexec lists the roles in which hutch executes the host's own binary again, and is the way into each.
//
// A process is asked for a role by the variable HUTCH_STAGE. The package that plays the role calls [Role.Enter]
// from its initialiser, so the host's main never runs. Go initialises a package once its imports are done, and
// of those that are ready takes the first by import path. That gives two kinds of role:
//
//   - The spawner, the trampoline and the probe import nothing above syscall, and neither may this package. They
//     are entered before any package that imports os.
//   - The others need more, up to net/http, and a package of the host's may be ready as soon as they are. So
//     package hostinit has Go pass over the host's initialisers.
//
// Package helper has the error for an initialiser that ends the process all the same, and the cure.
package reexec

import "syscall"

// Variable holds the role that a process is asked for. It is unset as the process starts, so none inherits it.
const Variable = "HUTCH_STAGE"

// A Role is something that the binary does in place of its main.
type Role string

// The roles.
const (
	Spawner    Role = "spawner"    // forks the processes of sandboxes on Linux
	Trampoline Role = "trampoline" // sets a command's limits on macOS, and becomes the command
	Probe      Role = "probe"      // tries what a sandbox should refuse
	Shell      Role = "shell"      // hands a script to a shell
	Identity   Role = "identity"   // says which version of hutch a helper is
	Embedded   Role = "embedded"   // runs JavaScript, and compiles and fetches once a script needs that
	Cells      Role = "cells"      // turns the code interpreter's TypeScript into JavaScript
	Keeper     Role = "keeper"     // holds a local machine
)

// Module is what the import paths of hutch's packages start with.
const Module = "github.com/hutch-sandbox/hutch"

type entry struct {
	role Role
	name string // of its process, in ps
	last string // the package whose initialiser it never gets past
}

// roles is in the order in which Go initialises their packages.
var roles = []entry{
	{Spawner, "hutch", "/internal/sandbox/linux/child/forked"},
	{Trampoline, "hutch", "/internal/sandbox/darwin/trampoline"},
	{Probe, "hutch-probe", "/internal/sandbox/portable/probe"},
	{Shell, "hutch-guest", "/internal/guest/shell"},
	{Identity, "hutch", "/internal/reexec/helper"},
	{Embedded, "hutch-guest", "/internal/guest/compile"},
	{Cells, "hutch-guest", "/internal/agent/interpreter/typescript"},
	{Keeper, "hutch-keeper", "/machine/local"},
}

// Roles gives every role, the earliest first.
func Roles() (all []Role) {
	for _, e := range roles {
		all = append(all, e.role)
	}
	return all
}

func (r Role) entry() entry {
	for _, e := range roles {
		if e.role == r {
			return e
		}
	}
	return entry{}
}

// Env gives the entry of the environment that asks for the role.
func (r Role) Env() string { return Variable + "=" + string(r) }

// Argv gives the command line of a process in the role.
func (r Role) Argv(args ...string) []string { return append([]string{r.entry().name}, args...) }

// Package gives the import path of the package that a binary must have to play the role.
func (r Role) Package() string { return Module + r.entry().last }

var asked Role

// Asked gives the role of this process, which is empty if it is to run its main.
func Asked() Role { return asked }

func init() {
	value, _ := syscall.Getenv(Variable)
	if value == "" {
		return
	}
	asked = Role(value)
	_ = syscall.Unsetenv(Variable)
	if asked.entry().role == "" {
		Refuse("there is no such role; " + Reserved)
	}
	// Most roles run what they are sent, so they must have no more power than whoever started them.
	if syscall.Getuid() != syscall.Geteuid() || syscall.Getgid() != syscall.Getegid() {
		Refuse("a set-uid or set-gid program cannot host sandboxes")
	}
}

// Enter is for an initialiser. If the process was asked for r, it plays that, and exits with the status.
func (r Role) Enter(play func() (status int)) {
	if asked == r {
		syscall.Exit(play())
	}
}

// Reserved is what to tell someone who seems to have set [Variable] by hand.
const Reserved = Variable + " is reserved for hutch's own processes; unset it"

// Refused is the exit status of a process that cannot play its role.
const Refused = 125

// Refuse says why the process cannot play its role, and exits.
func Refuse(why string) {
	_, _ = syscall.Write(syscall.Stderr, []byte("hutch "+string(asked)+": "+why+"\n"))
	syscall.Exit(Refused)
}
