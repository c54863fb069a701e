package machine

import (
	"crypto/rand"
	"encoding/base64"
	"strings"

	"github.com/hutch-sandbox/hutch/policy"
)

// Identity names a machine, and lets its holder talk to the agent. Store it before the machine is made,
// so that a recovery adopts the machine instead of making a second one.
type Identity struct {
	// ID has 1 to 40 lower-case letters, digits and inner hyphens.
	ID string `json:"id"`
	// Secret signs the exec protocol.
	Secret string `json:"secret"`
}

// NewIdentity mints a random identity.
func NewIdentity() Identity {
	key := make([]byte, 32)
	_, _ = rand.Read(key) // it never fails
	return Identity{ID: "m-" + strings.ToLower(rand.Text()[:20]), Secret: "base64:" + base64.StdEncoding.EncodeToString(key)}
}

// Spec is all that a back end needs to make a machine. [Ceiling.Clamp] makes one from a request.
type Spec struct {
	Identity
	// Owner is whatever the machine's life depends on, such as a workflow's id. It may be any text.
	Owner string `json:"owner"`

	// Policy holds for the machine as a whole. Its limits on time and output are not the back end's:
	// they apply to each command.
	Policy policy.Policy `json:"policy"`
	// CPUs is how many processors' worth of time the machine may use at once; 0 is no limit.
	CPUs  float64 `json:"cpus,omitempty"`
	GPUs  int     `json:"gpus,omitempty"`
	Image string  `json:"image,omitempty"`
	// AsRoot makes commands seem to be root in the Image, with no power on the host. Only local machines have that.
	AsRoot bool `json:"asRoot,omitempty"`

	// Interactive makes the machine a place for a person or an agent to work in. Commands start in [HomeDir], as the
	// account "user", and the agent's file routes reach all that they can.
	Interactive bool `json:"interactive,omitempty"`
	// Workspace is a slash-separated path beneath the back end's workspace root, "." for the root itself,
	// or empty for none. It is read-only at [WorkspaceDir]. Step is a path beneath that, or "." for
	// all of it, which is writable. Both are made if they are missing, and no symbolic link is
	// followed on the way to either.
	Workspace string `json:"workspace,omitempty"`
	Step      string `json:"step,omitempty"`

	// Callback, if set, is the base URL to which the agent posts events and results. The machine may
	// connect there whatever its policy.
	Callback string `json:"callback,omitempty"`

	// Secrets holds the values of the policy's secrets, by name. It is never marshalled.
	Secrets map[string]string `json:"-"`
}
