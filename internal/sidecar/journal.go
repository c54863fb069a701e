package sidecar

import (
	"context"
	"io"
	"strings"

	"github.com/hutch-sandbox/hutch/internal/sidecar/protocol"
	"github.com/hutch-sandbox/hutch/script"
)

// journalOf gives a run's journal, or nil.
func (s *server) journalOf(params protocol.ScriptParams) (script.Journal, error) {
	switch held := params.Journal; {
	case held == nil && params.JournalFile == "":
		return nil, nil
	case held == nil:
		return script.JournalFile(params.JournalFile), nil
	case params.JournalFile != "":
		return nil, invalid("a run has either a journal or a journalFile, and not both")
	case held.Append == 0:
		return nil, invalid("the journal needs a function to append with")
	default:
		return &heldJournal{strings.NewReader(held.Text), s, held.Append}, nil
	}
}

// A heldJournal is one that the client has opened, and will close.
type heldJournal struct {
	io.Reader
	server *server
	append protocol.Func[protocol.Text, protocol.None]
}

func (j *heldJournal) Open(context.Context) (io.ReadWriteCloser, error) { return j, nil }

// Write outlasts a cancel of the run, which has yet to record how it ended.
func (j *heldJournal) Write(lines []byte) (int, error) {
	if _, err := invoke(j.server.ctx, j.server, j.append, protocol.Text{Text: string(lines)}); err != nil {
		return 0, err
	}
	return len(lines), nil
}

func (j *heldJournal) Close() error { return nil }

func decisionsOf(given []protocol.Decision) (decisions []script.Decision, _ error) {
	for _, d := range given {
		var decision script.Decision
		switch d.Action {
		case "approve":
			decision = script.Approve(d.Seq)
		case "refuse":
			decision = script.Refuse(d.Seq, d.Reason)
		case "settle":
			decision = script.Settle(d.Seq, d.Result)
		case "retry":
			decision = script.Retry(d.Seq)
		default:
			return nil, invalid("the decision on call %d has the action %.80q; choose approve, refuse, settle or retry", d.Seq, d.Action)
		}
		decisions = append(decisions, decision)
	}
	return decisions, nil
}
