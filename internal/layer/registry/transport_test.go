//go:build linux

package registry

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"net/http"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	oci "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/internal/testenv/testimage"
)

// sendPart promises all of content, and sends so many bytes.
func sendPart(w http.ResponseWriter, content []byte, n int) {
	w.Header().Set("Content-Length", strconv.Itoa(len(content)))
	_, _ = w.Write(content[:n])
	w.(http.Flusher).Flush()
}

func TestPullRidesOutFaults(t *testing.T) {
	t.Parallel()
	for name, misbehave := range map[string]func(w http.ResponseWriter, r *http.Request, content []byte){
		"busy":    func(w http.ResponseWriter, _ *http.Request, _ []byte) { w.WriteHeader(http.StatusServiceUnavailable) },
		"limited": func(w http.ResponseWriter, _ *http.Request, _ []byte) { w.WriteHeader(http.StatusTooManyRequests) },
		"dropped": func(http.ResponseWriter, *http.Request, []byte) { panic(http.ErrAbortHandler) },
		"cut":     func(w http.ResponseWriter, _ *http.Request, content []byte) { sendPart(w, content, len(content)/2) },
		"cut, with ranges that fail": func(w http.ResponseWriter, _ *http.Request, content []byte) {
			w.Header().Set("Accept-Ranges", "bytes")
			sendPart(w, content, len(content)/2)
		},
		"silent": func(_ http.ResponseWriter, r *http.Request, _ []byte) { <-r.Context().Done() },
		"silent half way": func(w http.ResponseWriter, r *http.Request, content []byte) {
			sendPart(w, content, len(content)/2)
			<-r.Context().Done()
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := serve(t)
			image := sample(t, "file")
			s.push("1", image)
			times := 2
			if strings.HasPrefix(name, "silent") {
				// A loaded machine stalls by itself, so there are retries to spare.
				times, s.patience.stall, s.patience.retries = 1, 50*time.Millisecond, 25
			}
			s.fail(func(w http.ResponseWriter, r *http.Request, nth int) bool {
				if nth <= times {
					w.Header().Set("Content-Type", oci.MediaTypeImageManifest)
					misbehave(w, r, s.answer(r))
				}
				return nth <= times
			})
			s.gives(":1", image)
		})
	}
}

// cutWriter ends the connection after so many bytes.
type cutWriter struct {
	http.ResponseWriter
	left int
}

func (w *cutWriter) Write(p []byte) (int, error) {
	n, _ := w.ResponseWriter.Write(p[:min(len(p), w.left)])
	w.left -= n
	if n < len(p) {
		return n, errors.New("cut")
	}
	return n, nil
}

// No connection carries the whole layer, and more are cut than may be in a row.
func TestPullGoesOnWhereItWasCut(t *testing.T) {
	t.Parallel()
	s := serve(t)
	s.patience.retries = 1
	image := testimage.Image{}.With(t, testimage.File("large", noise(4*headway)))
	s.push("1", image)
	s.fail(func(w http.ResponseWriter, r *http.Request, nth int) bool {
		if !strings.Contains(r.URL.Path, "/blobs/") {
			return false
		}
		cut := headway + rand.New(rand.NewPCG(1, uint64(nth))).IntN(headway/4)
		http.ServeContent(&cutWriter{w, cut}, r, "", time.Time{}, bytes.NewReader(s.answer(r)))
		return true
	})
	s.gives(":1", image)
}

func TestPullGivesUpAndKeepsCompleteLayers(t *testing.T) {
	t.Parallel()
	s := serve(t)
	image := sample(t, "base", "top")
	manifest, _ := s.push("1", image)
	s.fail(func(w http.ResponseWriter, r *http.Request, _ int) bool {
		if !isFor(r, manifest.Layers[1]) {
			return false
		}
		testenv.Eventually(t, "the lower layer is stored", func() bool {
			found, _ := filepath.Glob(filepath.Join(s.store, "images/layers/*/files/base"))
			return len(found) > 0
		})
		sendPart(w, s.answer(r), 1000)
		return true
	})
	_ = s.refuses(":1", "the download was cut")
	s.fail(nil)
	s.gives(":1", image)
	if lower, upper := s.asked(manifest.Layers[0].Digest), s.asked(manifest.Layers[1].Digest); lower != 1 || upper != s.patience.retries+2 {
		t.Errorf("the layers were asked for %d and %d times", lower, upper)
	}
}

// The registry is never silent for long, and would send the whole layer in the end.
func TestPullGivesUpOnADrip(t *testing.T) {
	t.Parallel()
	s := serve(t)
	manifest, _ := s.push("1", sample(t, "file"))
	s.fail(func(w http.ResponseWriter, r *http.Request, _ int) bool {
		if !isFor(r, manifest.Layers[0]) {
			return false
		}
		content, pace := s.answer(r), time.Tick(time.Millisecond)
		for drop := range slices.Chunk(content, 10) {
			if _, err := w.Write(drop); err != nil {
				break
			}
			w.(http.Flusher).Flush()
			<-pace
		}
		return true
	})
	s.patience.stall, s.patience.retries = 200*time.Millisecond, 0
	_ = s.refuses(":1", "too slow")
}

func TestRetryAfter(t *testing.T) {
	p := patience{pause: time.Nanosecond, retries: 1}
	for header, want := range map[string]time.Duration{"": 1, "7": 7 * time.Second, "21600": -1, "99999999999999999999": -1, "-5": 1, "Mon, 02 Jan 2006 15:04:05 GMT": 1} {
		response := &http.Response{StatusCode: http.StatusTooManyRequests, Header: http.Header{"Retry-After": {header}}}
		if got, _ := p.Retry(0, response, nil); got != want {
			t.Errorf("%q: got %v, want %v", header, got, want)
		}
	}
}

// countingTransport stands for the network, and reaches nothing.
type countingTransport struct{ atomic.Int32 }

func (c *countingTransport) RoundTrip(*http.Request) (*http.Response, error) {
	c.Add(1)
	return nil, errors.New("sent")
}

func TestPlainHTTPIsOnlyForLoopback(t *testing.T) {
	for _, c := range []struct {
		registry, address string
		sent              int32
	}{
		{"localhost:5000", "http://localhost:5000/v2/", 1},
		{"[::1]:5000", "http://127.0.0.1:9000/blob", 1},
		{"registry.test", "https://registry.test/v2/", 1},
		{"registry.test", "http://registry.test/v2/", 0},
		{"registry.test", "http://127.0.0.1:9000/blob", 0},
		{"localhost:5000", "http://storage.test/blob", 0},
		{"localhost.test", "http://localhost.test/v2/", 0},
	} {
		var network countingTransport
		request, err := http.NewRequest(http.MethodGet, c.address, nil)
		must(t, err)
		_, err = (&transport{base: &network, stall: time.Minute, local: isLoopback(c.registry)}).RoundTrip(request)
		if network.Load() != c.sent {
			t.Errorf("%v: %v", c, err)
		}
	}
}
