//go:build linux

package agent

import (
	"github.com/hutch-sandbox/hutch/internal/agent/guestfs"
	"github.com/hutch-sandbox/hutch/internal/agent/tree"
)

// A View leads an agent to its commands' files. The agent knows them only by the machine's names, and so does a
// [Command]'s Dir.
type View = guestfs.View

// ownView is for commands that have this process's files and rights.
type ownView struct{}

func (ownView) Open(name string) (int, error) { return tree.OpenDir(name) }
func (ownView) Name(name string) string       { return name }
func (ownView) Sandbox() guestfs.Sandbox      { return guestfs.Sandbox{} }
func (ownView) Check() error                  { return nil }

func (ownView) As(work func()) error {
	work()
	return nil
}
