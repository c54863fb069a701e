package mcp

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"mime"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

const (
	maxRedirects  = 5
	versionHeader = "Mcp-Protocol-Version"
)

// endpoint is a streamable HTTP server.
type endpoint struct {
	url       *url.URL
	headers   map[string]string
	transport *http.Transport
	version   atomic.Pointer[string]
	conn      atomic.Pointer[tap]
}

// validateEndpoint quotes neither the URL nor a header, since any part of them may be a secret.
func validateEndpoint(address string, headers map[string]string) error {
	if u, err := url.Parse(address); err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" {
		return errors.New(`its "url" is not valid; write it as in "https://example.com/mcp"`)
	}
	for _, name := range slices.Sorted(maps.Keys(headers)) {
		if name == "" || strings.ContainsFunc(name, func(r rune) bool { return r <= ' ' || r > '~' || strings.ContainsRune(`"(),/:;<=>?@[\]{}`, r) }) {
			return errors.New(`a name in its "headers" is not valid; write them as in {"Authorization": "Bearer ${TOKEN}"}`)
		}
		if strings.ContainsAny(strings.TrimSpace(headers[name]), "\r\n\x00") {
			return fmt.Errorf("its header %.100s holds a line break or a NUL; remove that", name)
		}
	}
	return nil
}

func newEndpoint(address string, headers map[string]string) (*endpoint, error) {
	u, err := url.Parse(address)
	return &endpoint{url: u, headers: headers, transport: &http.Transport{
		Proxy:                  http.ProxyFromEnvironment,
		ForceAttemptHTTP2:      true,
		MaxIdleConnsPerHost:    16,
		IdleConnTimeout:        4 * time.Second, // under Node's and uvicorn's 5s: a POST that meets their close cannot be retried
		MaxResponseHeaderBytes: 1 << 20,
	}}, err
}

func (e *endpoint) Connect(ctx context.Context) (sdk.Connection, error) {
	conn, err := (&sdk.StreamableClientTransport{
		Endpoint:             e.url.String(),
		HTTPClient:           &http.Client{Transport: e, CheckRedirect: e.checkRedirect},
		DisableStandaloneSSE: true,
		MaxEventSize:         maxMessage,
	}).Connect(ctx)
	if err != nil {
		return nil, err
	}
	tapped := &tap{Connection: conn, agreed: func(version string) { e.version.Store(&version) }}
	e.conn.Store(tapped)
	return tapped, nil
}

func (e *endpoint) checkRedirect(next *http.Request, via []*http.Request) error {
	if next.URL.Scheme != e.url.Scheme || next.URL.Host != e.url.Host {
		return fmt.Errorf(`it redirects to another origin, %s://%.200s; if you trust that, put it in "url"`, next.URL.Scheme, next.URL.Host)
	}
	if len(via) > maxRedirects {
		return fmt.Errorf(`it redirects more than %d times; check its "url"`, maxRedirects)
	}
	return nil
}

func (e *endpoint) RoundTrip(req *http.Request) (*http.Response, error) {
	req = req.Clone(req.Context())
	for name, value := range e.headers {
		if name = http.CanonicalHeaderKey(name); name != "Accept" && name != "Content-Type" {
			req.Header.Set(name, strings.TrimSpace(value))
		}
	}
	if version := e.version.Load(); version != nil { // the SDK cannot tell a connection behind a tap
		req.Header.Set(versionHeader, *version)
	}
	resp, err := e.transport.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	if resp.StatusCode >= http.StatusBadRequest {
		exchangeOf(req.Context()).record(nil, nil, resp.StatusCode)
	}
	if kind, _, _ := mime.ParseMediaType(resp.Header.Get("Content-Type")); kind != "text/event-stream" || resp.StatusCode >= http.StatusMultipleChoices {
		resp.Body = http.MaxBytesReader(nil, resp.Body, maxMessage)
	}
	return resp, nil
}

func (e *endpoint) stop(gently bool) {
	closeAll := func() {
		if conn := e.conn.Load(); conn != nil {
			_ = conn.Close() // asks the server to forget the session, for up to 5s
		}
		e.transport.CloseIdleConnections()
	}
	if gently {
		closeAll()
	} else {
		go closeAll()
	}
}

// passing reports whether an HTTP status leaves the session as it was.
func passing(status int) bool {
	switch status {
	case http.StatusTooManyRequests, http.StatusInternalServerError, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return true
	}
	return false
}

func (e *endpoint) explain(err error, x *exchange) string {
	_, _, status := x.outcome()
	answered := fmt.Sprintf("%s answered %d %s", e.url.Host, status, http.StatusText(status))
	switch {
	case errors.Is(err, sdk.ErrSessionMissing):
		return e.url.Host + " no longer knows the session"
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		return answered + `; hutch does no OAuth, so put a valid token in its "headers", as in {"Authorization": "Bearer ${TOKEN}"}`
	case status == http.StatusNotFound, status == http.StatusMethodNotAllowed:
		return answered + `; its "url" must be the streamable HTTP endpoint, which often ends in /mcp`
	case status != 0:
		return answered
	case strings.Contains(err.Error(), new(http.MaxBytesError).Error()): // the SDK keeps only the text
		return errTooLarge.Error()
	}
	if failure, ok := errors.AsType[*url.Error](err); ok {
		err = failure.Err // without the URL
	}
	if failure, ok := errors.AsType[*net.OpError](err); ok && failure.Op == "dial" {
		return fmt.Sprintf(`cannot reach %s: %v; check that it is running, and its "url"`, e.url.Host, failure.Err)
	}
	return fmt.Sprintf("%s: %.2000v", e.url.Host, err)
}
