// Package preview serves the ports of sandboxes, each on an origin of its own: PORT-ID.DOMAIN.
package preview

import (
	"context"
	"crypto/tls"
	"log/slog"
	"net"
	"net/http"
	"net/http/httputil"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hutch-sandbox/hutch/internal/agent/port"
	"github.com/hutch-sandbox/hutch/internal/hutchd/store"
	"github.com/hutch-sandbox/hutch/remote/client"
)

// Domain is the name beneath which previews are served. It may have a port.
type Domain string

var label = regexp.MustCompile(`^([0-9]+)-([a-z0-9]+)$`)

func hostname(host string) string {
	if name, _, err := net.SplitHostPort(host); err == nil {
		host = name
	}
	return strings.ToLower(strings.TrimSuffix(host, "."))
}

// Parse says whether a request's host is a preview's, and whose. A port that cannot be one is 0.
func (d Domain) Parse(host string) (id string, port uint16, ok bool) {
	first, ok := strings.CutSuffix(hostname(host), "."+hostname(string(d)))
	match := label.FindStringSubmatch(first)
	if !ok || match == nil {
		return "", 0, false
	}
	number, err := strconv.ParseUint(match[1], 10, 16)
	if err != nil {
		number = 0
	}
	return match[2], uint16(number), true
}

// For gives the domain as a client must spell it. Without a port of its own it has the one that the client has used.
func (d Domain) For(r *http.Request) string {
	if _, port, err := net.SplitHostPort(r.Host); err == nil && !strings.Contains(string(d), ":") {
		return net.JoinHostPort(string(d), port)
	}
	return string(d)
}

// Proxy passes requests on to guests.
type Proxy struct {
	isToken   func(text string) bool
	transport *http.Transport
}

// NewProxy makes one that keeps from guests whatever isToken recognises.
func NewProxy(isToken func(text string) bool) *Proxy {
	return &Proxy{isToken: isToken, transport: &http.Transport{
		DialContext: dial, DisableCompression: true, MaxResponseHeaderBytes: 64 << 10,
		MaxIdleConns: 1024, MaxIdleConnsPerHost: 8, IdleConnTimeout: 30 * time.Second,
		// A guest's certificate is its own making, and the agent's signature has shown who answers.
		TLSClientConfig: &tls.Config{InsecureSkipVerify: true, ServerName: "localhost"}, TLSHandshakeTimeout: 10 * time.Second,
	}}
}

// target is where a request's connection leads.
type target struct {
	agent *client.Client
	port  uint16
}

func dial(ctx context.Context, _, _ string) (net.Conn, error) {
	to := ctx.Value(target{}).(target)
	return port.Dial.Open(context.WithoutCancel(ctx), to.agent, port.Request{Port: to.port}) // later requests use it too
}

// Serve answers a request that [Admit] has let in. fail is called instead if the guest gives no answer.
func (p *Proxy) Serve(w http.ResponseWriter, r *http.Request, box store.Sandbox, port uint16, agent *client.Client, fail func(error)) {
	previews, number := box.Settings.Previews, strconv.Itoa(int(port))
	proxy := httputil.ReverseProxy{
		Transport: p.transport, FlushInterval: -1, ErrorLog: slog.NewLogLogger(slog.DiscardHandler, slog.LevelError),
		Rewrite: func(request *httputil.ProxyRequest) {
			out := request.Out
			out.URL.Scheme, out.URL.Host = "http", net.JoinHostPort(box.Machine, number) // which keeps machines' connections apart
			out.URL.RawQuery = withoutToken(request.In.URL.RawQuery)
			if slices.Contains(previews.HTTPSPorts, port) {
				out.URL.Scheme = "https"
			}
			if previews.Host != "" {
				out.Host = strings.ReplaceAll(previews.Host, "${PORT}", number)
			}
			out.Header.Del("Expect") // hutchd has answered it, and a second go-ahead would confuse the client
			out.Header.Set("X-Forwarded-Host", r.Host)
			out.Header.Set("X-Forwarded-Proto", scheme(r))
			p.withhold(out.Header, box)
		},
		ModifyResponse: func(response *http.Response) error {
			confineCookies(response.Header)
			return nil
		},
		ErrorHandler: func(_ http.ResponseWriter, _ *http.Request, err error) { fail(err) },
	}
	_ = http.NewResponseController(w).EnableFullDuplex() // a guest may answer as it reads
	proxy.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), target{}, target{agent, port})))
}

func scheme(r *http.Request) string {
	if r.TLS != nil || r.Header.Get("X-Forwarded-Proto") == "https" {
		return "https"
	}
	return "http"
}

// withhold removes hutchd's cookies, and each header that holds a token of hutchd's. It goes by values and not by
// names, since the guest's own server may well expect an Authorization or an X-API-Key.
func (p *Proxy) withhold(header http.Header, box store.Sandbox) {
	dropOwnCookies(header)
	header.Del(TokenHeader)
	holdsToken := func(value string) bool {
		return strings.Contains(value, box.AccessToken) || strings.Contains(value, box.TrafficToken) || slices.ContainsFunc(strings.Fields(value), p.isToken)
	}
	for name, values := range header {
		if slices.ContainsFunc(values, holdsToken) {
			delete(header, name)
		}
	}
}
