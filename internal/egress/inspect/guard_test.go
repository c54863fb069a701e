package inspect

import (
	"bufio"
	"bytes"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/net/http2/hpack"
)

var errOther = errors.New("another site")

func guardOf(client io.Reader, server io.Writer) *Guard {
	return &Guard{
		Client: client, Server: server,
		Check: func(host string) error {
			if host != "good.test" {
				return errOther
			}
			return nil
		},
		Copy: func(n int64) (err error) {
			if n < 0 {
				_, err = io.Copy(server, client)
			} else {
				_, err = io.CopyN(server, client, n)
			}
			return err
		},
	}
}

type recorder struct {
	net.Conn
	data []byte
}

func (r *recorder) Write(p []byte) (int, error) {
	r.data = append(r.data, p...)
	return 0, io.ErrClosedPipe
}

// hello returns a real ClientHello, in records of at most size bytes.
func hello(name string, size int) string {
	var r recorder
	_ = tls.Client(&r, &tls.Config{ServerName: name, InsecureSkipVerify: true, NextProtos: []string{"h2", "x"}}).Handshake()
	var out []byte
	for part := range slices.Chunk(r.data[recordHeader:], size) {
		out = append(append(out, recordHandshake, 3, 1, byte(len(part)>>8), byte(len(part))), part...)
	}
	return string(out)
}

// h2 returns a connection with a stream to each authority, whose headers are padded and split.
func h2(authorities ...string) string {
	frame := func(kind, flags byte, payload string) string {
		return string([]byte{0, 0, byte(len(payload)), kind, flags, 0, 0, 0, 1}) + payload
	}
	var block bytes.Buffer
	encoder, out := hpack.NewEncoder(&block), preface+frame(4, 0, "")
	for _, a := range authorities {
		_ = encoder.WriteField(hpack.HeaderField{Name: ":method", Value: "GET"})
		_ = encoder.WriteField(hpack.HeaderField{Name: ":authority", Value: a})
		out += frame(frameHeaders, flagPadded|flagPriority, "\x02prior"+string(block.Next(1))+"\x00\x00") +
			frame(frameContinuation, flagEndHeaders, string(block.Next(block.Len()))) + frame(0, 0, "body")
	}
	return out
}

const (
	get     = "GET / HTTP/1.1\r\nHost: good.test:8080\r\n\r\n"
	other   = "GET / HTTP/1.1\r\nHost: other.test\r\n\r\n"
	post    = "POST / HTTP/1.1\r\nHost: good.test\r\n"
	chunked = post + "Transfer-Encoding: chunked\r\n\r\n"
	upgrade = "GET / HTTP/1.1\r\nHost: good.test\r\nUpgrade: websocket\r\n\r\n"
)

func streams() map[error][]string {
	return map[error][]string{
		nil: {
			"", "ping", "SSH-2.0-x\r\n\x00\x01", "GET key\r\n", "\x00\x00\x00\x08\x04\xd2\x16\x2f", "\x16\x01\x00\x00\x07\x00\x00",
			strings.Repeat("a", 2*maxDoubt), hello("good.test", 1<<14) + "more", hello("good.test", 1), hello("", 100),
			get + "\r\n" + get, "GET / HTTP/1.0\r\n\r\n", post + "Content-Length: 36\r\n\r\n" + other + get,
			chunked + "24;a=b\r\n" + other + "\r\n0\r\nSum: 1\r\n\r\n" + get, upgrade + "\x81\x02hi",
			"GET http://good.test/a HTTP/1.1\r\n\r\n", h2("good.test", "good.test:80", "good.test"),
		},
		errOther: {
			hello("other.test", 1<<14), hello("other.test", 3), other, "\r\n" + other, get + other, upgrade + other,
			"brew / HTTP/1.1\r\nhOsT:other.test\r\n\r\n", "GET / HTTP/1.1\nHost: other.test\n\n",
			"GET http://other.test/ HTTP/1.1\r\nHost: good.test\r\n\r\n", "CONNECT other.test:443 HTTP/1.1\r\n\r\n",
			"GET / HTTP/1.1\r\nHost: good.test:1@other.test\r\n\r\n", chunked + "0\r\n\r\n" + other,
			"CONNECT good.test:443 HTTP/1.1\r\n\r\n" + hello("other.test", 99), h2("good.test", "other.test"), upgrade + h2("other.test"),
		},
		ErrMalformed: {
			post + "Host: other.test\r\n\r\n", post + "Host : other.test\r\n\r\n", post + " other.test\r\n\r\n",
			post + "A: b\rHost: other.test\r\n\r\n", post + "Content-Length: +1\r\n\r\n", " " + other,
			post + "Content-Length: 1\r\nContent-Length: 2\r\n\r\n", post + "Content-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n",
			post + "Transfer-Encoding: xchunked\r\n\r\n", chunked + "1\nx\r\n", chunked + "1\r\nxyz", get + "\x00",
			"GET\t/\thttp/1.1\r\n\r\n", "GET http://other.test/\r\n", "X " + strings.Repeat("a", 2*maxDoubt),
			post + "A: " + strings.Repeat("a", MaxHead) + "\r\n\r\n", "\x15\x03\x01\x00\x02\x01\x5a" + hello("other.test", 999),
			preface + "\x00\x10\x00\x01\x04\x00\x00\x00\x01" + strings.Repeat("\x82", 4096),
			"\x16\x03\x01\x00\x05\x01\x00\x00\x01\x03", preface + "\x00\x00\x01\x01\x04\x00\x00\x00\x01\xff",
		},
	}
}

func TestGuard(t *testing.T) {
	for want, inputs := range streams() {
		for _, input := range inputs {
			for _, client := range []io.Reader{strings.NewReader(input), iotest.OneByteReader(strings.NewReader(input))} {
				var server strings.Builder
				err := guardOf(client, &server).Run()
				got := server.String()
				if !errors.Is(err, want) || want == nil && got != input || strings.Contains(got, "Host: other") && want != nil {
					t.Errorf("%.80q: %v, want %v; the server got %.80q", input, err, want, got)
				}
			}
		}
	}
}

func TestOpen(t *testing.T) {
	input := hello("good.test", 7)
	g := guardOf(strings.NewReader(input), io.Discard)
	o, err := g.Open()
	held, forwarded := g.Held()
	if err != nil || o.Protocol != TLS || o.ServerName != "good.test" || !slices.Equal(o.ALPN, []string{"h2", "x"}) ||
		string(held) != input || forwarded {
		t.Errorf("%+v, %v; %d bytes held, forwarded %v", o, err, len(held), forwarded)
	}
}

func TestBareLineFeedsAreMended(t *testing.T) {
	var server strings.Builder
	err := guardOf(strings.NewReader(strings.ReplaceAll(get, "\r", "")), &server).Run()
	if err != nil || server.String() != get {
		t.Errorf("%q, %v", server.String(), err)
	}
}

type hearing struct {
	net.Conn
	io.Reader
}

func (h hearing) Read(p []byte) (int, error)  { return h.Reader.Read(p) }
func (h hearing) Write(p []byte) (int, error) { return len(p), nil }

// Whatever gets through, Go's own servers must not read another site from it.
func FuzzGuard(f *testing.F) {
	for _, inputs := range streams() {
		for _, input := range inputs {
			if len(input) < 4096 {
				f.Add(input)
			}
		}
	}
	f.Fuzz(func(t *testing.T, input string) {
		var server bytes.Buffer
		_ = guardOf(strings.NewReader(input), &server).Run()
		_ = tls.Server(hearing{Reader: bytes.NewReader(server.Bytes())}, &tls.Config{
			GetConfigForClient: func(h *tls.ClientHelloInfo) (*tls.Config, error) {
				if h.ServerName != "" && h.ServerName != "good.test" {
					t.Errorf("a hello for %q got through", h.ServerName)
				}
				return nil, errOther
			},
		}).Handshake()
		for requests := bufio.NewReader(&server); ; {
			r, err := http.ReadRequest(requests)
			if err != nil || r.Method == "PRI" {
				return
			}
			if r.Host != "" && Host(r.Host) != "good.test" {
				t.Fatalf("a request for %q got through", r.Host)
			}
			if _, err := io.Copy(io.Discard, r.Body); err != nil {
				return
			}
		}
	})
}
