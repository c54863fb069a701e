//go:build linux

package main

import (
	"strings"
	"testing"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/policy"
)

func TestDoctorPrintsAProfileOnlyForAppArmor(t *testing.T) {
	for cause, wantProfile := range map[string]bool{plan.AppArmorRestricts: true, "a sysctl": false} {
		p, err := plan.Make(policy.Default(), plan.Facts{}, plan.Host{UID: 1, Landlock: 4, LacksNamespaces: cause + "; the cure"})
		if err != nil {
			t.Fatal(err)
		}
		var report hutch.Report
		for _, note := range p.Notes {
			report.Notes = append(report.Notes, hutch.Note{Layer: note.Layer, Note: note.Text})
		}
		if text := diagnose(report); !strings.Contains(text, "cause: "+cause+"\n  cure: the cure\n") || strings.Contains(text, "apparmor_parser") != wantProfile {
			t.Errorf("for %s:\n%s", cause, text)
		}
	}
	if text := appArmorCure("/opt/my tools/hutch"); !strings.Contains(text, `profile hutch "/opt/my tools/hutch" flags=(unconfined) {`) {
		t.Errorf("the profile does not name the binary:\n%s", text)
	}
	for _, name := range []string{"/opt/*/hutch", "/opt/a\nEND\n/hutch", `/opt/"/hutch`} {
		if text := appArmorCure(name); strings.Contains(text, "userns") {
			t.Errorf("%q got a profile:\n%s", name, text)
		}
	}
}
