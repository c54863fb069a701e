// Package interpreter runs cells of code in contexts that keep their state. A context is one kernel: a process of
// python3, node or bash in the sandbox, which is started on first use and needs no file there.
//
// A kernel reads its own source, and then each cell, from standard input. It answers with frames among whatever else
// is printed; frames.go has their format. A kernel is the guest's, so all that it sends is bounded and checked.
package interpreter

import (
	"encoding/json"
	"time"

	"github.com/hutch-sandbox/hutch/internal/agent/rpc"
)

// The limits.
const (
	MaxCode     = 1 << 20 // bytes of a cell's code and variables
	MaxResult   = 8 << 20 // bytes of one result or error, as JSON
	MaxContexts = 16      // of a machine, besides the default ones
	MaxCells    = 64      // that are running or waiting in a machine

	// Grace is how long an interrupted cell may go on, while its machine is not paused, before its kernel is killed.
	Grace = 5 * time.Second
)

// The methods. Those that name a context are refused with status 404 if there is none.
const (
	// Create makes a context and starts its kernel.
	Create rpc.Method[Settings, Context] = "/interpreter/create"
	// List gives the contexts, oldest first. A default one is among them once it has been used.
	List rpc.Method[rpc.None, []Context] = "/interpreter/list"
	// Remove kills a context's kernel, and all that it has started. Its cells end with an error.
	Remove rpc.Method[Selector, rpc.None] = "/interpreter/remove"
	// Restart is like Remove, but the context stays, and the cells that wait get a new kernel.
	Restart rpc.Method[Selector, rpc.None] = "/interpreter/restart"

	// Execute runs a cell after the earlier ones of its context. The agent sends each [Event] as a line of JSON, and
	// [End] last. The caller may send [Interrupt]. If it only goes away, the cell runs on and its events are dropped.
	Execute rpc.Stream[Cell] = "/interpreter/execute"
)

// Interrupt is the byte that interrupts a cell, or withdraws one that is still waiting.
const Interrupt = 'i'

// End is the last line of a cell's events.
const End = `{"type":"end_of_execution"}` + "\n"

// Settings say how a kernel is started.
type Settings struct {
	Language string            `json:"language,omitempty"` // python if empty
	Dir      string            `json:"dir"`                // absolute
	Env      map[string]string `json:"env,omitempty"`
}

// Context describes one.
type Context struct {
	ID       string `json:"id"`
	Language string `json:"language"`
	Dir      string `json:"cwd"`
}

// Selector names a context.
type Selector struct {
	ID string `json:"id"`
}

// Cell is code to run.
type Cell struct {
	Code string            `json:"code"`
	Env  map[string]string `json:"env,omitempty"` // for this cell alone

	Context string `json:"context,omitempty"`
	// Default chooses the language's default context if Context is empty, and makes it if need be.
	Default Settings `json:"default"`
}

// Event is something that a cell has done.
type Event struct {
	Type      string  `json:"type"`                // stdout, stderr, result, error, number_of_executions or end_of_execution
	Text      *string `json:"text,omitempty"`      // what was printed, or a result as plain text
	Timestamp int64   `json:"timestamp,omitempty"` // of printing, in nanoseconds since 1970
	Count     int     `json:"execution_count,omitempty"`
	*Result
	*Failure
}

// Result is a value that a cell shows, in each form that it has. Images and PDF are in base64.
type Result struct {
	Main       bool   `json:"is_main_result"` // it is the last expression's
	HTML       string `json:"html,omitempty"`
	Markdown   string `json:"markdown,omitempty"`
	LaTeX      string `json:"latex,omitempty"`
	JavaScript string `json:"javascript,omitempty"`
	SVG        string `json:"svg,omitempty"`
	PNG        string `json:"png,omitempty"`
	JPEG       string `json:"jpeg,omitempty"`
	PDF        string `json:"pdf,omitempty"`

	JSON  json.RawMessage `json:"json,omitempty"`
	Data  json.RawMessage `json:"data,omitempty"`  // a table's columns, by name
	Extra json.RawMessage `json:"extra,omitempty"` // other forms, by media type
}

// Failure is an error of a cell's code, or of its kernel.
type Failure struct {
	Name      string `json:"name"`
	Value     string `json:"value"`
	Traceback string `json:"traceback"`
}

// Error makes a Failure the cause of a kernel's end.
func (f *Failure) Error() string { return f.Value }

// failure makes one that has no frames to show.
func failure(name, value string) *Failure {
	return &Failure{Name: name, Value: value, Traceback: name + ": " + value}
}
