package process

import (
	"fmt"
	"syscall"

	"github.com/hutch-sandbox/hutch/internal/agent/rpc"
)

// The limits of a request, and of a machine's processes.
const (
	MaxRunning   = 256                        // processes at once, counting those that have ended and left others behind
	MaxTerminals = 64                         // of those, with a terminal
	MaxReaders   = 32                         // of one process
	MaxCommand   = 1 << 20                    // bytes of one process's arguments, directory and variables
	MaxName      = 256                        // bytes of an id or a tag
	MaxInput     = 1 << 20                    // bytes in one [InputRequest]
	MaxList      = MaxRunning * (maxInfo + 1) // bytes in the answer of [List]
	MaxChunk     = 32 << 10                   // bytes in one [Event]
)

// maxInfo bounds the JSON of an [Info].
const maxInfo = 4 << 10

// The methods. Each is refused with status 404 if it selects no process, or one that has ended and is not merely to be
// attached to, and with 409 if the process cannot do what is asked.
const (
	// start and attach are opened by [Start] and [Attach].
	start  rpc.Stream[StartRequest] = "/processes/start"
	attach rpc.Stream[Selector]     = "/processes/attach"
	// input is called by [WriteOnce].
	input rpc.Method[InputRequest, inputAnswer] = "/processes/input"

	// List gives the processes that are running, oldest first.
	List rpc.Method[rpc.None, []Info] = "/processes/list"
	// CloseStdin brings a process's stdin to its end. A terminal has no such end: type Ctrl-D.
	CloseStdin rpc.Method[Selector, rpc.None] = "/processes/close-stdin"
	// Resize changes the size of a process's terminal.
	Resize rpc.Method[ResizeRequest, rpc.None] = "/processes/resize"
	// Signal sends a signal to a process's group. SIGKILL ends all of its descendants. It does not wait for the delivery.
	Signal rpc.Method[SignalRequest, rpc.None] = "/processes/signal"
	// Pause freezes or thaws every process of the machine's commands, and the clocks of their time limits, though
	// not those of execs. It may be repeated. While the machine is paused, a start is refused with status 409.
	Pause rpc.Method[PauseRequest, rpc.None] = "/processes/pause"
)

// StartRequest describes a process to start.
type StartRequest struct {
	// ID makes the request safe to repeat: if the agent still knows a process with it, the caller is attached to that.
	ID   string            `json:"id,omitempty"`
	Argv []string          `json:"argv"`
	Dir  string            `json:"dir,omitempty"` // absolute; by default where the machine's execs start
	Env  map[string]string `json:"env,omitempty"` // laid over the machine's
	Tag  string            `json:"tag,omitempty"` // a name to select it by
	// Stdin gives it a pipe to read, in place of /dev/null.
	Stdin bool `json:"stdin,omitempty"`
	// Terminal, if not nil, gives it a pty as its controlling terminal and as all three streams.
	Terminal *Size `json:"terminal,omitempty"`
	// TimeoutMs is how long it may run before it is killed with its descendants. With 0 only the machine's limit holds.
	TimeoutMs int64 `json:"timeoutMs,omitempty"`
}

// Size is a terminal's, in characters.
type Size struct {
	Cols uint16 `json:"cols"`
	Rows uint16 `json:"rows"`
}

// Selector names a process by one of its fields. Of several that match, it means the latest that still runs, or else
// the latest.
type Selector struct {
	PID int    `json:"pid,omitempty"` // as the machine's commands see it
	Tag string `json:"tag,omitempty"`
}

func (s Selector) String() string {
	if s.Tag != "" {
		return fmt.Sprintf("tag %.100q", s.Tag)
	}
	return fmt.Sprint("pid ", s.PID)
}

// Info describes a running process.
type Info struct {
	PID      int               `json:"pid"`
	Tag      string            `json:"tag,omitempty"`
	Argv     []string          `json:"argv"`
	Dir      string            `json:"dir"`
	Env      map[string]string `json:"env,omitempty"` // those of its request
	Terminal bool              `json:"terminal,omitempty"`
	// Cut says that the description was too long, and has lost its variables and the end of its arguments.
	Cut bool `json:"cut,omitempty"`
}

// InputRequest has bytes for a process's stdin or terminal.
type InputRequest struct {
	Selector
	ID   string `json:"id"` // tells a request that is sent again from a new one
	Data []byte `json:"data"`
}

// inputAnswer counts the bytes that the process took. They are fewer than were sent if it read no more in time.
type inputAnswer struct {
	Taken int `json:"taken"`
}

// ResizeRequest is the request of [Resize].
type ResizeRequest struct {
	Selector
	Size Size `json:"size"`
}

// SignalRequest is the request of [Signal].
type SignalRequest struct {
	Selector
	Signal syscall.Signal `json:"signal"` // by Linux's numbers
}

// PauseRequest is the request of [Pause].
type PauseRequest struct {
	Paused bool `json:"paused"`
}
