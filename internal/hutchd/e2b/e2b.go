// Package e2b serves the routes that E2B's SDKs call. It only translates: the life cycle is package sandboxes', and all
// that happens in a sandbox is its agent's. docs/sandboxes.md says what differs.
package e2b

import (
	"bytes"
	"context"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"connectrpc.com/connect"

	"github.com/hutch-sandbox/hutch/api"
	"github.com/hutch-sandbox/hutch/internal/hutchd/preview"
	"github.com/hutch-sandbox/hutch/internal/hutchd/sandboxes"
	"github.com/hutch-sandbox/hutch/internal/hutchd/store"
)

// Host is the server whose tenants, limits and budgets hold on these routes.
type Host interface {
	// Tenant gives the name of the one that has the token, or "".
	Tenant(token string) string
	// Admit gives a request one of its tenant's places, and a context with an account in its budget. That of one that is
	// not brief ends with the cause [ErrDraining] when the server stops.
	Admit(r *http.Request, tenant string, stay Stay) (_ *http.Request, release func(), _ error)
	// ReadJSON reads a body of at most limit bytes, and counts what decoding it will take.
	ReadJSON(r *http.Request, limit int64) ([]byte, error)
	// Take counts bytes that a request is about to hold. It waits a while for room, and then gives an error.
	Take(ctx context.Context, bytes int64) error
	// Streaming gives a request's context with an account in the share for streams.
	Streaming(ctx context.Context) context.Context
	// Explain gives the answer for an error. The causes of faults stay in the log.
	Explain(ctx context.Context, err error) *api.Error
}

// Stay is how long a request may be open.
type Stay int

// The kinds of request.
const (
	Brief   Stay = iota
	Lasting      // for as long as the client or a command likes
	Visitor      // likewise, and whoever sent it may have no token
)

// ErrDraining says that a request has ended because the server stops, and not because its client has left.
var ErrDraining = errors.New("hutchd is stopping; the sandbox runs on, so connect again")

// Handler serves the requests that it [Handler.Claims].
type Handler struct {
	Host
	sandboxes *sandboxes.Service
	confirm   func(context.Context, store.Sandbox) error // see [sandboxes.Service.Confirm]
	domain    preview.Domain
	previews  *preview.Proxy
	mux       *http.ServeMux
}

// New makes a handler.
func New(host Host, service *sandboxes.Service, domain preview.Domain) *Handler {
	h := &Handler{Host: host, sandboxes: service, confirm: service.Confirm, domain: domain, mux: http.NewServeMux()}
	h.previews = preview.NewProxy(func(text string) bool { return h.tenantOf(text) != "" })
	h.routeControl()
	h.mux.HandleFunc("GET /health", h.serveHealth)
	h.routeProcesses()
	h.routeFiles()
	h.routeInterpreter()
	return h
}

const keyHeader, sandboxHeader = "X-API-Key", "E2b-Sandbox-Id"

// Under a sandbox's name, these ports are its routes here and no guest's.
const envdPort, interpreterPort = 49983, 49999

// Claims says whether a request is for these routes or for a preview, and not for the jobs API.
func (h *Handler) Claims(r *http.Request) bool {
	if _, _, ok := h.domain.Parse(r.Host); ok || r.Header.Get(sandboxHeader) != "" {
		return true
	}
	switch path := r.URL.Path; {
	case strings.HasPrefix(path, "/v1/"), path == "/health", path == "/metrics", strings.HasPrefix(path, "/openapi"):
		return false
	case r.Header.Get(keyHeader) != "":
		return true
	}
	_, pattern := h.mux.Handler(r)
	return pattern != ""
}

// IsRoutine says whether a request that has been served is one of a kind that comes by the hundred, such as a keystroke.
func IsRoutine(r *http.Request) bool {
	return r.Pattern == "preview" || strings.HasSuffix(r.Pattern, "/SendInput") || strings.HasSuffix(r.Pattern, "/GetWatcherEvents")
}

func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	id, port, named := h.domain.Parse(r.Host)
	if named && (port == envdPort || port == interpreterPort) { // as SDKs ask without E2B_SANDBOX_URL
		r.Header.Set(sandboxHeader, id)
		r.Header.Del(keyHeader)
	} else if named {
		r.Pattern = "preview"
		h.servePreview(w, r, id, port)
		return
	}
	w.Header().Set("X-Content-Type-Options", "nosniff")
	if _, pattern := h.mux.Handler(r); pattern == "" {
		h.fail(w, r, absent(r))
		return
	}
	h.mux.ServeHTTP(w, r)
}

// absent is the answer for a route that hutchd does not have.
func absent(r *http.Request) error {
	cure := "docs/sandboxes.md lists what it has"
	switch path := r.URL.Path; {
	case strings.Contains(path, "/templates"):
		cure = `it builds no templates, so name "base", a snapshot, or an image that its operator offers with --image`
	case strings.HasPrefix(path, "/volumes"):
		cure = "it has no volumes, so keep files in a snapshot"
	case strings.HasPrefix(path, "/secrets"):
		cure = "its operator gives sandboxes their secrets, with --secret"
	}
	return refuse(http.StatusNotImplemented, "hutchd does not serve %s %.200s; %s", r.Method, r.URL.Path, cure)
}

// tenantOf takes a token as it is, or as e2b_ and its hex, which is all that some SDKs accept.
func (h *Handler) tenantOf(key string) string {
	if tenant := h.Tenant(key); tenant != "" {
		return tenant
	}
	spelt, ok := strings.CutPrefix(key, "e2b_")
	if token, err := hex.DecodeString(spelt); ok && err == nil {
		return h.Tenant(string(token))
	}
	return ""
}

// refuse makes an error that reaches the client as it is.
func refuse(status int, format string, args ...any) error {
	return &api.Error{Status: status, Message: fmt.Sprintf(format, args...)}
}

// readRequest decodes a body, which may be empty. A field that hutchd does not know is an error, since it would be ignored.
func (h *Handler) readRequest(r *http.Request, limit int64, into any) error {
	text, err := h.ReadJSON(r, limit)
	if err != nil || len(bytes.TrimSpace(text)) == 0 {
		return err
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(into); err != nil {
		return refuse(http.StatusBadRequest, "hutchd cannot take this request: %.300s", strings.TrimPrefix(err.Error(), "json: "))
	}
	return nil
}

// problem is the body of an error.
type problem struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
}

func (h *Handler) problem(ctx context.Context, err error) problem {
	refusal := h.Explain(ctx, err)
	if refusal.Status == http.StatusUnprocessableEntity {
		return problem{http.StatusBadRequest, refusal.Message}
	}
	return problem{refusal.Status, refusal.Message}
}

// fail answers with an error, before anything else has been written.
func (h *Handler) fail(w http.ResponseWriter, r *http.Request, err error) {
	p := h.problem(r.Context(), h.unlessGone(r.Context(), err))
	if p.Code == http.StatusTooManyRequests || p.Code == http.StatusServiceUnavailable {
		w.Header().Set("Retry-After", "1")
	}
	if isProcedure(r) && p.Code != http.StatusBadGateway { // which the SDKs expect of a proxy, for any request
		_ = connect.NewErrorWriter(connectOptions).Write(w, r, p.asConnect())
		return
	}
	reply(w, p.Code, p)
}

// reply answers with JSON.
func reply(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // the client has left
}
