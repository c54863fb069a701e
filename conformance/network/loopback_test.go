//go:build linux

package network_test

import (
	"strings"
	"testing"
)

func TestSocketsBehaveAsUsual(t *testing.T) {
	t.Parallel()
	needs(t, "python3")
	for check := range strings.FieldsSeq("addresses families lifetimes sharing polling datagrams signals unix interfaces") {
		t.Run(check, func(t *testing.T) {
			run(t, allowing("api.test"), "python3", "-c", script("sockets.py"), check).prints("as usual")
		})
	}
}
