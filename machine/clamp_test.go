package machine_test

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/hutch-sandbox/hutch/machine"
	"github.com/hutch-sandbox/hutch/policy"
)

func ExampleCeiling_Clamp() {
	ceiling := machine.Ceiling{CPUs: 2, Workspace: "tenants/acme"}
	ceiling.Policy.Limits.Memory = policy.GiB

	request := machine.Request{CPUs: 8, Workspace: "study", Step: "step-1"}
	request.Policy.Limits.Memory = 4 * policy.GiB
	spec, clamped, _ := ceiling.Clamp(request)
	fmt.Println(spec.Workspace, spec.Step, spec.Policy.Limits.Time == policy.Unlimited)
	fmt.Println(strings.Join(clamped, "\n"))
	// Output:
	// tenants/acme/study step-1 true
	// limits.memory: 4GiB is beyond the ceiling; using 1GiB
	// cpus: 8 is beyond the ceiling; using 2
}

func TestClampGivesDefaultsAndNoGPUUnasked(t *testing.T) {
	ceiling := machine.Ceiling{CPUs: 2, GPUs: 1, Images: []string{"a", "b"}, Workspace: "."}
	spec, clamped, err := ceiling.Clamp(machine.Request{})
	if err != nil || len(clamped) > 0 || spec.CPUs != 2 || spec.GPUs != 0 || spec.Image != "a" || spec.Workspace != "" {
		t.Errorf("got %+v, %q, %v", spec, clamped, err)
	}
	spec, clamped, err = ceiling.Clamp(machine.Request{GPUs: 3, Image: "b", Step: "./out/"})
	if err != nil || len(clamped) != 1 || spec.GPUs != 1 || spec.Image != "b" || spec.Workspace != "." || spec.Step != "out" {
		t.Errorf("got %+v, %q, %v", spec, clamped, err)
	}
}

func TestClampRefusesWhatHasNoLesserForm(t *testing.T) {
	ceiling := machine.Ceiling{Images: []string{"a"}, Workspace: "tenant"}
	for want, request := range map[string]machine.Request{
		`workspace: "../other"`: {Workspace: "../other"},
		`workspace: "/etc"`:     {Workspace: "/etc"},
		`workspace: "a\x00"`:    {Workspace: "a\x00"},
		`step: "a/../.."`:       {Workspace: "a", Step: "a/../.."},
		"longer than":           {Workspace: strings.Repeat("a", 2000)},
		"choose one of a":       {Image: "b"},
		"seem to be root":       {AsRoot: true},
		"host's files":          {Policy: policy.Policy{Files: policy.Files{Read: []string{"/etc"}}}},
		"not negative":          {CPUs: math.NaN()},
		"network.allow":         {Policy: policy.Policy{Network: policy.Network{Allow: []string{"not a rule"}}}},
	} {
		var refusal *machine.Error
		if _, _, err := ceiling.Clamp(request); !errors.As(err, &refusal) || refusal.Code != machine.Invalid || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	if _, _, err := (machine.Ceiling{}).Clamp(machine.Request{Workspace: "."}); err == nil {
		t.Error("a ceiling without a workspace gave one")
	}
	keeps := policy.Policy{Files: policy.Files{Home: "/srv/home"}}
	if _, _, err := (machine.Ceiling{Policy: keeps}).Clamp(machine.Request{}); err == nil {
		t.Error("machines were given one home to share")
	}
}
