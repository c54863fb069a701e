//go:build !linux

package drafts

import "context"

func (*Draft) Apply(context.Context, []string, bool) (*Applied, error) { return nil, errNoDrafts }
