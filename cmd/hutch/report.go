package main

import (
	"encoding/json"
	"errors"
	"os"
	"runtime"
	"strings"

	"github.com/hutch-sandbox/hutch"
)

func printJSON(value any) error {
	encoder := json.NewEncoder(os.Stdout)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

// report prints the Result, or what a person needs of it, and gives the exit status.
func report(result *hutch.Result, asJSON bool) error {
	if asJSON {
		if err := printJSON(result); err != nil {
			return err
		}
		return exitStatus(result.ExitCode)
	}
	if result.Error == nil || result.Error.Code != hutch.SandboxUnavailable { // a refusal lists them itself
		for _, d := range result.Sandbox.Downgrades {
			say("downgraded %s: %s", d.Layer, d.Reason)
		}
	}
	for _, n := range result.Sandbox.Notes {
		if strings.Contains(n.Note, "was dropped from the environment") || strings.HasPrefix(n.Note, "could not reach") && !result.OK {
			say("%s", n.Note)
		}
	}
	const most = 10
	for i, d := range result.Denials {
		if i == most {
			say("and %d more; --json lists them", len(result.Denials)-most)
			break
		}
		if d.Hint == "" {
			say("%s", d.Reason)
		} else {
			say("%s; add %s", d.Reason, d.Hint)
		}
	}
	if result.Error != nil {
		say("%s", result.Error.Message)
	}
	return exitStatus(result.ExitCode)
}

// refuse reports an error that came before any run. With --json, that is a Result too.
func refuse(err error, asJSON bool) error {
	if !asJSON {
		return err
	}
	failure := &hutch.Error{Code: hutch.SpawnFailed, Message: err.Error()}
	errors.As(err, &failure)
	return report(&hutch.Result{
		ExitCode: exitRefused, Error: failure,
		Denials: []hutch.Denial{}, Calls: []hutch.Call{},
		Sandbox: hutch.Report{Platform: runtime.GOOS, Mechanisms: map[string]string{}, Downgrades: []hutch.Downgrade{}, Notes: []hutch.Note{}},
	}, true)
}
