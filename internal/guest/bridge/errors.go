package bridge

import (
	"encoding/json"
	"errors"
)

// The reasons for which a connection ends. Test for them with [errors.Is].
var (
	ErrClosed   = errors.New("the bridge is closed")
	ErrProtocol = errors.New("bridge protocol violation")
	ErrTooLarge = errors.New("bridge message too large")
	ErrTooDeep  = errors.New("bridge message nested too deeply")
)

// Codes for an [Error]. The first three are JSON-RPC's own.
const (
	CodeMethodNotFound = -32601
	CodeInvalidParams  = -32602
	CodeInternal       = -32603
	CodeFailed         = -32000 // the method ran and failed
	CodeOverloaded     = -32001 // the request was refused unread; see Limits.Requests
	CodeCanceled       = -32002 // the method stopped because its caller asked
)

// An Error is the answer to a call that failed. The connection stays usable.
type Error struct {
	Code    int             `json:"code"`
	Message string          `json:"message"`
	Data    json.RawMessage `json:"data,omitempty"`
}

func (e *Error) Error() string { return e.Message }

// MethodNotFound is the answer to a request for a method that is not served.
func MethodNotFound(method string) *Error {
	return &Error{Code: CodeMethodNotFound, Message: "no such method: " + method}
}
