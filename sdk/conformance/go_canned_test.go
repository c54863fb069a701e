package conformance

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io"
	"sync"

	"github.com/hutch-sandbox/hutch/plugin"
	"github.com/hutch-sandbox/hutch/script"
)

// canned describes a function. Each runner makes one of it that records what it is given, and then does as the fields
// say, in this order. With none it gives nothing.
type canned struct {
	// When has another description for a tenant, a tool's name, a capability, a download's dest or a call's "verb".
	When     map[string]*canned
	Attaches script.Bytes // a picture
	Cancels  bool         // the step's call
	Kills    bool         // the SDK's hutch process
	Waits    bool         // until it is told to stop, which is heard as "aborted"
	Throws   *struct {
		Code, Message string
		InDoubt       bool
	}
	Echoes bool // gives what it was given
	Tells  bool // gives what it knows of its caller
	Gives  json.RawMessage
}

// A recorder plays canned functions, and keeps what they hear.
type recorder struct {
	mutex  sync.Mutex
	heard  map[string][]any
	cancel context.CancelFunc // of the current step
}

func (r *recorder) hear(name string, event any) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.heard[name] = append(r.heard[name], forTable(event))
}

func (r *recorder) take() (heard map[string][]any) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	heard, r.heard = r.heard, map[string][]any{}
	return heard
}

func (r *recorder) play(ctx context.Context, name string, c *canned, key string, given any) (any, error) {
	r.hear(name, given)
	if c.When[key] != nil {
		c = c.When[key]
	}
	if c.Attaches != nil {
		if err := script.Attach(ctx, script.Image{MIMEType: "image/png", Data: c.Attaches}); err != nil {
			return nil, err
		}
	}
	if c.Cancels {
		r.cancel()
	}
	caller, inPlugin := plugin.CallerOf(ctx)
	switch {
	case c.Waits:
		<-ctx.Done()
		r.hear("aborted", name)
		return nil, ctx.Err()
	case c.Throws != nil && c.Throws.Code == "":
		return nil, errors.New(c.Throws.Message)
	case c.Throws != nil && inPlugin:
		return nil, &plugin.Error{Code: plugin.Code(c.Throws.Code), Message: c.Throws.Message}
	case c.Throws != nil:
		if c.Throws.InDoubt {
			script.ReportDoubt(ctx)
		}
		return nil, &script.ToolError{Code: c.Throws.Code, Message: c.Throws.Message}
	case c.Echoes:
		return given, nil
	case c.Tells && inPlugin:
		return object{"plugin": caller.Plugin, "tenant": caller.Tenant, "hook": caller.Hook}, nil
	case c.Tells:
		return object{"tenant": tenantOf(ctx), "ceiling": script.Ceiling(ctx)}, nil
	}
	return decode[any](c.Gives), nil
}

// agrees plays a function that answers yes or no.
func (r *recorder) agrees(ctx context.Context, name string, c *canned, key string, given any) bool {
	said, _ := r.play(ctx, name, c, key, given)
	return said == true
}

type sink func([]byte) error

func (s sink) Write(piece []byte) (int, error) { return len(piece), s(piece) }

func (r *recorder) writer(name string, c *canned) io.Writer {
	if c == nil {
		return nil
	}
	return sink(func(piece []byte) error {
		_, err := r.play(context.Background(), name, c, "", script.Bytes(piece))
		return err
	})
}

type tenantKey struct{}

func tenantOf(ctx context.Context) string {
	tenant, _ := ctx.Value(tenantKey{}).(string)
	return tenant
}

// decode gives a value's JSON as a T. A field that T lacks is a mistake in the table.
func decode[T any](value any) (decoded T) {
	decoder := json.NewDecoder(bytes.NewReader(must(json.Marshal(value))))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&decoded); err != nil {
		panic(err)
	}
	return decoded
}

// fromTable and forTable translate between the table's form of bytes and the library's.
func fromTable(value any) any {
	return replace(value, "$hex", func(text string) any { return script.Bytes(must(hex.DecodeString(text))) })
}

func forTable(value any) any {
	return replace(decode[any](value), "$bytes", func(text string) any {
		return object{"$hex": hex.EncodeToString(must(base64.StdEncoding.DecodeString(text)))}
	})
}

// replace converts, in place, each object that has a text under that key.
func replace(value any, key string, convert func(string) any) any {
	switch value := value.(type) {
	case []any:
		for i, item := range value {
			value[i] = replace(item, key, convert)
		}
	case object:
		if text, ok := value[key].(string); ok {
			return convert(text)
		}
		for name, member := range value {
			value[name] = replace(member, key, convert)
		}
	}
	return value
}
