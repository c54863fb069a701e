package hutch

import (
	"errors"

	"github.com/hutch-sandbox/hutch/internal/egress"
	"github.com/hutch-sandbox/hutch/internal/egress/netrule"
	"github.com/hutch-sandbox/hutch/internal/sandbox/launch"
)

// controls are a Session's [launch.Controls].
type controls struct {
	launch.Meter
	filter *egress.Filter
}

func (c controls) Restrict(allow, deny []string) error {
	allowed, badAllow := netrule.ParseList(allow)
	denied, badDeny := netrule.ParseList(deny)
	if err := errors.Join(badAllow, badDeny); err != nil {
		return err
	}
	return c.filter.Restrict(egress.Rules{Allow: allowed, Deny: denied})
}
