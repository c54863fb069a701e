// Package client talks to a machine's agent by the exec protocol of docs/protocol.md. It keeps nothing
// across a restart; package durable does.
package client

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/hutch-sandbox/hutch/remote/wire"
)

// maxAnswer bounds an answer: the inline output with every byte escaped, and a full ring of events.
const maxAnswer = 256 << 20

// patience is how long an agent may take beyond the wait that it was asked for.
const patience = 30 * time.Second

// Client is safe for concurrent use.
type Client struct {
	key, routed wire.Key
	machine     [sha256.Size]byte // the digest of the secret, which tells machines apart
	transport   *http.Transport
}

// New makes a client for the agent that dial reaches.
func New(secret string, dial func(context.Context) (net.Conn, error)) (*Client, error) {
	key, err := wire.ParseKey(secret)
	if err != nil {
		return nil, err
	}
	return &Client{key: key, routed: key.Routed(), machine: sha256.Sum256([]byte(secret)), transport: &http.Transport{
		DialContext:         func(ctx context.Context, _, _ string) (net.Conn, error) { return dial(ctx) },
		MaxIdleConnsPerHost: 8, IdleConnTimeout: 30 * time.Second, DisableCompression: true, MaxResponseHeaderBytes: 64 << 10,
	}}, nil
}

// Close drops the idle connections.
func (c *Client) Close() { c.transport.CloseIdleConnections() }

// ErrForged is wrapped by the error for an answer with a bad or stale signature. Whoever sent it is not to
// be trusted, so trying again does not help.
var ErrForged = errors.New("the agent's answer does not verify")

// Error is an agent's refusal.
type Error struct {
	Status  int
	Message string
	// Signed says that the refusal is known to be the agent's.
	Signed bool
}

func (e *Error) Error() string { return fmt.Sprintf("the agent answered %d: %s", e.Status, e.Message) }

// call is one request. With an execID it is signed by that, and otherwise by its route.
type call struct {
	method, path string
	query        url.Values
	body         []byte
	execID       string
	wait         time.Duration
	most         int64 // bytes of the answer, if fewer than maxAnswer
	// mayBeUnsigned is for answers that the protocol does not sign.
	mayBeUnsigned bool
}

// do gives the body of a successful answer, and decodes it into out unless that is nil.
func (c *Client) do(ctx context.Context, call call, out any) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, call.wait+patience)
	defer cancel()
	target := "http://agent" + call.path
	if call.wait > 0 {
		call.query.Set("waitMs", number(call.wait.Milliseconds()))
	}
	if len(call.query) > 0 {
		target += "?" + call.query.Encode()
	}
	request, err := http.NewRequestWithContext(ctx, call.method, target, bytes.NewReader(call.body))
	if err != nil {
		return nil, err
	}
	request.Header["Idempotency-Key"] = nil // every route may be repeated, so a stale connection is retried
	key, subject := c.key, call.execID
	if call.execID == "" {
		key, subject = c.routed, wire.RequestSubject(request)
	}
	asked := time.Now().Round(0) // by the wall clock, which a suspended host cannot stop
	key.Sign(request.Header, subject, call.body, asked)
	response, err := c.transport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	body := bytes.NewBuffer(make([]byte, 0, max(0, min(response.ContentLength, wire.MaxChunk))+bytes.MinRead))
	if _, err := body.ReadFrom(http.MaxBytesReader(nil, response.Body, cmp.Or(call.most, maxAnswer))); err != nil {
		return nil, err
	}
	if call.execID == "" {
		subject = wire.AnswerSubject(request, response.StatusCode)
	}
	switch err := key.Verify(response.Header, subject, body.Bytes(), time.Now()); {
	case response.StatusCode != http.StatusOK && response.StatusCode != http.StatusAccepted:
		return nil, refusal(response.StatusCode, body.Bytes(), err == nil)
	case errors.Is(err, wire.ErrMissing) && !call.mayBeUnsigned:
		return nil, errors.New("the agent's answer is not signed")
	case errors.Is(err, wire.ErrStale) && time.Since(asked) > call.wait+patience:
		return nil, errors.New("the answer grew stale while this process was paused")
	case err != nil && !errors.Is(err, wire.ErrMissing):
		return nil, fmt.Errorf("%w: %w", ErrForged, err)
	case out != nil:
		return nil, json.Unmarshal(body.Bytes(), out)
	}
	return body.Bytes(), nil
}

func refusal(status int, body []byte, signed bool) *Error {
	var text wire.ErrorBody
	_ = json.Unmarshal(body, &text) // a proxy's page has no such text
	return &Error{status, fmt.Sprintf("%.1000s", text.Error), signed}
}

func number(n int64) string { return strconv.FormatInt(n, 10) }

// Health gives nil if an agent answers. It does not prove that the agent has the secret.
func (c *Client) Health(ctx context.Context) error {
	_, err := c.do(ctx, call{method: http.MethodGet, path: "/health", mayBeUnsigned: true}, nil)
	return err
}

// Submit starts a command. A request that the agent has seen before runs nothing, so Submit may be repeated.
func (c *Client) Submit(ctx context.Context, request wire.Request) error {
	if err := request.Validate(); err != nil {
		return &Error{http.StatusBadRequest, err.Error(), true}
	}
	body, err := json.Marshal(request)
	if err == nil && len(body) > wire.MaxBody {
		err = &Error{http.StatusRequestEntityTooLarge, fmt.Sprintf("the request is larger than %d MiB", wire.MaxBody>>20), true}
	}
	if err == nil {
		_, err = c.do(ctx, call{method: http.MethodPost, path: "/exec", body: body, execID: request.ExecID, mayBeUnsigned: true}, nil)
	}
	return err
}

// Cursor is how much of an exec its caller has seen.
type Cursor struct {
	Seq int64 `json:"seq,omitempty"`
	// Output, if not nil, makes a poll return when there is more output than this.
	Output *wire.Sizes `json:"output,omitempty"`
}

// Poll gives an exec's state, as soon as there is anything past the cursor, or else after wait. It holds
// only events past the cursor, even if the answer was replayed.
func (c *Client) Poll(ctx context.Context, execID string, seen Cursor, wait time.Duration) (wire.Poll, error) {
	query := url.Values{"since": {number(seen.Seq)}}
	if seen.Output != nil {
		query["stdout"], query["stderr"] = []string{number(seen.Output.StdoutBytes)}, []string{number(seen.Output.StderrBytes)}
	}
	var poll wire.Poll
	if _, err := c.do(ctx, call{method: http.MethodGet, path: "/exec/" + url.PathEscape(execID), query: query, execID: execID, wait: wait}, &poll); err != nil {
		return wire.Poll{}, err
	}
	if poll.Events == nil || poll.Result != nil && !genuine(poll.Result, execID) {
		return wire.Poll{}, errors.New("the agent's answer is not the state of this exec")
	}
	fresh := poll.Events[:0]
	for _, event := range poll.Events {
		if event.Seq > seen.Seq {
			fresh, seen.Seq = append(fresh, event), event.Seq
		}
	}
	poll.Events = fresh
	return poll, nil
}

// genuine says whether an agent could have sent result. Other messages are signed alike, and only the
// host may declare a machine dead.
func genuine(result *wire.Result, execID string) bool {
	return result.ExecID == execID && result.ExitCode != nil && result.SyntheticFailure == nil
}

// Cancel kills every process of the exec. Its result then says so, unless it had ended.
func (c *Client) Cancel(ctx context.Context, execID string) error {
	_, err := c.do(ctx, call{method: http.MethodPost, path: "/cancel", query: url.Values{"exec": {execID}}}, nil)
	return err
}

// Output gives the exact bytes of a stream from offset on, up to [wire.MaxChunk]. It gives none if there
// are none after wait, or the exec has ended there.
func (c *Client) Output(ctx context.Context, execID string, stream wire.Stream, offset int64, wait time.Duration) ([]byte, error) {
	query := url.Values{"exec": {execID}, "stream": {string(stream)}, "offset": {number(offset)}}
	return c.do(ctx, call{method: http.MethodGet, path: "/output", query: query, wait: wait}, nil)
}

// Release lets the agent discard the output before those offsets.
func (c *Client) Release(ctx context.Context, execID string, before wire.Sizes) error {
	query := url.Values{"exec": {execID}, "stdout": {number(before.StdoutBytes)}, "stderr": {number(before.StderrBytes)}}
	_, err := c.do(ctx, call{method: http.MethodPost, path: "/release", query: query}, nil)
	return err
}

// Denials gives what the sandbox has refused to an exec so far. With an empty execID it gives the latest of the
// whole machine, those of no exec included. An agent that is older than this method gives none.
func (c *Client) Denials(ctx context.Context, execID string) ([]string, error) {
	query := url.Values{}
	if execID != "" {
		query.Set("exec", execID)
	}
	var answer wire.Denials
	_, err := c.do(ctx, call{method: http.MethodGet, path: "/denials", query: query}, &answer)
	if lacksRoute(err) {
		return nil, nil
	}
	return answer.Denials, err
}

// lacksRoute says whether err is an older agent's answer to a route that it does not have. It cannot sign that.
func lacksRoute(err error) bool {
	refusal, ok := errors.AsType[*Error](err)
	return ok && refusal.Status == http.StatusNotFound && refusal.Message == "no such route"
}
