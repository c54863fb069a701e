//go:build linux

package network_test

import (
	"bufio"
	"compress/gzip"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/net/dns/dnsmessage"
	"golang.org/x/net/websocket"

	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/internal/testenv/island"
)

var trustVariables = []string{"SSL_CERT_FILE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "NODE_EXTRA_CA_CERTS", "npm_config_cafile"}

// world is what every test finds: a name server, and a web server on ports 80 and 443 of every address.
// Each name under .test leads to island.IPv4, apart from six.test and loop.test. The certificate is for
// api.test, other.test and island.Listed.
var world internet

type internet struct {
	roots   string // a file with the servers' authority
	queries sync.Map
	sites   sync.Map // http.Handlers by the first part of the path
}

func (w *internet) start(dir string) error {
	w.roots = filepath.Join(dir, "roots.pem")
	cert, err := issue(w.roots, "api.test", "other.test", island.Listed)
	for _, name := range trustVariables {
		err = errors.Join(err, os.Setenv(name, w.roots))
	}
	names, errNames := net.ListenPacket("udp", "127.0.0.1:53")
	plain, errPlain := net.Listen("tcp", ":80")
	secure, errSecure := net.Listen("tcp", ":443")
	// The system's programs come first, since a version manager's may live in a home that guests cannot see.
	if err := errors.Join(err, errNames, errPlain, errSecure, os.Setenv("PATH", "/usr/bin:/bin:"+os.Getenv("PATH"))); err != nil {
		return err
	}
	server := func() *http.Server {
		return &http.Server{Handler: w, ErrorLog: log.New(io.Discard, "", 0), TLSConfig: &tls.Config{Certificates: []tls.Certificate{cert}}}
	}
	go w.resolve(names)
	go func() { _ = server().Serve(plain) }()
	go func() { _ = server().ServeTLS(secure, "", "") }()
	return nil
}

// issue makes an authority, which it writes to roots, and a certificate for names.
func issue(roots string, names ...string) (tls.Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return tls.Certificate{}, err
	}
	from, until := time.Now().Add(-time.Hour), time.Now().Add(24*time.Hour)
	authority := &x509.Certificate{
		Subject: pkix.Name{CommonName: "island"}, NotBefore: from, NotAfter: until, SubjectKeyId: []byte{1},
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}
	root, errRoot := x509.CreateCertificate(rand.Reader, authority, authority, key.Public(), key)
	leaf, errLeaf := x509.CreateCertificate(rand.Reader,
		&x509.Certificate{Subject: pkix.Name{CommonName: names[0]}, NotBefore: from, NotAfter: until, DNSNames: names}, authority, key.Public(), key)
	err = os.WriteFile(roots, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root}), 0o644)
	return tls.Certificate{Certificate: [][]byte{leaf}, PrivateKey: key}, errors.Join(errRoot, errLeaf, err)
}

func (w *internet) resolve(socket net.PacketConn) {
	for buf := make([]byte, 1500); ; {
		n, from, err := socket.ReadFrom(buf)
		if err != nil {
			return
		}
		var m dnsmessage.Message
		if m.Unpack(buf[:n]) != nil || len(m.Questions) != 1 {
			continue
		}
		q := m.Questions[0]
		name := strings.TrimSuffix(q.Name.String(), ".")
		w.queries.Store(name, true)
		m.Response, m.RecursionAvailable, m.Additionals = true, true, nil
		addr := netip.MustParseAddr(island.IPv4)
		switch name {
		case "six.test":
			addr = netip.MustParseAddr(island.IPv6)
		case "loop.test":
			addr = netip.MustParseAddr("127.0.0.1")
		}
		header := dnsmessage.ResourceHeader{Name: q.Name, Class: q.Class}
		switch {
		case !strings.HasSuffix(name, ".test"):
			m.RCode = dnsmessage.RCodeNameError
		case q.Type == dnsmessage.TypeA && addr.Is4():
			m.Answers = []dnsmessage.Resource{{Header: header, Body: &dnsmessage.AResource{A: addr.As4()}}}
		case q.Type == dnsmessage.TypeAAAA && addr.Is6():
			m.Answers = []dnsmessage.Resource{{Header: header, Body: &dnsmessage.AAAAResource{AAAA: addr.As16()}}}
		}
		if answer, err := m.Pack(); err == nil {
			_, _ = socket.WriteTo(answer, from)
		}
	}
}

func (w *internet) wasAskedFor(name string) bool {
	_, asked := w.queries.Load(name)
	return asked
}

// mount serves the paths beneath /name/ until the test ends.
func (w *internet) mount(t testing.TB, name string, handler http.Handler) {
	w.sites.Store(name, handler)
	t.Cleanup(func() { w.sites.Delete(name) })
}

// verdict is "friend" if the request has the real token.
func verdict(r *http.Request) string {
	if _, password, _ := r.BasicAuth(); password == token || r.Header.Get("Authorization") == "Bearer "+token {
		return "friend"
	}
	return "stranger"
}

func (w *internet) ServeHTTP(out http.ResponseWriter, r *http.Request) {
	first, _, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
	if site, ok := w.sites.Load(first); ok {
		site.(http.Handler).ServeHTTP(out, r)
		return
	}
	greeting := fmt.Sprintf("%s of %s by %s, with %s\n", verdict(r), r.Host, r.Proto, r.Header.Get("Authorization"))
	switch first {
	case "socket":
		websocket.Handler(func(socket *websocket.Conn) {
			_, _ = io.WriteString(socket, greeting)
			_, _ = io.Copy(socket, socket)
		}).ServeHTTP(out, r)
	case "digest":
		sum := sha256.New()
		_, _ = io.Copy(sum, r.Body)
		_, _ = fmt.Fprintf(out, "%x  -\n", sum.Sum(nil))
	case "duplex":
		control := http.NewResponseController(out)
		_, _ = control.EnableFullDuplex(), control.Flush()
		for lines := bufio.NewScanner(r.Body); lines.Scan(); {
			_, _ = fmt.Fprintln(out, verdict(r), r.Proto, lines.Text())
			_ = control.Flush()
		}
	default:
		if !strings.Contains(r.Header.Get("Accept-Encoding"), "gzip") {
			_, _ = io.WriteString(out, greeting)
			return
		}
		out.Header().Set("Content-Encoding", "gzip")
		packer := gzip.NewWriter(out)
		_, _ = io.WriteString(packer, greeting)
		_ = packer.Close()
	}
}

// serve handles each connection to address until the test ends, and gives the port.
func serve(t testing.TB, address string, handle func(*net.TCPConn)) string {
	t.Helper()
	listener, err := net.Listen("tcp", address)
	must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go testenv.Serve(listener, handle)
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	return port
}

func saying(text string) func(*net.TCPConn) {
	return func(conn *net.TCPConn) { _, _ = io.WriteString(conn, text) }
}

// relay is io.Copy without splicing, whose pipes would outlive it.
func relay(to io.Writer, from io.Reader) {
	_, _ = io.CopyBuffer(struct{ io.Writer }{to}, struct{ io.Reader }{from}, make([]byte, 4096))
}

func echo(conn *net.TCPConn) { relay(conn, conn) }
