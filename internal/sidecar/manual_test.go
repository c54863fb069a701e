//go:build linux

package sidecar

import (
	"bufio"
	"fmt"
	"maps"
	"net"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/hutch-sandbox/hutch/internal/testenv"
)

// manualSection gives the text from a heading of docs/sidecar.md to the next.
func manualSection(t *testing.T, heading string) string {
	page, err := os.ReadFile(testenv.InTree(t, "docs/sidecar.md"))
	testenv.Check(t, err)
	_, rest, _ := strings.Cut(string(page), "\n## "+heading+"\n")
	section, _, _ := strings.Cut(rest, "\n#")
	return section
}

func TestTheManualListsExactlyTheServedMethods(t *testing.T) {
	var listed []string
	for _, row := range regexp.MustCompile("(?m)^\\| `(.+?)`").FindAllStringSubmatch(manualSection(t, "Methods"), -1) {
		listed = append(listed, row[1])
	}
	slices.Sort(listed)
	s := &server{methods: map[string]method{}}
	s.addMethods()
	if served := slices.Sorted(maps.Keys(s.methods)); !slices.Equal(listed, served) {
		t.Errorf("listed: %v\nserved: %v", listed, served)
	}
}

func TestTheManualsExchangeIsReal(t *testing.T) {
	ours, theirs := net.Pipe()
	served := make(chan error)
	go func() { served <- Serve(t.Context(), theirs) }()
	defer func() { testenv.Check(t, ours.Close(), <-served) }()
	answers, checked := bufio.NewScanner(ours), 0
	for line := range strings.Lines(manualSection(t, "A whole exchange")) {
		switch mark, text, _ := strings.Cut(strings.TrimSpace(line), " "); mark {
		case ">":
			_, err := fmt.Fprintln(ours, text)
			testenv.Check(t, err)
		case "<":
			want := regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(text), "…", ".*") + "$")
			if !answers.Scan() || !want.Match(answers.Bytes()) {
				t.Fatalf("got  %s\nwant %s", answers.Text(), text)
			}
			checked++
		}
	}
	testenv.Check(t, answers.Err())
	if checked == 0 {
		t.Error("the manual has no exchange")
	}
}
