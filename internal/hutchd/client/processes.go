package client

import (
	"context"
	"io"
	"net/http"
	"strconv"

	"github.com/hutch-sandbox/hutch/api"
)

// inputPiece is the most that one write to a process has.
const inputPiece = 256 << 10

// Process is an interactive process in a machine. Only Run may be called until that has called Attached.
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
	buffer := make([]byte, inputPiece)
	for count := 0; ; count++ {
		n, end := input.Read(buffer)
		piece := api.ProcessInput{Data: buffer[:n], Key: strconv.Itoa(count), Close: end == io.EOF && p.request.Terminal == nil}
		if n > 0 || piece.Close {
			err := p.ask(ctx, func(c *api.Client) error { return c.WriteProcess(ctx, p.machine, p.request.ID, piece) })
			if isOver(err) {
				return nil
			} else if err != nil {
				return err
			}
		}
		if end == io.EOF {
			return nil
		} else if end != nil {
			return end
		}
	}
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

// ask leaves it to Run to say that the server is away. A process that does not read its input looks the same.
func (p *Process) ask(ctx context.Context, request func(*api.Client) error) error {
	quiet := p.server
	quiet.Say, quiet.Patience = nil, -1
	_, err := inTurn(ctx, quiet, "", func(c *api.Client) (none struct{}, _ error) { return none, request(c) })
	return err
}

func isOver(err error) bool {
	return refusedWith(err, http.StatusNotFound) || refusedWith(err, http.StatusConflict)
}
