// Package jail applies plans: it builds sandboxes, starts commands in them, meters them, and takes them down.
// That is for Linux. The types in this file describe a sandbox on every system.
package jail

import (
	"errors"
	"syscall"
	"time"

	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/child"
)

// ErrReplan says that a build failed on something that this host lacks. [Builder.Host] now tells of it,
// so that the next plan either does without or refuses.
var ErrReplan = errors.New("the host lacks something that the plan needs")

// Options say how a sandbox will be used.
type Options struct {
	Session bool // for many commands; otherwise for one, whose process is made ready
	Self    bool // commands may execute the host's own binary, by descriptor
}

// Exec is what a process becomes.
type Exec struct {
	Path          string // searched for in SearchPath, inside the sandbox, if it has no slash
	SearchPath    string
	Binary        int  // if not 0, a descriptor that is executed instead of Path
	SingleProcess bool // it may start no other process or program
	Override      bool // its installation needs what the plan's field of that name gives
	Argv, Env     []string
	Dir           string
	Files         []int // descriptors 0, 1, 2 and so on, up to 7 of them; -1 is /dev/null
}

// The verbs of the [child.Error] values that Exec gives.
const (
	VerbChdir = "change directory to"
	VerbExec  = "execute"
)

// Exit is how a command ended.
type Exit struct {
	Status   syscall.WaitStatus
	Swept    bool          // a shepherd was killed or stopped, so every command of the session was killed
	Verified bool          // every process of the command was seen to be gone
	CPU      time.Duration // of the processes that were reaped
	MaxRSS   int64         // bytes held by the largest of them
}

// Reading is a sandbox's use of resources.
type Reading struct {
	CPU        time.Duration
	PeakMemory int64
	// These say that a limit was passed since the last reading.
	OverMemory, OverProcesses, OverScratch bool
	// Again is how soon the next reading is due.
	Again time.Duration
}

// Gone says whether err means that the sandbox has died.
func Gone(err error) bool { return errors.Is(err, child.ErrGone) }
