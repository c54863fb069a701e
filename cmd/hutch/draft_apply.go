package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/draft"
	"github.com/hutch-sandbox/hutch/internal/layer/drafts"
)

const exitConflict = 1

func draftApplyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "apply NAME [PATH...]",
		Short: "Make a draft's changes in the host's files",
		Long: `Make a draft's changes in the host's files: all of them, or those at and beneath each PATH.
What is applied leaves the draft, and a draft with nothing left is removed. Changes to hidden,
guarded and read-only paths are withheld.

If the host has changed one of the same paths, nothing is applied, and the status is 1.`,
		Example: `  hutch draft apply fix
  hutch draft apply fix src README.md`,
		Args:              namesDraft,
		ValidArgsFunction: completeDraft,
	}
	force := cmd.Flags().Bool("force", false, "let the draft win each conflict; the host's changes there are lost")
	asJSON := cmd.Flags().Bool("json", false, "print what was applied, or the conflicts, as JSON")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
		defer stop()
		applied, err := draft.Apply(ctx, args[0], draft.ApplyOptions{Paths: args[1:], Force: *force})
		conflict, conflicted := errors.AsType[*draft.ConflictError](err)
		switch {
		case conflicted && *asJSON:
			return cmp.Or(printJSON(map[string][]string{"conflicts": conflict.Paths}), error(exitStatus(exitConflict)))
		case conflicted:
			sayConflicts(conflict)
			return exitStatus(exitConflict)
		case err != nil:
			return err
		case *asJSON:
			return printJSON(applied)
		}
		sayApplied(args[0], applied)
		return nil
	}
	return cmd
}

func sayConflicts(conflict *draft.ConflictError) {
	short := shortNames()
	for _, name := range conflict.Paths {
		say("conflict: %s", short(name))
	}
	say("draft %s: nothing is applied, because the host has changed those paths too", conflict.Draft)
	say("compare with `hutch draft diff %s`; then apply other paths, add --force to lose the host's changes, or discard the draft", conflict.Draft)
}

func sayApplied(name string, applied *draft.Applied) {
	short := shortNames()
	for _, notice := range applied.Withheld {
		say("withheld %s: %s", short(notice.Path), notice.Reason)
	}
	for _, notice := range applied.Cautions {
		say("look at %s: %s", short(notice.Path), notice.Reason)
	}
	counts := map[hutch.ChangeKind]int{}
	for _, change := range applied.Changes {
		counts[change.Kind]++
	}
	var parts []string
	for _, kind := range []hutch.ChangeKind{hutch.Added, hutch.Modified, hutch.Deleted} {
		if counts[kind] > 0 {
			parts = append(parts, fmt.Sprint(counts[kind], " ", kind))
		}
	}
	done, rest := "applied "+strings.Join(parts, ", "), "the rest stays in the draft"
	if len(parts) == 0 {
		done = "nothing left to apply"
	}
	if applied.Removed {
		rest = "the draft is removed"
	}
	say("draft %s: %s; %s", name, done, rest)
}

// shortNames gives a function that spells a guest's path safely, and from the working directory if it is beneath that.
func shortNames() func(string) string {
	here, _ := os.Getwd()
	dir := drafts.RealName(here)
	return func(name string) string {
		if relative, err := filepath.Rel(dir, name); err == nil && filepath.IsLocal(relative) {
			name = relative
		}
		return drafts.Printable(name)
	}
}
