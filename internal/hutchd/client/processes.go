package client

import (
	"context"
	"io"
	"net/http"

	"github.com/hutch-sandbox/hutch/api"
)

// inputPiece is the most that one write to a process has.
const inputPiece = 256 << 10

// Process is an interactive process in a machine. Its methods may be called at the same time, and Run once.
type Process struct {
	server  Server
	machine string
	request api.ProcessRequest
}

// NewProcess gives one that has not been started.
func (s Server) NewProcess(machine string, request api.ProcessRequest) *Process {
	request.ID = "shell-" + newID()
	return &Process{s, machine, request}
}

// Run starts the process once, and follows it to its end. If the stream breaks it attaches again, and calls Attached again.
func (p *Process) Run(ctx context.Context, stream api.ProcessStream) (api.ProcessExit, error) {
	started, attached := false, stream.Attached
	stream.Stdout, stream.Stderr = final(stream.Stdout), final(stream.Stderr)
	stream.Attached = func(pid int) {
		started = true
		attached(pid)
	}
	return inTurn(ctx, p.server, "reach "+p.machine, func(c *api.Client) (api.ProcessExit, error) {
		if started { // a start would run it anew, once the machine has forgotten it
			return c.AttachProcess(ctx, p.machine, p.request.ID, stream)
		}
		return c.RunProcess(ctx, p.machine, p.request, stream)
	})
}

// Feed writes each byte of input to the process once, and then ends its stdin, unless it has a terminal. It gives nil
// if the process takes no more.
func (p *Process) Feed(ctx context.Context, input io.Reader) error {
	for buffer := make([]byte, inputPiece); ; {
		n, end := input.Read(buffer)
		switch err := p.write(ctx, buffer[:n], end == io.EOF && p.request.Terminal == nil); {
		case isOver(err):
			return nil
		case err != nil:
			return err
		case end == io.EOF:
			return nil
		case end != nil:
			return end
		}
	}
}

func (p *Process) write(ctx context.Context, data []byte, last bool) error {
	for more := len(data) > 0 || last; more; more = len(data) > 0 {
		input := api.ProcessInput{Data: data, Key: newID(), Close: last}
		err := p.ask(ctx, func(c *api.Client) error {
			taken, err := c.WriteProcess(ctx, p.machine, p.request.ID, input)
			data = input.Data[taken:]
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// Resize changes the size of its terminal.
func (p *Process) Resize(ctx context.Context, size api.TerminalSize) error {
	return p.ask(ctx, func(c *api.Client) error { return c.ResizeProcess(ctx, p.machine, p.request.ID, size) })
}

// Signal sends a signal, by Linux's number, unless the process has ended.
func (p *Process) Signal(ctx context.Context, number int) error {
	if err := p.ask(ctx, func(c *api.Client) error { return c.SignalProcess(ctx, p.machine, p.request.ID, number) }); !isOver(err) {
		return err
	}
	return nil
}

// ask leaves it to Run to say that the server is away.
func (p *Process) ask(ctx context.Context, request func(*api.Client) error) error {
	quiet := p.server
	quiet.Say, quiet.Patience = nil, -1
	_, err := inTurn(ctx, quiet, "", func(c *api.Client) (none struct{}, _ error) { return none, request(c) })
	return err
}

// isOver says that the process has ended, or closed its input, or that its machine has ended.
func isOver(err error) bool {
	return refusedWith(err, http.StatusNotFound) || refusedWith(err, http.StatusConflict)
}
