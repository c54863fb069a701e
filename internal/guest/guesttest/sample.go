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

// Sample gives the cases that are worth their time in this run. That is all of them, unless it is short or
// under the race detector, which slows a guest tenfold and learns nothing from one more script.
func Sample(cases []Case) (kept []Case) {
	for i, c := range cases {
		if *every || !race && !testing.Short() || i%8 == 0 {
			kept = append(kept, c)
		}
	}
	return kept
}

// inTurn gives the runtimes of the nth of several like cases: the embedded one, and one of those that boot slowly.
func inTurn(n int) []guest.Runtime {
	return append(slices.Clone(onlyEmbedded), onlyNative[n%len(onlyNative)])
}
