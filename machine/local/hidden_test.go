//go:build linux

package local_test

import (
	"os"
	"testing"

	"github.com/hutch-sandbox/hutch/internal/testenv"
)

func TestWhatIsHiddenInAPlaceIsHiddenByItsOtherName(t *testing.T) {
	w := newWorld(t)
	testenv.Check(t, os.MkdirAll(w.Workspace+"/project/step/keys", 0o755))
	hidden := []string{w.Workspace + "/project/.env", w.Workspace + "/project/step/keys/key", w.Libs + "/licence"}
	for _, name := range hidden {
		testenv.Check(t, os.WriteFile(name, []byte("x"), 0o644))
	}
	const probe = "mv keys aside 2>/dev/null && mv aside keys && printf moved; cat ../.env keys/key $HUTCH_LIBS/licence; echo"
	for want, hide := range map[string][]string{"movedxxx\n": nil, "\n": hidden} {
		spec := w.Spec(t)
		spec.Workspace, spec.Step, spec.Policy.Files.Hide = "project", "step", hide
		if got := w.Start(t, spec).Run(t, probe); got.Stdout != want {
			t.Errorf("with %v hidden: got %q, %q", hide, got.Stdout, got.Stderr)
		}
	}
}
