package protocol

import (
	"github.com/hutch-sandbox/hutch/internal/result"
	"github.com/hutch-sandbox/hutch/policy"
)

// Run runs a command, and answers once its processes are dead and its output is delivered. A run that is refused,
// canceled or stopped at a limit is a Result too.
const Run Method[RunParams, *result.Result] = "run"

// RunParams describe a command.
type RunParams struct {
	// Args holds the command's name and its arguments. No shell reads them.
	Args []string `json:"args"`
	// Session is where it runs. Without one it has a sandbox of its own, to which the sandbox's options apply.
	Session Handle `json:"session,omitempty"`
	SandboxOptions
	ProcessOptions
	// Input is all of the standard input, in base64.
	Input []byte `json:"input,omitempty"`
	// Stdin gives the standard input piece by piece. If it fails, the run is canceled.
	Stdin Reader `json:"stdin,omitempty"`
	// Started is given a handle for signals, which is good until the run ends.
	Started Listener[Held] `json:"started,omitempty"`
}

// ProcessOptions are what a command and a script have in common.
type ProcessOptions struct {
	// Env is laid over the policy's environment. The host's is never inherited.
	Env map[string]string `json:"env,omitempty"`
	// SecretEnv is laid over env, and its values become *** in the output and in errors. The guest can read them.
	SecretEnv map[string]string `json:"secretEnv,omitempty"`
	// Dir is where it starts, by its name inside the sandbox.
	Dir string `json:"dir,omitempty"`
	// Stdout gets the exact bytes as they are written. Without it they are kept in the Result, as text.
	Stdout Writer `json:"stdout,omitempty"`
	// Stderr is like stdout.
	Stderr Writer `json:"stderr,omitempty"`
}

// SandboxOptions are the choices of one sandbox.
type SandboxOptions struct {
	Tenant
	// Narrow asks for less than the ceiling allows. What it leaves out is the ceiling's, and an empty list asks for
	// nothing. Whatever it asks beyond the ceiling is clamped, with a note in the report.
	Narrow *policy.Policy `json:"narrow,omitempty"`
	// Secrets holds the values of the policy's secrets, by name. The guest gets placeholders.
	Secrets map[string]string `json:"secrets,omitempty"`
	// Ask is called for a connection that the ceiling allows and narrow does not. The connection waits. Only true
	// allows it, for that host and port until the sandbox ends.
	Ask Func[NetworkDecision, bool] `json:"ask,omitempty"`
	// Observe is told of each decision on the network.
	Observe Listener[NetworkDecision] `json:"observe,omitempty"`
	// Draft names a draft that takes every write beneath the writable grants, in place of the host's files. The same
	// name continues it. Names are shared by all of this user's programs and tenants.
	Draft Name `json:"draft,omitempty"`
	// DraftSize caps what the draft takes on disk. The default is 8GiB.
	DraftSize policy.Size `json:"draftSize,omitempty"`
	// Image names an image whose files and variables the guest has, in place of the host's system. It is pulled if it
	// is missing, so the name must not be a stranger's choice.
	Image Name `json:"image,omitempty"`
	// AsRoot makes the guest seem to be root in its image. It gains no power on the host.
	AsRoot bool `json:"asRoot,omitempty"`
}

// NetworkDecision is the verdict on one connection or name, or a question about one.
type NetworkDecision struct {
	// Host is a name or an address.
	Host string `json:"host"`
	// Port is 0 for a DNS query.
	Port    int  `json:"port"`
	Allowed bool `json:"allowed"`
	// Reason says why the rules do not allow it.
	Reason string `json:"reason"`
}

// Signal sends a signal to a command that runs. It gives false once the run has ended.
const Signal Method[SignalParams, bool] = "signal"

// SignalParams name a command and a signal.
type SignalParams struct {
	Held
	// Signal is a name such as SIGTERM.
	Signal string `json:"signal"`
}

// OpenSession starts one sandbox for many commands. A refusal is an error with a run's code.
const OpenSession Method[SessionParams, SessionOpened] = "session.open"

// SessionParams describe a session.
type SessionParams struct {
	SandboxOptions
	// KillOffenderOnly has a session that passes its limit on memory or processes end only the command that asked
	// for more than was left.
	KillOffenderOnly bool `json:"killOffenderOnly,omitempty"`
}

// SessionOpened is a session that has started.
type SessionOpened struct {
	Held
	// Report states what is in force.
	Report result.Report `json:"report"`
}

// Dial connects to a TCP port on a session's own loopback, and answers once both directions have ended.
const Dial Method[DialParams, None] = "session.dial"

// DialParams describe a connection.
type DialParams struct {
	Held
	Port int `json:"port"`
	// Connected is told once the guest has taken the connection.
	Connected Listener[None] `json:"connected"`
	// Send gives what goes to the guest. Its end is passed on.
	Send Reader `json:"send"`
	// Receive gets what the guest sends, and an empty piece at its end.
	Receive Writer `json:"receive"`
}
