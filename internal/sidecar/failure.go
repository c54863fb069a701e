package sidecar

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/hutch-sandbox/hutch/internal/guest/bridge"
	"github.com/hutch-sandbox/hutch/internal/result"
	"github.com/hutch-sandbox/hutch/internal/sidecar/protocol"
	"github.com/hutch-sandbox/hutch/policy/file"
	"github.com/hutch-sandbox/hutch/template"
)

// A failure is an error with the data that a client can act on. A method gives one, and so does a client's function.
type failure struct {
	error
	protocol.Failure
}

func (f *failure) Unwrap() error { return f.error }

// fail gives err one of the sidecar's own codes, and its place if it has one.
func fail(code protocol.FailureCode, err error) error {
	data := protocol.Failure{Code: string(code)}
	if in, ok := errors.AsType[*file.Error](err); ok {
		data.File, data.Line = in.File, in.Line
	} else if in, ok := errors.AsType[*template.Error](err); ok {
		data.Field, data.Line, data.Column = in.Field, in.Line, in.Column
	} else if in, ok := errors.AsType[*fieldError](err); ok {
		data.Field = in.field
	}
	return &failure{err, data}
}

func hasCode(err error, code protocol.FailureCode) bool {
	f, ok := errors.AsType[*failure](err)
	return ok && f.Code == string(code)
}

func errClosed(kind string) error {
	return fail(protocol.Closed, errors.New("the "+kind+" is closed"))
}

// invalid is the failure of a request that is at fault.
func invalid(format string, args ...any) error {
	return fail(protocol.Invalid, fmt.Errorf(format, args...))
}

// answerFor gives the form in which a method's error travels.
func answerFor(err error) *bridge.Error {
	data := protocol.Failure{Code: string(protocol.Failed)}
	if known, ok := err.(*failure); ok { // the outermost code counts
		data = known.Failure
		data.Code = cmp.Or(data.Code, string(protocol.Failed))
	} else if refusal, ok := errors.AsType[*result.Error](err); ok {
		data.Code = string(refusal.Code)
	} else if known, ok := errors.AsType[*failure](err); ok && known.Code != "" {
		data = known.Failure
	} else if errors.Is(err, context.Canceled) {
		data.Code = string(protocol.Canceled)
	}
	answer := &bridge.Error{Code: bridge.CodeFailed, Message: err.Error()}
	switch protocol.FailureCode(data.Code) {
	case protocol.Invalid:
		answer.Code = bridge.CodeInvalidParams
	case protocol.Canceled:
		answer.Code = bridge.CodeCanceled
	}
	answer.Data, _ = json.Marshal(data)
	return answer
}

// failureOf reads the error with which a client's function answered.
func failureOf(answer *bridge.Error) error {
	f := &failure{error: errors.New(answer.Message)}
	_ = json.Unmarshal(answer.Data, &f.Failure) // the data is optional
	return f
}
