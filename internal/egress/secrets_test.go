package egress

import (
	"bufio"
	"bytes"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/hutch-sandbox/hutch/internal/egress/internal/fakenet"
	"github.com/hutch-sandbox/hutch/internal/egress/secret"
)

const token = "the-real-value-of-the-token"

// secretWorld has a secret for api.test, which also gets it on plain port 8080, and other.test at the same address.
type secretWorld struct {
	*fakenet.Net
	guest
	placeholder string
	roots       *x509.CertPool
}

func newSecretWorld(t *testing.T) *secretWorld {
	w := &secretWorld{Net: fakenet.New(t), roots: x509.NewCertPool()}
	w.Name("api.test", "192.0.2.1")
	w.Name("other.test", "192.0.2.1")
	w.HTTP("192.0.2.1:443", api, "api.test", "other.test")
	w.HTTP("192.0.2.1:444", api, "impostor.test")
	w.HTTP("127.0.0.1:8443", api, "localhost", "127.0.0.1")
	w.HTTP("192.0.2.1:80", api)
	w.HTTP("192.0.2.1:8080", api)
	w.guest = guest{t, newFilter(t, w.Net, Config{Rules: rulesOf(t, "api.test other.test localhost", ""), Secrets: []secret.Secret{
		{Name: "TOKEN", Value: token, Hosts: fakenet.Rules(t, "api.test api.test:8080 localhost")},
	}})}
	bundle, env, err := w.f.Guest("/ca.pem")
	must(t, err)
	w.roots.AppendCertsFromPEM(bundle)
	w.placeholder = strings.TrimPrefix(env[len(env)-1], "TOKEN=")
	return w
}

type packer interface {
	io.WriteCloser
	Flush() error
}

func api(w http.ResponseWriter, r *http.Request) {
	key, control := r.Header.Get("X-Key"), http.NewResponseController(w)
	w.Header().Set("Friend", fmt.Sprint(key == token))
	switch r.URL.Path {
	case "/echo": // in every place, and the body a byte at a time
		w.Header().Set("Link", key)
		w.WriteHeader(http.StatusEarlyHints)
		w.Header().Set("Named-"+key, "1")
		var pack packer
		coding := r.URL.RawQuery
		switch coding {
		case "gzip":
			pack = gzip.NewWriter(w)
		case "deflate":
			pack = zlib.NewWriter(w)
		case "DEFLATE":
			pack, _ = flate.NewWriter(w, 1)
		}
		w.Header().Set("Content-Encoding", coding)
		for _, b := range []byte("<" + key + ">") {
			if pack == nil {
				_, _ = w.Write([]byte{b})
			} else {
				_, _ = pack.Write([]byte{b})
				_ = pack.Flush()
			}
			_ = control.Flush()
		}
		if pack != nil {
			_ = pack.Close()
		}
		w.Header().Set(http.TrailerPrefix+"After", key)
	case "/duplex":
		_ = control.EnableFullDuplex()
		_ = control.Flush()
		for lines := bufio.NewScanner(r.Body); lines.Scan(); {
			_, _ = fmt.Fprintln(w, lines.Text())
			_ = control.Flush()
		}
	case "/hang":
		_ = control.Flush()
		<-r.Context().Done()
	case "/cut":
		_, _ = io.WriteString(w, "half")
		_ = control.Flush()
		panic(http.ErrAbortHandler)
	case "/ws":
		conn, rw, _ := control.Hijack()
		_, _ = fmt.Fprintf(conn, "HTTP/1.1 101 OK\r\nConnection: Upgrade\r\nUpgrade: websocket\r\nOffer: %s\r\n\r\n\x81%c%s",
			r.Header.Get("Sec-WebSocket-Extensions"), len(key), key)
		_, _ = io.Copy(struct{ io.Writer }{conn}, rw)
		_ = conn.Close()
	default:
		body, _ := io.ReadAll(r.Body)
		r.Header.Del("X-Key")
		w.Header()["Content-Type"] = nil
		_, _ = fmt.Fprintf(w, "%s %s %s %v %d %v", r.Proto, r.Method, r.RequestURI, r.Header, len(body), bytes.Contains(body, []byte(token)))
	}
}

func (w *secretWorld) client(version int) *http.Client {
	var protocols http.Protocols
	protocols.SetHTTP1(version == 1)
	protocols.SetHTTP2(version == 2)
	protocols.SetUnencryptedHTTP2(version == 2)
	return &http.Client{Transport: &http.Transport{
		DialContext: w.DialContext, TLSClientConfig: &tls.Config{RootCAs: w.roots}, Protocols: &protocols, DisableCompression: true,
	}}
}

func (w *secretWorld) request(method, url string, body io.Reader) *http.Request {
	r, err := http.NewRequest(method, url, body)
	must(w.t, err)
	r.Header.Set("X-Key", w.placeholder)
	return r
}

func (w *secretWorld) do(c *http.Client, method, url string, body io.Reader) *http.Response {
	w.t.Helper()
	res, err := c.Do(w.request(method, url, body))
	must(w.t, err)
	return res
}

func (w *secretWorld) text(r io.Reader) string {
	w.t.Helper()
	data, err := io.ReadAll(r)
	must(w.t, err)
	return string(data)
}

func (w *secretWorld) webSocket() io.ReadWriteCloser {
	r := w.request("GET", "https://api.test/ws", nil)
	r.Header.Set("Connection", "Upgrade")
	r.Header.Set("Upgrade", "websocket")
	r.Header.Set("Sec-WebSocket-Extensions", "permessage-deflate")
	res, err := w.client(1).Do(r)
	if err != nil || res.StatusCode != http.StatusSwitchingProtocols || res.Header.Get("Offer") != "" {
		w.t.Fatalf("%+v, %v", res, err)
	}
	return res.Body.(io.ReadWriteCloser)
}

func eachVersion(t *testing.T, test func(*testing.T, *secretWorld, *http.Client)) {
	for _, version := range []int{1, 2} {
		t.Run(fmt.Sprint("HTTP", version), func(t *testing.T) {
			w := newSecretWorld(t)
			test(t, w, w.client(version))
		})
	}
}

func TestSecretGoesOnlyToItsHosts(t *testing.T) {
	eachVersion(t, func(t *testing.T, w *secretWorld, c *http.Client) {
		for url, want := range map[string]string{
			"https://api.test": "true", "http://api.test:8080": "true", "https://localhost:8443": "true", "https://127.0.0.1:8443": "true",
			"https://other.test": "false", "http://other.test:8080": "false", "http://api.test": "false",
		} {
			res := w.do(c, "GET", url, nil)
			terminated := res.TLS != nil && strings.HasPrefix(res.TLS.PeerCertificates[0].Issuer.CommonName, "hutch")
			if got := res.Header.Get("Friend"); got != want || terminated && want == "false" {
				t.Errorf("%s: friend %s, terminated %v: %s", url, got, terminated, w.text(res.Body))
			}
		}
		w.wasDenied("api.test:80 --secret TOKEN@api.test:80")

		r := w.request("GET", "https://api.test", nil)
		r.Host = "other.test"
		r.Close = true
		if res, err := c.Do(r); err == nil {
			t.Errorf("another site answered: %+v", res)
		}
		w.wasDenied("api.test:443")

		res := w.do(c, "GET", "https://api.test:444", nil)
		if body := w.text(res.Body); res.StatusCode != http.StatusBadGateway || !strings.Contains(body, "certificate") {
			t.Errorf("an impostor: %s %s", res.Status, body)
		}
	})
}

func TestEchoesAreScrubbed(t *testing.T) {
	eachVersion(t, func(t *testing.T, w *secretWorld, c *http.Client) {
		for _, coding := range []string{"", "gzip", "deflate", "DEFLATE"} {
			res := w.do(c, "GET", "https://api.test/echo?"+coding, nil)
			var body io.Reader = strings.NewReader(w.text(res.Body))
			var err error
			switch res.Header.Get("Content-Encoding") {
			case "gzip":
				body, err = gzip.NewReader(body)
			case "deflate":
				body, err = zlib.NewReader(body)
			case "DEFLATE":
				body = flate.NewReader(body)
			}
			must(t, err)
			got := w.text(body) + res.Header.Get("Link") + res.Trailer.Get("After")
			if got != "<"+w.placeholder+">"+w.placeholder+w.placeholder || strings.Contains(strings.ToLower(fmt.Sprint(res.Header)), token) {
				t.Errorf("%q: %s, %v", coding, got, res.Header)
			}
		}
		if res := w.do(c, "GET", "https://api.test/echo?br", nil); res.StatusCode != http.StatusBadGateway {
			t.Errorf("an unreadable encoding: %s", res.Status)
		}
	})
}

// A host that gets secrets sees the same request, and gives the same response, as one that does not.
func TestTheRestIsUnchanged(t *testing.T) {
	eachVersion(t, func(t *testing.T, w *secretWorld, c *http.Client) {
		for _, method := range []string{"GET", "HEAD", "POST"} {
			see := func(host string) string {
				var body io.Reader
				if method == "POST" {
					body = strings.NewReader(strings.Repeat(w.placeholder, 100_000))
				}
				r := w.request(method, "https://"+host+"/a%2Fb//../c?x=1;y=%zz&k="+w.placeholder, body)
				r.Header.Set("X-Forwarded-For", "192.0.2.7")
				r.Header.Set("User-Agent", "")
				if body != nil {
					r.Header.Set("Expect", "100-continue")
				}
				res, err := c.Do(r)
				must(t, err)
				res.Header.Del("Date")
				res.Header.Del("Friend")
				return fmt.Sprint(res.Proto, res.Status, res.Header, w.text(res.Body))
			}
			if got, want := see("api.test"), see("other.test"); got != want {
				t.Errorf("got  %s\nwant %s", got, want)
			}
		}
	})
}

func TestStreams(t *testing.T) {
	eachVersion(t, func(t *testing.T, w *secretWorld, c *http.Client) {
		upload, send := io.Pipe()
		go func() { _, _ = io.WriteString(send, "one\n") }()
		res := w.do(c, "POST", "https://api.test/duplex", upload)
		w.hears(res.Body, "one\n")
		w.says(send, "two\n")
		w.hears(res.Body, "two\n")
		must(t, send.Close())
		if rest := w.text(res.Body); rest != "" {
			t.Errorf("then came %q", rest)
		}
		if got, err := io.ReadAll(w.do(c, "GET", "https://api.test/cut", nil).Body); err == nil {
			t.Errorf("a cut body looked whole: %q", got)
		}
	})
}

func TestRequestsAreCapped(t *testing.T) {
	w := newSecretWorld(t)
	c := w.client(2)
	for range secret.MaxRequests {
		if res := w.do(c, "GET", "https://api.test/hang", nil); res.StatusCode != http.StatusOK {
			t.Fatal(res.Status)
		}
	}
	if res := w.do(c, "GET", "https://api.test/hang", nil); res.StatusCode != http.StatusServiceUnavailable {
		t.Error(res.Status)
	}
}

func BenchmarkFirstSecret(b *testing.B) {
	secrets := []secret.Secret{{Name: "TOKEN", Value: token, Hosts: fakenet.Rules(b, "api.test")}}
	n := fakenet.New(b)
	for b.Loop() {
		_, _, err := newFilter(b, n, Config{Secrets: secrets}).Guest("/ca.pem")
		must(b, err)
	}
}

func TestWebSocket(t *testing.T) {
	w := newSecretWorld(t)
	ws := w.webSocket()
	w.hears(ws, fmt.Sprintf("\x81%c%s", len(token), w.placeholder))
	const frame = "\x81\x03the" // ends as the token begins
	w.says(ws, frame)
	w.hears(ws, frame)
}

func TestOtherProtocolsReachASecretsHost(t *testing.T) {
	w := newSecretWorld(t)
	w.TCP("192.0.2.1:22", func(c *net.TCPConn) {
		_, _ = io.WriteString(c, "SSH-2.0-test\r\n")
		fakenet.Echo(c)
	})
	conn := w.dial("api.test:22")
	w.hears(conn, "SSH-2.0-test\r\n")
	w.echoes(conn, "SSH-2.0-guest\r\n")

	config := &tls.Config{Certificates: []tls.Certificate{w.Certificate("api.test")}, NextProtos: []string{"postgresql"}}
	w.TCP("192.0.2.1:5432", func(c *net.TCPConn) { _, _ = io.WriteString(tls.Server(c, config), "ready") })
	w.hears(tls.Client(w.dial("api.test:5432"), &tls.Config{ServerName: "api.test", NextProtos: config.NextProtos, InsecureSkipVerify: true}), "ready")
}

func TestARequestInPiecesGetsItsSecret(t *testing.T) {
	w := newSecretWorld(t)
	begun := make(chan bool, 2)
	w.TCP("192.0.2.1:8080", func(c *net.TCPConn) {
		src := bufio.NewReader(c)
		_, _ = src.Peek(1)
		begun <- true
		if r, err := http.ReadRequest(src); err == nil {
			_, _ = fmt.Fprint(c, "HTTP/1.0 200 OK\r\n\r\n", r.Method, " ", r.Header.Get("X-Key") == token)
		}
	})
	conn := w.dial("api.test:8080")
	w.says(conn, "GE")
	<-begun
	w.says(conn, "T / HTTP/1.0\r\nX-Key: "+w.placeholder+"\r\n\r\n")
	must(t, conn.CloseWrite())
	if got := w.text(conn); !strings.HasSuffix(got, "GET true") {
		t.Errorf("%q", got)
	}
}
