package drafts

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/hutch-sandbox/hutch/internal/layer"
	"github.com/hutch-sandbox/hutch/internal/layer/transaction"
	"github.com/hutch-sandbox/hutch/internal/result/advice"
)

const (
	journalFolder = "apply" // exists from the start of an apply until the draft has caught up with it
	keptFolder    = "kept"  // in the store, for what was set aside and has no place in the project
)

func (d *Draft) journal() string { return filepath.Join(d.Dir, journalFolder) }

// finishApply finishes or rolls back an apply that was cut short. Whoever takes the draft's lock calls it first.
func (d *Draft) finishApply() error {
	if _, err := os.Lstat(d.journal()); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	store := filepath.Dir(filepath.Dir(d.Dir))
	outcome, err := transaction.Recover(d.journal(), filepath.Join(store, keptFolder))
	d.noteKept(outcome.Kept)
	if err != nil {
		return advice.Remarkf("", "an apply of draft %s was cut short, and cannot be finished: %w", d.Name, visible{err})
	}
	cautions := d.takeNotices(comingFile)
	if !outcome.Committed {
		return d.dropJournal()
	}
	d.addNotices(untoldFile, cautions)
	// The journal is not taken at its word, since the user may have undone a step: only what the host has leaves the draft.
	staying, err := d.scanLayers(0, len(d.manifest.Grants))
	if err != nil {
		return err
	}
	return d.keepOnly(staying)
}

func (d *Draft) dropJournal() error {
	if err := transaction.Forget(d.journal()); err != nil {
		return err
	}
	_ = os.Remove(filepath.Join(d.Dir, comingFile))
	return layer.RemoveAll(d.journal())
}
