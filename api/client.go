package api

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/hutch-sandbox/hutch/internal/result"
	"github.com/hutch-sandbox/hutch/remote/wire"
)

// Client calls a hutchd. It makes each request once; every one but RunScript is safe to repeat if it has an id.
type Client struct {
	URL   string // such as http://127.0.0.1:7878
	Token string
	HTTP  *http.Client // nil is http.DefaultClient
}

// Error is an answer other than success.
type Error struct {
	Status  int
	Message string
}

func (e *Error) Error() string { return e.Message }

// send gives a successful response. body is a reader, or nil, or else goes as JSON.
func (c *Client) send(ctx context.Context, method, path string, query url.Values, body any) (*http.Response, error) {
	reader, isRaw := body.(io.Reader)
	if !isRaw && body != nil {
		data, err := json.Marshal(body)
		if err != nil {
			return nil, err
		}
		reader = bytes.NewReader(data)
	}
	request, err := http.NewRequestWithContext(ctx, method, strings.TrimRight(c.URL, "/")+"/v1/"+path, reader)
	if err != nil {
		return nil, err
	}
	request.URL.RawQuery = query.Encode()
	request.Header.Set("Authorization", "Bearer "+c.Token)
	if isRaw {
		request.Header.Set("Content-Type", "application/octet-stream")
	} else if body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	response, err := cmp.Or(c.HTTP, http.DefaultClient).Do(request)
	if err != nil || response.StatusCode < 300 {
		return response, err
	}
	defer func() { _ = response.Body.Close() }()
	var problem struct {
		Detail string
		Errors []struct{ Location, Message string }
	}
	_ = json.NewDecoder(io.LimitReader(response.Body, 32<<20)).Decode(&problem) // a proxy's page has no such text
	failure := &Error{response.StatusCode, cmp.Or(problem.Detail, "the server answered "+response.Status)}
	for _, e := range problem.Errors {
		failure.Message += fmt.Sprintf("; %s: %s", e.Location, e.Message)
	}
	return nil, failure
}

func call[T any](ctx context.Context, c *Client, method, path string, query url.Values, body any) (out T, err error) {
	response, err := c.send(ctx, method, path, query, body)
	if err != nil {
		return out, err
	}
	defer func() { _ = response.Body.Close() }()
	data, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusNoContent {
		if json.Unmarshal(data, &out) != nil {
			err = c.stranger(response)
		}
	}
	return out, err
}

// stranger is the error for a success that no hutchd gives, such as a proxy's login page.
func (c *Client) stranger(response *http.Response) error {
	return &Error{response.StatusCode, fmt.Sprintf("what answers at %s is not hutchd (%.100q); check the URL", c.URL, response.Header.Get("Content-Type"))}
}

func waiting(wait time.Duration) url.Values { return url.Values{"wait": {wait.String()}} }

func execPath(id string) string    { return "execs/" + url.PathEscape(id) }
func machinePath(id string) string { return "machines/" + url.PathEscape(id) }

// Submit has a command run. It returns when the request is stored, or with a wait, when the exec has
// finished or that has passed. The server waits a minute at most.
func (c *Client) Submit(ctx context.Context, request ExecRequest, wait time.Duration) (Exec, error) {
	// Marshalling would replace what is not UTF-8, and another command would run.
	if err := (wire.Request{ExecID: "-", Command: request.Command, Cwd: request.Cwd, Env: request.Env}).Validate(); err != nil {
		return Exec{}, &Error{http.StatusUnprocessableEntity, err.Error()}
	} else if !utf8.ValidString(request.Stdin) {
		return Exec{}, &Error{http.StatusUnprocessableEntity, "Stdin is not UTF-8; use StdinBase64"}
	}
	return call[Exec](ctx, c, http.MethodPost, "execs", waiting(wait), request)
}

// Exec gives an exec's state, once it has finished or wait has passed.
func (c *Client) Exec(ctx context.Context, id string, wait time.Duration) (Exec, error) {
	return call[Exec](ctx, c, http.MethodGet, execPath(id), waiting(wait), nil)
}

// Execs gives a page of those in a state, or of all if that is empty. The first page has no cursor.
func (c *Client) Execs(ctx context.Context, state, cursor string) (Page[Exec], error) {
	return c.ListExecs(ctx, ExecQuery{State: state, Cursor: cursor})
}

// Cancel has an exec killed, unless it has finished, and waits as [Client.Exec] does.
func (c *Client) Cancel(ctx context.Context, id string, wait time.Duration) (Exec, error) {
	return call[Exec](ctx, c, http.MethodPost, execPath(id)+"/cancel", waiting(wait), nil)
}

// DeleteExec deletes a finished exec with its output, before the retention would. Its id can then be used again.
func (c *Client) DeleteExec(ctx context.Context, id string) error {
	_, err := call[struct{}](ctx, c, http.MethodDelete, execPath(id), nil, nil)
	return err
}

// Stream is a reader's place in an exec's output.
type Stream struct {
	// Stdout and Stderr get the exact bytes. Either may be nil.
	Stdout, Stderr io.Writer
	// Follow says to read until the exec has finished, and not only what has arrived.
	Follow bool
	// After is the id of the last event that was delivered.
	After int64
}

// Read delivers an exec's output, and gives its state. After an error, call it again with the same Stream,
// and nothing is lost or repeated.
func (c *Client) Read(ctx context.Context, id string, stream *Stream) (state Exec, err error) {
	query := url.Values{"after": {strconv.FormatInt(stream.After, 10)}, "follow": {strconv.FormatBool(stream.Follow)}}
	for event, err := range c.events(ctx, http.MethodGet, execPath(id)+"/events", query, nil) {
		if err != nil {
			return state, err
		}
		if event.kind == "result" || event.kind == "state" && !stream.Follow {
			err = json.Unmarshal(event.data, &state)
			return state, err
		}
		if err := event.writeOutput(stream.Stdout, stream.Stderr); err != nil {
			return state, err
		}
		if n, err := strconv.ParseInt(event.id, 10, 64); err == nil {
			stream.After = n
		}
	}
	return state, errCut
}

// CreateMachine asks for a machine, and waits until it runs, has failed, or wait has passed.
func (c *Client) CreateMachine(ctx context.Context, request MachineRequest, wait time.Duration) (Machine, error) {
	return call[Machine](ctx, c, http.MethodPost, "machines", waiting(wait), request)
}

// Machine gives a machine's state, and waits as [Client.CreateMachine] does.
func (c *Client) Machine(ctx context.Context, id string, wait time.Duration) (Machine, error) {
	return call[Machine](ctx, c, http.MethodGet, machinePath(id), waiting(wait), nil)
}

// Machines is like [Client.Execs].
func (c *Client) Machines(ctx context.Context, state, cursor string) (Page[Machine], error) {
	return c.ListMachines(ctx, MachineQuery{State: state, Cursor: cursor})
}

// DeleteMachine removes a machine, and fails its execs that have not finished.
func (c *Client) DeleteMachine(ctx context.Context, id string) error {
	_, err := call[struct{}](ctx, c, http.MethodDelete, machinePath(id), nil, nil)
	return err
}

// RunScript runs a script on the server. If the script fails, the Result says so, and the error is nil.
func (c *Client) RunScript(ctx context.Context, request ScriptRequest) (*result.Result, error) {
	return call[*result.Result](ctx, c, http.MethodPost, "scripts", nil, request)
}
