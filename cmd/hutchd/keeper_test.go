package main

import (
	"testing"

	"github.com/hutch-sandbox/hutch/internal/reexec/hostinit"
)

// Otherwise each keeper would spend 2 MiB on the initialisers of DBOS, Docker and Kubernetes.
func TestAKeeperPassesOverTheServersInitialisers(t *testing.T) {
	if hostinit.Env() == nil {
		t.Error("package hostinit cannot tell which package each initialiser is of")
	}
}
