package inspect

import (
	"bytes"
	"strconv"
	"strings"

	"golang.org/x/net/http/httpguts"
)

// request checks and forwards one HTTP/1 request, and reports whether it asks to leave HTTP. It is
// strict about framing: a body that the server measures differently could hide another request.
func (g *Guard) request() (upgrade bool, err error) {
	first, at, err := g.line(len(g.buf) - len(bytes.TrimLeft(g.buf, "\r\n")))
	if err != nil {
		return false, err
	}
	parts := strings.Split(first, " ")
	if len(parts) != 3 || !httpguts.ValidHeaderFieldName(parts[0]) || strings.ContainsAny(parts[1], blanks) ||
		parts[2] != "HTTP/1.1" && parts[2] != "HTTP/1.0" {
		return false, malformed("the HTTP request line is not valid")
	}
	if g.Header != nil {
		g.Header(parts[1])
	}
	fields, at, err := g.fields(at)
	if err != nil {
		return false, err
	}
	if err := g.checkTarget(parts[0], parts[1]); err != nil {
		return false, err
	}
	var size uint64
	length, sized := fields["content-length"]
	coding, chunked := fields["transfer-encoding"]
	if sized {
		size, err = strconv.ParseUint(length, 10, 63)
	}
	if err != nil || chunked && (sized || parts[2] == "HTTP/1.0" || !strings.EqualFold(coding, "chunked")) {
		return false, malformed("the length of the HTTP body is ambiguous")
	}
	if err := g.emitLines(at); err != nil {
		return false, err
	}
	upgrade = fields["upgrade"] != "" || parts[0] == "CONNECT"
	if chunked {
		return upgrade, g.chunks()
	}
	return upgrade, g.pass(int64(size))
}

// checkTarget checks the site in a request line, which outranks the Host header.
func (g *Guard) checkTarget(method, target string) error {
	if method == "CONNECT" {
		return g.checkAuthority(target)
	}
	if target == "*" || strings.HasPrefix(target, "/") {
		return nil
	}
	scheme, rest, ok := strings.Cut(target, "://")
	if end := strings.IndexAny(rest, "/?"); end >= 0 {
		rest = rest[:end]
	}
	if !ok || rest == "" || !httpguts.ValidHeaderFieldName(scheme) {
		return malformed("the HTTP request target is not valid")
	}
	return g.checkAuthority(rest)
}

// fields reads headers from offset at to the empty line, and checks the Host among them. It returns
// those that decide the site or the framing, and the offset after the empty line.
func (g *Guard) fields(at int) (map[string]string, int, error) {
	found := map[string]string{}
	for {
		line, next, err := g.line(at)
		if err != nil {
			return nil, 0, err
		}
		at = next
		if line == "" {
			return found, at, g.checkAuthority(found["host"])
		}
		name, value, ok := strings.Cut(line, ":")
		if !ok || !httpguts.ValidHeaderFieldName(name) {
			return nil, 0, malformed("an HTTP header is not valid")
		}
		value = strings.Trim(value, " \t")
		if g.Header != nil {
			g.Header(value)
		}
		switch name = strings.ToLower(name); name {
		case "host", "content-length", "transfer-encoding", "upgrade":
			if earlier, seen := found[name]; seen && earlier != value && name != "upgrade" {
				return nil, 0, malformed("the HTTP header " + name + " has two values")
			}
			found[name] = value
		}
	}
}

func (g *Guard) chunks() error {
	for {
		line, at, err := g.line(0)
		if err != nil {
			return err
		}
		digits, extension, _ := strings.Cut(line, ";")
		size, err := strconv.ParseUint(strings.TrimRight(digits, " "), 16, 62)
		if err != nil || at != len(line)+2 || strings.Contains(extension, `"`) {
			return malformed("an HTTP chunk is not valid")
		}
		if size == 0 {
			if _, at, err = g.fields(at); err != nil {
				return err
			}
			return g.emitLines(at)
		}
		if err := g.pass(int64(at) + int64(size)); err != nil {
			return err
		}
		if err := g.need(2); err != nil {
			return err
		}
		if string(g.buf[:2]) != "\r\n" {
			return malformed("an HTTP chunk is not valid")
		}
		if err := g.emit(2); err != nil {
			return err
		}
	}
}

// line reads the line that starts at offset at, and returns it with the offset of the next.
func (g *Guard) line(at int) (string, int, error) {
	for from := at; ; {
		if i := bytes.IndexByte(g.buf[from:], '\n'); i >= 0 {
			line := bytes.TrimSuffix(g.buf[at:from+i], []byte("\r"))
			if bytes.ContainsAny(line, "\r\x00") {
				return "", 0, malformed("an HTTP line holds a control character")
			}
			return string(line), from + i + 1, g.need(from + i + 1)
		}
		from = len(g.buf)
		if err := g.need(from + 1); err != nil {
			return "", 0, err
		}
	}
}

// emitLines is emit with every line ending in CRLF, since servers differ on a bare LF.
func (g *Guard) emitLines(n int) error {
	out := make([]byte, 0, n-g.sent)
	for i := g.sent; i < n; i++ {
		if g.buf[i] == '\n' && (i == 0 || g.buf[i-1] != '\r') {
			out = append(out, '\r')
		}
		out = append(out, g.buf[i])
	}
	g.buf, g.sent = g.buf[n:], 0
	_, err := g.Server.Write(out)
	return err
}
