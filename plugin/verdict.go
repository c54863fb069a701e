package plugin

import (
	"errors"
	"fmt"
	"strings"
	"syscall"

	"github.com/hutch-sandbox/hutch/internal/advice"
	"github.com/hutch-sandbox/hutch/internal/guest"
	"github.com/hutch-sandbox/hutch/internal/guest/bridge"
	"github.com/hutch-sandbox/hutch/internal/guest/wire"
)

// death explains the end of a process that the host did not kill for a limit.
func (proc *process) death() *Error {
	if refusal, ok := errors.AsType[*Error](proc.broken); ok {
		return refusal
	}
	switch words := proc.lastWords.Load(); {
	case words != nil:
		verdict := proc.thrown(words)
		if verdict.Code == Exception {
			verdict.Code, verdict.Message = Crashed, "it crashed: "+verdict.Message
		}
		return verdict
	case errors.Is(proc.broken, bridge.ErrTooLarge), errors.Is(proc.broken, bridge.ErrTooDeep):
		return failure(Limit, "it was killed: %w", proc.broken)
	case proc.broken != nil && !errors.Is(proc.broken, bridge.ErrClosed):
		return failure(Crashed, "it was killed: %w", proc.broken)
	case proc.exitCode != 0 && guest.HeapAborted([]byte(proc.tail)):
		return proc.outOfMemory()
	}
	const exitSignal = 128
	how := fmt.Sprintf("it exited with status %d", proc.exitCode)
	if signal := syscall.Signal(proc.exitCode - exitSignal); signal == syscall.SIGKILL {
		how = "it closed the bridge, or was killed"
	} else if signal > 0 {
		how = fmt.Sprintf("it died (signal: %v)", signal)
	}
	if tail := strings.TrimSpace(proc.tail); tail != "" {
		how += fmt.Sprintf("; the last that it printed was %.300q", tail[strings.LastIndex(tail, "\n")+1:])
	}
	return failure(Crashed, "%s", how)
}

func (proc *process) outOfMemory() *Error {
	return failure(Limit, "it ran out of memory, of which it may use %v; raise Limits.Memory", proc.limits.Memory)
}

// thrown restates a failure that the guest has described.
func (proc *process) thrown(reported *guest.Error) *Error {
	if reported.Kind == wire.KindMemory {
		return proc.outOfMemory()
	}
	message := reported.Message
	if reported.Name != "" && (reported.Name != "Error" || message == "") {
		message = strings.TrimSuffix(reported.Name+": "+message, ": ")
	}
	if reported.Line > 0 && (reported.Kind == wire.KindSyntax || reported.Kind == wire.KindImport) {
		message = fmt.Sprintf("%s:%d:%d: %s", reported.File, reported.Line, reported.Column, message)
	}
	return &Error{Code: Exception, Message: reword(message), Stack: reword(reported.Stack)}
}

// reword turns what the guest and the Runner say of a script and its flags into advice for a plugin.
func reword(text string) string {
	return strings.NewReplacer(
		"use --runtime node", `set "runtime": "node" in `+manifestName,
		", or accept less with "+advice.Degrade.String(), "; a plugin never runs degraded",
		"outside the sandbox; grant that with "+advice.Read.String(), "outside the sandbox; use one of the system's, as in #!/usr/bin/env python3",
		"the script's value is not JSON", "the hook's value is not JSON",
		"the script called process.exit", "it called process.exit",
		") before it gave a value", ")",
		"; give the script's value with return or export default", "; give the hooks with export default",
	).Replace(text)
}
