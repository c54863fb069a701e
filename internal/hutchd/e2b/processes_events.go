package e2b

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/hutch-sandbox/hutch/internal/agent/process"
	"github.com/hutch-sandbox/hutch/internal/hutchd/sandboxes"
	"github.com/hutch-sandbox/hutch/internal/sys/budget"
)

type processMessage struct {
	Event processEvent `json:"event"`
}

// processEvent has one of its fields.
type processEvent struct {
	Start     *processStart  `json:"start,omitempty"`
	Data      *processOutput `json:"data,omitempty"`
	End       *processEnd    `json:"end,omitempty"`
	Keepalive *struct{}      `json:"keepalive,omitempty"`
}

type processStart struct {
	PID int `json:"pid"`
}

// processOutput has one of its fields.
type processOutput struct {
	Stdout []byte `json:"stdout,omitempty"`
	Stderr []byte `json:"stderr,omitempty"`
	PTY    []byte `json:"pty,omitempty"`
}

type processEnd struct {
	ExitCode int    `json:"exitCode"`
	Exited   bool   `json:"exited"` // and was not killed at a limit
	Status   string `json:"status"`
	Error    string `json:"error,omitempty"` // the message of an SDK's exception
}

// relayProcess sends a process's events until its end, and closes the attachment.
func (h *Handler) relayProcess(ctx context.Context, v *visit, attachment *process.Attachment, send func(*processMessage) error) error {
	defer func() { _ = attachment.Close() }()
	silence := v.keepalive()
	account := budget.Of(ctx)
	for out := (processEvent{Start: &processStart{attachment.PID}}); ; {
		if out != (processEvent{}) {
			if err := send(&processMessage{out}); err != nil || out.End != nil {
				return err
			}
		}
		account.Clear()
		if !attachment.Await(silence) {
			out = processEvent{Keepalive: &struct{}{}}
			continue
		}
		event, err := attachment.Next()
		if err != nil {
			return h.explainBreak(ctx, err)
		}
		if err := account.Take(ctx, 4*int64(len(event.Data))); err != nil { // as base64, and as a frame
			return err
		}
		out = showEvent(event)
	}
}

// showEvent gives nothing for output that was skipped, of which the protocol cannot tell.
func showEvent(event process.Event) processEvent {
	switch event.Kind {
	case process.Stdout:
		return processEvent{Data: &processOutput{Stdout: event.Data}}
	case process.Stderr:
		return processEvent{Data: &processOutput{Stderr: event.Data}}
	case process.Terminal:
		return processEvent{Data: &processOutput{PTY: event.Data}}
	case process.Ended:
		exit := event.Exit
		end := &processEnd{ExitCode: exit.Code, Exited: exit.Error == nil, Status: fmt.Sprint("exit status ", exit.Code)}
		if exit.Error != nil {
			end.Error = exit.Error.Code + ": " + exit.Error.Message
		} else if exit.Code != 0 {
			end.Error = end.Status
		}
		return processEvent{End: end}
	}
	return processEvent{}
}

// explainBreak gives the answer when an agent's stream has ended before its process.
func (h *Handler) explainBreak(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if cause := h.unlessGone(ctx, err); cause != err {
		return cause
	}
	if errors.Is(h.confirm(ctx, visitOf(ctx).sandbox), sandboxes.ErrStored) {
		return refuse(http.StatusConflict, "the sandbox was paused to disk, which has ended its processes; start the command again")
	}
	return refuse(http.StatusBadGateway, "the process's output broke off: the sandbox has stopped, or this client read nothing for 30s; connect again")
}
