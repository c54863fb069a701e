//go:build linux

package agent_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/hutch-sandbox/hutch/internal/agent"
	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/remote/client"
	"github.com/hutch-sandbox/hutch/remote/wire"
)

func TestDenialsShowAtOnceAndStayWithTheirExec(t *testing.T) {
	t.Parallel()
	denied := make(chan struct{})
	p, server := embed(t, agent.Config{Run: func(ctx context.Context, command agent.Command) agent.Exit {
		if command.Argv[0] == "quiet" {
			return agent.Exit{}
		}
		command.Deny("a")
		command.Deny("b")
		command.Deny("a")
		close(denied)
		<-ctx.Done()
		return agent.Exit{Denials: []string{"b", "c"}}
	}})
	expect := func(agent *client.Client, id, want string) {
		t.Helper()
		if got, err := agent.Denials(t.Context(), id); err != nil || fmt.Sprint(got) != want {
			t.Errorf("of %q: got %q, %v, want %s", id, got, err, want)
		}
	}
	id := p.submit(wire.Request{Command: []string{"loud"}})
	<-denied
	server.Deny("nobody's")
	if poll, err := p.Poll(t.Context(), id, client.Cursor{}, 0); fmt.Sprint(poll.Denials) != "[a b]" {
		t.Errorf("a poll has %q, %v", poll.Denials, err)
	}
	if got := p.run("quiet", "command").Denials; got != nil {
		t.Errorf("another exec has %q", got)
	}
	expect(p.Client, id, "[a b]")
	expect(p.Client, "", "[b a nobody's]")
	expect(p.asReleased(), id, "[]")
	testenv.Check(t, p.Cancel(t.Context(), id))
	if got := p.await(id).Denials; fmt.Sprint(got) != "[a b c]" {
		t.Errorf("the result has %q", got)
	}
	if _, err := p.Denials(t.Context(), "unknown"); err == nil {
		t.Error("an unknown exec has denials")
	}
}

func TestDenialsAreBounded(t *testing.T) {
	t.Parallel()
	p, _ := embed(t, agent.Config{Run: func(_ context.Context, command agent.Command) agent.Exit {
		for i := range 1000 {
			command.Deny(fmt.Sprint(i, strings.Repeat("é", 1000)))
		}
		return agent.Exit{Denials: []string{"last"}}
	}})
	ofExec := p.run("true").Denials
	ofMachine, _ := p.Denials(t.Context(), "")
	unfit := func(reason string) bool { return len(reason) > 1024 || strings.ContainsRune(reason, utf8.RuneError) }
	for want, got := range map[int][]string{101: ofExec, 256: ofMachine} {
		if len(got) != want || got[want-1] != "last" || slices.ContainsFunc(got, unfit) {
			t.Errorf("got %d, want %d: %.20q", len(got), want, got)
		}
	}
}
