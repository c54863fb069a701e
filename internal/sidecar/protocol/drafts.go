package protocol

import (
	"github.com/hutch-sandbox/hutch/draft"
	"github.com/hutch-sandbox/hutch/internal/result"
)

// ByName names a draft or an image.
type ByName struct {
	Name Name `json:"name"`
}

// ListDrafts gives the user's drafts, sorted by name.
const ListDrafts Method[None, DraftList] = "drafts.list"

// DraftList has drafts.
type DraftList struct {
	Drafts []draft.Info `json:"drafts"`
}

// DraftChanges tells how a draft differs from the host's files, sorted by path.
const DraftChanges Method[ByName, ChangeList] = "drafts.changes"

// ChangeList has a draft's changes.
type ChangeList struct {
	Changes []result.Change `json:"changes"`
}

// Selection is a draft, or a part of one.
type Selection struct {
	ByName
	// Paths chooses the changes at and beneath these, in place of all. It cannot be empty, and each must have a change.
	Paths []string `json:"paths,omitzero"`
}

// Diff writes a draft's changes as a unified diff, in git's form.
const Diff Method[DiffParams, None] = "drafts.diff"

// DiffParams say what a diff shows, and where it goes.
type DiffParams struct {
	Selection
	// Dir is a directory of the host's. Names beneath it are shown relative to it. The default is the working directory.
	Dir string `json:"dir,omitempty"`
	// Stat gives a line for each file, in place of its content.
	Stat bool `json:"stat,omitempty"`
	// Color adds a terminal's escape sequences.
	Color bool `json:"color,omitempty"`
	// Raw gives the files' exact bytes, for git apply and patch. Without it the diff is UTF-8, in which characters
	// that cannot be seen are spelled out.
	Raw    bool   `json:"raw,omitempty"`
	Output Writer `json:"output"`
}

// ApplyDraft makes a draft's changes in the host's files. On a conflict it changes nothing.
const ApplyDraft Method[ApplyDraftParams, *draft.Applied] = "drafts.apply"

// ApplyDraftParams say what to apply.
type ApplyDraftParams struct {
	Selection
	// Force lets the draft win its conflicts, so that the host's changes to those files are lost.
	Force bool `json:"force,omitempty"`
}

// DiscardDraft removes a draft, and leaves the host's files as they are.
const DiscardDraft Method[ByName, None] = "drafts.discard"
