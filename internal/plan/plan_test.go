package plan

import (
	"slices"
	"testing"
)

func TestWithinAndBetween(t *testing.T) {
	for pair, want := range map[[2]string]bool{
		{"/a", "/a"}: true, {"/a/b", "/a"}: true, {"/a", "/"}: true, {"/ab", "/a"}: false, {"/a", "/a/b"}: false,
	} {
		if Within(pair[0], pair[1]) != want {
			t.Errorf("Within%q is not %v", pair, want)
		}
	}
	if got := Between("/", "/a/b/c"); !slices.Equal(got, []string{"/a", "/a/b"}) {
		t.Errorf("Between gave %q", got)
	}
}
