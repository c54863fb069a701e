// Package local makes machines on this host. Each is a hutch Session that a detached keeper process holds,
// so that the machine, its network filter and its budgets outlive the process that made it. It needs Linux.
//
// The keeper is the program's own binary, entered from this package's init. It also serves the exec
// protocol, on a private unix socket, so the agent's secret and the spooled output are outside the sandbox.
//
// A machine has the host's programs, or else those of the stored image that its Spec names. That is never pulled: use
// package image first.
package local

// Config says where machines keep their state and find their files.
type Config struct {
	// Dir is a private directory, made if it is missing. It is what tells one installation from another.
	Dir string
	// Workspace is the workspace root, and Libs and Refs are the read-only stores. Each may be empty.
	Workspace, Libs, Refs string
}
