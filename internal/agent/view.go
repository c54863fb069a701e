//go:build linux

package agent

import "github.com/hutch-sandbox/hutch/internal/agent/tree"

// A View leads an agent to its commands' files. The agent knows them only by the machine's names, such as /workspace,
// and so does a [Command]'s Dir. Its methods may be called from any goroutine.
type View interface {
	// Open is a [tree.Opener]. It opens no directory that is outside the commands' sandbox.
	Open(name string) (fd int, err error)
	// As runs work with the commands' rights over files, or not at all.
	As(work func()) error
	// Name gives the machine's name for a clean, absolute one that a command may have printed.
	Name(name string) string
	// Check fails if the directories that were opened at the start are no longer those that commands find.
	Check() error
}

// ownView is for commands that have this process's files and rights.
type ownView struct{}

func (ownView) Open(name string) (int, error) { return tree.OpenDir(name) }
func (ownView) Name(name string) string       { return name }
func (ownView) Check() error                  { return nil }

func (ownView) As(work func()) error {
	work()
	return nil
}
