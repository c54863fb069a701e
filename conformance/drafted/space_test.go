//go:build linux

package drafted

import "testing"

// One such call could fill the disk before the draft is next measured.
func TestNoSpaceIsReservedInADraft(t *testing.T) {
	t.Parallel()
	calls := []string{"reserve file 50", "reserve file 52", "reserve file 71"}
	wantSame(t, "outcomes in a draft", newProject(t, "touch file").drafted().calls(calls...), "ENOTSUP ENOTSUP ENOTSUP")
	wantSame(t, "the outcome in place", newProject(t, "touch file").calls(calls[0]), "ok")
}
