package secret

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"mime"
	"net/http"
	"slices"
	"strings"

	"github.com/hutch-sandbox/hutch/internal/sys/mask"
)

const (
	// MaxBody is the largest body, with its secrets in place, that may have any. It is held whole, since its length changes.
	MaxBody = 1 << 20
	// maxHeld bounds the bodies that one Vault holds at once.
	maxHeld = 64 << 20

	formType = "application/x-www-form-urlencoded"
	jsonType = "application/json"
)

// A refusal is why a request is not sent, or not all of it.
type refusal struct {
	status int
	reason string
}

func (r *refusal) Error() string { return r.reason }

// refuse reports a refusal at once, since the server may answer before the body's end.
func (s *session) refuse(status int, reason string) error {
	s.Denied(Denial{Reason: reason})
	return &refusal{status, reason}
}

func (s *session) tooLarge(e entry) error {
	return s.refuse(http.StatusRequestEntityTooLarge, fmt.Sprintf(
		"the secret %s is not put into a body of more than %d MiB; send less, or send the secret in a header or the query", e.Name, MaxBody>>20))
}

// placeOfBody goes by the type that the request declares.
func placeOfBody(h http.Header) place {
	if len(h["Content-Type"]) != 1 || h["Content-Encoding"] != nil && !strings.EqualFold(h.Get("Content-Encoding"), "identity") {
		return inOtherBody
	}
	switch kind, _, _ := mime.ParseMediaType(h.Get("Content-Type")); {
	case kind == formType:
		return inForm
	case kind == jsonType || strings.HasSuffix(kind, "+json"):
		return inJSON
	}
	return inOtherBody
}

// fillBody puts secrets into out's body, if it is of a kind that may have some. Any other body streams, and is only watched.
// The caller ends by releasing what is held.
func (s *session) fillBody(out *http.Request, held *hold) error {
	if out.Body == nil {
		return nil
	}
	p := placeOfBody(out.Header)
	if !slices.ContainsFunc(s.entries, func(e entry) bool { return s.allows(e, p) }) {
		out.Body = s.watch(out.Body, out.Body, p)
		return nil
	}
	var body bytes.Buffer
	if _, err := io.Copy(io.MultiWriter(held, &body), io.LimitReader(out.Body, MaxBody+1)); err != nil {
		return err
	}
	out.Header.Del("Expect") // it has been answered
	text, size := body.String(), body.Len()
	for _, e := range s.entries {
		if n := strings.Count(text, e.placeholder); n > 0 && s.allows(e, p) {
			escape := mask.Percent
			if p == inJSON {
				escape = mask.JSON
			}
			if size += n * max(0, len(escape(string(e.Value)))-len(e.placeholder)); size > MaxBody {
				return s.tooLarge(e)
			}
		}
	}
	switch {
	case len(text) > MaxBody:
		out.Body = s.watch(io.MultiReader(strings.NewReader(text), out.Body), out.Body, p)
		return nil
	case p == inForm:
		text = s.swapPairs(text, p)
	case json.Valid(body.Bytes()): // then a placeholder is inside a string, and no escape runs into it
		text = s.swap(text, p, mask.JSON)
	default:
		s.withholdAll(text, inBadJSON)
	}
	out.Body = io.NopCloser(strings.NewReader(text))
	if out.ContentLength >= 0 { // a chunked body stays so
		out.ContentLength = int64(len(text))
	}
	return nil
}

// A hold counts what is written to it against its Vault's limit.
type hold struct {
	session *session
	size    int64
}

func (h *hold) Write(p []byte) (int, error) {
	h.size += int64(len(p))
	if h.session.vault.held.Add(int64(len(p))) > maxHeld {
		return 0, h.session.refuse(http.StatusServiceUnavailable, fmt.Sprintf(
			"open requests hold %d MiB of bodies that may get secrets, which is the limit; make fewer at once", maxHeld>>20))
	}
	return len(p), nil
}

func (h *hold) release() { h.session.vault.held.Add(-h.size) }

// A watcher passes a body on, and reports the placeholders in it. It fails at one that only the body's size kept from being swapped.
type watcher struct {
	io.Closer
	from    io.Reader
	session *session
	place   place
	unseen  []entry
	tail    []byte // too short to hold the start of a placeholder
}

func (s *session) watch(from io.Reader, closer io.Closer, p place) io.ReadCloser {
	return &watcher{Closer: closer, from: from, session: s, place: p, unseen: slices.Clone(s.entries)}
}

func (w *watcher) Read(p []byte) (int, error) {
	n, err := w.from.Read(p)
	const overlap = minPlaceholder - 1
	seam := slices.Concat(w.tail, p[:min(n, overlap)])
	for _, text := range [][]byte{seam, p[:n]} {
		if refused := w.search(text); refused != nil {
			return 0, refused
		}
	}
	if n >= overlap {
		seam = p[:n]
	}
	w.tail = append(w.tail[:0], seam[max(0, len(seam)-overlap):]...)
	return n, err
}

func (w *watcher) search(text []byte) (err error) {
	if !bytes.Contains(text, []byte(placeholderPrefix)) {
		return nil
	}
	w.unseen = slices.DeleteFunc(w.unseen, func(e entry) bool {
		switch {
		case !bytes.Contains(text, []byte(e.placeholder[:minPlaceholder])):
			return false
		case w.session.allows(e, w.place):
			err = w.session.tooLarge(e)
		default:
			w.session.withhold(e, w.place)
		}
		return true
	})
	return err
}
