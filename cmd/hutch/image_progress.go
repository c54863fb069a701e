package main

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"golang.org/x/term"

	"github.com/hutch-sandbox/hutch/internal/layer/registry"
)

// showPull says on the standard error that a pull begins, and gives what shows the rest of it.
func showPull(name string) registry.Display {
	say("pulling %s", name)
	size := func() (int, int, error) { return term.GetSize(int(os.Stderr.Fd())) }
	if width, _, err := size(); err != nil || width == 0 || os.Getenv("TERM") == "dumb" {
		return pullLines{}
	}
	return &pullBars{out: os.Stderr, size: size}
}

// pullLines is for a log: one line for each layer, when it is complete.
type pullLines struct{}

func (pullLines) Update(p registry.Progress) {
	if p.Done == p.Total {
		say("fetched layer %s (%s)", shortDigest(p.Layer), humanize.IBytes(uint64(p.Total)))
	}
}

func (pullLines) Close() {}

// pullBars is for a terminal. It redraws a bar for each layer that is on its way, beneath those that are complete.
type pullBars struct {
	out  io.Writer
	size func() (width, height int, err error)

	active []registry.Progress
	lines  int // that the next drawing replaces
	drawn  time.Time
}

func (b *pullBars) Update(p registry.Progress) {
	i := slices.IndexFunc(b.active, func(q registry.Progress) bool { return q.Layer == p.Layer })
	if i < 0 {
		b.active = append(b.active, p)
	} else {
		b.active[i] = p
	}
	if i < 0 || p.Done == p.Total || time.Since(b.drawn) > 100*time.Millisecond {
		b.draw()
	}
}

// Close leaves the bars as far as they have come.
func (b *pullBars) Close() { b.draw() }

func (b *pullBars) draw() {
	width, height, _ := b.size()
	var text strings.Builder
	if b.lines > 0 {
		fmt.Fprintf(&text, "\r\x1b[%dA\x1b[J", b.lines)
	}
	complete := func(p registry.Progress) bool { return p.Done == p.Total }
	for _, p := range b.active {
		if complete(p) {
			text.WriteString(pullBar(p, width))
		}
	}
	b.active = slices.DeleteFunc(b.active, complete)
	b.lines = min(len(b.active), max(height-1, 1)) // the cursor cannot go back to what has scrolled away
	for _, p := range b.active[:b.lines] {
		text.WriteString(pullBar(p, width))
	}
	_, _ = io.WriteString(b.out, text.String())
	b.drawn = time.Now()
}

// pullBar gives a line that does not wrap. It has a return too, since a run may have made the terminal raw.
func pullBar(p registry.Progress, width int) string {
	name := shortDigest(p.Layer)
	amount := fmt.Sprintf("%8s / %-8s", humanize.IBytes(uint64(p.Done)), humanize.IBytes(uint64(p.Total)))
	line := name + " " + amount
	if room := min(width-len(line)-4, 40); room >= 5 {
		filled := int(int64(room) * p.Done / max(p.Total, 1))
		line = fmt.Sprintf("%s [%-*s] %s", name, room, strings.Repeat("=", filled), amount)
	}
	return strings.TrimRight(line[:min(len(line), max(width-1, 0))], " ") + "\r\n"
}
