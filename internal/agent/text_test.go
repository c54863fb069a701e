//go:build linux

package agent_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/hutch-sandbox/hutch/internal/agent"
	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/remote/wire"
)

func TestInlineOutputEndsAtAWholeCharacter(t *testing.T) {
	t.Parallel()
	long := strings.Repeat("a", wire.MaxInline-3)
	cases := map[string]struct {
		printed, want string
		limit         int64
	}{
		"the output limit":      {"a😀", "a", 4},
		"a whole character":     {"é€", "é", 2},
		"the inline limit":      {long + "😀", long, 0},
		"the command's own cut": {"a\xf0\x9f", "a\uFFFD", 3},
	}
	p, _ := embed(t, agent.Config{Run: func(_ context.Context, command agent.Command) agent.Exit {
		_, _ = io.WriteString(command.Stdout, cases[command.Argv[1]].printed)
		return agent.Exit{}
	}})
	for what, c := range cases {
		got := p.await(p.submit(wire.Request{Command: []string{"print", what}, OutputLimit: c.limit})).Stdout
		if got != c.want {
			t.Errorf("%s: got %d bytes that end in %q", what, len(got), got[max(0, len(got)-8):])
		}
	}
}

func TestARequestThatIsNotUnicodeIsRefused(t *testing.T) {
	t.Parallel()
	p := start(t)
	for fields, want := range map[string]string{
		"\"command\":[\"touch caf\xe9\"]":         "0xE9",
		`"command":["touch caf\udce9"]`:           "half of a surrogate pair",
		`"command":["true"],"env":{"A":"\ud83d"}`: "half of a surrogate pair",
	} {
		if status, answer, _ := p.raw("POST", "/exec", "e", `{"execId":"e",`+fields+`}`); status != http.StatusBadRequest || !strings.Contains(answer, want) {
			t.Errorf("%q: got %d %s", fields, status, answer)
		}
	}
	_, _, _ = p.raw("POST", "/exec", "e", `{"execId":"e","command":["printf","\ud83d\ude00\ufffd"]}`)
	if got := p.await("e").Stdout; got != "😀\uFFFD" {
		t.Errorf("got %q", got)
	}
}

func TestNamesThatAreNotUTF8AreMarked(t *testing.T) {
	t.Parallel()
	p := start(t)
	if got := p.run(`touch "$(printf 'caf\351')"`).Provenance; !strings.Contains(fmt.Sprint(got.Incomplete), "not UTF-8") {
		t.Errorf("got %+v", got)
	}

	// The page's last name sorts before the next, and its mended form after.
	testenv.Check(t, os.WriteFile(p.dir+"/caf한", nil, 0o644))
	for i := range 999 {
		testenv.Check(t, os.WriteFile(fmt.Sprint(p.dir, "/", i), nil, 0o644))
	}
	first, err := p.Stat(t.Context(), ".", "")
	testenv.Check(t, err)
	rest, err := p.Stat(t.Context(), ".", first.Entries[len(first.Entries)-1].Name)
	all := append(first.Entries, rest.Entries...)
	if err != nil || len(all) != 1001 || string(all[999].ExactName) != "caf\xe9" || all[1000].ExactName != nil {
		t.Errorf("got %d entries, the last %+v, %v", len(all), all[len(all)-2:], err)
	}
}
