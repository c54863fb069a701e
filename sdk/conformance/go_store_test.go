package conformance

import (
	"context"
	"errors"
	"strings"

	"github.com/hutch-sandbox/hutch/draft"
	"github.com/hutch-sandbox/hutch/image"
)

type storeParams struct {
	Name, Draft, File, Dir string
	Paths                  []string
	Force                  bool
	OnProgress             *canned
}

func (g *goRunner) callStore(ctx context.Context, call string, p storeParams) (any, error) {
	switch call {
	case "drafts.list":
		return draft.List(ctx)
	case "drafts.changes":
		return draft.Changes(ctx, p.Name)
	case "drafts.diff":
		var text strings.Builder
		err := draft.Diff(ctx, &text, p.Name, draft.DiffOptions{Paths: p.Paths, Dir: p.Dir})
		return text.String(), err
	case "drafts.apply":
		return draft.Apply(ctx, p.Name, draft.ApplyOptions{Paths: p.Paths, Force: p.Force})
	case "drafts.discard":
		return nil, draft.Discard(ctx, p.Name)
	case "images.pull":
		return image.Pull(ctx, p.Name, image.PullOptions{Progress: func(progress image.Progress) {
			g.hear("onProgress", object{"image": progress.Image, "done": progress.Done, "total": progress.Total})
		}})
	case "images.load":
		return image.Load(ctx, p.File, image.LoadOptions{Name: p.Name})
	case "images.list":
		return image.List(ctx)
	case "images.remove":
		return nil, image.Remove(ctx, p.Name)
	case "images.commit":
		return image.Commit(ctx, p.Draft, p.Name)
	}
	panic("unknown call " + call)
}

// describeStored is the part of thrown that knows the errors of drafts and images.
func describeStored(err error, described object) {
	if conflict, ok := errors.AsType[*draft.ConflictError](err); ok {
		described["code"], described["paths"] = "conflict", conflict.Paths
	} else if errors.Is(err, draft.ErrNotFound) || errors.Is(err, image.ErrNotFound) {
		described["code"] = "not_found"
	} else if errors.Is(err, image.ErrDenied) {
		described["code"] = "denied"
	}
}
