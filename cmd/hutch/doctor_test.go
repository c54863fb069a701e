//go:build linux

package main

import (
	"errors"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/result"
	"github.com/hutch-sandbox/hutch/internal/result/advice"
	"github.com/hutch-sandbox/hutch/internal/sandbox"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/host"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/landlock"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/namespaces"
	"github.com/hutch-sandbox/hutch/policy"
)

func TestDoctorPrintsAProfileOnlyForAppArmor(t *testing.T) {
	result.KeepRemarks()
	for cause, wantProfile := range map[error]bool{advice.ErrAppArmor: true, errors.New("a sysctl"): false} {
		obstacle := &advice.Obstacle{Lacks: "namespaces", Cause: cause, Cure: "the cure"}
		h := host.Assume(host.Capabilities{UID: 1, Landlock: 4, Lacks: map[host.Feature]error{host.Namespaces: obstacle}})
		p, err := sandbox.Backends{namespaces.New(h), landlock.New(h)}.Plan(policy.Default(), plan.Facts{})
		must(t, err)
		var report hutch.Report
		result.AddNotes(&report, p.Notes...)
		if text := diagnose(report); !strings.Contains(text, "cause: "+cause.Error()+"\n  cure: the cure\n") || strings.Contains(text, "apparmor_parser") != wantProfile {
			t.Errorf("for %s:\n%s", cause, text)
		}
	}
	if text := appArmorCure("/opt/my tools/hutch"); !strings.Contains(text, `profile hutch "/opt/my tools/hutch{,d}" flags=(unconfined) {`) {
		t.Errorf("the profile does not name the binary:\n%s", text)
	}
	for _, name := range []string{"/opt/*/hutch", "/opt/a\nEND\n/hutch", `/opt/"/hutch`} {
		if text := appArmorCure(name); strings.Contains(text, "userns") {
			t.Errorf("%q got a profile:\n%s", name, text)
		}
	}
}

func TestDoctorPrintsThePackagesProfile(t *testing.T) {
	shipped, err := os.ReadFile("../../deploy/package/usr.bin.hutch")
	must(t, err)
	want := "/etc/apparmor.d/usr.bin.hutch >/dev/null <<'END'\n" + regexp.MustCompile(`(?m)^#.*\n`).ReplaceAllString(string(shipped), "") + "END\n"
	if text := appArmorCure("/usr/bin/hutch"); !strings.Contains(text, want) {
		t.Errorf("got\n%s\nwant it to hold\n%s", text, want)
	}
}
