// Package fakenet is an internet for tests. Its resolver and dialer lead only to servers that the test
// started on loopback, so that any address can be named and none is really dialed.
package fakenet

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hutch-sandbox/hutch/internal/egress/netrule"
	"github.com/hutch-sandbox/hutch/internal/testenv"
)

// Net maps made-up names and addresses to real listeners.
type Net struct {
	// Env is what [Net.Getenv] reads.
	Env map[string]string

	t       testing.TB
	mu      sync.Mutex
	names   map[string][]netip.Addr
	servers map[string]string
	lookups []string
	dials   []string
}

// New returns an empty Net.
func New(t testing.TB) *Net {
	return &Net{t: t, Env: map[string]string{}, names: map[string][]netip.Addr{}, servers: map[string]string{}}
}

// Rules parses rules that are separated by spaces.
func Rules(t testing.TB, text string) netrule.List {
	t.Helper()
	list, err := netrule.ParseList(strings.Fields(text))
	testenv.Check(t, err)
	return list
}

// Name gives a name addresses.
func (n *Net) Name(name string, addrs ...string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, a := range addrs {
		n.names[name] = append(n.names[name], netip.MustParseAddr(a))
	}
}

func (n *Net) route(address string, to net.Addr) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.servers[address] = to.String()
}

// TCP serves address with handle, and closes each connection after it.
func (n *Net) TCP(address string, handle func(*net.TCPConn)) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	testenv.Check(n.t, err)
	n.t.Cleanup(func() { _ = l.Close() })
	go testenv.Serve(l, handle)
	n.route(address, l.Addr())
}

// Echo is a handler that sends back what it gets.
func Echo(conn *net.TCPConn) {
	_, _ = io.CopyBuffer(struct{ io.Writer }{conn}, struct{ io.Reader }{conn}, make([]byte, 4096))
}

// HTTP serves address with HTTP/1 and HTTP/2. Given hosts, it uses TLS with a certificate for them, which
// it adds to the file that Env's SSL_CERT_FILE names.
func (n *Net) HTTP(address string, handler http.HandlerFunc, hosts ...string) {
	s := httptest.NewUnstartedServer(handler)
	s.Config.ErrorLog = log.New(io.Discard, "", 0)
	s.Config.Protocols = new(http.Protocols)
	s.Config.Protocols.SetHTTP1(true)
	s.Config.Protocols.SetHTTP2(true)
	s.Config.Protocols.SetUnencryptedHTTP2(true)
	if len(hosts) == 0 {
		s.Start()
	} else {
		s.TLS = &tls.Config{Certificates: []tls.Certificate{n.Certificate(hosts...)}, NextProtos: []string{"h2", "http/1.1"}}
		s.StartTLS()
	}
	n.t.Cleanup(s.Close)
	n.route(address, s.Listener.Addr())
}

// Certificate makes a certificate for hosts, and adds it to the file that Env's SSL_CERT_FILE names.
func (n *Net) Certificate(hosts ...string) tls.Certificate {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	testenv.Check(n.t, err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: rand.Text()}, NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour),
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign | x509.KeyUsageDigitalSignature,
	}
	for _, host := range hosts {
		if ip := net.ParseIP(host); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	testenv.Check(n.t, err)
	if n.Env["SSL_CERT_FILE"] == "" {
		n.Env["SSL_CERT_FILE"] = filepath.Join(n.t.TempDir(), "roots.pem")
	}
	file, err := os.OpenFile(n.Env["SSL_CERT_FILE"], os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o644)
	testenv.Check(n.t, err)
	testenv.Check(n.t, pem.Encode(file, &pem.Block{Type: "CERTIFICATE", Bytes: der}), file.Close())
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}
}

// Getenv stands in for [os.Getenv].
func (n *Net) Getenv(name string) string { return n.Env[name] }

// Resolve stands in for the resolver.
func (n *Net) Resolve(_ context.Context, name string) ([]netip.Addr, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.lookups = append(n.lookups, name)
	if addrs := n.names[strings.TrimSuffix(name, ".")]; addrs != nil {
		return slices.Clone(addrs), nil
	}
	return nil, fmt.Errorf("lookup %s: no such host", name)
}

// Dial stands in for the dialer.
func (n *Net) Dial(ctx context.Context, network, address string) (net.Conn, error) {
	n.mu.Lock()
	n.dials = append(n.dials, address)
	server := n.servers[address]
	n.mu.Unlock()
	if server == "" {
		return nil, fmt.Errorf("dial %s: connection refused", address)
	}
	return new(net.Dialer).DialContext(ctx, network, server)
}

// Seen returns the names that were looked up, and the addresses that were dialed, each joined by spaces.
func (n *Net) Seen() (lookups, dials string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	return strings.Join(n.lookups, " "), strings.Join(n.dials, " ")
}
