package e2b

import (
	"bytes"
	"encoding/json"
	"math"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/hutch-sandbox/hutch/internal/hutchd/sandboxes"
	"github.com/hutch-sandbox/hutch/internal/hutchd/store"
)

const (
	maxBody  = 1 << 20
	maxForks = 20
	// The routes before /v2 have the shorter default.
	usualTimeout, oldTimeout = 5 * time.Minute, 15 * time.Second
)

// call is one request of the control plane's.
type call struct {
	*http.Request
	*Handler
	w      http.ResponseWriter
	tenant string
	// sandbox is the tenant's that the path names, if it names one.
	sandbox store.Sandbox
}

func (h *Handler) routeControl() {
	for _, prefix := range []string{"", "/v2"} {
		h.control("POST "+prefix+"/sandboxes", http.StatusCreated, (*call).create)
		h.control("GET "+prefix+"/sandboxes", http.StatusOK, (*call).list)
		h.control("POST "+prefix+"/sandboxes/{id}/connect", http.StatusOK, (*call).connect)
	}
	h.control("POST /sandboxes/{id}/resume", http.StatusCreated, (*call).connect)
	h.control("GET /sandboxes/{id}", http.StatusOK, (*call).info)
	h.control("DELETE /sandboxes/{id}", http.StatusNoContent, (*call).kill)
	h.control("POST /sandboxes/{id}/timeout", http.StatusNoContent, (*call).setTimeout)
	h.control("GET /sandboxes/{id}/metrics", http.StatusOK, (*call).metrics)
	h.control("PUT /sandboxes/{id}/network", http.StatusNoContent, (*call).setNetwork)
	h.control("POST /sandboxes/{id}/pause", http.StatusNoContent, (*call).pause)
	h.control("POST /sandboxes/{id}/fork", http.StatusCreated, (*call).fork)
	h.control("POST /sandboxes/{id}/snapshots", http.StatusCreated, (*call).snapshot)
	h.control("GET /snapshots", http.StatusOK, (*call).listSnapshots)
	h.control("DELETE /templates/{name}", http.StatusNoContent, (*call).deleteSnapshot)
	h.control("GET /templates/aliases/{name}", http.StatusOK, (*call).findTemplate)
}

// control adds a route that takes a tenant's key.
func (h *Handler) control(pattern string, status int, handle func(*call) (any, error)) {
	h.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		c := &call{Handler: h, w: w, tenant: h.tenantOf(r.Header.Get(keyHeader))}
		if c.tenant == "" {
			h.fail(w, r, refuse(http.StatusUnauthorized, `the key in X-API-Key is missing or wrong; it is a token of hutchd's, and eval "$(hutch env)" sets it`))
			return
		}
		admitted, release, err := h.Admit(r, c.tenant, Brief)
		if err != nil {
			h.fail(w, r, err)
			return
		}
		defer release()
		c.Request = admitted
		if id := r.PathValue("id"); id != "" {
			c.sandbox, err = h.sandboxes.FindOwn(c.Context(), c.tenant, id)
		}
		var out any
		if err == nil {
			out, err = handle(c)
		}
		switch {
		case err != nil:
			h.fail(w, admitted, err)
		case out == nil:
			w.WriteHeader(status)
		default:
			reply(w, status, out)
		}
	})
}

func (c *call) decode(into any) error { return c.readRequest(c.Request, maxBody, into) }

// timeout reads a number of seconds, which may be absent.
func (c *call) timeout(seconds *int64) (time.Duration, error) {
	switch {
	case seconds == nil && strings.HasPrefix(c.URL.Path, "/v2/"):
		return usualTimeout, nil
	case seconds == nil:
		return oldTimeout, nil
	case *seconds < 0 || *seconds > math.MaxInt32:
		return 0, refuse(http.StatusBadRequest, "timeout must be from 0 to %d seconds", math.MaxInt32)
	}
	return time.Duration(*seconds) * time.Second, nil
}

func isFalse(flag *bool) bool { return flag != nil && !*flag }

// isGiven says whether an option that hutchd lacks asks for anything.
func isGiven(value json.RawMessage) bool {
	switch string(bytes.Join(bytes.Fields(value), nil)) {
	case "", "null", "[]", "{}":
		return false
	}
	return true
}

type createRequest struct {
	TemplateID      string
	Timeout         *int64
	EnvVars         map[string]string
	Metadata        map[string]string
	Internet        *bool `json:"allow_internet_access"`
	Network         network
	AutoPause       bool
	AutoPauseMemory *bool
	AutoResume      struct{ Enabled *bool }
	Secure          *bool

	VolumeMounts, MCP, IAM json.RawMessage
}

var validKey = regexp.MustCompile(`^[!-~]{0,255}$`)

func (c *call) create() (any, error) {
	var in createRequest
	if err := c.decode(&in); err != nil {
		return nil, err
	}
	if err := in.check(); err != nil {
		return nil, err
	}
	request := sandboxes.Request{Template: in.TemplateID, Key: c.Header.Get("Idempotency-Key")}
	if !validKey.MatchString(request.Key) {
		return nil, refuse(http.StatusBadRequest, "Idempotency-Key has up to 255 characters of ASCII, and no space")
	}
	settings, err := c.settings(in)
	if err != nil {
		return nil, err
	}
	request.Settings = settings
	box, err := c.sandboxes.Create(c.Context(), c.tenant, request)
	return c.handle(box), err
}

// maxSettings bounds a sandbox's variables, and likewise its metadata, in bytes. Every request reads them.
const maxSettings = 128 << 10

func (in createRequest) check() error {
	lacks := func(what, cure string) error {
		return refuse(http.StatusNotImplemented, "hutchd has no %s; %s", what, cure)
	}
	switch {
	case isGiven(in.VolumeMounts):
		return lacks("volumes", "keep files in a snapshot")
	case len(in.MCP) > 0 && string(in.MCP) != "null":
		return lacks("MCP gateway", "start the server as a command, and reach it by a preview")
	case isGiven(in.IAM):
		return lacks("identities for sandboxes", "its operator can give them secrets with --secret")
	case isFalse(in.Secure):
		return lacks("sandboxes without an access token", "leave out secure")
	}
	for what, pairs := range map[string]map[string]string{"envVars": in.EnvVars, "metadata": in.Metadata} {
		if text, _ := json.Marshal(pairs); len(text) > maxSettings {
			return refuse(http.StatusBadRequest, "%s is larger than %d KiB; write large data to a file", what, maxSettings>>10)
		}
	}
	for name, value := range in.EnvVars {
		if name == "" || strings.Contains(name, "=") || strings.ContainsRune(name+value, 0) {
			return refuse(http.StatusBadRequest, "envVars: the name %.100q is empty or holds =, or the variable holds a NUL byte", name)
		}
	}
	return nil
}

func (c *call) settings(in createRequest) (s store.Settings, err error) {
	s = store.Settings{Env: in.EnvVars, Metadata: in.Metadata, StaysPaused: isFalse(in.AutoResume.Enabled)}
	if s.Timeout, err = c.timeout(in.Timeout); err != nil {
		return s, err
	}
	if s.Previews, err = in.Network.previews(); err != nil {
		return s, err
	}
	if s.Network, err = c.rules(egress{in.Network.destinations, in.Internet}); err != nil {
		return s, err
	}
	switch {
	case in.AutoPause && isFalse(in.AutoPauseMemory):
		s.OnTimeout, err = store.Stored, c.sandboxes.CanStore()
	case in.AutoPause:
		s.OnTimeout = store.Paused
	}
	return s, err
}

func (c *call) connect() (any, error) {
	var in struct {
		Timeout *int64
		Memory  *bool
	}
	if err := c.decode(&in); err != nil {
		return nil, err
	}
	timeout, err := c.timeout(in.Timeout)
	if err != nil {
		return nil, err
	}
	box, err := c.sandboxes.Connect(c.Context(), c.sandbox.ID, timeout, isFalse(in.Memory))
	return c.handle(box), err
}

func (c *call) kill() (any, error) {
	return nil, c.sandboxes.Kill(c.Context(), c.sandbox.ID, "its sandbox was killed")
}

func (c *call) setTimeout() (any, error) {
	var in struct{ Timeout *int64 }
	if err := c.decode(&in); err != nil {
		return nil, err
	} else if in.Timeout == nil {
		return nil, refuse(http.StatusBadRequest, "timeout is required, in seconds")
	}
	timeout, err := c.timeout(in.Timeout)
	if err != nil {
		return nil, err
	}
	return nil, c.sandboxes.SetTimeout(c.Context(), c.sandbox.ID, timeout)
}

func (c *call) pause() (any, error) {
	var in struct{ Memory *bool }
	if err := c.decode(&in); err != nil {
		return nil, err
	}
	return nil, c.sandboxes.Pause(c.Context(), c.sandbox.ID, isFalse(in.Memory))
}

func (c *call) fork() (any, error) {
	in := struct {
		Timeout *int64
		Count   int
	}{Timeout: new(int64(usualTimeout.Seconds())), Count: 1}
	if err := c.decode(&in); err != nil {
		return nil, err
	} else if in.Count < 1 || in.Count > maxForks {
		return nil, refuse(http.StatusBadRequest, "count must be from 1 to %d", maxForks)
	}
	timeout, err := c.timeout(in.Timeout)
	if err != nil {
		return nil, err
	}
	forks, err := c.sandboxes.Fork(c.Context(), c.sandbox.ID, in.Count, timeout)
	if err != nil {
		return nil, err
	}
	var out []map[string]any
	for _, fork := range forks {
		if fork.Err != nil {
			out = append(out, map[string]any{"error": c.problem(c.Context(), fork.Err)})
		} else {
			out = append(out, map[string]any{"sandbox": c.handle(fork.Sandbox)})
		}
	}
	return out, nil
}

func (c *call) snapshot() (any, error) {
	var in struct {
		Name   string
		Memory bool
	}
	if err := c.decode(&in); err != nil {
		return nil, err
	} else if in.Memory {
		return nil, refuse(http.StatusNotImplemented, "a snapshot of hutchd's holds files, and no memory; leave the mode out, or ask for filesystem")
	}
	taken, err := c.sandboxes.Snapshot(c.Context(), c.sandbox.ID, in.Name)
	return showSnapshot(taken), err
}

func (c *call) deleteSnapshot() (any, error) {
	if c.PathValue("name") == "tags" { // a route of its own; a snapshot's id would be tags:default
		return nil, absent(c.Request)
	}
	return nil, c.sandboxes.DeleteSnapshot(c.Context(), c.tenant, c.PathValue("name"))
}

func (c *call) findTemplate() (any, error) {
	_, _, err := c.sandboxes.Template(c.Context(), c.tenant, c.PathValue("name"))
	return map[string]any{"templateID": c.PathValue("name"), "public": false}, err
}
