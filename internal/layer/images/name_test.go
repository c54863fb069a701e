package images

import (
	"runtime"
	"strings"
	"testing"

	"github.com/distribution/reference"
)

// Docker's own parser is the oracle.
func FuzzParseName(f *testing.F) {
	digest := "@sha256:" + strings.Repeat("a", 64)
	for _, typed := range []string{
		"python", "python:3.13-slim", "team/app", "docker.io/python", "index.docker.io/library/python", "library/a/b", "docker.io/a.b/c",
		"localhost/a", "localhost:5000", "localhost:5000/a/b:C_1", "[::1]:5000/a", "Host/a", "a__b/c--d.e", "a" + digest, "a:1" + digest,
		"", "A", "a:", "a:-", "a//b", "../a", "a/../b", "a___b", "a.-b", "-a.b/c", "a:x/b", "a@sha256:1", "a b", "a\n", "é", digest[8:],
		"a:" + strings.Repeat("1", 129), strings.Repeat("a", 300), "a_b.c/d",
	} {
		f.Add(typed)
	}
	f.Fuzz(func(t *testing.T, typed string) {
		name, err := ParseName(typed)
		theirs, theirErr := reference.ParseDockerRef(typed)
		if err != nil {
			// hutch is stricter about digests, IDs, and what can be a host.
			first, _, nested := strings.Cut(typed, "/")
			stricter := strings.Contains(typed, "sha") && !strings.Contains(typed, "@sha256:") ||
				nested && (strings.ContainsAny(first, "_[") || len(first) > maxName)
			if theirErr == nil && !stricter {
				t.Fatalf("Docker takes %q: %v", typed, err)
			}
			return
		}
		if theirErr == nil && theirs.String() != name.String() || theirErr != nil && !strings.HasPrefix(typed, "[") {
			t.Fatalf("%q is %s, and for Docker %v, %v", typed, name, theirs, theirErr)
		}
		if again, err := ParseName(name.Short()); err != nil || again.String() != name.String() {
			t.Fatalf("%s is shortened to %s, which is %s, %v", name, name.Short(), again, err)
		}
	})
}

func TestChoose(t *testing.T) {
	offered := []Platform{{"unknown", "unknown", ""}, {"windows", runtime.GOARCH, ""}, {"linux", "vax", "v2"}}
	if _, err := Choose(offered); err == nil || !strings.Contains(err.Error(), `"windows/`+runtime.GOARCH+`, linux/vax/v2"`) {
		t.Errorf("got %v", err)
	}
	offered = append(offered, Platform{"linux", runtime.GOARCH, "v9"}, Platform{"linux", runtime.GOARCH, ""})
	if best, err := Choose(offered); best != 4 {
		t.Errorf("got %d, %v", best, err)
	}
}
