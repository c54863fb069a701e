package guest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/hutch-sandbox/hutch/internal/guest/bridge"
	"github.com/hutch-sandbox/hutch/internal/guest/embedded"
	"github.com/hutch-sandbox/hutch/internal/guest/wire"
	"github.com/hutch-sandbox/hutch/internal/result/advice"
)

// The most that is kept of what a guest says about a failure, in bytes.
const (
	maxMessage = 8 << 10
	maxStack   = 32 << 10
)

// UseNode is the cure for what the embedded runtime lacks.
var UseNode = advice.Cure{Text: "use {}", Setting: advice.Runtime.To(Node)}

// scriptTerms gives the terms of this program's reader.
func scriptTerms() wire.Terms {
	return wire.Terms{
		UseNode: UseNode.String(), Memory: advice.Memory.String(), Packages: advice.Packages.To("DIR").String(),
		Read: advice.Read.String(), ReadDir: advice.Read.To("{}").String(),
	}
}

// An Error says why a script gave no value. Its text comes from the guest, and
// is no more to be trusted than the script.
type Error struct {
	Message string
	wire.Failure
}

func (e *Error) Error() string {
	text := e.Message
	if e.Name != "" {
		text = e.Name + ": " + text
	}
	if e.Line > 0 {
		text = fmt.Sprintf("%s:%d:%d: %s", e.File, e.Line, e.Column, text)
	}
	return text
}

// Headline gives the message after the name of what was thrown, unless that name adds nothing.
func (e *Error) Headline() string {
	switch {
	case e.Message == "":
		return e.Name
	case e.Name == "" || e.Name == "Error":
		return e.Message
	}
	return e.Name + ": " + e.Message
}

// Code returns the error's code for a run's report. A kill by the host looks
// like an early exit from here, so a limit that the host enforced comes first.
func (e *Error) Code() string {
	switch e.Kind {
	case wire.KindMemory:
		return "memory_limit"
	case wire.KindTooLarge:
		return "output_limit"
	case wire.KindExit, wire.KindUnsettled, wire.KindProtocol:
		return "no_result"
	}
	return "script_error"
}

// HeapAborted reports whether the end of a guest's stderr shows that its runtime
// ran out of heap. V8 and Go abort then, with no chance to answer, so Run gives
// an Error of kind exit; if this holds too, the memory limit is the real cause.
func HeapAborted(stderr []byte) bool {
	for _, mark := range []string{
		"JavaScript heap out of memory",  // Node
		"Fatal JavaScript out of memory", // Deno
		"Bun has run out of memory",
		embedded.HeapFull,
		"\nMemoryError\n",                     // Python, outside of the script
		"fatal error: runtime: out of memory", // Go
		"fatal error: runtime: cannot allocate memory",
		"fatal error: out of memory",
		"runtime: VirtualAlloc of ", // Go on Windows
	} {
		if bytes.Contains(stderr, []byte(mark)) {
			return true
		}
	}
	return false
}

func newError(kind wire.Kind, message string) *Error {
	return &Error{Message: message, Failure: wire.Failure{Kind: kind}}
}

// Reported reads a guest's own account of a failure, within the limits for that.
func Reported(answer *bridge.Error) *Error {
	var f wire.Failure
	if json.Unmarshal(answer.Data, &f) != nil {
		f = wire.Failure{}
	}
	switch f.Kind {
	case wire.KindSyntax, wire.KindImport, wire.KindRejection, wire.KindRecursion,
		wire.KindNotJSON, wire.KindUnsettled, wire.KindExit, wire.KindMemory:
	default:
		f.Kind = wire.KindException
	}
	f.Name, f.File, f.Stack = advice.Clip(f.Name, MaxName), advice.Clip(f.File, MaxName), advice.Clip(f.Stack, maxStack)
	return &Error{Message: advice.Clip(answer.Message, maxMessage), Failure: f}
}

// endedError explains a bridge that ended during a run.
func endedError(cause error) *Error {
	switch {
	case errors.Is(cause, bridge.ErrTooLarge):
		return newError(wire.KindTooLarge, "the script's value is too large: "+cause.Error())
	case errors.Is(cause, bridge.ErrTooDeep):
		return newError(wire.KindNotJSON, "the script's value is too deep: "+cause.Error())
	case errors.Is(cause, bridge.ErrProtocol):
		return newError(wire.KindProtocol, "the script must leave descriptor 3 alone: "+cause.Error())
	}
	return newError(wire.KindExit, "the script ended before it gave a value")
}
