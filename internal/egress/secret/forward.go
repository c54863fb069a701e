package secret

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptrace"
	"net/textproto"
	"slices"
	"strings"
	"sync"

	"golang.org/x/net/http/httpguts"

	"github.com/hutch-sandbox/hutch/internal/egress/inspect"
)

// ServeHTTP relays one request.
func (s *session) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if !s.enter() {
		panic(http.ErrAbortHandler)
	}
	defer s.running.Done()
	if host := inspect.Host(r.Host); r.Host != "" && !s.Site.Is(host) {
		s.Misdirected(host)
		panic(http.ErrAbortHandler)
	}
	if r.Method == http.MethodConnect {
		http.Error(w, "hutch: no tunnel is made through a host that gets secrets", http.StatusMethodNotAllowed)
		return
	}
	defer s.vault.requests.Add(-1)
	if s.vault.requests.Add(1) > MaxRequests {
		err := fmt.Errorf("the limit of %d open requests to hosts that get secrets is reached", MaxRequests)
		s.Failed(err)
		http.Error(w, "hutch: "+err.Error(), http.StatusServiceUnavailable)
		return
	}
	out, echoes := s.outbound(r)
	held := &hold{session: s}
	defer held.release()
	var res *http.Response
	err := s.fillBody(out, held)
	if err == nil {
		res, err = s.roundTrip(w, out, echoes)
	}
	if err == nil {
		defer func() { _ = res.Body.Close() }()
		if res.StatusCode == http.StatusSwitchingProtocols {
			err = s.switchProtocols(w, res, echoes)
		} else {
			err = respond(w, res, echoes)
		}
	}
	if refused, ok := errors.AsType[*refusal](err); ok {
		http.Error(w, "hutch: "+refused.reason, refused.status)
	} else if err != nil {
		cause := scrubString(echoes, err.Error()) // it may quote the server
		if s.ctx.Err() == nil && r.Context().Err() == nil {
			s.Failed(errors.New(cause))
		}
		http.Error(w, "hutch: "+cause, http.StatusBadGateway)
	}
}

// outbound returns the request to send, with secrets in its head, and the echoes to look for in its response.
func (s *session) outbound(r *http.Request) (*http.Request, []echo) {
	ctx := r.Context()
	if r.ProtoMajor == 1 && !s.encrypted {
		// Tools like netcat half-close after the request, which net/http takes for leaving.
		ctx = s.ctx
	}
	out := r.Clone(ctx)
	out.RequestURI, out.Close, out.Trailer = "", false, r.Trailer
	out.URL.Scheme, out.URL.User = "http", nil
	out.URL.Host = s.Site.String()
	if s.encrypted {
		out.URL.Scheme = "https"
	}
	if path, _, _ := strings.Cut(r.RequestURI, "?"); strings.HasPrefix(path, "/") && !strings.HasPrefix(path, "//") {
		out.URL.Opaque = path // as the guest escaped it
	}
	s.withholdAll(out.URL.Path, inPath)
	out.URL.RawQuery = s.swapPairs(out.URL.RawQuery, inQuery)
	if r.ContentLength == 0 {
		out.Body = nil
	}
	upgrade := out.Header.Get("Upgrade")
	dropHopByHop(out.Header)
	if upgrade != "" && !strings.Contains(strings.ToLower(upgrade), "h2c") { // h2c would hide the headers
		out.Header["Connection"], out.Header["Upgrade"] = []string{"Upgrade"}, []string{upgrade}
		out.Header.Del("Sec-Websocket-Extensions")
	}
	if httpguts.HeaderValuesContainsToken(r.Header["Te"], "trailers") {
		out.Header.Set("Te", "trailers")
	}
	if out.Header["User-Agent"] == nil {
		out.Header["User-Agent"] = nil // or net/http adds its own
	}
	out.Header.Del("Grpc-Accept-Encoding")
	limitCodings(out.Header)

	echoes := s.vault.echoes
	for name, values := range out.Header {
		for i, value := range values {
			values[i] = s.swapper.Replace(value)
			if credentials, ok := basic(value); ok && name == "Authorization" && i == 0 {
				if swapped := s.swapper.Replace(credentials); swapped != credentials {
					encoded := base64.StdEncoding.EncodeToString([]byte(swapped))
					values[i] = basicScheme + encoded
					echoes = slices.Concat([]echo{newEcho(encoded, value[len(basicScheme):])}, echoes)
				}
			}
		}
	}
	return out, echoes
}

func dropHopByHop(h http.Header) {
	for _, name := range []string{"Connection", "Proxy-Connection", "Keep-Alive", "Te", "Upgrade", "Http2-Settings"} {
		delete(h, name)
	}
}

// roundTrip sends the request, and passes on any informational responses.
func (s *session) roundTrip(w http.ResponseWriter, out *http.Request, echoes []echo) (*http.Response, error) {
	_ = http.NewResponseController(w).EnableFullDuplex() // HTTP/2 is so already
	var mu sync.Mutex
	waiting := true
	defer func() {
		mu.Lock()
		waiting = false
		mu.Unlock()
	}()
	return s.transport.RoundTrip(out.WithContext(httptrace.WithClientTrace(out.Context(), &httptrace.ClientTrace{
		Got1xxResponse: func(code int, header textproto.MIMEHeader) error {
			mu.Lock()
			defer mu.Unlock()
			// net/http sends 100 Continue by itself, when the body is first read.
			if waiting && code != http.StatusContinue {
				scrubHeader(echoes, w.Header(), http.Header(header), "")
				w.WriteHeader(code)
				clear(w.Header())
			}
			return nil
		},
	})))
}

// respond relays a response. It returns an error only before it has written anything.
func respond(w http.ResponseWriter, res *http.Response, echoes []echo) error {
	var coding string
	hasBody := res.ContentLength != 0 && res.Request.Method != http.MethodHead &&
		res.StatusCode != http.StatusNoContent && res.StatusCode != http.StatusNotModified
	if hasBody {
		var err error
		if coding, err = codingOf(res.Header); err != nil {
			return err
		}
	}
	dropHopByHop(res.Header)
	if coding != "" {
		res.Header.Del("Content-Length")
	}
	h := w.Header()
	h["Date"], h["Content-Type"] = nil, nil // or net/http adds its own
	scrubHeader(echoes, h, res.Header, "")
	if res.Close {
		h.Set("Connection", "close")
	}
	w.WriteHeader(res.StatusCode)
	flusher := http.NewResponseController(w)
	if hasBody && res.ContentLength < 0 || len(res.Trailer) > 0 {
		_ = flusher.Flush() // a stream's first bytes may be long in coming
	}
	err := scrubBody(echoes, coding, writerFunc(func(p []byte) (int, error) {
		n, err := w.Write(p)
		return n, errors.Join(err, flusher.Flush())
	}), res.Body)
	if err != nil {
		panic(http.ErrAbortHandler) // so that a cut body does not look whole
	}
	scrubHeader(echoes, h, res.Trailer, http.TrailerPrefix)
	return nil
}

// switchProtocols relays an upgraded connection to its end. It returns an error only before it has begun.
func (s *session) switchProtocols(w http.ResponseWriter, res *http.Response, echoes []echo) error {
	server, ok := res.Body.(io.ReadWriteCloser)
	protocol := res.Header.Get("Upgrade")
	if !ok || !strings.EqualFold(protocol, res.Request.Header.Get("Upgrade")) || res.Header["Sec-Websocket-Extensions"] != nil {
		return fmt.Errorf("the server switched to %q in a way that was not asked for", protocol)
	}
	guest, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return err
	}
	defer s.cancel()
	defer context.AfterFunc(s.ctx, func() { _ = server.Close() })()
	header := http.Header{}
	scrubHeader(echoes, header, res.Header, "")
	_, _ = buffered.WriteString("HTTP/1.1 101 Switching Protocols\r\n")
	for _, name := range slices.Sorted(maps.Keys(header)) {
		for _, value := range header[name] {
			// Simple clients look for the names as the standard spells them.
			_, _ = fmt.Fprintf(buffered, "%s: %s\r\n", strings.Replace(name, "Websocket", "WebSocket", 1), value)
		}
	}
	_, _ = buffered.WriteString("\r\n")
	_ = buffered.Flush() // a dead guest shows in the copies below

	var upload sync.WaitGroup
	defer upload.Wait()
	upload.Go(func() {
		if _, err := io.Copy(server, buffered.Reader); err != nil || CloseWrite(server) != nil {
			s.cancel()
		}
	})
	relay := scrubCopy
	if strings.EqualFold(protocol, "websocket") {
		relay = scrubWebSocket
	}
	if relay(echoes, guest, server) != nil || CloseWrite(guest) != nil {
		s.cancel()
	}
	return nil
}
