package server

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"path"
	"reflect"
	"strings"
	"time"

	"github.com/VictoriaMetrics/metrics"
	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/hutch-sandbox/hutch/api"
	"github.com/hutch-sandbox/hutch/durable"
	"github.com/hutch-sandbox/hutch/internal/hutchd/store"
	"github.com/hutch-sandbox/hutch/machine"
	"github.com/hutch-sandbox/hutch/policy"
	"github.com/hutch-sandbox/hutch/remote/client"
	"github.com/hutch-sandbox/hutch/remote/wire"
)

func (s *Server) routes() http.Handler {
	config := huma.DefaultConfig("hutchd", s.config.Version)
	config.DocsPath, config.SchemasPath, config.CreateHooks = "", "", nil
	config.Transformers = append(config.Transformers, briefFaults)
	config.Components.Schemas = huma.NewMapRegistry("#/components/schemas/", schemaName)
	config.Components.Schemas.RegisterTypeAlias(reflect.TypeFor[policy.Limits](), reflect.TypeFor[limits]())
	config.Components.SecuritySchemes = map[string]*huma.SecurityScheme{"token": {Type: "http", Scheme: "bearer"}}
	config.Security = []map[string][]string{{"token": {}}}
	mux := http.NewServeMux()
	routes := humago.New(mux, config)

	route(s, routes, "POST /v1/execs", "submitExec", "Run a command, once", s.submitExec, status(http.StatusAccepted), large)
	route(s, routes, "GET /v1/execs", "listExecs", "List execs", s.listExecs)
	route(s, routes, "GET /v1/execs/{id}", "getExec", "Get an exec's state and result", s.getExec)
	route(s, routes, "DELETE /v1/execs/{id}", "deleteExec", "Delete a finished exec and its output", s.deleteExec)
	route(s, routes, "POST /v1/execs/{id}/cancel", "cancelExec", "Kill an exec", s.cancelExec)
	route(s, routes, "GET /v1/execs/{id}/events", "streamExec", "Stream output, events and the result", s.streamExec, eventStream(routes), lasting)
	route(s, routes, "GET /v1/execs/{id}/stdout", "getStdout", "Get the exact output so far", s.rawOutput(wire.Stdout), givesBytes, lasting)
	route(s, routes, "GET /v1/execs/{id}/stderr", "getStderr", "Get the exact error output so far", s.rawOutput(wire.Stderr), givesBytes, lasting)
	route(s, routes, "POST /v1/execs/{id}/stdin", "writeStdin", "Write to a running exec's input", s.writeStdin, takesBytes, lasting)
	route(s, routes, "POST /v1/machines", "createMachine", "Make a machine", s.createMachine, status(http.StatusCreated))
	route(s, routes, "GET /v1/machines", "listMachines", "List machines", s.listMachines)
	route(s, routes, "GET /v1/machines/{id}", "getMachine", "Get a machine's state", s.getMachine)
	route(s, routes, "DELETE /v1/machines/{id}", "deleteMachine", "Remove a machine", s.deleteMachine)
	route(s, routes, "GET /v1/machines/{id}/files", "downloadFile", "Download a file", s.download, givesBytes, lasting)
	route(s, routes, "PUT /v1/machines/{id}/files", "uploadFile", "Upload a file", s.upload, takesBytes, lasting)
	route(s, routes, "GET /v1/machines/{id}/stat", "statFile", "Describe a file, or list a directory", s.stat)
	s.interactiveRoutes(routes)
	route(s, routes, "POST /v1/scripts", "runScript", "Run a script, and wait for its value", s.runScript, large, givesResult(routes))
	route(s, routes, "GET /health", "health", "Check the server and its database", s.health, func(op *huma.Operation) { op.Security = []map[string][]string{{}} })
	mux.HandleFunc("GET /metrics", s.serveMetrics)
	return s.front(mux)
}

// route registers a handler, whose errors are explained to the caller.
func route[In, Out any](s *Server, routes huma.API, pattern, id, summary string, handle func(context.Context, *In) (*Out, error), options ...func(*huma.Operation)) {
	op := huma.Operation{OperationID: id, Summary: summary, BodyReadTimeout: -1, Middlewares: huma.Middlewares{s.capRequests}} // [exchange] has the deadlines
	op.Method, op.Path, _ = strings.Cut(pattern, " ")
	for _, option := range options {
		option(&op)
	}
	if _, takesJSON := reflect.TypeFor[In]().FieldByName("Body"); takesJSON {
		op.Middlewares = append(op.Middlewares, guardBody)
	}
	huma.Register(routes, op, func(ctx context.Context, in *In) (*Out, error) {
		out, err := handle(ctx, in)
		if err != nil {
			return nil, s.explain(ctx, err)
		}
		return out, nil
	})
}

func status(code int) func(*huma.Operation) {
	return func(op *huma.Operation) { op.DefaultStatus = code }
}

func large(op *huma.Operation) { op.MaxBodyBytes = wire.MaxBody }

func bytesContent() map[string]*huma.MediaType {
	return map[string]*huma.MediaType{"application/octet-stream": {Schema: &huma.Schema{Type: huma.TypeString, Format: "binary"}}}
}

func givesBytes(op *huma.Operation) {
	op.Responses = map[string]*huma.Response{"200": {Description: "The bytes.", Content: bytesContent()}}
}

func takesBytes(op *huma.Operation) { op.RequestBody = &huma.RequestBody{Content: bytesContent()} }

// limits is the JSON form of policy.Limits, for the OpenAPI document.
type limits struct {
	Time      any `json:"time,omitempty" doc:"Such as 90s or 3h, or unlimited."`
	CPU       any `json:"cpu,omitempty"`
	Memory    any `json:"memory,omitempty" doc:"Such as 512MiB, or a number of bytes."`
	Processes any `json:"processes,omitempty"`
	OpenFiles any `json:"openFiles,omitempty"`
	FileSize  any `json:"fileSize,omitempty"`
	Scratch   any `json:"scratch,omitempty"`
	Output    any `json:"output,omitempty"`
}

// schemaName keeps apart the types of different packages that have one name. Generated clients use these names.
func schemaName(t reflect.Type, hint string) string {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	return map[string]string{"result": "Run", "policy": "Effective", "wire": "Exec"}[path.Base(t.PkgPath())] + huma.DefaultSchemaNamer(t, hint)
}

// body is the output of a handler that answers with JSON.
type body[T any] struct{ Body T }

// explain gives the answer for an error. The causes of faults stay in the log, since they tell of the host.
func (s *Server) explain(ctx context.Context, err error) error {
	var refusal *machine.Error
	var agent *client.Error
	var own *api.Error
	switch {
	case errors.As(err, new(huma.StatusError)):
		return err
	case errors.As(err, &own):
		return huma.NewError(own.Status, own.Message)
	case errors.As(err, &refusal):
		return huma.Error422UnprocessableEntity(refusal.Message)
	case errors.As(err, new(*http.MaxBytesError)):
		return huma.NewError(http.StatusRequestEntityTooLarge, err.Error())
	case errors.As(err, &agent) && agent.Signed && agent.Status != http.StatusUnauthorized:
		return huma.NewError(agent.Status, agent.Message)
	case errors.Is(err, store.ErrConflict):
		return huma.Error409Conflict("this id was already used for another request; choose a new one")
	case errors.Is(err, store.ErrNotFound):
		return huma.Error404NotFound("it has just been deleted, or has passed the retention")
	case errors.Is(err, durable.ErrNotRunning):
		return huma.Error409Conflict(err.Error())
	case errors.Is(err, store.ErrBusy):
		return retryLater(fmt.Sprintf("%d requests are queued already, which is the most; try again later, or raise --max-queued", s.config.Queued))
	case errors.As(err, new(store.QuotaError)):
		return huma.NewError(http.StatusInsufficientStorage, err.Error()+", so the request was not accepted; delete finished execs, wait for the retention, or raise its storedOutput or --max-tenant-output")
	case store.Full(err):
		s.log.Error("the database's disk is full", "error", err)
		return huma.NewError(http.StatusInsufficientStorage, "the server's disk is full, so the request was not accepted; jobs that were accepted go on once there is room, which deleting finished execs makes")
	case ctx.Err() == nil:
		s.log.Error("a request failed", "error", err)
	}
	return notYet("the database or the machine does not answer; try again, or see the server's log")
}

func retryLater(message string) error {
	return huma.ErrorWithHeaders(huma.Error429TooManyRequests(message), http.Header{"Retry-After": {"1"}})
}

func notYet(message string) error {
	return huma.ErrorWithHeaders(huma.Error503ServiceUnavailable(message), http.Header{"Retry-After": {"1"}})
}

type health struct {
	Status string `json:"status"`
}

func (s *Server) health(ctx context.Context, _ *struct{}) (*body[health], error) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	return &body[health]{health{"ok"}}, s.db.Ping(ctx)
}

// serveMetrics names no tenant, since any of them may read it.
func (s *Server) serveMetrics(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	if counts, err := s.db.Census(r.Context()); err == nil {
		for _, key := range [][2]string{{"execs", store.Queued}, {"execs", store.Running}, {"machines", store.Queued}, {"machines", store.Pending}, {"machines", store.Running}} {
			metrics.WriteGaugeUint64(w, fmt.Sprintf(`hutchd_%s{state=%q}`, key[0], key[1]), uint64(counts[key]))
		}
	}
	var held int64
	for _, u := range s.usage {
		held += u.held()
	}
	metrics.WriteGaugeUint64(w, "hutchd_buffered_bytes", uint64(held))
	s.metrics.WritePrometheus(w)
	metrics.WriteProcessMetrics(w)
}

// narrowing gives the policy that a request's stands for.
func narrowing(p api.Policy) policy.Policy {
	return policy.Policy{OnUnavailable: p.OnUnavailable, Limits: p.Limits, Network: policy.Network(p.Network), Secrets: p.Secrets}
}

// secretsOf gives the values of only those secrets that p names.
func (t *Tenant) secretsOf(p policy.Policy) map[string]string {
	values := map[string]string{}
	for _, secret := range p.Secrets {
		if value, ok := t.Secrets[secret.Name]; ok {
			values[secret.Name] = value
		}
	}
	return values
}
