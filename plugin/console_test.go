package plugin

import (
	"bytes"
	"log/slog"
	"slices"
	"strings"
	"testing"
)

func TestOutputIsSplitAlikeHoweverItIsWritten(t *testing.T) {
	long := strings.Repeat("x", maxLine)
	output := []byte("first\n" + long + long + "\nafter\n" + long + "\nlast")
	want := "text=first\ntext=" + long + "…\ntext=after\ntext=" + long + "\ntext=last\n"
	for _, size := range []int{1000, maxLine, maxLine + 7, len(output)} {
		var log bytes.Buffer
		logger := slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{ReplaceAttr: func(_ []string, a slog.Attr) slog.Attr {
			if a.Key != "text" {
				return slog.Attr{}
			}
			return a
		}}))
		stream := newConsole(logger, 10).stream("stdout")
		for piece := range slices.Chunk(output, size) {
			_, _ = stream.Write(piece)
		}
		stream.flush()
		if log.String() != want {
			t.Errorf("in writes of %d bytes: %q", size, strings.ReplaceAll(log.String(), long, "LONG"))
		}
	}
}
