// Package protocol holds the messages between an SDK and `hutch sidecar`. docs/sidecar.md specifies how they travel.
//
// The SDKs' types are generated from these, comments included, so a comment speaks to the reader of any language.
// A field is optional if it is omitempty or omitzero.
package protocol

//go:generate go run ../typegen ../../../sdk

import "encoding/json"

// Version is raised only by a change that an earlier client could not live with.
const Version = 1

// MaxMessage is the size in bytes of the largest message. V8 has no string of 512 MiB.
const MaxMessage = 480 << 20

// MaxDepth is the deepest nesting of a value that a client may send.
const MaxDepth = 500

// Method is the name of a request that a client may send.
type Method[Params, Result any] string

// MethodInvoke is all that the sidecar sends: a request for a [Func], and a notification for a [Listener].
const MethodInvoke = "invoke"

// Invoke is the parameter of the method invoke.
type Invoke struct {
	Func     int64 `json:"func"`
	Argument any   `json:"argument"`
}

// Func is a function of the client's, by a number that the client chose. Zero means none.
type Func[Argument, Result any] int64

// Listener is like a Func, and gives no answer. It hears of events in order.
type Listener[Event any] int64

// Reader gives the next piece of a stream, of any size, and an empty one at its end. It is called once at a time.
type Reader = Func[None, Piece]

// Writer takes the next piece of a stream, and answers when it is ready for more. It is called once at a time.
type Writer = Func[Piece, None]

// Piece is a part of a stream.
type Piece struct {
	Data []byte `json:"data"`
}

// None is the argument or the result that says nothing.
type None struct{}

// Handle names something that lasts beyond a request, until it is closed.
type Handle int64

// Name is that of a draft or an image. It cannot be empty, so that an unset variable never leads to writing in place.
type Name string

// Held names a handle.
type Held struct {
	Handle Handle `json:"handle"`
}

// Close ends what a handle names, and answers once it is gone. Closing twice is no error.
const Close Method[Held, None] = "close"

// Failure is the data of an error, in either direction.
type Failure struct {
	// Code says what kind of failure it is: one of the sidecar's own, a run's, a plugin's, or a tool's choice.
	Code string `json:"code,omitempty"`
	// Stack is that of a plugin's exception, in the plugin's own files.
	Stack string `json:"stack,omitempty"`
	// Status is the HTTP status with which hutchd refused.
	Status int `json:"status,omitempty"`
	// File, Field, Line and Column are the place of a fault in a template or a file, as far as it is known.
	File   string `json:"file,omitempty"`
	Field  string `json:"field,omitempty"`
	Line   int    `json:"line,omitempty"`
	Column int    `json:"column,omitempty"`
	// Paths are the files of a conflict.
	Paths []string `json:"paths,omitempty"`
	// InDoubt, from a tool, says that the call may have taken effect all the same.
	InDoubt bool `json:"inDoubt,omitempty"`
}

// FailureCode is a failure of the sidecar's own.
type FailureCode string

// The codes of a [Failure] that are not a run's, a plugin's or a tool's.
const (
	Invalid         FailureCode = "invalid"          // the request is at fault
	Closed          FailureCode = "closed"           // the handle has been closed
	VersionMismatch FailureCode = "version_mismatch" // the client speaks another protocol
	Canceled        FailureCode = "canceled"         // the client asked for that
	BadTemplate     FailureCode = "bad_template"     // a template cannot be rendered
	Refused         FailureCode = "refused"          // hutchd answered with an error
	Unreachable     FailureCode = "unreachable"      // nothing answers there
	NotFound        FailureCode = "not_found"        // there is no such draft or image
	Busy            FailureCode = "busy"             // a sandbox or another request is using the draft
	Conflict        FailureCode = "conflict"         // the host has changed files that the draft changes too
	Denied          FailureCode = "denied"           // a registry wants a login, or refuses it
	Failed          FailureCode = "failed"           // any other
)

// Value is any JSON. An object with the one member $bytes stands for binary data, in base64.
type Value = json.RawMessage
