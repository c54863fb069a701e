package plugin

import (
	"bytes"
	"context"
	"log/slog"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unicode"

	"github.com/hutch-sandbox/hutch/internal/result/advice"
	"github.com/hutch-sandbox/hutch/internal/sidecar/pluginlink"
)

const (
	// maxLine is the most that is kept of one log or one line of output, in bytes.
	maxLine = 8 << 10
	// consoleWindow is how often the console's budget is renewed while no call begins.
	consoleWindow = time.Minute
)

// steers says whether r could end a line or steer a terminal.
func steers(r rune) bool {
	return unicode.IsControl(r) || unicode.In(r, unicode.Zl, unicode.Zp, unicode.Bidi_Control)
}

// printable escapes whatever steers, so that no handler lets it through.
func printable(text string) string {
	var out strings.Builder
	for _, r := range advice.Clip(text, maxLine) {
		if steers(r) {
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// A console logs the output of a process, which belongs to no one call. It takes so many lines from the
// start of each call, or in each minute.
type console struct {
	logger *slog.Logger
	divert func(pluginlink.Line) // if not nil, it gets the lines in place of the logger
	budget int64
	spent  atomic.Int64

	mu      sync.Mutex
	renewed time.Time
}

func newConsole(logger *slog.Logger, lines int) *console {
	return &console{logger: logger, budget: int64(lines), renewed: time.Now()}
}

func (c *console) renew() { c.spent.Store(0) }

// print reports whether the line was within the budget.
func (c *console) print(stream string, line Log) bool {
	c.mu.Lock()
	if time.Since(c.renewed) >= consoleWindow {
		c.renewed = time.Now()
		c.renew()
	}
	c.mu.Unlock()
	spent := c.spent.Add(1)
	switch {
	case spent <= c.budget && c.divert != nil:
		c.divert(line.linked())
	case spent <= c.budget:
		attributes := append([]any{"stream", stream, "text", printable(line.Text)}, line.attributes()...)
		c.logger.Log(context.Background(), line.Level, "plugin output", attributes...)
	case spent == c.budget+1:
		c.logger.Warn("plugin output dropped", "limit", c.budget)
	}
	return spent <= c.budget
}

func (c *console) stream(name string) *stream { return &stream{console: c, name: name} }

// A stream splits stdout or stderr into lines.
type stream struct {
	console *console
	name    string

	mu   sync.Mutex
	line []byte // up to one byte more than is kept
}

func (s *stream) Write(data []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for piece := range bytes.Lines(data) {
		text, complete := bytes.CutSuffix(piece, []byte("\n"))
		room := maxLine + 1 - len(s.line)
		s.line = append(s.line, text[:min(len(text), room)]...)
		if complete && !s.print() || !complete && room == 0 {
			time.Sleep(time.Millisecond) // a flood waits on its pipe, rather than costing the host a processor
			break
		}
	}
	return len(data), nil
}

func (s *stream) print() bool {
	text := string(s.line)
	s.line = s.line[:0]
	return s.console.print(s.name, Log{Level: slog.LevelInfo, Text: text})
}

func (s *stream) flush() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.line) > 0 {
		s.print()
	}
}
