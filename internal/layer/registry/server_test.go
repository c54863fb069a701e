//go:build linux

package registry

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"io"
	"log"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	peer "github.com/google/go-containerregistry/pkg/registry"
	"github.com/opencontainers/go-digest"
	"github.com/opencontainers/image-spec/specs-go"
	oci "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/hutch-sandbox/hutch/internal/layer/images"
	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/internal/testenv/testimage"
)

var must = testenv.Check

// TestMain keeps the tests from the user's logins.
func TestMain(m *testing.M) {
	for _, name := range []string{"DOCKER_CONFIG", "REGISTRY_AUTH_FILE", "XDG_RUNTIME_DIR", "XDG_CONFIG_HOME"} {
		if err := os.Setenv(name, "/nonexistent"); err != nil {
			panic(err)
		}
	}
	m.Run()
}

// server is go-containerregistry's registry, on loopback, with a store to pull into.
type server struct {
	*httptest.Server
	t        *testing.T
	registry http.Handler
	host     string
	store    string
	patience patience

	mu       sync.Mutex
	fault    fault
	requests map[string]int // by the last part of the path
}

// A fault answers a request in the registry's place, or says no. nth counts those for the same thing, from 1.
type fault func(w http.ResponseWriter, r *http.Request, nth int) bool

func serve(t *testing.T) *server { return start(t, (*httptest.Server).Start) }

func start(t *testing.T, listen func(*httptest.Server)) *server {
	quiet := log.New(io.Discard, "", 0)
	s := &server{
		t: t, registry: peer.New(peer.Logger(quiet)), store: t.TempDir(), requests: map[string]int{},
		patience: patience{stall: time.Minute, pause: time.Microsecond, retries: 4},
	}
	s.Server = httptest.NewUnstartedServer(s)
	s.Config.ErrorLog = quiet
	listen(s.Server)
	t.Cleanup(s.Close)
	s.host = s.Listener.Addr().String()
	return s
}

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	s.requests[filepath.Base(r.URL.Path)]++
	nth, fault := s.requests[filepath.Base(r.URL.Path)], s.fault
	s.mu.Unlock()
	if fault == nil || !fault(w, r, nth) {
		s.registry.ServeHTTP(w, r)
	}
}

func (s *server) fail(f fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.fault = f
}

func (s *server) asked(what digest.Digest) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.requests[what.String()]
}

// answer gives the body that the registry has for a request.
func (s *server) answer(r *http.Request) []byte {
	recorder := httptest.NewRecorder()
	s.registry.ServeHTTP(recorder, httptest.NewRequest(http.MethodGet, r.URL.Path, nil))
	return recorder.Body.Bytes()
}

func (s *server) upload(method, path, mediaType string, content []byte) oci.Descriptor {
	request, recorder := httptest.NewRequest(method, "/v2/app/"+path, bytes.NewReader(content)), httptest.NewRecorder()
	request.Header.Set("Content-Type", mediaType)
	s.registry.ServeHTTP(recorder, request)
	if recorder.Code != http.StatusCreated {
		s.t.Fatalf("%s: %s", path, recorder.Body)
	}
	return oci.Descriptor{MediaType: mediaType, Digest: digest.FromBytes(content), Size: int64(len(content))}
}

func (s *server) blob(mediaType string, content []byte) oci.Descriptor {
	return s.upload(http.MethodPost, "blobs/uploads/?digest="+digest.FromBytes(content).String(), mediaType, content)
}

func (s *server) tag(tag, mediaType string, document any) oci.Descriptor {
	content, err := json.Marshal(document)
	must(s.t, err)
	return s.upload(http.MethodPut, "manifests/"+tag, mediaType, content)
}

// push uploads an image as app:TAG.
func (s *server) push(tag string, image testimage.Image) (oci.Manifest, oci.Descriptor) {
	manifest := oci.Manifest{Versioned: specs.Versioned{SchemaVersion: 2}, Config: s.blob(oci.MediaTypeImageConfig, image.Config())}
	for _, layer := range image.Layers {
		var packed bytes.Buffer
		packer, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed)
		_, err := packer.Write(layer)
		must(s.t, err, packer.Close())
		manifest.Layers = append(manifest.Layers, s.blob(oci.MediaTypeImageLayerGzip, packed.Bytes()))
	}
	described := s.tag(tag, oci.MediaTypeImageManifest, manifest)
	described.Platform = &oci.Platform{OS: "linux", Architecture: runtime.GOARCH}
	return manifest, described
}

func (s *server) index(tag, mediaType string, entries ...oci.Descriptor) oci.Descriptor {
	return s.tag(tag, mediaType, oci.Index{Versioned: specs.Versioned{SchemaVersion: 2}, Manifests: entries})
}

// pull is [Pull] with the server's patience and store. reference is :TAG or @DIGEST.
func (s *server) pull(reference string) (*images.Image, error) {
	name, err := images.ParseName(s.host + "/app" + reference)
	must(s.t, err)
	from := connect(name, s.patience)
	defer from.connections.CloseIdleConnections()
	source, err := from.source(s.t.Context(), nil)
	if err != nil {
		return nil, err
	}
	source.Store, source.Volatile = s.store, true
	return images.Add(s.t.Context(), source)
}

// gives checks that a pull gives the image.
func (s *server) gives(reference string, want testimage.Image) *images.Image {
	s.t.Helper()
	got, err := s.pull(reference)
	must(s.t, err)
	if got.ID != images.Digest(want.Config()) || len(got.Layers) != len(want.Layers) {
		s.t.Fatalf("%s gave another image: %+v", reference, got)
	}
	return got
}

// refuses checks that a pull fails with these words.
func (s *server) refuses(reference, words string) error {
	s.t.Helper()
	_, err := s.pull(reference)
	if err == nil || !strings.Contains(err.Error(), words) {
		s.t.Fatalf("%s: got %v, want %q", reference, err, words)
	}
	return err
}

// sample gives an image with a layer for each name. It holds a file of that name, which does not compress.
func sample(t *testing.T, names ...string) (image testimage.Image) {
	for _, name := range names {
		image = image.With(t, testimage.File(name, noise(20_000)))
	}
	return image
}

func noise(size int) string {
	content := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(content)
	return string(content)
}

func isFor(r *http.Request, blob oci.Descriptor) bool {
	return strings.HasSuffix(r.URL.Path, blob.Digest.String())
}
