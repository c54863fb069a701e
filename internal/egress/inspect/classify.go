package inspect

import (
	"bytes"

	"golang.org/x/net/http/httpguts"
)

// Protocol is what a client speaks.
type Protocol uint8

// The protocols that are told apart.
const (
	undecided Protocol = iota
	Opaque
	TLS
	HTTP1
	HTTP2 // without TLS
)

const (
	// maxDoubt is how long a first line may stay unclassified.
	maxDoubt = 16 << 10
	preface  = "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
	blanks   = " \t\v\f"
)

// classify names the protocol of the message that b begins. Whatever a lenient server might take for TLS
// or HTTP counts as such, so that the strict parsers get to refuse it.
func classify(b []byte) (Protocol, error) {
	if len(b) > 0 && b[0] >= recordCipherSpec && b[0] <= recordHandshake {
		switch {
		case len(b) > 1 && b[1] >= 0x10:
			return Opaque, nil
		case len(b) <= recordHeader:
			return undecided, nil
		case b[recordHeader] == 1 || b[1] == 3 && b[2] >= 1 && b[2] <= 4:
			return TLS, nil
		}
		return Opaque, nil
	}
	line, complete := bytes.TrimLeft(b, blanks+"\r\n"), false
	if end := bytes.IndexAny(line, "\r\n"); end >= 0 {
		line, complete = line[:end], true
	}
	n := 0
	for n < len(line) && httpguts.IsTokenRune(rune(line[n])) {
		n++
	}
	method, rest := line[:n], bytes.TrimLeft(line[n:], blanks)
	switch {
	case len(rest) > 0 && len(rest) == len(line)-n:
		return Opaque, nil
	case complete && string(line) == preface[:14]:
		return HTTP2, nil
	case commonMethod(method) && (bytes.HasPrefix(rest, []byte("/")) || bytes.Contains(rest, []byte("://"))):
		return HTTP1, nil
	case complete && endsInVersion(rest):
		return HTTP1, nil
	case complete || bytes.IndexByte(rest, 0) >= 0:
		return Opaque, nil
	case len(b) <= maxDoubt:
		return undecided, nil
	case n > 0 && n == len(line):
		return Opaque, nil
	}
	return undecided, malformed("a first line that may be HTTP is too long")
}

func commonMethod(method []byte) bool {
	switch string(method) {
	case "GET", "HEAD", "POST", "PUT", "PATCH", "DELETE":
		return true
	}
	return false
}

func endsInVersion(b []byte) bool {
	b = bytes.TrimRight(b, blanks)
	last := b[bytes.LastIndexAny(b, blanks)+1:]
	return len(last) >= 5 && bytes.EqualFold(last[:5], []byte("HTTP/"))
}
