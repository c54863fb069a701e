// Package machine describes a place where long jobs run: a sandbox that outlives the process that made
// it, with an agent inside that runs many commands. Its sub-packages are the back ends.
package machine

import (
	"context"
	"net"
	"time"

	"github.com/hutch-sandbox/hutch/internal/result"
	"github.com/hutch-sandbox/hutch/remote/wire"
)

// Backend makes and removes the machines of one installation, and never sees another's. It holds no
// state of its own, so any process with the same settings can take over. It is safe for concurrent use.
type Backend interface {
	// Create makes the machine and waits until its agent is healthy. If the machine with spec.ID exists,
	// Create adopts it. An [*Error] is final, and leaves nothing behind. After any other error, a done
	// ctx included, the machine may exist: call Create again, or Remove.
	Create(ctx context.Context, spec Spec) (Ref, error)

	// Liveness says Dead only of a machine that is observably dead or gone. If it cannot tell, that is
	// an error.
	Liveness(ctx context.Context, id string) (Liveness, error)

	// Dial connects to the machine's agent.
	Dial(ctx context.Context, ref Ref) (net.Conn, error)

	// Remove kills the machine and removes all that was made for it, but for the workspace. Removing a
	// machine that does not exist succeeds.
	Remove(ctx context.Context, id string) error

	// List gives every machine of which anything is left, dead ones too.
	List(ctx context.Context) ([]Entry, error)
}

// The names of a machine's files, as the agent's file routes and provenance have them. Commands find the files there too,
// except in a local machine on a host without namespaces; see [Paths].
const (
	WorkspaceDir = "/workspace"
	LibsDir      = "/mnt/libs"
	RefsDir      = "/mnt/refs"
	HomeDir      = "/home/user" // only if [Spec.Interactive] is set
)

// Paths are where a machine's commands find its files. Each command is told in $HUTCH_WORKSPACE, $HUTCH_STEP,
// $HUTCH_LIBS and $HUTCH_REFS. What the machine lacks is empty.
type Paths struct {
	Workspace string `json:"workspace,omitempty"`
	Step      string `json:"step,omitempty"`
	Libs      string `json:"libs,omitempty"`
	Refs      string `json:"refs,omitempty"`
}

// Ref is a machine that has been made. It holds no secret.
type Ref struct {
	ID string `json:"id"`
	// Address means something only to the back end.
	Address string `json:"address"`
	// Dir is where commands start, by the agent's name for it: the step directory, or scratch space if there is none.
	Dir   string `json:"dir"`
	Paths Paths  `json:"paths,omitzero"`
	// Report states what the back end enforces.
	Report result.Report `json:"report"`
}

// State is a stage of a machine's life.
type State string

// The states of a machine.
const (
	Pending State = "pending" // waiting for room, or starting
	Alive   State = "alive"
	Dead    State = "dead"
)

// Liveness is what the back end can see of a machine.
type Liveness struct {
	State State `json:"state"`
	// OOM and Evicted say why a machine is dead, if that is known.
	OOM     bool `json:"oom,omitempty"`
	Evicted bool `json:"evicted,omitempty"`
	// Reason is in the engine's own words.
	Reason string `json:"reason,omitempty"`
}

// Entry is one machine in a list.
type Entry struct {
	ID      string
	Owner   string
	Created time.Time
}

// Error is why a machine cannot be made. Trying again would not help.
type Error struct {
	Code    Code   `json:"code"`
	Message string `json:"message"`
	// Advice is set if Message ends in a cure that names a key of the policy.
	Advice *wire.Advice `json:"advice,omitempty"`
}

func (e *Error) Error() string { return e.Message }

// Code is the kind of an [Error].
type Code string

// The codes of an [Error].
const (
	Invalid       Code = "invalid_request"     // the request is at fault, or is not allowed
	Unenforceable Code = "sandbox_unavailable" // the back end cannot enforce the policy, which does not degrade
	ImageMissing  Code = "image_missing"
	StartFailed   Code = "start_failed"
	Unschedulable Code = "unschedulable" // it was pending until the deadline
)
