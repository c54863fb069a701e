package sidecar

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/hutch-sandbox/hutch/internal/guest/bridge"
	"github.com/hutch-sandbox/hutch/internal/sidecar/protocol"
)

// A failure is an error with the data that a client can act on. A method gives one, and so does a client's function.
type failure struct {
	error
	protocol.Failure
}

func (f *failure) Unwrap() error { return f.error }

// fail gives err one of the sidecar's own codes.
func fail(code protocol.FailureCode, err error) error {
	return &failure{err, protocol.Failure{Code: string(code)}}
}

// invalid is the failure of a request that is at fault.
func invalid(format string, args ...any) error {
	return fail(protocol.Invalid, fmt.Errorf(format, args...))
}

// answerFor gives the form in which a method's error travels.
func answerFor(err error) *bridge.Error {
	data := protocol.Failure{Code: string(protocol.Failed)}
	if known, ok := errors.AsType[*failure](err); ok {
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
