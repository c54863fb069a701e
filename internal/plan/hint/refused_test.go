//go:build linux

package hint

import (
	"testing"

	"github.com/hutch-sandbox/hutch/internal/plan"
)

func TestRefusalsWithoutNamespaces(t *testing.T) {
	shape := plan.Shape{Appearance: plan.Appearance{Outside: plan.Denied}, Mounts: []plan.Mount{
		{Path: plan.Path{Name: "/work", Type: plan.Dir}, Kind: plan.Write},
		{Path: plan.Path{Name: "/work/.git/config"}, Kind: plan.Guard, Nested: true},
		{Path: plan.Path{Name: "/work/conf/key"}, Kind: plan.Hide, Nested: true},
	}}
	for output, want := range map[string]string{
		"sh: 1: cannot create /tmp/out: Permission denied":                 "use $TMPDIR if it can [--write /tmp]",
		"Error: EACCES: permission denied, mkdtemp '/tmp/tool-XXXXXX'":     "[--write /tmp]",
		"PermissionError: [Errno 13] Permission denied: '/var/tmp/lock'":   "[--write /var/tmp]",
		"mkdir: cannot create directory '/dev/shm/x': Permission denied":   "[--write /dev/shm]",
		"cat: /proc/net/tcp: Permission denied":                            "[--read /proc]",
		"could not write config file /work/.git/config: Permission denied": "[--write /work/.git/config]",
		"mv: cannot move '/work/conf' to '/work/other': Permission denied": "cannot be renamed or removed while",
		"FATAL: Socket path too long: /a/b":                                "a shorter one",
		"sh: 1: /work/script: Permission denied":                           "",
	} {
		wantTold(t, told(shape, "x", output), want)
	}
}

func TestHereDocumentsOnMacOS(t *testing.T) {
	shape := plan.Shape{Appearance: plan.Appearance{Outside: plan.NotPermitted}}
	wantTold(t, told(shape, "sh", "sh: cannot create temp file for here document: Operation not permitted"), "[--write /var/tmp]")
}
