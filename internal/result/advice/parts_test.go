package advice

import (
	"errors"
	"fmt"
	"testing"
)

func TestPartsAreWordedByTheProgramThatGetsThem(t *testing.T) {
	defer func() { byFlag = false }()
	limit := Remarkf("", "{} used too much").With(Raise(Memory))
	for want, err := range map[string]error{
		"{} used too much; raise --memory": fmt.Errorf("%w", limit),
		"a link; use --read /a":            Remarkf("", "a link").With(Cure{"use {}", Read.To("/a")}),
		"cannot enforce network: no; see `hutch doctor`, or accept less with --degrade (onUnavailable: degrade)": &Refusal{
			Downgrades: []Remark{Remarkf("network", "no")},
		},
	} {
		byFlag = false
		parts := PartsOf(err)
		if parts == nil {
			t.Fatalf("%q has no parts", err)
		}
		byFlag = true
		if remark, ok := parts.Remark(); !ok || remark.Error() != want {
			t.Errorf("got %q, want %q", remark, want)
		}
	}
	for _, err := range []error{errors.New("plain"), limit.With(Do("wait")), fmt.Errorf("step 2: %w", limit)} {
		if parts := PartsOf(err); parts != nil {
			t.Errorf("%q has the parts %+v", err, parts)
		}
	}
	if remark, ok := (Parts{Setting: "limits.future"}).Remark(); ok {
		t.Errorf("an unknown setting gave %q", remark)
	}
}
