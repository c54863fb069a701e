package portable

import (
	"errors"
	"fmt"
	"testing"

	"github.com/hutch-sandbox/hutch/internal/plan"
)

func TestJudge(t *testing.T) {
	checks := []Check{{Layer: plan.Filesystem, What: "read in", Granted: true}, {Layer: plan.Filesystem, What: "read out"}, {Layer: plan.Network, What: "dial"}}
	for _, test := range []struct {
		outcomes string
		control  error
		want     string
	}{
		{"+--", nil, "[]"},
		{"+-+", nil, "[{network hutch's own probe could dial}]"},
		{"-+-", nil, "[{filesystem hutch's own probe could not read in, and could read out}]"},
		{"+?-", nil, "[{filesystem hutch's own probe could read out}]"},
		{"+--", errors.New("down"), "[{network hutch's own probe cannot dial even outside the sandbox (down), so it proves nothing}]"},
	} {
		var breaches []struct{ layer, text string }
		for _, breach := range judge(checks, []error{nil, nil, test.control}, test.outcomes) {
			breaches = append(breaches, struct{ layer, text string }{breach.Layer, breach.Text})
		}
		if got := fmt.Sprint(breaches); got != test.want {
			t.Errorf("%s gave %s, want %s", test.outcomes, got, test.want)
		}
	}
}
