package hutch

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"
	"slices"

	"github.com/hutch-sandbox/hutch/internal/layer/drafts"
	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/plan/survey"
	"github.com/hutch-sandbox/hutch/internal/result"
	"github.com/hutch-sandbox/hutch/internal/result/advice"
	"github.com/hutch-sandbox/hutch/policy"
)

// mostChanges bounds what a Result lists.
const mostChanges = 100_000

// draftInUse is what a session holds of its draft. Its zero value is none.
type draftInUse struct {
	*drafts.Draft
	gauge   *gauge
	mounted bool // the sandbox has been built
}

// checkLayers refuses the options of drafts and images that cannot be met, before anything is made or pulled.
func checkLayers(options SessionOptions) *Error {
	switch {
	case options.DraftSize != 0 && options.Draft == "":
		return result.NewError(SpawnFailed, advice.Remark{Text: "there is no draft to cap", Cure: advice.Cure{Text: "name one with {}", Setting: advice.Draft}})
	case options.DraftSize < 0 && options.DraftSize != policy.Unlimited:
		return result.NewError(SpawnFailed, advice.Remark{Text: "a draft's size cannot be negative", Cure: advice.Raise(advice.DraftSize)})
	case runtime.GOOS != "linux" && (options.Draft != "" || options.Image != ""):
		return failure(SandboxUnavailable, "drafts and images need the overlays of Linux; run hutch in a Linux virtual machine")
	}
	return nil
}

// checkKeptHome refuses a kept home through which a guest could write beneath a grant, and not to the draft.
func checkKeptHome(files policy.Files) error {
	i := slices.IndexFunc(files.Write, func(grant string) bool { return plan.Within(files.Home, grant) })
	if files.Home == "" || i < 0 {
		return nil
	}
	return advice.Remarkf(plan.Filesystem, "cannot keep the home in %s: it is written in place, and lies in %s, whose writes go to the draft", files.Home, files.Write[i]).
		With(advice.Cure{Text: "name a directory elsewhere with {}", Setting: advice.Home})
}

// useDraft gives the session's request the draft that options name.
func (s *Session) useDraft(options SessionOptions) *Error {
	if options.Draft == "" {
		return nil
	}
	use := drafts.Use{Grants: outermost(s.facts.Write), Files: s.policy.Files, Image: drafts.Image{Name: s.facts.Image.Name, ID: s.facts.Image.ID}}
	use.Landmarks = survey.Landmarks(s.facts)
	draft, err := drafts.Begin(s.life, options.Draft, use)
	switch {
	case err != nil && s.life.Err() != nil:
		return canceled(s.life)
	case errors.Is(err, drafts.ErrNotFound):
		return result.NewError(SpawnFailed, advice.Remarkf(plan.Filesystem, "the new draft %s would hold nothing, since nothing is writable", options.Draft).
			With(advice.Cure{Text: "grant a directory with {}", Setting: advice.Write}))
	case err != nil:
		return failure(SpawnFailed, "%w", err)
	}
	s.draft.Draft, s.unpooled = draft, true
	root, _ := draft.Root()
	layers := plan.Draft{Name: draft.Name, Dir: draft.Dir, Root: plan.Layer{Name: root.Name, Upper: root.Upper, Work: root.Work}}
	var shown []string
	for _, l := range draft.Layers() {
		layers.Grants = append(layers.Grants, plan.Layer{Name: l.Name, Upper: l.Upper, Work: l.Work})
		if !l.File && slices.ContainsFunc(slices.Concat(s.facts.Read, s.facts.Write), func(grant plan.Path) bool { return plan.Overlap(grant.Name, l.Name) }) {
			shown = append(shown, l.Name)
		}
	}
	if draft.MixedOwners() {
		for _, grant := range use.Grants {
			if !grant.File {
				s.facts.MixedOwners = append(s.facts.MixedOwners, grant.Name)
			}
		}
	}
	survey.AddDraft(&s.facts, layers)
	if err := cmp.Or(survey.CheckUpper(draft.Dir), survey.CheckOverlays(shown)); err != nil {
		return s.refuseDraft(err)
	}
	s.draft.gauge = s.newGauge(options.DraftSize)
	return nil
}

// refuseDraft gives the reason why the draft's files cannot be where they are, unless the host could have no draft
// anyway. In a default container both hold, and moving the store would cure nothing.
func (s *Session) refuseDraft(reason error) *Error {
	// Only building a sandbox shows whether the host has namespaces. This one has no grants, and runs nothing.
	trial := request{policy: policy.Default(), facts: s.runner.system}
	trial.policy.OnUnavailable = policy.Degrade
	if b, _, err := s.runner.obtain(s.life, trial, false); err == nil {
		b.Close()
	}
	_, err := s.runner.backends.Plan(s.policy, s.facts)
	if refusal, ok := errors.AsType[*advice.Refusal](err); ok && len(refusal.Downgrades) == 0 {
		return failure(SandboxUnavailable, "%w", err)
	}
	return failure(SandboxUnavailable, "cannot keep a draft: %w", reason)
}

// outermost gives the directories and regular files among grants that lie in no other.
func outermost(grants []plan.Path) (list []drafts.Grant) {
	for _, file := range grants {
		grant := drafts.Grant{Name: file.Name, File: file.Type == plan.File}
		enclosed := slices.ContainsFunc(grants, func(other plan.Path) bool { return other.Name != file.Name && plan.Within(file.Name, other.Name) })
		if (file.Type == plan.Dir || grant.File && !file.Pipe) && !enclosed && !slices.Contains(list, grant) {
			list = append(list, grant)
		}
	}
	return list
}

// listChanges gives the Result what the session's draft holds.
func (c *Cmd) listChanges() {
	if c.session == nil || c.session.draft.Draft == nil {
		return
	}
	draft := c.session.draft
	list := draft.Changes
	if !c.shared && c.result.KillVerified {
		list = draft.Settle
	}
	changes, err := list()
	var partial string
	switch {
	case err != nil:
		partial = fmt.Sprintf("the changes in the draft %s could not be listed: %v", draft.Name, err)
	case len(changes) > mostChanges:
		partial = fmt.Sprintf("the draft %s holds %d changes, and only the first %d are listed", draft.Name, len(changes), mostChanges)
		changes = slices.Clone(changes[:mostChanges])
	}
	if partial != "" {
		c.note(advice.Remark{Layer: plan.Filesystem, Topic: advice.ChangesCut, Text: partial})
	}
	if draft.ChangesImage() {
		c.note(advice.Remark{Layer: plan.Filesystem, Topic: advice.ImageChanged, Text: "the draft also holds changes to its image"})
	}
	if changes == nil {
		changes = []Change{}
	}
	c.result.Changes = changes
}

// close gives the draft up, once no sandbox has it.
func (d draftInUse) close() {
	d.gauge.stop()
	switch {
	case d.mounted:
		d.Close()
	case d.Draft != nil:
		d.Abandon()
	}
}
