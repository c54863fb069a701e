package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/draft"
	"github.com/hutch-sandbox/hutch/internal/layer"
	"github.com/hutch-sandbox/hutch/policy"
)

// diagnoseOverlays says whether drafts and images work here.
func diagnoseOverlays(ctx context.Context, idle []string) string {
	store, err := layer.Store()
	if err == nil {
		err = tryDraft(ctx, store, idle)
	}
	if err != nil {
		return fmt.Sprintf("\nDrafts and images do not work here: %v.\n", err)
	}
	return "\nDrafts and images work here, and are kept in " + store + ".\n"
}

// tryDraft runs a command in a draft. Its project and its store are temporary, on the file system of the real store.
func tryDraft(ctx context.Context, store string, idle []string) error {
	for filepath.Dir(store) != store {
		if _, err := os.Stat(store); err == nil {
			break
		}
		store = filepath.Dir(store)
	}
	trial, err := os.MkdirTemp(store, ".hutch-doctor-")
	if err != nil {
		return fmt.Errorf("%w; set %s to a writable folder", err, layer.Variable)
	}
	defer func() { _ = os.RemoveAll(trial) }()
	project := filepath.Join(trial, "project")
	if err := os.Mkdir(project, 0o700); err != nil {
		return err
	}
	if err := os.Setenv(layer.Variable, filepath.Join(trial, "store")); err != nil {
		return err
	}
	const name = "doctor"
	defer func() { _ = draft.Discard(ctx, name) }() // there is none if the run was refused
	runner, err := hutch.New(policy.Policy{Files: policy.Files{Write: []string{project}}, OnUnavailable: policy.Degrade}, hutch.WithPool(0))
	if err != nil {
		return err
	}
	defer func() { _ = runner.Close() }()
	command := runner.Command(ctx, idle[0], idle[1:]...)
	command.Draft = name
	_, err = command.Run()
	return err
}
