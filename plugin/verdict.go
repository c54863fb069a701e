package plugin

import (
	"errors"
	"fmt"
	"strings"
	"syscall"

	"github.com/hutch-sandbox/hutch/internal/guest"
	"github.com/hutch-sandbox/hutch/internal/guest/bridge"
	"github.com/hutch-sandbox/hutch/internal/guest/wire"
	"github.com/hutch-sandbox/hutch/internal/reexec/helper"
	"github.com/hutch-sandbox/hutch/internal/result"
	"github.com/hutch-sandbox/hutch/internal/result/advice"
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
	if err := helper.Preempted(proc.exitCode, proc.tail); err != nil && proc.version.manifest.Runtime == string(guest.Embedded) {
		return failure(Crashed, "%w", err)
	}
	how := fmt.Sprintf("it exited with status %d", proc.exitCode)
	if signal := syscall.Signal(proc.exitCode - result.ExitSignal); signal == syscall.SIGKILL {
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
	return failure(Limit, "it ran out of memory, of which it may use %v; %v", proc.limits.Memory, advice.Raise(advice.PluginMemory))
}

// thrown restates a failure that the guest has described.
func (proc *process) thrown(reported *guest.Error) *Error {
	if reported.Kind == wire.KindMemory {
		return proc.outOfMemory()
	}
	message := reported.Headline()
	if reported.Line > 0 && (reported.Kind == wire.KindSyntax || reported.Kind == wire.KindImport) {
		message = fmt.Sprintf("%s:%d:%d: %s", reported.File, reported.Line, reported.Column, message)
	}
	return &Error{Code: Exception, Message: message, Stack: reported.Stack}
}

// useNode is how the author of a plugin gets what the embedded runtime lacks.
const useNode = `set "runtime": "node" in ` + manifestName

// unstartable words why a process could not be started. A plugin has no policy, so it has cures of its own.
func unstartable(err error) *Error {
	why := err.Error()
	refusal, _ := errors.AsType[*advice.Refusal](err)
	remark, _ := errors.AsType[advice.Remark](err)
	switch {
	case refusal != nil && len(refusal.Downgrades) > 0:
		why = refusal.Reasons() + "; see `hutch doctor`, or let the plugin run with less by " + advice.PluginDegrade.String()
	case remark.Topic == advice.NoInterpreter:
		why = remark.With(advice.Do("use one of the system's, as in #!/usr/bin/env python3")).Error()
	case remark.Cure == guest.UseNode:
		why = remark.With(advice.Do(useNode)).Error()
	}
	return &Error{Code: Unavailable, Message: "it cannot be started: " + why, cause: err}
}
