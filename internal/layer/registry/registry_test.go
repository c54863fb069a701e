//go:build linux

package registry

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	oci "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/hutch-sandbox/hutch/internal/layer/images"
	"github.com/hutch-sandbox/hutch/internal/testenv/testimage"
)

func TestPullFetchesOnlyWhatTheStoreLacks(t *testing.T) {
	t.Parallel()
	s := serve(t)
	first, second := sample(t, "base", "one"), sample(t, "base", "two")
	s.push("1", first)
	manifest, described := s.push("2", second)
	s.gives(":1", first)
	got := s.gives(":2", second)
	content, err := os.ReadFile(filepath.Join(got.Layers[1], "two"))
	must(t, err)
	if string(content) != noise(20_000) {
		t.Error("the file differs")
	}
	pinned := s.gives(":1@"+described.Digest.String(), second)
	if want := s.host + "/app@" + described.Digest.String(); pinned.Name != want {
		t.Errorf("stored as %s, want %s", pinned.Name, want)
	}
	for i, layer := range manifest.Layers {
		if n := s.asked(layer.Digest); n != 1 {
			t.Errorf("layer %d was fetched %d times", i, n)
		}
	}
}

func TestPullTakesThisPlatform(t *testing.T) {
	t.Parallel()
	s := serve(t)
	ours := sample(t, "ours")
	_, right := s.push("ours", ours)
	_, other := s.push("other", sample(t, "other"))
	attestation := other
	other.Platform = &oci.Platform{OS: "linux", Architecture: "s390x"}
	attestation.Platform = &oci.Platform{OS: "unknown", Architecture: "unknown"}
	s.index("docker", dockerIndex, other, right)
	inner := s.index("oci", oci.MediaTypeImageIndex, attestation, other, right)
	s.index("nested", oci.MediaTypeImageIndex, inner)
	s.index("foreign", oci.MediaTypeImageIndex, other, attestation)
	for _, reference := range []string{":docker", ":oci", ":nested", "@" + inner.Digest.String()} {
		s.gives(reference, ours)
	}
	_ = s.refuses(":foreign", `built for "linux/s390x"`)
	for range maxIndexes {
		inner = s.index("deep", oci.MediaTypeImageIndex, inner)
	}
	_ = s.refuses(":deep", "indexes within one another")
}

func TestPullChecksEveryDigest(t *testing.T) {
	t.Parallel()
	s := serve(t)
	image := sample(t, "file")
	manifest, described := s.push("1", image)
	index := s.index("all", oci.MediaTypeImageIndex, described)
	for _, part := range []oci.Descriptor{index, described, manifest.Config, manifest.Layers[0]} {
		s.fail(func(w http.ResponseWriter, r *http.Request, _ int) bool {
			if !isFor(r, part) {
				return false
			}
			content := s.answer(r)
			content[4] ^= 0x20 // a letter's case in JSON, and the time in gzip: nothing else would notice
			w.Header().Set("Content-Type", part.MediaType)
			w.Header().Set("Docker-Content-Digest", part.Digest.String())
			sendPart(w, content, len(content))
			return true
		})
		_ = s.refuses("@"+index.Digest.String(), "does not match the digest "+part.Digest.String())
	}
	s.fail(nil)
	s.gives("@"+index.Digest.String(), image)
}

func TestPullRefusesBadManifests(t *testing.T) {
	t.Parallel()
	s := serve(t)
	for words, spoil := range map[string]func(*oci.Manifest){
		"kept outside the registry":  func(m *oci.Manifest) { m.Layers[0].URLs = []string{s.URL + "/elsewhere"} },
		"bad digest":                 func(m *oci.Manifest) { m.Layers[0].Digest = "sha256:../../../other" },
		"bad digest or size":         func(m *oci.Manifest) { m.Config.Size = -1 },
		"larger than 32GiB":          func(m *oci.Manifest) { m.Layers[0].Size = 1 << 62 },
		"configuration is larger":    func(m *oci.Manifest) { m.Config.Size = maxDocument + 1 },
		"manifest is larger":         func(m *oci.Manifest) { m.ArtifactType = strings.Repeat("x", maxDocument) },
		"its configuration has 1":    func(m *oci.Manifest) { m.Layers = nil },
		"an artifact of the type":    func(m *oci.Manifest) { m.Config.MediaType = "application/vnd.cncf.helm.config.v1+json" },
		"is encrypted":               func(m *oci.Manifest) { m.Layers[0].MediaType += "+encrypted" },
		"not of schema 2":            func(m *oci.Manifest) { m.SchemaVersion = 1 },
		"which is part of the image": func(m *oci.Manifest) { m.Layers[0].Digest = m.Layers[0].Digest.Algorithm().FromString("lost") },
	} {
		manifest, _ := s.push("1", sample(t, "file"))
		spoil(&manifest)
		s.tag("1", oci.MediaTypeImageManifest, manifest)
		if err := s.refuses(":1", words); errors.Is(err, images.ErrMissing) {
			t.Errorf("%v passes for a missing image", err)
		}
	}
}

func TestPullSaysWhatWentWrong(t *testing.T) {
	t.Parallel()
	s := serve(t)
	if err := s.refuses(":none", "check the name and its tag"); !errors.Is(err, images.ErrMissing) {
		t.Errorf("%v is not ErrMissing", err)
	}
	s.fail(func(w http.ResponseWriter, _ *http.Request, _ int) bool {
		http.Error(w, `{"errors": [{"message": "no\u001b[2J\nhutch: done`+strings.Repeat("!", 5000)+`"}]}`, http.StatusBadRequest)
		return true
	})
	if text := s.refuses(":1", "400 Bad Request: no").Error(); strings.ContainsAny(text, "\x1b\n") || len(text) > 500 {
		t.Errorf("the registry's words are not tamed: %q", text)
	}
	s.Close()
	_ = s.refuses(":1", "cannot reach "+s.host)
}

// These go the whole way, to the store that HUTCH_STORE names.
func TestPullAndEnsure(t *testing.T) {
	testimage.Store(t)
	s := serve(t)
	image := sample(t, "a", "b", "c")
	manifest, _ := s.push("1", image)
	name := s.host + "/app:1"

	ctx, cancel := context.WithCancel(t.Context())
	s.fail(func(w http.ResponseWriter, r *http.Request, _ int) bool {
		if !isFor(r, manifest.Layers[0]) {
			return false
		}
		sendPart(w, s.answer(r), 100)
		<-r.Context().Done()
		return true
	})
	_, err := Pull(ctx, name, func(p Progress) {
		if p.Done == 100 {
			cancel()
		}
	})
	if !errors.Is(err, context.Canceled) {
		t.Fatalf("a cancelled pull gave %v", err)
	}
	if _, err := images.Find(name); !errors.Is(err, images.ErrMissing) {
		t.Fatalf("after a cancelled pull: %v", err)
	}
	s.fail(nil)

	var together sync.WaitGroup
	for range 4 {
		together.Go(func() {
			if got, err := Ensure(t.Context(), name); err != nil || got.ID != images.Digest(image.Config()) {
				t.Errorf("got %+v, %v", got, err)
			}
		})
	}
	together.Wait()
	if n := s.asked(manifest.Config.Digest); n != 2 {
		t.Errorf("four sandboxes made %d pulls", n-1)
	}

	newer := image.With(t, testimage.File("d", noise(100_000)))
	manifest, _ = s.push("1", newer)
	var last Progress
	got, err := Pull(t.Context(), name, func(p Progress) { last = p })
	must(t, err)
	added := manifest.Layers[3]
	if got.ID != images.Digest(newer.Config()) || last != (Progress{name, added.Digest.String(), added.Size, added.Size}) {
		t.Errorf("got %+v after %+v", got, last)
	}
}

func TestPullsOfOneImageAtOnce(t *testing.T) {
	t.Parallel()
	s := serve(t)
	s.push("1", sample(t, "a", "b", "c"))
	var together sync.WaitGroup
	for range 4 {
		together.Go(func() {
			got, err := s.pull(":1")
			if err == nil {
				_, err = os.Stat(filepath.Join(got.Layers[2], "c"))
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
	together.Wait()
}

func TestAnIDIsNotPulled(t *testing.T) {
	for name, want := range map[string]bool{"0123456789ab": true, "sha256:0123456789ab": true, "cafe": false, "0123456789ab:1": false} {
		if isID(name) != want {
			t.Errorf("%s: want %v", name, want)
		}
	}
}

func FuzzParseDocument(f *testing.F) {
	part := `{"mediaType": "` + dockerConfig + `", "size": 1, "digest": "` + images.Digest(nil) + `"}`
	f.Add([]byte(`{"schemaVersion": 2, "config": ` + part + `, "layers": [` + part + `]}`))
	f.Add([]byte(`{"schemaVersion": 2, "manifests": [` + part + `]}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		d, err := parseDocument(data)
		if err != nil {
			if bytes.ContainsAny([]byte(err.Error()), "\x1b\n\r") {
				t.Fatalf("%q", err)
			}
			return
		}
		parts := d.Manifests
		if parts == nil {
			parts = append(d.Layers, d.Config)
		}
		for _, part := range parts {
			part.Digest.Verifier() // panics if it is malformed
		}
	})
}
