// Package entrypoint is what the hutch binary does in a container besides being the agent. The Docker and
// Kubernetes back ends start it as `hutch engine`, which is no part of the command line that users see.
package entrypoint

import (
	"net"
	"time"
)

// Entry is what must hold before the agent starts. No command has run by then.
type Entry struct {
	// Markers are files that the host has put in folders that it vetted. Each must be at the root of a
	// mount, with no symbolic link on the way.
	Markers []string
	// OpenFiles and FileSize are limits for every process, if they are positive.
	OpenFiles, FileSize int64
	// Gate, if set, is the folder in which a gate says that it is ready.
	Gate string
	// Seccomp asks for hutch's own filter, unless the runtime has applied one.
	Seccomp bool
}

// Gate is the network of a container that has none of its own.
type Gate struct {
	Allow, Deny []string
	Secrets     []Secret
	// Env holds the host's proxy variables.
	Env map[string]string
	// Dir is shared with the machine, under the same name, and holds [RootsFile].
	Dir string
	// User is whom the gate drops to. It must not be the workload's.
	User int
}

// Secret is a value, and the hosts that are sent it.
type Secret struct {
	Name, Value string
	Hosts       []string
	// Query, Form and JSON are those of a policy's secret.
	Query, Form, JSON []string `json:",omitempty"`
}

// The files in [Gate.Dir].
const (
	RootsFile  = "roots.pem" // the certificates that the host trusts
	bundleFile = "certificates.pem"
	readyFile  = "environment"
)

// Reach reports whether a TCP connection to address can be made.
func Reach(address string) bool {
	conn, err := net.DialTimeout("tcp", address, time.Second)
	if err == nil {
		_ = conn.Close()
	}
	return err == nil
}
