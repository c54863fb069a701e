//go:build !linux

package drafts

import "context"

func (*Draft) Apply(context.Context, []string, bool) (*Applied, error) { return nil, errNoDrafts }
func (*Draft) Cautions([]Change) map[string]string                     { return nil }
func (*Draft) Withheld(context.Context, []Change) (map[string]string, error) {
	return nil, errNoDrafts
}
