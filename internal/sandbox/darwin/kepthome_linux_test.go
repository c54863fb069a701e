package darwin

import (
	"os"
	"slices"
	"testing"

	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/sandbox/portable"
)

func TestKeptHomeIsAGrantThatOutlastsItsSandbox(t *testing.T) {
	home := t.TempDir()
	facts := plan.Facts{KeptHome: plan.Path{Name: home, Type: plan.Dir}, Hide: []plan.Path{{Name: home + "/hidden"}}}
	p, err := backendWith(t, passThrough).Plan(degrading(), facts)
	must(t, err)
	box, err := p.Recipe.Build(t.Context(), p.Shape)
	must(t, err, box.Limit(degrading().Limits))
	started, _ := shell(t, box, "touch login; echo done")
	wait(started)
	rules := box.(*portable.Sandbox).Isolation.(*supervisor).describe(nil, false)
	box.Close()
	if rules.Shape.At(home).Kind != plan.Write || rules.Shape.Shows(home+"/hidden") || slices.Contains(rules.Scratch, home) {
		t.Errorf("the profile would be made of %+v", rules)
	}
	_, err = os.Stat(home + "/login")
	must(t, err)
}
