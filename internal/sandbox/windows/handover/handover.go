// Package handover is what the back end of Windows tells the embedded runtime as it starts: where its bridge is,
// and the bounds that it must keep by itself, since the system keeps none.
package handover

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"sync"

	"github.com/hutch-sandbox/hutch/internal/reexec"
)

// Bounds are the files that the runtime may import, by their real names, and the rules for its fetch. The zero
// value allows nothing.
type Bounds struct {
	Read, Hide  []string
	Allow, Deny []string
}

// File is the name of the file that holds a sandbox's [Bounds]. They may be too long for a variable.
const File = "bounds.json"

// Encode gives the content of [File].
func (b Bounds) Encode() string {
	text, _ := json.Marshal(b) // it holds only strings
	return string(text)
}

const bridgeVar, boundsVar = reexec.Variable + "_BRIDGE", reexec.Variable + "_BOUNDS"

// Env gives the variables of a runtime that inherits the handles of two pipes, and has its [File] at bounds.
func Env(fromHost, toHost uintptr, bounds string) []string {
	return []string{fmt.Sprintf("%s=%d %d", bridgeVar, fromHost, toHost), boundsVar + "=" + bounds}
}

// Handover is the runtime's side of [Env].
type Handover struct {
	FromHost, ToHost uintptr
	Bounds
}

// Receive gives what this process was handed, and takes it out of the environment. The first call must come
// before the process leaves its home, which it adds to the bounds. With an error, those allow nothing.
var Receive = sync.OnceValues(func() (h Handover, err error) {
	_, noBridge := fmt.Sscan(os.Getenv(bridgeVar), &h.FromHost, &h.ToHost)
	text, noBounds := os.ReadFile(os.Getenv(boundsVar))
	home, noHome := os.Getwd()
	err = cmp.Or(noBridge, noBounds, noHome, json.Unmarshal(text, &h.Bounds), os.Unsetenv(bridgeVar), os.Unsetenv(boundsVar))
	if err != nil {
		return Handover{}, fmt.Errorf("its host gave it no bridge, or no bounds: %w", err)
	}
	h.Read = append(h.Read, home)
	return h, nil
})
