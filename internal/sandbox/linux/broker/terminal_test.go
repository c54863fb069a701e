//go:build linux

package broker

import (
	"testing"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/testenv"
)

// The kernel gives a closed pty's number to the next one, and a guest can close one at any moment.
func TestTerminalsKeepNothingOfAPtyWhoseNumberIsUsedAgain(t *testing.T) {
	before := testenv.Descriptors(t)
	var all terminals
	for range maxTerminals {
		master, err := all.add(unix.O_RDWR | unix.O_NOCTTY | unix.O_CLOEXEC)
		testenv.Check(t, err)
		testenv.Check(t, unix.Close(master))
	}
	all.close()
	if left := testenv.Descriptors(t) - before; left != 0 {
		t.Errorf("%d descriptors are left", left)
	}
}
