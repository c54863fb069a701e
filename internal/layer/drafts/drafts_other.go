//go:build !linux

package drafts

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/hutch-sandbox/hutch/internal/result"
)

// Only Linux has overlays, so elsewhere no draft is ever open.

var errNoDrafts = fmt.Errorf("drafts need Linux: %w", errors.ErrUnsupported)

func Begin(context.Context, string, Use) (*Draft, error) { return nil, errNoDrafts }
func Open(context.Context, string) (*Draft, error)       { return nil, errNoDrafts }
func Inspect(context.Context, string) (*Draft, error)    { return nil, errNoDrafts }
func Discard(context.Context, string) error              { return errNoDrafts }

func (*Draft) Scan() ([]Change, error)          { return nil, errNoDrafts }
func (*Draft) Settle() ([]result.Change, error) { return nil, errNoDrafts }
func (*Draft) OpenOld(Change) (*os.File, error) { return nil, errNoDrafts }
func (*Draft) OpenNew(Change) (*os.File, error) { return nil, errNoDrafts }
func (*Draft) Remove() error                    { return errNoDrafts }
func (*Draft) Tidy()                            {}
func (*Draft) ChangesImage() bool               { return false }
func (*Draft) Size() int64                      { return 0 }
func (*Draft) Abandon()                         {}
func (*Draft) Close()                           {}

func (*Draft) Review(context.Context, []string) ([]Reviewed, error) { return nil, errNoDrafts }
