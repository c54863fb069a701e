package launch

import (
	"os"

	"github.com/hutch-sandbox/hutch/internal/plan"
)

// Machine makes a Session one whose commands come from strangers. Nothing in a command can then bring a
// file of the host's into the sandbox, apart from the recognised toolchains on the host's PATH.
type Machine struct {
	// Places are grants under other names. They need namespaces, whether the policy degrades or not.
	Places []plan.Place
}

// View is a Session's files as its commands see them.
type View struct {
	Root     *os.File // good only as the start of a path
	Home     string
	UID, GID int // the workload's, on the host
	// Dead says whether the sandbox has been killed from outside.
	Dead func() bool
}

// Package hutch sets these.
var (
	// AsMachine changes options, a *hutch.SessionOptions.
	AsMachine func(options any, machine Machine)
	// ViewOf looks into session, a *hutch.Session. The caller closes Root.
	ViewOf func(session any) (View, error)
)
