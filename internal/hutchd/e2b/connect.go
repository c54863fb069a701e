package e2b

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"

	"connectrpc.com/connect"

	"github.com/hutch-sandbox/hutch/internal/sys/budget"
)

// maxMessage bounds one message of a Connect procedure, in bytes.
const maxMessage = 16 << 20

// jsonCodec lets procedures take plain structs. In protobuf's JSON, bytes are base64 and 64-bit integers are strings.
type jsonCodec string

func (c jsonCodec) Name() string                           { return string(c) }
func (jsonCodec) Marshal(message any) ([]byte, error)      { return json.Marshal(message) }
func (jsonCodec) Unmarshal(data []byte, message any) error { return json.Unmarshal(data, message) }

// Compression is left out, since a small body could then take much memory before any budget knew.
var connectOptions = connect.WithHandlerOptions(
	connect.WithCodec(jsonCodec("json")), connect.WithCodec(jsonCodec("json; charset=utf-8")),
	connect.WithReadMaxBytes(maxMessage), connect.WithCompression("gzip", nil, nil),
)

// unary adds a procedure, such as "/process.Process/List".
func unary[In, Out any](h *Handler, procedure string, stay Stay, handle func(context.Context, *visit, *In) (*Out, error)) {
	h.oneMessage(procedure, stay, connect.NewUnaryHandlerSimple(procedure, func(ctx context.Context, in *In) (*Out, error) {
		out, err := handle(ctx, visitOf(ctx), in)
		return out, h.connectError(ctx, err)
	}, connectOptions))
}

// serverStream adds a procedure that answers with many messages. Each is flushed. The context has the deadline of
// Connect-Timeout-Ms, and an account in the budget's share for streams.
func serverStream[In, Out any](h *Handler, procedure string, handle func(ctx context.Context, v *visit, in *In, send func(*Out) error) error) {
	h.oneMessage(procedure, Lasting, connect.NewServerStreamHandlerSimple(procedure, func(ctx context.Context, in *In, stream *connect.ServerStream[Out]) error {
		return h.connectError(ctx, handle(h.Streaming(ctx), visitOf(ctx), in, stream.Send))
	}, connectOptions))
}

// clientStream adds a procedure that takes many messages, with any time between them. receive gives io.EOF after the last.
func clientStream[In, Out any](h *Handler, procedure string, handle func(ctx context.Context, v *visit, receive func() (*In, error)) (*Out, error)) {
	handler := connect.NewClientStreamHandlerSimple(procedure, func(ctx context.Context, stream *connect.ClientStream[In]) (*Out, error) {
		out, err := handle(ctx, visitOf(ctx), func() (*In, error) {
			budget.Of(ctx).Clear() // of the message before
			if stream.Receive() {
				return stream.Msg(), nil
			} else if stream.Err() != nil {
				return nil, stream.Err()
			}
			return nil, io.EOF
		})
		return out, h.connectError(ctx, err)
	}, connectOptions)
	h.inside("POST "+procedure, Lasting, func(w http.ResponseWriter, r *http.Request) error {
		if patient, ok := w.(interface{ AwaitBody() }); ok {
			patient.AwaitBody()
		}
		r.Body = countedBody{r.Body, r.Context()}
		handler.ServeHTTP(w, r)
		return nil
	})
}

// countedBody counts what is read, and the copies that decoding makes of it.
type countedBody struct {
	io.ReadCloser
	ctx context.Context
}

func (b countedBody) Read(data []byte) (int, error) {
	n, err := b.ReadCloser.Read(data)
	if refused := budget.Of(b.ctx).Take(b.ctx, 4*int64(n)); refused != nil {
		return 0, refused
	}
	return n, err
}

// oneMessage reads a request within the budget before Connect decodes it.
func (h *Handler) oneMessage(procedure string, stay Stay, handler http.Handler) {
	h.inside("POST "+procedure, stay, func(w http.ResponseWriter, r *http.Request) error {
		body, err := h.readMessage(r)
		if err != nil {
			return err
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		handler.ServeHTTP(w, r)
		return nil
	})
}

// readMessage gives the whole body. In a stream's request the JSON follows five bytes of framing.
func (h *Handler) readMessage(r *http.Request) ([]byte, error) {
	var frame []byte
	if isStream(r) {
		frame = make([]byte, 5)
		if _, err := io.ReadFull(r.Body, frame); err != nil {
			return nil, refuse(http.StatusBadRequest, "the request has no message")
		}
	}
	text, err := h.ReadJSON(r, maxMessage)
	return append(frame, text...), err
}

func isStream(r *http.Request) bool {
	return strings.HasPrefix(r.Header.Get("Content-Type"), "application/connect+")
}

// isProcedure says whether a request's errors must be Connect's.
func isProcedure(r *http.Request) bool {
	return isStream(r) || r.Header.Get("Connect-Protocol-Version") != ""
}

var connectCodes = map[int]connect.Code{
	http.StatusBadRequest:            connect.CodeInvalidArgument,
	http.StatusUnauthorized:          connect.CodeUnauthenticated,
	http.StatusForbidden:             connect.CodePermissionDenied,
	http.StatusNotFound:              connect.CodeNotFound,
	http.StatusConflict:              connect.CodeFailedPrecondition,
	http.StatusGone:                  connect.CodeNotFound,
	http.StatusRequestEntityTooLarge: connect.CodeInvalidArgument,
	http.StatusTooManyRequests:       connect.CodeResourceExhausted,
	http.StatusInsufficientStorage:   connect.CodeResourceExhausted,
	http.StatusNotImplemented:        connect.CodeUnimplemented,
	http.StatusBadGateway:            connect.CodeUnavailable,
	http.StatusServiceUnavailable:    connect.CodeUnavailable,
}

// connectError gives the code for an error's status. One that has a code of Connect's keeps it.
func (h *Handler) connectError(ctx context.Context, err error) error {
	switch {
	case err == nil, errors.As(err, new(*connect.Error)):
		return err
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return connect.NewError(connect.CodeDeadlineExceeded, ctx.Err())
	}
	return h.problem(ctx, h.unlessGone(ctx, err)).asConnect()
}

func (p problem) asConnect() error {
	code, known := connectCodes[p.Code]
	if !known {
		code = connect.CodeInternal
	}
	return connect.NewError(code, errors.New(p.Message))
}
