package engine

import (
	"strings"
	"testing"

	"github.com/hutch-sandbox/hutch/machine"
)

func TestCheckRefusesAKeptHome(t *testing.T) {
	spec := machine.Spec{Identity: machine.NewIdentity(), Image: "any"}
	spec.Policy.Files.Home = "/srv/home"
	if _, err := Check(spec); err == nil || !strings.Contains(err.Error(), "files.home") {
		t.Errorf("got %v", err)
	}
}

func TestCheckRefusesToSeemRoot(t *testing.T) {
	spec := machine.Spec{Identity: machine.NewIdentity(), Image: "any", AsRoot: true}
	if _, err := Check(spec); err == nil || !strings.Contains(err.Error(), "only a local machine") {
		t.Errorf("got %v", err)
	}
}
