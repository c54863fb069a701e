package script

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/internal/guest"
	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/result"
	"github.com/hutch-sandbox/hutch/internal/result/advice"
	"github.com/hutch-sandbox/hutch/script/internal/journal"
)

// resume runs a script that has a journal, from wherever that ends. The journal alone may give the Result.
func (d *driver) resume(ctx context.Context, runner *hutch.Runner, s Script) (*hutch.Result, error) {
	log, release, err := openJournal(ctx, s.Journal)
	switch {
	case err != nil && ctx.Err() != nil:
		return failed(unstarted(), hutch.Canceled, context.Cause(ctx))
	case err != nil:
		return failed(unstarted(), hutch.JournalFailed, err)
	}
	defer release()

	if log.Header != nil && log.Header.Program != d.digest() {
		return failed(unstarted(), hutch.Diverged,
			errors.New("the journal is that of another program, or of another context; give each run a journal of its own"))
	}
	for _, decision := range s.Decisions {
		if err := decision.addTo(log); err != nil {
			return failed(unstarted(), hutch.SpawnFailed, err)
		}
	}

	var res *hutch.Result
	switch {
	case log.Finished != nil:
		res = recalled(log)
		res.OK, res.Value = true, log.Finished.Value
		return res, nil
	case slices.ContainsFunc(log.Calls, (*journal.CallRecord).InDoubt):
		res, _ = failed(recalled(log), hutch.InDoubt, doubtError(log))
	case s.CodeMode.Authorize == nil && slices.ContainsFunc(log.Calls, func(call *journal.CallRecord) bool { return call.Suspended }):
		return failed(unstarted(), hutch.SpawnFailed, fmt.Errorf("the run has asked for approval before, so it cannot go on without %v", advice.Ask))
	default:
		d.journal = log
		res, _ = d.run(ctx, runner, s)
	}
	return conclude(res, log)
}

// conclude stores how a run ended, and adds its pending calls to the Result.
func conclude(res *hutch.Result, log *journal.Log) (*hutch.Result, error) {
	if res.OK {
		if err := log.Commit(journal.Entry{Type: journal.Finished, Value: res.Value}); err != nil {
			res.Value = nil
			return failed(res, hutch.JournalFailed, journalError(err))
		}
		return res, nil
	}
	code := res.Error.Code
	// With no call the journal stays empty, and can serve a mended program.
	if code == hutch.Diverged || code == hutch.JournalFailed || len(log.Calls) == 0 {
		return res, res.Error
	}
	if err := log.Store(); err != nil {
		return failed(res, hutch.JournalFailed, journalError(err))
	}
	res.Pending = pendingCalls(log, func(call *journal.CallRecord) bool {
		return call.InDoubt() || call.Waits() && (code == hutch.Suspended || code == hutch.InDoubt)
	})
	return res, res.Error
}

func doubtError(log *journal.Log) error {
	return fmt.Errorf("it is not known whether %s took effect", nameCalls(pendingCalls(log, (*journal.CallRecord).InDoubt)))
}

// digest identifies the program. Its name and its runtime may change between resumes.
func (d *driver) digest() string {
	req, hash := d.request, sha256.New()
	program := []any{d.runtime == guest.Python, req.Source, req.Context}
	if len(req.Modules) > 0 {
		program = append(program, req.Modules, append([]string{}, req.GlobalModules...))
	}
	_ = json.NewEncoder(hash).Encode(program) // the context has been encoded before
	return hex.EncodeToString(hash.Sum(nil))
}

// newHeader gives the first entry of the program's journal.
func (d *driver) newHeader(window int) journal.Entry {
	var seed [32]byte
	_, _ = rand.Read(seed[:]) // it never fails
	return journal.Entry{
		Type: journal.Header, Version: journal.Version, Program: d.digest(), Seed: hex.EncodeToString(seed[:]),
		Window: window, Now: time.Now().UnixMicro(),
	}
}

func journalError(err error) error {
	return fmt.Errorf("the journal cannot be written, so the run was stopped: %w", err)
}

// unstarted gives the Result of a run that needed no sandbox.
func unstarted() *hutch.Result {
	res := result.Blank()
	res.KillVerified = true // it had no process
	return res
}

// recalled is unstarted, with the journal's calls.
func recalled(log *journal.Log) *hutch.Result {
	res := unstarted()
	result.AddNotes(&res.Sandbox, advice.Remark{Layer: plan.Resources, Text: "this result comes from the journal, and nothing was run"})
	for _, call := range log.Calls {
		res.Calls = append(res.Calls, recordedCall(call))
	}
	return res
}

// recordedCall gives a call of an earlier run as the trace has it.
func recordedCall(call *journal.CallRecord) hutch.Call {
	traced := hutch.Call{Seq: call.Seq, Name: call.FullName(), Replayed: true}
	switch {
	case call.Result != nil:
		traced.Ms = call.Result.Ms
		setOutcome(&traced, failureOf(call.Result))
	case call.InDoubt():
		setOutcome(&traced, refusal(codeInDoubt, "the call was cut short, and may have taken effect"))
	case call.Waits():
		setOutcome(&traced, awaitingApproval())
	default:
		setOutcome(&traced, endedFirst())
	}
	return traced
}

func failureOf(result *journal.Entry) *ToolError {
	if result.Code == "" {
		return nil
	}
	return &ToolError{Code: result.Code, Message: result.Error}
}

func awaitingApproval() *ToolError {
	return refusal(string(hutch.Suspended), "the call waits for approval")
}

func failed(res *hutch.Result, code hutch.Code, cause error) (*hutch.Result, error) {
	result.Fail(res, *result.NewError(code, cause))
	return res, res.Error
}

func pendingCalls(log *journal.Log, wanted func(*journal.CallRecord) bool) (pending []hutch.PendingCall) {
	for _, call := range log.Calls {
		if wanted(call) {
			pending = append(pending, hutch.PendingCall{
				Seq: call.Seq, Name: call.FullName(), Arguments: call.Arguments, Effect: call.Effect, InDoubt: call.InDoubt(),
			})
		}
	}
	return pending
}

// nameCalls gives, for instance, "call 2 (billing.refund) and 1 more".
func nameCalls(calls []hutch.PendingCall) string {
	var text strings.Builder
	fmt.Fprintf(&text, "call %d (%s)", calls[0].Seq, calls[0].Name)
	if len(calls) > 1 {
		fmt.Fprintf(&text, " and %d more", len(calls)-1)
	}
	return text.String()
}
