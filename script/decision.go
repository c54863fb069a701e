package script

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/hutch-sandbox/hutch/internal/result/advice"
	"github.com/hutch-sandbox/hutch/script/internal/journal"
)

// A Decision answers one of a Result's Pending calls, in [Script.Decisions]. One that the journal already has changes nothing,
// so a resume may be repeated.
type Decision struct {
	seq int
	// entry gives what to add to the journal, which may be nothing.
	entry func(*journal.CallRecord) (*journal.Entry, error)
}

var errNoDoubt = errors.New("it is not in doubt")

// Approve lets a pending call run, with exactly the arguments that were shown. It never repeats a call that is in doubt.
func Approve(seq int) Decision {
	return Decision{seq, func(call *journal.CallRecord) (*journal.Entry, error) {
		switch {
		case !call.Suspended:
			return nil, errors.New("it has never waited for approval")
		case call.Result != nil && call.Started == nil && !call.Approved:
			return nil, errors.New("it has already been refused")
		case call.Waits():
			return &journal.Entry{Type: journal.Approved}, nil
		}
		return nil, nil
	}}
}

// Refuse makes a call throw, with reason as its message unless that is empty. The exception's code is denied, or in_doubt for a
// call that is in doubt.
func Refuse(seq int, reason string) Decision {
	return Decision{seq, func(call *journal.CallRecord) (*journal.Entry, error) {
		code, usual := codeDenied, "a person refused the call"
		switch {
		case call.InDoubt():
			code, usual = codeInDoubt, "the call was interrupted, may have taken effect, and was not repeated"
		case call.Result == nil:
		case call.Result.Code != "" && (call.Result.Decided || call.Started == nil):
			return nil, nil
		default:
			return nil, errors.New("it has already run")
		}
		message := call.FullName() + ": " + advice.Clip(cmp.Or(reason, usual), maxThrown)
		return &journal.Entry{Type: journal.Result, Code: code, Error: message, Decided: true}, nil
	}}
}

// Settle says that a call that is in doubt took effect, and what it gave. The result is encoded as by json.Marshal.
func Settle(seq int, result any) Decision {
	value, err := encode(result, int(maxResult))
	return Decision{seq, func(call *journal.CallRecord) (*journal.Entry, error) {
		switch {
		case err != nil:
			return nil, fmt.Errorf("the result that was given for it: %w", err)
		case call.InDoubt():
			return &journal.Entry{Type: journal.Result, Value: value, Decided: true}, nil
		case call.Result != nil && string(call.Result.Value) == string(journal.Text(value)):
			return nil, nil
		}
		return nil, errNoDoubt
	}}
}

// Retry says that a call that is in doubt had no effect, or can be repeated. It then runs again, as an approved call.
func Retry(seq int) Decision {
	return Decision{seq, func(call *journal.CallRecord) (*journal.Entry, error) {
		switch {
		case call.InDoubt():
			return &journal.Entry{Type: journal.Retried}, nil
		case call.Retried:
			return nil, nil
		}
		return nil, errNoDoubt
	}}
}

// addTo adds the decision to a journal, which has yet to store it.
func (d Decision) addTo(log *journal.Log) error {
	call := log.Call(d.seq)
	if call == nil {
		return fmt.Errorf("the journal has no call %d; a call can be decided only once it is pending", d.seq)
	}
	entry, err := d.entry(call)
	switch {
	case err != nil: // it is worded below
	case entry == nil:
		return nil
	case log.Finished != nil, log.Failed && entry.Type == journal.Approved:
		err = errors.New("the program has ended without it")
	default:
		entry.Seq = d.seq
		err = log.Add(*entry)
	}
	if err != nil {
		return fmt.Errorf("call %d (%s) cannot be decided so: %w", d.seq, call.FullName(), err)
	}
	return nil
}
