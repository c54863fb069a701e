package drafts

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/hutch-sandbox/hutch/internal/result"
	"github.com/hutch-sandbox/hutch/internal/result/advice"
)

// Applied is what [Draft.Apply] did.
type Applied struct {
	Changes  []result.Change
	Withheld []Notice // changes that stay in the draft, because they may not be applied
	Cautions []Notice // paths on the host that deserve a look
	Removed  bool     // nothing was left of the draft
}

// Notice says something about a path.
type Notice struct{ Path, Reason string }

// Conflicts is the error of an apply that changed nothing, because the host has changed those paths too.
type Conflicts []string

func (c Conflicts) Error() string { return fmt.Sprintf("%d conflicts with the host's files", len(c)) }

// Printable gives text that has a guest's names in it as one line, with nothing in it that a terminal would obey.
func Printable(text string) string {
	if utf8.ValidString(text) && !strings.Contains(text, "\n") && advice.Visible(text) == text {
		return text
	}
	return strconv.QuoteToASCII(text)
}
