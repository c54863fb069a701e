package main

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/internal/config/policyflag"
	"github.com/hutch-sandbox/hutch/internal/result/advice"
	"github.com/hutch-sandbox/hutch/script"
)

// journalFlags are --journal, and the flags that decide on its calls.
type journalFlags struct {
	path      string
	decisions []script.Decision
	decidedBy map[int]string // the flag, by seq
}

func addJournalFlags(cmd *cobra.Command) *journalFlags {
	f, flags := &journalFlags{decidedBy: map[int]string{}}, cmd.Flags()
	flags.Var(policyflag.Value("FILE", f.setPath), "journal", "code mode: record the run in `FILE`, or resume it from there")
	for _, each := range []struct {
		flag, usage string
		decide      func(seq int) script.Decision
	}{
		{"approve", "resume, and let the pending call `SEQ` run", script.Approve},
		{"refuse", "resume, and have the pending call `SEQ` throw", func(seq int) script.Decision { return script.Refuse(seq, "") }},
		{"retry", "resume, and repeat the call `SEQ`, which is in doubt", script.Retry},
	} {
		flags.Var(policyflag.Value("SEQ", func(seqs string) error { return f.add(each.flag, seqs, each.decide) }), each.flag, each.usage)
	}
	flags.Var(policyflag.Value("SEQ=JSON", f.addSettle), "settle", "resume, with the result of a call that is in doubt, as `SEQ=JSON` or SEQ=@FILE")
	for _, name := range []string{"approve", "refuse", "retry", "settle"} {
		_ = cmd.RegisterFlagCompletionFunc(name, cobra.NoFileCompletions) // it fails only for an unknown flag
	}
	return f
}

func (f *journalFlags) setPath(path string) error {
	if path == "" {
		return errors.New("it needs a path, and was given an empty one")
	}
	f.path = path
	return nil
}

// add takes one number, or several with commas.
func (f *journalFlags) add(flag, seqs string, decide func(seq int) script.Decision) error {
	for text := range strings.SplitSeq(seqs, ",") {
		seq, err := strconv.Atoi(strings.TrimSpace(text))
		if err != nil || seq < 1 {
			return errors.New("give the seq of a pending call, such as 2")
		}
		if other, ok := f.decidedBy[seq]; ok && other != flag {
			return fmt.Errorf("call %d is also given to --%s", seq, other)
		}
		f.decisions, f.decidedBy[seq] = append(f.decisions, decide(seq)), flag
	}
	return nil
}

func (f *journalFlags) addSettle(text string) error {
	seq, given, ok := strings.Cut(text, "=")
	if !ok {
		return errors.New(`give the call's seq and its result, as in 2='{"id": 7}' or 2=null`)
	}
	result, err := policyflag.ReadJSON("the result", given)
	if err != nil {
		return err
	}
	return f.add("settle", seq, func(seq int) script.Decision { return script.Settle(seq, result) })
}

// apply gives s the journal and the decisions.
func (f *journalFlags) apply(s *script.Script) error {
	if len(f.decisions) > 0 {
		if f.path == "" {
			return errors.New("a decision on a call needs the --journal of the run that it resumes")
		}
		if _, err := os.Stat(f.path); err != nil {
			return fmt.Errorf("there is no run to resume: %w", err)
		}
	}
	if f.path != "" {
		s.Journal, s.Decisions = script.JournalFile(f.path), f.decisions
	}
	return nil
}

// sayPending shows the calls that need a decision, whole, and how to give it.
func sayPending(pending []hutch.PendingCall) {
	for _, call := range pending {
		cure := fmt.Sprintf("--approve %[1]d or --refuse %[1]d", call.Seq)
		if call.InDoubt {
			cure = fmt.Sprintf("--settle %[1]d=JSON if it took effect, --retry %[1]d to repeat it, or --refuse %[1]d to have it throw", call.Seq)
		}
		text := fmt.Sprintf("hutch: call %d is to %s (%s), with: %s\nhutch: to go on, add %s\n", call.Seq, call.Name, call.Effect, call.Arguments, cure)
		_, _ = os.Stderr.WriteString(advice.Visible(text))
	}
}
