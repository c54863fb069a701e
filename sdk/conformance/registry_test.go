package conformance

import (
	"encoding/json"
	"net/http"
	"testing"

	"github.com/hutch-sandbox/hutch/internal/layer/images"
	"github.com/hutch-sandbox/hutch/internal/testenv/testimage"
)

// serveImages adds a registry in which every name has the tag 1, with a layer of its own. The tag private wants a login.
func serveImages(t *testing.T, routes *http.ServeMux) {
	const oci = "application/vnd.oci.image."
	imageFor := func(r *http.Request) testimage.Image {
		return testimage.Image{}.With(t, testimage.File("name", r.PathValue("name")))
	}
	describe := func(kind string, content []byte) object {
		return object{"mediaType": oci + kind, "digest": images.Digest(content), "size": len(content)}
	}
	routes.HandleFunc("/v2/{name}/manifests/{tag}", func(w http.ResponseWriter, r *http.Request) {
		switch image := imageFor(r); r.PathValue("tag") {
		case "1":
			w.Header().Set("Content-Type", oci+"manifest.v1+json")
			_ = json.NewEncoder(w).Encode(object{
				"schemaVersion": 2, "mediaType": oci + "manifest.v1+json",
				"config": describe("config.v1+json", image.Config()), "layers": []object{describe("layer.v1.tar", image.Layers[0])},
			})
		case "private":
			w.WriteHeader(http.StatusForbidden)
		default:
			http.NotFound(w, r)
		}
	})
	routes.HandleFunc("/v2/{name}/blobs/{digest}", func(w http.ResponseWriter, r *http.Request) {
		image := imageFor(r)
		for _, blob := range [][]byte{image.Config(), image.Layers[0]} {
			if images.Digest(blob) == r.PathValue("digest") {
				_, _ = w.Write(blob)
			}
		}
	})
}
