package hutch

import (
	"io"
	"sync/atomic"

	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/result"
	"github.com/hutch-sandbox/hutch/internal/result/advice"
	"github.com/hutch-sandbox/hutch/internal/stdio"
	"github.com/hutch-sandbox/hutch/policy"
)

// maxKept bounds what a Result holds of each stream, whatever the limit on output.
const maxKept = 256 * policy.MiB

// streams gives where the command's input and output go.
func (c *Cmd) streams() stdio.Streams {
	writers := [2]io.Writer{c.Stdout, c.Stderr}
	for i, w := range writers {
		if w == nil {
			c.kept[i].overflow = func() { c.end(tooMuchToKeep([]string{"Stdout", "Stderr"}[i])) }
			writers[i] = &c.kept[i]
		} else if c.guest != nil {
			writers[i] = plainWriter(w)
		}
	}
	return stdio.Streams{Stdin: c.Stdin, Stdout: writers[0], Stderr: writers[1]}
}

// overflow ends a command that has passed the limit on output.
func (c *Cmd) overflow(limit policy.Size) {
	cure := advice.Raise(advice.Output)
	if limit >= maxKept && c.Stdout == nil { // a higher limit alone would not help
		cure.Text += ", and " + advice.Stream("Stdout")
	}
	c.end(result.NewError(OutputLimit, advice.Remarkf(plan.Resources, "printed more than %v", limit).With(cure)))
}

func tooMuchToKeep(field string) *Error {
	remark := advice.Remarkf(plan.Resources, "printed more than %v, which is the most that a result keeps of a stream", maxKept)
	return result.NewError(OutputLimit, remark.With(advice.Do(advice.Stream(field))))
}

// capture keeps output that has no writer.
type capture struct {
	stdio.Kept
	size     int
	overflow func()
	dropped  atomic.Bool
}

func (c *capture) Write(data []byte) (int, error) {
	fits := data[:min(len(data), int(maxKept)-c.size)]
	if len(fits) < len(data) {
		c.dropped.Store(true)
		c.overflow()
	}
	c.size += len(fits)
	c.Add(fits)
	return len(data), nil
}
