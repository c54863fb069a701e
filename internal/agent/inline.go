//go:build linux

package agent

import (
	"strings"

	"github.com/hutch-sandbox/hutch/internal/config/utf8text"
	"github.com/hutch-sandbox/hutch/remote/wire"
)

// complete gives a copy of the result with its id and inline output. If both streams are long, each gets half.
func (e *exec) complete(id string, bare *wire.Result) *wire.Result {
	result := *bare
	result.ExecID = id
	if e.copied {
		result.InlineTruncated = result.StdoutBytes+result.StderrBytes > 0
		return &result
	}
	text := func(stream wire.Stream, room int64) string {
		data, _ := e.output.Read(stream, 0, room)
		kept := *result.Of(stream)
		if int64(len(data)) < kept || e.output.Cut(stream) { // half a character here is not the command's doing
			data = utf8text.Whole(data)
		}
		valid := strings.ToValidUTF8(string(data), "\uFFFD")
		if int64(len(data)) < kept || int64(len(valid)) > room {
			result.InlineTruncated = true
		}
		return utf8text.Whole(valid[:min(int64(len(valid)), room)])
	}
	result.Stderr = text(wire.Stderr, max(wire.MaxInline/2, wire.MaxInline-result.StdoutBytes))
	result.Stdout = text(wire.Stdout, wire.MaxInline-int64(len(result.Stderr)))
	return &result
}
