// Package policy says what sandboxed code may touch. It holds values only, and has no side effects.
//
// The same [Policy] serves the library, policy files and command-line flags.
package policy

import "time"

// Policy is everything that a run is allowed. The zero value is safe: it equals [Default].
type Policy struct {
	// OnUnavailable says what happens when the host cannot enforce a layer. Empty means [Fail].
	OnUnavailable Fallback `json:"onUnavailable"`
	Limits        Limits   `json:"limits"`
	Files         Files    `json:"files"`
	Network       Network  `json:"network"`
	Env           Env      `json:"env"`
	Secrets       []Secret `json:"secrets"`
	User          User     `json:"user"`
}

// Fallback is the answer to a layer that the host cannot enforce.
type Fallback string

const (
	// Fail refuses the run before anything starts.
	Fail Fallback = "fail"
	// Degrade runs with what the host has, and lists the rest as downgrades.
	Degrade Fallback = "degrade"
)

// Unlimited switches off any one of the [Limits].
const Unlimited = -1

// Limits are the budgets of a sandbox. A zero field takes its default.
type Limits struct {
	Time      time.Duration // wall time of one command
	CPU       time.Duration // processor time of the whole sandbox
	Memory    Size          // of the whole sandbox, scratch files included
	Processes int           // processes and threads alive at once
	OpenFiles int           // descriptors of one process
	FileSize  Size          // largest file that may be written
	Scratch   Size          // home, /tmp and /dev/shm together
	Output    Size          // stdout and stderr of one command together
}

// Size is a number of bytes.
type Size int64

// Binary units of [Size].
const (
	KiB Size = 1 << (10 * (iota + 1))
	MiB
	GiB
)

// Files grants host paths, which keep their names inside the sandbox. The deepest grant decides, so
// a Read path beneath a Write path is read-only; a path in both lists is writable. Hide always wins.
type Files struct {
	Read  []string `json:"read"`
	Write []string `json:"write"`

	// Hide holds paths, which must exist, and patterns as in .gitignore, which may match nothing. "*.pem"
	// and "**/.env*" match at any depth in every grant; "config/*.key" starts where a path would. A name
	// that exists as typed is a path.
	Hide []string `json:"hide"`

	// Home is a directory that keeps the guest's private home between runs, for package caches and an
	// agent's login. The first run makes it. It cannot be the caller's own home.
	Home string `json:"home,omitempty"`
}

// Network lists where connections may go. With no Allow rule there is no network. Deny rules win.
type Network struct {
	Allow []string `json:"allow"`
	Deny  []string `json:"deny"`
}

// Env adds to the guest's small default environment.
type Env struct {
	Pass []string          `json:"pass"` // names whose values are copied from the host
	Set  map[string]string `json:"set"`
}

// User is whom a root caller drops to. A zero field means 65534: a workload never runs as root.
type User struct {
	UID int `json:"uid"`
	GID int `json:"gid"`
}

const nobody = 65534

// Default returns the policy for short, untrusted work: no grants, no network, and tight limits.
func Default() Policy {
	return Policy{
		OnUnavailable: Fail,
		Limits: Limits{
			Time: time.Minute, CPU: time.Minute, Memory: 512 * MiB, Processes: 256,
			OpenFiles: 1024, FileSize: 256 * MiB, Scratch: GiB, Output: 5 * MiB,
		},
		User: User{UID: nobody, GID: nobody},
	}
}

// Roomy returns the policy for builds, shells and servers, which `hutch run` starts from. It grants
// as little as [Default], but has no limit on time, CPU, file size or output.
func Roomy() Policy {
	p := Default()
	p.Limits = Limits{
		Time: Unlimited, CPU: Unlimited, Memory: 8 * GiB, Processes: 4096,
		OpenFiles: 65536, FileSize: Unlimited, Scratch: 4 * GiB, Output: Unlimited,
	}
	return p
}
