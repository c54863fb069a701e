//go:build linux

package conformance_test

import (
	"strings"
	"testing"

	"github.com/hutch-sandbox/hutch/policy"
)

func TestEtcTellsNothingOfTheHost(t *testing.T) {
	t.Parallel()
	needsNamespaces(t)
	r := newRunner(t, policy.Default())
	for name := range strings.FieldsSeq(succeeds(t, r, "ls", "-A", "/etc", "/etc/ssl")) {
		switch name {
		case "shadow", "gshadow", "sudoers", "private", "machine-id", "fstab", "environment", "apt":
			t.Errorf("the guest sees %s in /etc", name)
		}
	}
	wantEqual(t, "users", succeeds(t, r, "cut", "-d:", "-f1", "/etc/passwd"), "root\nhutch\nnobody")
	wantEqual(t, "host name", succeeds(t, r, "uname", "-n"), "hutch")
}
