// Package api holds the types of hutchd's HTTP API, and a client for it. docs/jobs.md is the manual, and a
// running server has the OpenAPI document at /openapi.json.
package api

import (
	"encoding/json"
	"time"

	"github.com/hutch-sandbox/hutch/internal/result"
	"github.com/hutch-sandbox/hutch/policy"
	"github.com/hutch-sandbox/hutch/remote/wire"
)

// Policy asks for less than the server's ceiling allows, as in [policy.Policy.Narrow]. What it leaves out
// is the ceiling's, and an empty list asks for nothing.
type Policy struct {
	OnUnavailable policy.Fallback `json:"onUnavailable,omitempty" enum:"fail,degrade"`
	Limits        policy.Limits   `json:"limits,omitzero"`
	Network       Network         `json:"network,omitzero"`
	Secrets       []policy.Secret `json:"secrets,omitzero" maxItems:"64" doc:"Names of the server's secrets. Their values never pass through the API."`
}

// Network is [policy.Network] with both lists optional.
type Network struct {
	Allow []string `json:"allow,omitzero" maxItems:"4096"`
	Deny  []string `json:"deny,omitzero" maxItems:"4096"`
}

// MachineOptions describe a machine to make.
type MachineOptions struct {
	Policy    Policy  `json:"policy,omitzero"`
	CPUs      float64 `json:"cpus,omitempty" minimum:"0"`
	GPUs      int     `json:"gpus,omitempty" minimum:"0"`
	Image     string  `json:"image,omitempty" maxLength:"512" doc:"One of the server's images."`
	AsRoot    bool    `json:"asRoot,omitempty" doc:"Makes commands seem to be root in the image of a local machine, if the server allows it."`
	Workspace string  `json:"workspace,omitempty" doc:"A path beneath the tenant's workspace root, or a dot. It is read-only, at $HUTCH_WORKSPACE for commands and at /workspace in this API."`
	Step      string  `json:"step,omitempty" doc:"A path beneath the workspace, or a dot. It is writable, and commands start there."`
}

// MachineRequest asks for a machine that lasts until it is deleted.
type MachineRequest struct {
	ID string `json:"id,omitempty" doc:"Makes the request safe to repeat. Up to 200 letters, digits and . _ - : @ =, starting with a letter or a digit."`
	MachineOptions
	TTLSeconds int64 `json:"ttlSeconds,omitempty" minimum:"0" maximum:"2147483647" doc:"If set, the machine is removed this long after the request."`
}

// Machine is a machine's state.
type Machine struct {
	ID    string `json:"id"`
	State string `json:"state" enum:"queued,pending,running,paused,failed,dead,removed"`
	// Reason says why it is pending, or is no more.
	Reason string `json:"reason,omitempty"`
	// Code goes with the Reason of a machine that is no more: one of package machine's, or of a wire.Failure.
	Code    string         `json:"code,omitempty"`
	Dir     string         `json:"dir,omitempty" doc:"Where commands start, as cwd and the file routes name it."`
	Clamped []string       `json:"clamped,omitempty" doc:"What was asked for beyond the ceiling, and what holds instead."`
	Sandbox *result.Report `json:"sandbox,omitempty" doc:"What is enforced."`
	Denials []string       `json:"denials,omitempty" doc:"The latest of what was refused to its commands, while it runs. Lists leave it out."`
	Paths   Paths          `json:"paths,omitzero" doc:"Where commands find the machine's files."`

	CreatedAt  time.Time `json:"createdAt"`
	ExpiresAt  time.Time `json:"expiresAt,omitzero"`
	FinishedAt time.Time `json:"finishedAt,omitzero"`
}

// Paths are the names that a command must use. They are /workspace, /mnt/libs and /mnt/refs, except in a local machine on
// a host without namespaces. What the machine lacks is empty.
type Paths struct {
	Workspace string `json:"workspace,omitempty" doc:"The value of $HUTCH_WORKSPACE."`
	Step      string `json:"step,omitempty" doc:"The value of $HUTCH_STEP."`
	Libs      string `json:"libs,omitempty" doc:"The value of $HUTCH_LIBS."`
	Refs      string `json:"refs,omitempty" doc:"The value of $HUTCH_REFS."`
}

// ExecRequest asks for a command to be run, once.
type ExecRequest struct {
	ID      string   `json:"id,omitempty" doc:"Makes the request safe to repeat. Up to 200 letters, digits and . _ - : @ =, starting with a letter or a digit."`
	Command []string `json:"command" minItems:"1" doc:"An argv, or one string for sh -c."`
	Machine string   `json:"machine,omitempty" doc:"The machine to run in. Without it, one is made from the other fields, and removed afterwards."`
	MachineOptions
	Cwd            string            `json:"cwd,omitempty"`
	Env            map[string]string `json:"env,omitempty" doc:"It is stored until the exec has finished, so it is no place for secrets."`
	TimeoutSeconds float64           `json:"timeoutSeconds,omitempty" minimum:"0"`
	Stdin          string            `json:"stdin,omitempty"`
	StdinBase64    []byte            `json:"stdinBase64,omitempty" doc:"Input that is not text."`
	OpenStdin      bool              `json:"openStdin,omitempty" doc:"Leaves the input open for the stdin route."`
}

// Exec is an exec's state. Only a Result means that it has finished.
type Exec struct {
	ID      string   `json:"id"`
	Machine string   `json:"machine"`
	Command []string `json:"command" doc:"Cut to 32 arguments of 256 characters."`
	State   string   `json:"state" enum:"queued,running,completed,failed"`
	// Reason says why its machine is pending, or its output must wait.
	Reason   string   `json:"reason,omitempty"`
	ExitCode *int     `json:"exitCode,omitempty"`
	Clamped  []string `json:"clamped,omitempty"`
	wire.Sizes

	CreatedAt  time.Time `json:"createdAt"`
	StartedAt  time.Time `json:"startedAt,omitzero"`
	FinishedAt time.Time `json:"finishedAt,omitzero"`

	// Lists leave these out.
	Denials []string       `json:"denials,omitempty" doc:"What was refused to the command so far."`
	Result  *wire.Result   `json:"result,omitempty" doc:"It holds the first 64 KiB of each stream."`
	Sandbox *result.Report `json:"sandbox,omitempty"`
}

// Page is a part of a list. Execs and machines come newest first, and files by name. [All] follows the pages.
type Page[T any] struct {
	Items []T    `json:"items"`
	Next  string `json:"next,omitempty" doc:"The cursor of the next page, if there is one."`
}

// Chunk is the data of a stdout or stderr event. It has its bytes in one of two forms.
type Chunk struct {
	Offset int64  `json:"offset"`
	Text   string `json:"text,omitempty"`
	Base64 []byte `json:"base64,omitempty"`
}

// ScriptRequest asks for a script to be run while the caller waits. Its fields are script.Script's.
type ScriptRequest struct {
	Source   string            `json:"source"`
	Language string            `json:"language,omitempty" enum:"javascript,typescript,python,shell"`
	Runtime  string            `json:"runtime,omitempty" enum:"embedded,node,bun,deno"`
	Context  json.RawMessage   `json:"context,omitempty"`
	Env      map[string]string `json:"env,omitempty"`
	Modules  map[string]string `json:"modules,omitempty"`
	Policy   Policy            `json:"policy,omitzero"`
}
