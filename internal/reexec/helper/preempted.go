package helper

import (
	"strings"

	"github.com/hutch-sandbox/hutch/internal/reexec"
	"github.com/hutch-sandbox/hutch/internal/result/advice"
)

// Preempted is for a process in a role that ended without a word to its host. It gives nil unless an initialiser of
// the host program's may have done that. exitCode is 128+N for signal N.
func Preempted(exitCode int, output string) error {
	const lastSignal = 128 + 64
	switch {
	case exitCode < 0, reexec.Refused <= exitCode && exitCode <= lastSignal: // a refusal, the loader or a signal
		return nil
	case exitCode == 2 && strings.Contains(output, " fp=0x"): // Go itself failed: a panic shows no frame pointers
		return nil
	}
	return advice.Remarkf("", "the host program, executed again, printed %.600q and exited with status %d", strings.TrimSpace(output), exitCode).
		With(advice.Do("if one of its initialisers did that, move the work into main, or give hutch.WithHelper a hutch binary to execute instead"))
}
