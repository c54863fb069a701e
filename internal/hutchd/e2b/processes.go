package e2b

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strconv"
	"syscall"

	"github.com/hutch-sandbox/hutch/internal/agent/process"
	"github.com/hutch-sandbox/hutch/internal/agent/rpc"
)

func (h *Handler) routeProcesses() {
	const service = "/process.Process/"
	serverStream(h, service+"Start", h.startProcess)
	serverStream(h, service+"Connect", h.connectToProcess)
	unary(h, service+"List", Brief, h.listProcesses)
	unary(h, service+"Update", Brief, resizeTerminal)
	unary(h, service+"SendInput", Brief, h.sendInput)
	clientStream(h, service+"StreamInput", streamInput)
	unary(h, service+"SendSignal", Brief, sendSignal)
	unary(h, service+"CloseStdin", Brief, closeStdin)
}

type processConfig struct {
	Cmd  string            `json:"cmd"`
	Args []string          `json:"args,omitempty"`
	Envs map[string]string `json:"envs,omitempty"`
	Cwd  string            `json:"cwd,omitempty"`
}

type ptyConfig struct {
	Size process.Size `json:"size"`
}

type startProcessRequest struct {
	Process processConfig `json:"process"`
	PTY     *ptyConfig    `json:"pty"`
	Tag     string        `json:"tag"`
	Stdin   *bool         `json:"stdin"` // SDKs that do not know this field expect one
}

// startProcess takes the call's deadline for the process's limit on time. The call's end does nothing to the process.
func (h *Handler) startProcess(ctx context.Context, v *visit, in *startProcessRequest, send func(*processMessage) error) error {
	request := process.StartRequest{
		Argv: append([]string{in.Process.Cmd}, in.Process.Args...), Dir: v.absolute(in.Process.Cwd), Env: v.variables(in.Process.Envs),
		Tag: in.Tag, Stdin: in.Stdin == nil || *in.Stdin,
	}
	request.TimeoutMs, _ = strconv.ParseInt(v.header.Get("Connect-Timeout-Ms"), 10, 64) // Connect has refused one that is no number
	if in.PTY != nil {
		request.Terminal = &in.PTY.Size
	}
	attachment, err := despitePause(ctx, h, v, func() (*process.Attachment, error) { return process.Start(ctx, v.agent, request) })
	if err != nil {
		return err
	}
	return h.relayProcess(ctx, v, attachment, send)
}

// selection is the part of a request that names a process.
type selection struct {
	Process process.Selector `json:"process"`
}

func (h *Handler) connectToProcess(ctx context.Context, v *visit, in *selection, send func(*processMessage) error) error {
	attachment, err := process.Attach(ctx, v.agent, in.Process)
	if err != nil {
		return err
	}
	return h.relayProcess(ctx, v, attachment, send)
}

type processList struct {
	Processes []processInfo `json:"processes"`
}

type processInfo struct {
	Config processConfig `json:"config"`
	PID    int           `json:"pid"`
	Tag    string        `json:"tag,omitempty"`
}

func (h *Handler) listProcesses(ctx context.Context, v *visit, _ *rpc.None) (*processList, error) {
	const weight = 4 * process.MaxList // as it is read, decoded, and encoded again
	if err := h.Take(ctx, weight); err != nil {
		return nil, err
	}
	infos, err := process.List.Call(ctx, v.agent, rpc.None{})
	list := &processList{Processes: []processInfo{}}
	for _, info := range infos {
		config := processConfig{Envs: info.Env, Cwd: info.Dir}
		if len(info.Argv) > 0 { // a container's agent is within its guest's reach
			config.Cmd, config.Args = info.Argv[0], info.Argv[1:]
		}
		list.Processes = append(list.Processes, processInfo{config, info.PID, info.Tag})
	}
	return list, err
}

type updateRequest struct {
	selection
	PTY ptyConfig `json:"pty"`
}

func resizeTerminal(ctx context.Context, v *visit, in *updateRequest) (*rpc.None, error) {
	none, err := process.Resize.Call(ctx, v.agent, process.ResizeRequest{Selector: in.Process, Size: in.PTY.Size})
	return &none, err
}

// processInput has one of its fields. A process has either a terminal or a stdin, and gets both kinds there.
type processInput struct {
	Stdin []byte `json:"stdin"`
	PTY   []byte `json:"pty"`
}

func (i processInput) data() []byte { return append(i.Stdin, i.PTY...) }

type sendInputRequest struct {
	selection
	Input processInput `json:"input"`
}

func (h *Handler) sendInput(ctx context.Context, v *visit, in *sendInputRequest) (*rpc.None, error) {
	data := in.Input.data()
	if err := h.Take(ctx, 3*int64(min(len(data), process.MaxInput))); err != nil { // on its way to the agent
		return nil, err
	}
	return &rpc.None{}, process.Write(ctx, v.agent, in.Process, data)
}

// streamInputMessage has one of these fields, or else is a keepalive.
type streamInputMessage struct {
	Start *selection `json:"start"`
	Data  *struct {
		Input processInput `json:"input"`
	} `json:"data"`
}

func streamInput(ctx context.Context, v *visit, receive func() (*streamInputMessage, error)) (*rpc.None, error) {
	var target *selection
	for {
		message, err := receive()
		switch {
		case errors.Is(err, io.EOF):
			return &rpc.None{}, nil
		case err != nil:
		case message.Start != nil:
			target = message.Start
			err = process.Write(ctx, v.agent, target.Process, nil) // so that a wrong choice is refused at once
		case message.Data != nil && target == nil:
			err = refuse(http.StatusBadRequest, "a stream of input must begin with a start event, which names the process")
		case message.Data != nil:
			err = process.Write(ctx, v.agent, target.Process, message.Data.Input.data())
		}
		if err != nil {
			return nil, err
		}
	}
}

type signalRequest struct {
	selection
	Signal json.RawMessage `json:"signal"`
}

// signals has the protocol's two, by name and by number as JSON allows.
var signals = map[string]syscall.Signal{`"SIGNAL_SIGTERM"`: 15, "15": 15, `"SIGNAL_SIGKILL"`: 9, "9": 9}

func sendSignal(ctx context.Context, v *visit, in *signalRequest) (*rpc.None, error) {
	signal, known := signals[string(in.Signal)]
	if !known {
		return nil, refuse(http.StatusBadRequest, "the signal is %.100s, and must be SIGNAL_SIGTERM or SIGNAL_SIGKILL", cmp.Or(string(in.Signal), "missing"))
	}
	none, err := process.Signal.Call(ctx, v.agent, process.SignalRequest{Selector: in.Process, Signal: signal})
	return &none, err
}

func closeStdin(ctx context.Context, v *visit, in *selection) (*rpc.None, error) {
	none, err := process.CloseStdin.Call(ctx, v.agent, in.Process)
	return &none, err
}
