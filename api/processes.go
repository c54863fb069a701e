package api

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"iter"
	"net/http"
	"net/url"
	"strconv"

	"github.com/hutch-sandbox/hutch/remote/wire"
)

// ProcessRequest asks for an interactive process in a running machine. Unlike an exec it answers at once and may have a
// terminal, and neither it nor its output is stored.
type ProcessRequest struct {
	ID       string            `json:"id" doc:"Names the process within its machine, and makes the request safe to repeat. Up to 200 letters, digits and . _ - : @ =, starting with a letter or a digit."`
	Command  []string          `json:"command,omitempty" doc:"An argv, or one string for sh -c. Without it, bash, or else sh."`
	Cwd      string            `json:"cwd,omitempty" maxLength:"4096" doc:"An absolute path."`
	Env      map[string]string `json:"env,omitempty" doc:"Laid over the variables of the machine, and those of a sandbox."`
	Terminal *TerminalSize     `json:"terminal,omitempty" doc:"Gives it a terminal, whose output comes as stdout. Without it, it has three pipes."`
}

// TerminalSize is in characters.
type TerminalSize struct {
	Cols uint16 `json:"cols" minimum:"1" maximum:"65535"`
	Rows uint16 `json:"rows" minimum:"1" maximum:"65535"`
}

// ProcessExit is how a process ended.
type ProcessExit struct {
	Code  int           `json:"code" doc:"128+N after signal N."`
	Error *wire.Problem `json:"error,omitempty" doc:"Why it was killed, if a limit did that."`
}

// ProcessStream takes what a process does. Any field may be nil.
type ProcessStream struct {
	Stdout, Stderr io.Writer
	// Attached is called first, with the pid that the machine's commands see.
	Attached func(pid int)
	// Lost is called where output is missing, because its reader was absent or slow for too long.
	Lost func()
}

// ProcessInput is one write to a process's stdin or terminal.
type ProcessInput struct {
	Data  []byte // at most 1 MiB
	Key   string // if it is that of the write before, this is a repeat, and nothing is written twice
	Close bool   // ends stdin, if all of the data is taken
}

func processPath(machine, id string) string {
	return machinePath(machine) + "/processes/" + url.PathEscape(id)
}

// RunProcess starts a process, and delivers its output until it ends. After an error the process may live on: if
// Attached has been called, go on with [Client.AttachProcess], and otherwise repeat this.
func (c *Client) RunProcess(ctx context.Context, machine string, request ProcessRequest, stream ProcessStream) (ProcessExit, error) {
	// Marshalling would replace what is not UTF-8, and another command would run.
	if err := (wire.Request{ExecID: "-", Command: append([]string{"-"}, request.Command...), Cwd: request.Cwd, Env: request.Env}).Validate(); err != nil {
		return ProcessExit{}, &Error{http.StatusUnprocessableEntity, err.Error()}
	}
	return stream.deliver(c.events(ctx, http.MethodPost, machinePath(machine)+"/processes", nil, request))
}

// AttachProcess is [Client.RunProcess] for one that is running, or has lately ended. It begins with the output that the
// machine has sent to no reader, so what was on its way when a stream broke is lost.
func (c *Client) AttachProcess(ctx context.Context, machine, id string, stream ProcessStream) (ProcessExit, error) {
	return stream.deliver(c.events(ctx, http.MethodGet, processPath(machine, id)+"/events", nil, nil))
}

func (s ProcessStream) deliver(events iter.Seq2[event, error]) (exit ProcessExit, _ error) {
	for event, err := range events {
		switch {
		case err != nil:
		case event.kind == "exit":
			err = json.Unmarshal(event.data, &exit)
			return exit, err
		case event.kind == "attached" && s.Attached != nil:
			var process struct{ PID int }
			if err = json.Unmarshal(event.data, &process); err == nil {
				s.Attached(process.PID)
			}
		case event.kind == "lost" && s.Lost != nil:
			s.Lost()
		default:
			err = event.writeOutput(s.Stdout, s.Stderr)
		}
		if err != nil {
			return exit, err
		}
	}
	return exit, errCut
}

// WriteProcess sends input to a process, and gives how many bytes it took. If it is slow to read, that may be fewer
// than were sent: send the rest with a new key.
func (c *Client) WriteProcess(ctx context.Context, machine, id string, input ProcessInput) (taken int, _ error) {
	query := url.Values{"key": {input.Key}, "close": {strconv.FormatBool(input.Close)}}
	answer, err := call[struct{ Taken int }](ctx, c, http.MethodPost, processPath(machine, id)+"/stdin", query, bytes.NewReader(input.Data))
	return max(0, min(answer.Taken, len(input.Data))), err
}

// ResizeProcess changes the size of a process's terminal.
func (c *Client) ResizeProcess(ctx context.Context, machine, id string, size TerminalSize) error {
	_, err := call[struct{}](ctx, c, http.MethodPut, processPath(machine, id)+"/terminal", nil, size)
	return err
}

// SignalProcess sends a signal, by Linux's number for it, to a process's group. 9 kills all of its descendants too.
func (c *Client) SignalProcess(ctx context.Context, machine, id string, signal int) error {
	_, err := call[struct{}](ctx, c, http.MethodPost, processPath(machine, id)+"/signal", url.Values{"number": {strconv.Itoa(signal)}}, nil)
	return err
}
