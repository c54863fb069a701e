package toolschema

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hutch-sandbox/hutch/internal/result/advice"
)

// The most bytes that a message shows of one value, and after which it lists no more alternatives.
const (
	maxShown   = 300
	maxMessage = 2000
)

// A failure says why a value was refused. Most are those of an alternative and are never read, so it
// becomes text late.
type failure struct {
	path   []any // names and indices, innermost first
	format string
	args   []any
	causes []*failure // why each alternative failed
}

// refuse records the reason for a failure.
func (c *check) refuse(format string, args ...any) verdict {
	c.failure = &failure{format: format, args: args}
	return fail
}

func (f *failure) Error() string {
	var text strings.Builder
	f.write(&text)
	return text.String()
}

func (f *failure) write(text *strings.Builder) {
	for _, key := range slices.Backward(f.path) {
		text.WriteString("/" + advice.Clip(strings.Trim(literal(key), `"`), maxShown))
	}
	if len(f.path) > 0 {
		text.WriteString(": ")
	}
	fmt.Fprintf(text, f.format, f.args...)
	for _, cause := range f.causes {
		if text.Len() > maxMessage {
			text.WriteString(" ...")
			return
		}
		text.WriteString(" (")
		cause.write(text)
		text.WriteString(")")
	}
}

// shown prints the beginning of a value, as JSON.
type shown struct{ value any }

func (s shown) String() string {
	value := s.value
	if members := object(value); members != nil {
		value = written(members)
	}
	return advice.Clip(literal(value), maxShown)
}
