package machinetest

import (
	"testing"

	"github.com/hutch-sandbox/hutch/machine"
)

func interactive(t *testing.T, b Backend) {
	spec := b.Spec(t)
	spec.Interactive = true
	m := b.Start(t, spec)
	if m.Dir != machine.HomeDir {
		t.Errorf("commands start in %s", m.Dir)
	}
	if !b.SharedRoot {
		m.Prints(t, `echo "$HOME"`, machine.HomeDir)
	}
	m.Prints(t, `echo $(whoami) $USER; test "$PWD" = "$HOME" -a -O .`, "user user")
	m.Prints(t, `mkdir -p .local/bin && printf '#!/bin/sh\necho mine' >.local/bin/mine && chmod +x .local/bin/mine && sh -l -c mine`, "mine")
	m.Prints(t, `case $(sh -l -c 'echo $PATH') in "$PATH"*) echo kept; esac`, "kept")
	m.Fails(t, `sh -l -c 'sudo true'`, "hutchd --image NAME --allow-as-root")
}
