package main

import (
	"bytes"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"path"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/hutch-sandbox/hutch/internal/layer/images"
	"github.com/hutch-sandbox/hutch/internal/testenv/testimage"
)

// serveImage gives the host of a registry that has the image under the tag 1. Package registry meets a real one,
// whose initialisers would run here in every transcript's hutch.
func serveImage(t *testing.T, image testimage.Image) string {
	files := map[string][]byte{}
	describe := func(content []byte, mediaType string) map[string]any {
		files[images.Digest(content)] = content
		return map[string]any{"mediaType": "application/vnd.oci.image." + mediaType, "digest": images.Digest(content), "size": len(content)}
	}
	var layers []any
	for _, layer := range image.Layers {
		layers = append(layers, describe(layer, "layer.v1.tar"))
	}
	manifest, err := json.Marshal(map[string]any{"schemaVersion": 2, "config": describe(image.Config(), "config.v1+json"), "layers": layers})
	must(t, err)
	files["1"] = manifest
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if content, ok := files[path.Base(r.URL.Path)]; ok {
			http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(content))
		} else {
			http.NotFound(w, r)
		}
	}))
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

func TestImageTranscripts(t *testing.T) {
	t.Parallel()
	busybox := testimage.Busybox(t)
	host := serveImage(t, busybox.With(t, testimage.File("greeting", "hello\n")))
	saved := testimage.Image{}.With(t, testimage.File("file", "")).Save(t, "localhost/saved:1", "localhost/saved:2")
	params := transcriptParams("testdata/image")
	setup := params.Setup
	params.Setup = func(env *testscript.Env) error {
		env.Setenv("REGISTRY", host)
		env.Setenv("SAVED", saved)
		return setup(env)
	}
	testscript.Run(t, params)
}
