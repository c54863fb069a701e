package e2b

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"maps"
	"net/http"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/hutch-sandbox/hutch/api"
	"github.com/hutch-sandbox/hutch/internal/hutchd/preview"
	"github.com/hutch-sandbox/hutch/internal/hutchd/sandboxes"
	"github.com/hutch-sandbox/hutch/internal/hutchd/store"
	"github.com/hutch-sandbox/hutch/machine"
	"github.com/hutch-sandbox/hutch/remote/client"
)

// visit is one request for what is in a sandbox, which is running.
type visit struct {
	sandbox store.Sandbox
	agent   *client.Client
	header  http.Header
	// user and home are those of the account that the request has chosen.
	user, home string
}

type visitKey struct{}

// visitOf gives the visit of a request that has come by [Handler.inside].
func visitOf(ctx context.Context) *visit { return ctx.Value(visitKey{}).(*visit) }

// keepalive is how long a stream may be silent, as the request has chosen.
func (v *visit) keepalive() time.Duration {
	seconds, _ := strconv.ParseUint(v.header.Get("Keepalive-Ping-Interval"), 10, 16)
	return time.Duration(cmp.Or(seconds, 50)) * time.Second
}

// variables gives a command's: the account's, the sandbox's, and over those its own.
func (v *visit) variables(own map[string]string) map[string]string {
	env := map[string]string{}
	if v.user == "root" {
		env = map[string]string{"HOME": v.home, "USER": v.user, "LOGNAME": v.user}
	}
	maps.Copy(env, sandboxes.Variables(v.sandbox))
	maps.Copy(env, own)
	return env
}

// absolute gives the machine's name for a path that may be empty or relative, or begin with ~.
func (v *visit) absolute(name string) string {
	if name == "~" || strings.HasPrefix(name, "~/") {
		return path.Join(v.home, name[1:])
	} else if path.IsAbs(name) {
		return name
	}
	return path.Join(v.home, name)
}

// inside adds a route into a sandbox. The handler is called once the request has shown a token of that sandbox's, has a
// place among its tenant's, and has resumed it. It finds the rest with [visitOf]. Its error is sent unless it has written.
func (h *Handler) inside(pattern string, stay Stay, handle func(http.ResponseWriter, *http.Request) error) {
	h.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Has("signature") { // such an address is made for browsers, and takes no cookie
			w.Header().Set("Access-Control-Allow-Origin", "*")
		}
		box, err := h.authorize(r)
		if err != nil {
			h.fail(w, r, err)
			return
		}
		v := &visit{sandbox: box, header: r.Header}
		admitted, release, err := h.Admit(r.WithContext(context.WithValue(r.Context(), visitKey{}, v)), box.Tenant, stay)
		if err != nil {
			h.fail(w, r, err)
			return
		}
		defer release()
		if err = v.chooseAccount(r); err == nil {
			v.agent, err = h.sandboxes.Reach(admitted.Context(), &v.sandbox)
		}
		if err == nil {
			err = handle(w, admitted)
		}
		if err != nil {
			h.fail(w, admitted, err)
		}
	})
}

// despitePause calls start again if a pause or a copy has frozen the sandbox since the visit began.
func despitePause[T any](ctx context.Context, h *Handler, v *visit, start func() (T, error)) (T, error) {
	for tries := 1; ; tries++ {
		started, err := start()
		if !refusedWith(err, http.StatusConflict) || tries == 10 {
			return started, err
		}
		box, err := h.sandboxes.Find(ctx, v.sandbox.ID)
		if err == nil {
			v.agent, err = h.sandboxes.Reach(ctx, &box)
		}
		if err != nil {
			return started, err
		}
		v.sandbox = box
	}
}

// confirmed is for a procedure that changes files; see [sandboxes.Service.Confirm].
func confirmed[In, Out any](h *Handler, change func(context.Context, *visit, *In) (*Out, error)) func(context.Context, *visit, *In) (*Out, error) {
	return func(ctx context.Context, v *visit, in *In) (*Out, error) {
		out, err := change(ctx, v, in)
		if err == nil {
			err = h.confirm(ctx, v.sandbox)
		}
		return out, err
	}
}

func (v *visit) chooseAccount(r *http.Request) error {
	name, _, _ := r.BasicAuth()
	if r.URL.Query().Has("username") || r.URL.Query().Has("signature") { // which covers only this one
		name = r.URL.Query().Get("username")
	}
	switch {
	case name == "" || name == "user":
		v.user, v.home = "user", machine.HomeDir
	case name == "root" && v.sandbox.Settings.AsRoot:
		v.user, v.home = "root", "/root"
	case name == "root":
		return refuse(http.StatusBadRequest, "this sandbox has no root; leave the user out, or start hutchd with --image NAME --allow-as-root, on the local back end")
	default:
		return refuse(http.StatusBadRequest, "a sandbox has no account %.100q, but only user, and root in an image", name)
	}
	return nil
}

var errNoToken = refuse(http.StatusUnauthorized, "the sandbox's access token is missing or wrong; get it by creating or connecting to the sandbox")

// gone is what the SDKs take for a sandbox that does not run.
func gone(err error) error {
	if sandboxes.IsNotFound(err) {
		return refuse(http.StatusBadGateway, "%v", err)
	}
	return err
}

// unlessGone gives the end of a visit's sandbox as the cause of an error, if it has ended.
func (h *Handler) unlessGone(ctx context.Context, err error) error {
	v, visiting := ctx.Value(visitKey{}).(*visit)
	refusal, refused := errors.AsType[*client.Error](err)
	switch {
	case errors.Is(context.Cause(ctx), ErrDraining):
		return refuse(http.StatusServiceUnavailable, "%v", ErrDraining)
	case !visiting, refused && refusal.Signed, errors.As(err, new(*api.Error)) && !sandboxes.IsNotFound(err):
		return err
	}
	if _, missing := h.sandboxes.Find(ctx, v.sandbox.ID); sandboxes.IsNotFound(missing) {
		return gone(missing)
	}
	return err
}

// authorize gives the sandbox that a request is for.
func (h *Handler) authorize(r *http.Request) (store.Sandbox, error) {
	if r.URL.Path == "/files" && r.URL.Query().Has("signature") {
		return h.signedFor(r)
	}
	id := r.Header.Get(sandboxHeader)
	if id == "" {
		return store.Sandbox{}, errNoToken
	}
	box, err := h.sandboxes.Find(r.Context(), id)
	switch {
	case err != nil:
		return box, gone(err)
	case preview.Same(box.AccessToken, r.Header.Get("X-Access-Token")):
	case strings.HasPrefix(r.URL.Path, "/contexts") && preview.Same(box.TrafficToken, r.Header.Get(preview.TokenHeader)): // all that the SDKs send there
	default:
		return box, errNoToken
	}
	return box, nil
}

// signedFor finds the sandbox whose token has signed an address, which does not name it.
func (h *Handler) signedFor(r *http.Request) (store.Sandbox, error) {
	query, operation, suffix := r.URL.Query(), "read", ""
	if r.Method == http.MethodPost {
		operation = "write"
	}
	if query.Has("signature_expiration") {
		seconds, err := strconv.ParseInt(query.Get("signature_expiration"), 10, 64)
		if err != nil || seconds < time.Now().Unix() {
			return store.Sandbox{}, refuse(http.StatusUnauthorized, "the signature has expired")
		}
		suffix = ":" + strconv.FormatInt(seconds, 10)
	}
	tokens, err := h.sandboxes.DB.AccessTokens(r.Context())
	if err != nil {
		return store.Sandbox{}, err
	}
	// The fields are joined by colons, so a user with one could pass for the end of a path.
	if user := query.Get("username"); !strings.Contains(user, ":") && len(query.Get("path")) <= 4096 {
		for _, pair := range tokens {
			sum := sha256.Sum256([]byte(query.Get("path") + ":" + operation + ":" + user + ":" + pair[0] + suffix))
			if preview.Same("v1_"+base64.RawStdEncoding.EncodeToString(sum[:]), query.Get("signature")) {
				box, err := h.sandboxes.Find(r.Context(), pair[1])
				return box, gone(err)
			}
		}
	}
	return store.Sandbox{}, refuse(http.StatusUnauthorized, "the signature is wrong, or its sandbox has ended or is paused to disk")
}

// serveHealth says whether a sandbox runs, and resumes none.
func (h *Handler) serveHealth(w http.ResponseWriter, r *http.Request) {
	box, err := h.authorize(r)
	if err == nil && box.Stopped() {
		err = refuse(http.StatusBadGateway, "the sandbox %s was not found running: it is paused", box.ID)
	}
	if err != nil {
		h.fail(w, r, err)
		return
	}
	w.WriteHeader(http.StatusNoContent)
}

// servePreview answers in plain text, since a person may be reading.
func (h *Handler) servePreview(w http.ResponseWriter, r *http.Request, id string, port uint16) {
	fail := func(err error) {
		p := h.problem(r.Context(), gone(err))
		http.Error(w, p.Message, p.Code)
	}
	box, err := h.sandboxes.Find(r.Context(), id)
	switch {
	case err != nil:
		fail(err)
		return
	case !preview.Admit(w, r, box, port):
		return
	case box.State == store.Stored:
		fail(refuse(http.StatusBadGateway, "the sandbox is paused to disk, so no server runs in it; connect to it, and start that again"))
		return
	}
	admitted, release, err := h.Admit(r, box.Tenant, Visitor)
	if err != nil {
		fail(err)
		return
	}
	defer release()
	agent, err := h.sandboxes.Reach(admitted.Context(), &box)
	if err != nil {
		fail(err)
		return
	}
	h.previews.Serve(w, admitted, box, port, agent, func(err error) {
		if errors.Is(context.Cause(admitted.Context()), ErrDraining) {
			err = refuse(http.StatusServiceUnavailable, "%v", ErrDraining)
		} else if !errors.As(err, new(*client.Error)) { // its text may be the guest's, or tell of the host
			err = refuse(http.StatusBadGateway, "the server on port %d of the sandbox gave no answer in HTTP", port)
		}
		fail(err)
	})
}
