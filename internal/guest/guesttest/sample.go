package guesttest

import (
	"flag"
	"slices"
	"testing"

	"github.com/hutch-sandbox/hutch/internal/guest"
)

var every = flag.Bool("every", false, "run every case of the tables in every way, on every runtime")

// Every reports whether the tests were asked to leave nothing out, whatever it costs.
func Every() bool { return *every }

// Light reports whether this run should spare its guests: it is short, or under the race detector, which
// slows a guest tenfold and learns nothing from one more script.
func Light() bool { return !*every && (race || testing.Short()) }

// Size gives full, or small in a [Light] run.
func Size(full, small int) int {
	if Light() {
		return small
	}
	return full
}

// Spared reports whether a [Light] run leaves out a runtime. The host treats Bun and Deno as it does Node.
func Spared(rt guest.Runtime) bool { return Light() && (rt == guest.Bun || rt == guest.Deno) }

// Sample gives all of the cases, or some of them in a [Light] run.
func Sample(cases []Case) (kept []Case) {
	for i, c := range cases {
		if !Light() || i%8 == 0 {
			kept = append(kept, c)
		}
	}
	return kept
}

// inTurn gives the runtimes of the nth of several like cases: the embedded one, and one of those that boot slowly.
func inTurn(n int) []guest.Runtime {
	return append(slices.Clone(onlyEmbedded), onlyNative[n%len(onlyNative)])
}
