package egress

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"net/url"
	"strings"
	"sync"
	"time"

	"golang.org/x/net/http/httpproxy"
	socks "golang.org/x/net/proxy"

	"github.com/hutch-sandbox/hutch/internal/egress/secret"
)

const (
	maxProxyReply = 16 << 10
	// previewTimeout bounds the local lookup of a proxied name: behind a proxy, DNS often goes unanswered.
	previewTimeout = time.Second
)

// proxies are the host's upstream proxies. Either may be nil.
type proxies struct{ http, other *proxy }

func newProxies(cfg Config) (p proxies, err error) {
	if p.other, err = newProxy(cfg, "HTTPS_PROXY"); err == nil && cfg.Getenv("REQUEST_METHOD") == "" { // under CGI, a client sets HTTP_PROXY
		p.http, err = newProxy(cfg, "HTTP_PROXY")
	}
	return p, err
}

// to gives the proxy through which t is reached, or nil. Loopback and NO_PROXY have none.
func (p proxies) to(t target) *proxy {
	via := p.other
	if t.Port == 80 && p.http != nil {
		via = p.http
	}
	if via != nil {
		if u, _ := via.choose(&url.URL{Scheme: "https", Host: t.String()}); u != nil {
			return via
		}
	}
	return nil
}

// proxy tunnels connections, by CONNECT or SOCKS.
type proxy struct {
	cfg     Config
	url     *url.URL
	address string
	choose  func(*url.URL) (*url.URL, error)
	tls     func() (*tls.Config, error)
	silent  sync.Map // names whose lookup timed out; at most MaxNames come from a guest
}

func newProxy(cfg Config, variable string) (*proxy, error) {
	text := cmp.Or(cfg.Getenv(variable), cfg.Getenv(strings.ToLower(variable)))
	if text == "" {
		return nil, nil
	}
	if !strings.Contains(text, "://") {
		text = "http://" + text
	}
	var port string
	u, err := url.Parse(text)
	if err == nil && u.Hostname() != "" {
		port = map[string]string{"http": "80", "https": "443", "socks5": "1080", "socks5h": "1080"}[u.Scheme]
	}
	if port == "" { // the text is not shown, as it may hold a password
		return nil, errors.New(variable + " is not understood; write http://, https:// or socks5:// and then HOST:PORT")
	}
	exempt := httpproxy.Config{HTTPSProxy: text, NoProxy: cmp.Or(cfg.Getenv("NO_PROXY"), cfg.Getenv("no_proxy"))}
	return &proxy{
		cfg: cfg, url: u, address: net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), port)), choose: exempt.ProxyFunc(),
		tls: sync.OnceValues(func() (*tls.Config, error) {
			roots, err := secret.Roots(cfg.Getenv("SSL_CERT_FILE"))
			return &tls.Config{ServerName: u.Hostname(), RootCAs: roots}, err
		}),
	}, nil
}

// preview returns what a name resolves to on this host, if anything. The proxy is given the name, since
// its own rules and routes go by names, so this is the only vetting of addresses that can be done here.
func (p *proxy) preview(ctx context.Context, name string) []netip.Addr {
	if _, silent := p.silent.Load(name); silent {
		return nil
	}
	brief, cancel := context.WithTimeout(ctx, previewTimeout)
	defer cancel()
	found, err := p.cfg.Resolve(brief, name)
	if err != nil && brief.Err() != nil && ctx.Err() == nil {
		p.silent.Store(name, true)
	}
	return found
}

func (p *proxy) dial(ctx context.Context, t target) (net.Conn, error) {
	raw, err := p.cfg.Dial(ctx, "tcp", p.address)
	if err != nil {
		return nil, fmt.Errorf("proxy %s: %w", p.address, err)
	}
	stop := context.AfterFunc(ctx, func() { _ = raw.Close() })
	conn, err := p.tunnel(raw, t)
	if !stop() {
		err = ctx.Err()
	}
	if err != nil {
		_ = raw.Close()
		return nil, fmt.Errorf("proxy %s: %w", p.address, err)
	}
	return conn, nil
}

// dialed is a dialer whose connection is already made.
type dialed struct{ net.Conn }

func (d dialed) Dial(string, string) (net.Conn, error) { return d.Conn, nil }

func (p *proxy) tunnel(conn net.Conn, t target) (net.Conn, error) {
	switch p.url.Scheme {
	case "socks5", "socks5h":
		dialer, err := socks.FromURL(p.url, dialed{conn})
		if err == nil {
			_, err = dialer.Dial("tcp", t.String())
		}
		return conn, err
	case "https":
		config, err := p.tls()
		if err != nil {
			return nil, err
		}
		conn = tls.Client(conn, config)
	}
	request := fmt.Sprintf("CONNECT %s HTTP/1.1\r\nHost: %[1]s\r\n", t)
	if user := p.url.User; user != nil {
		password, _ := user.Password()
		request += "Proxy-Authorization: Basic " + base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password)) + "\r\n"
	}
	if _, err := io.WriteString(conn, request+"\r\n"); err != nil {
		return nil, err
	}
	return conn, readProxyReply(conn)
}

// readProxyReply reads a byte at a time, because a server's greeting may follow in the same packet.
func readProxyReply(r io.Reader) error {
	var reply []byte
	var b [1]byte
	for !bytes.HasSuffix(reply, []byte("\n\r\n")) && !bytes.HasSuffix(reply, []byte("\n\n")) {
		if len(reply) == maxProxyReply {
			return fmt.Errorf("its reply is longer than %d bytes", maxProxyReply)
		}
		if _, err := io.ReadFull(r, b[:]); err != nil {
			return err
		}
		reply = append(reply, b[0])
	}
	status, _, _ := strings.Cut(string(reply), "\n")
	if f := strings.Fields(status); len(f) < 2 || !strings.HasPrefix(f[0], "HTTP/1.") || len(f[1]) != 3 || f[1][0] != '2' {
		return fmt.Errorf("it answered %.100q", strings.TrimSpace(status))
	}
	return nil
}
