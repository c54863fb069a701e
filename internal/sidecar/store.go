package sidecar

import (
	"bufio"
	"context"
	"errors"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/draft"
	"github.com/hutch-sandbox/hutch/image"
	"github.com/hutch-sandbox/hutch/internal/layer/images"
	"github.com/hutch-sandbox/hutch/internal/sidecar/protocol"
)

// diffPiece is how much of a diff travels at once. Each piece costs a round trip.
const diffPiece = 128 << 10

func (s *server) addStoreMethods() {
	addStored(s, protocol.ListDrafts, func(ctx context.Context, _ protocol.None) (protocol.DraftList, error) {
		all, err := draft.List(ctx)
		return protocol.DraftList{Drafts: all}, err
	})
	addStored(s, protocol.DraftChanges, func(ctx context.Context, params protocol.ByName) (protocol.ChangeList, error) {
		changes, err := draft.Changes(ctx, string(params.Name))
		return protocol.ChangeList{Changes: append([]hutch.Change{}, changes...)}, err
	})
	addStored(s, protocol.Diff, s.diff)
	addStored(s, protocol.ApplyDraft, applyDraft)
	addStored(s, protocol.DiscardDraft, func(ctx context.Context, params protocol.ByName) (protocol.None, error) {
		return protocol.None{}, draft.Discard(ctx, string(params.Name))
	})

	addStored(s, protocol.PullImage, s.pull)
	addStored(s, protocol.LoadImages, load)
	addStored(s, protocol.ListImages, func(ctx context.Context, _ protocol.None) (protocol.ImageList, error) {
		all, err := image.List(ctx)
		return protocol.ImageList{Images: all}, err
	})
	addStored(s, protocol.RemoveImage, func(ctx context.Context, params protocol.ByName) (protocol.None, error) {
		return protocol.None{}, image.Remove(ctx, string(params.Name))
	})
	addStored(s, protocol.CommitImage, commit)
}

// addStored is add for a request about drafts or images.
func addStored[Params, Result any](s *server, name protocol.Method[Params, Result], serve func(context.Context, Params) (Result, error)) {
	add(s, name, func(ctx context.Context, params Params) (Result, error) {
		result, err := serve(ctx, params)
		return result, storeFailure(err)
	})
}

func storeFailure(err error) error {
	if conflict, ok := errors.AsType[*draft.ConflictError](err); ok {
		return &failure{err, protocol.Failure{Code: string(protocol.Conflict), Paths: conflict.Paths}}
	}
	switch {
	case errors.Is(err, draft.ErrNotFound), errors.Is(err, image.ErrNotFound):
		return fail(protocol.NotFound, err)
	case errors.Is(err, draft.ErrBusy):
		return fail(protocol.Busy, err)
	case errors.Is(err, draft.ErrName):
		return fail(protocol.Invalid, err)
	case errors.Is(err, image.ErrDenied):
		return fail(protocol.Denied, err)
	}
	return err
}

// checkSelection refuses an empty list, which the library reads as all. It may be a person's choice of nothing.
func checkSelection(selection protocol.Selection) error {
	if selection.Paths != nil && len(selection.Paths) == 0 {
		return invalid("paths: the list is empty; leave it out to choose every change")
	}
	return nil
}

func (s *server) diff(ctx context.Context, params protocol.DiffParams) (none protocol.None, _ error) {
	if params.Output == 0 {
		return none, invalid("output: a diff needs somewhere to go")
	}
	if err := checkSelection(params.Selection); err != nil {
		return none, err
	}
	out := bufio.NewWriterSize(s.writer(ctx, params.Output), diffPiece)
	options := draft.DiffOptions{Paths: params.Paths, Dir: params.Dir, Stat: params.Stat, Color: params.Color, Raw: params.Raw}
	if err := draft.Diff(ctx, out, string(params.Name), options); err != nil {
		return none, err
	}
	return none, out.Flush()
}

func applyDraft(ctx context.Context, params protocol.ApplyDraftParams) (*draft.Applied, error) {
	if err := checkSelection(params.Selection); err != nil {
		return nil, err
	}
	return draft.Apply(ctx, string(params.Name), draft.ApplyOptions{Paths: params.Paths, Force: params.Force})
}

func (s *server) pull(ctx context.Context, params protocol.PullParams) (image.Image, error) {
	if _, err := images.ParseName(string(params.Name)); err != nil {
		return image.Image{}, invalid("name: %w", err)
	}
	events := s.newOutbox()
	defer events.flush()
	return image.Pull(ctx, string(params.Name), image.PullOptions{Progress: func(progress image.Progress) {
		if progress.Done == progress.Total {
			post(events, params.OnProgress, protocol.PullProgress(progress))
		} else {
			offer(events, params.OnProgress, protocol.PullProgress(progress))
		}
	}})
}

func load(ctx context.Context, params protocol.LoadParams) (protocol.ImageList, error) {
	if params.File == "" {
		return protocol.ImageList{}, invalid("file: name a file from docker save, or an OCI layout")
	}
	loaded, err := image.Load(ctx, params.File, image.LoadOptions{Name: string(params.Name)})
	return protocol.ImageList{Images: loaded}, err
}

func commit(ctx context.Context, params protocol.CommitParams) (image.Image, error) {
	if _, err := images.ParseName(string(params.Name)); err != nil {
		return image.Image{}, invalid("name: %w", err)
	}
	return image.Commit(ctx, string(params.Draft), string(params.Name))
}
