package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/internal/result"
	"github.com/hutch-sandbox/hutch/internal/result/advice"
)

func printJSON(value any) error {
	encoder := json.NewEncoder(os.Stdout)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

func sayDowngrades(sandbox hutch.Report) {
	for _, d := range sandbox.Downgrades {
		say("downgraded %s: %s", d.Layer, d.Reason)
	}
}

// report prints the Result, or what a person needs of it, and gives the exit status.
func report(ran *hutch.Result, asJSON bool) error {
	if asJSON {
		if err := printJSON(ran); err != nil {
			return err
		}
		return exitStatus(ran.ExitCode)
	}
	if ran.Error == nil || ran.Error.Code != hutch.SandboxUnavailable { // a refusal lists them itself
		sayDowngrades(ran.Sandbox)
	}
	for _, note := range result.Remarks(ran.Sandbox) {
		always := []advice.Topic{advice.VariableDropped, advice.Unmasked, advice.Harm, advice.WorkDropped, advice.ChangesCut}
		if slices.Contains(always, note.Topic) || note.Topic == advice.Unreachable && !ran.OK {
			say("%v", note)
		}
	}
	const most = 10
	for i, d := range ran.Denials {
		if i == most {
			say("and %d more; --json lists them", len(ran.Denials)-most)
			break
		}
		if d.Hint == "" {
			say("%s", d.Reason)
		} else {
			say("%s; add %s", d.Reason, d.Hint)
		}
	}
	if ran.Error != nil {
		say("%s", ran.Error.Message)
	}
	sayPending(ran.Pending)
	if ran.Changes != nil {
		summary := summarize(ran.Sandbox.Draft, ran.Changes)
		if slices.ContainsFunc(result.Remarks(ran.Sandbox), func(note advice.Remark) bool { return note.Topic == advice.ImageChanged }) {
			summary += "; keep its changes to the image with hutch image commit " + ran.Sandbox.Draft + " NAME"
		}
		say("%s", summary)
	}
	return exitStatus(ran.ExitCode)
}

// summarize gives the line that ends a run in a draft.
func summarize(draft string, changes []hutch.Change) string {
	if len(changes) == 0 {
		return "draft " + draft + ": no changes to the host's files"
	}
	counts := map[hutch.ChangeKind]int{}
	for _, change := range changes {
		counts[change.Kind]++
	}
	var parts []string
	for _, kind := range []hutch.ChangeKind{hutch.Added, hutch.Modified, hutch.Deleted} {
		if counts[kind] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[kind], kind))
		}
	}
	return fmt.Sprintf("draft %s: %s; review it with hutch draft diff %[1]s", draft, strings.Join(parts, ", "))
}

// refuse reports an error that came before any run. With --json, that is a Result too.
func refuse(err error, asJSON bool) error {
	if !asJSON {
		return err
	}
	failure := &hutch.Error{Code: hutch.SpawnFailed, Message: err.Error()}
	errors.As(err, &failure)
	refused := result.Blank()
	refused.ExitCode, refused.Error = exitRefused, failure
	return report(refused, true)
}
