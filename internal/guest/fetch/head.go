package fetch

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"strings"
)

// requestHead is RequestHead in js/types.d.ts.
type requestHead struct {
	Method   string      `json:"method"`
	Origin   string      `json:"origin"`
	Target   string      `json:"target"`
	Headers  [][2]string `json:"headers"`
	Streamed bool        `json:"streamed"`
	Length   int64       `json:"length"`
	UseNode  string      `json:"useNode"` // as in wire.Terms
}

// responseHead is ResponseHead in js/types.d.ts.
type responseHead struct {
	Status     int         `json:"status"`
	StatusText string      `json:"statusText"`
	Headers    [][2]string `json:"headers"`
}

func (h requestHead) request(ctx context.Context, body io.Reader) (*http.Request, error) {
	req, err := http.NewRequestWithContext(ctx, h.Method, h.Origin, body)
	if err != nil {
		return nil, err
	}
	if h.Streamed {
		req.ContentLength = h.Length
	}
	// Package url would escape the target again by its own rules, or refuse it.
	// Only an opaque one goes as it is, and that can't start with two slashes.
	if !strings.HasPrefix(h.Target, "//") {
		req.URL.Opaque = h.Target
	} else if req.URL, err = url.Parse(h.Origin + h.Target); err != nil {
		return nil, err
	}
	for _, field := range h.Headers {
		req.Header.Add(field[0], fromLatin1(field[1]))
	}
	return req, nil
}

func headOf(res *http.Response) responseHead {
	_, text, _ := strings.Cut(res.Status, " ")
	head := responseHead{Status: res.StatusCode, StatusText: text, Headers: [][2]string{}}
	for name, values := range res.Header {
		for _, value := range values {
			head.Headers = append(head.Headers, [2]string{name, toLatin1(value)})
		}
	}
	for _, coding := range res.TransferEncoding {
		head.Headers = append(head.Headers, [2]string{"Transfer-Encoding", coding})
	}
	return head
}

// toLatin1 makes a character of each byte, which is how a script sees a header.
func toLatin1(raw string) string {
	characters := make([]rune, len(raw))
	for i := range len(raw) {
		characters[i] = rune(raw[i])
	}
	return string(characters)
}

func fromLatin1(text string) string {
	raw := make([]byte, 0, len(text))
	for _, character := range text {
		raw = append(raw, byte(character))
	}
	return string(raw)
}
