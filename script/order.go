package script

import (
	"encoding/json"
	"strings"

	"github.com/hutch-sandbox/hutch"
)

// maxTurns is how often a guest may report that its console went from one stream to the other.
const maxTurns = 50_000

// turnSize is at least the size in bytes of such a report.
const turnSize = 64

// maxLines is how many lines a Result's Console lists one by one.
const maxLines = 100_000

// turns holds how many lines the streams had in turn, starting with stdout. It is the guest's word, and decides
// only their order.
type turns []int

// add hears a guest's notification, and reports whether it is one that an honest guest sends.
func (t *turns) add(params json.RawMessage) bool {
	var lines int
	if len(*t) == maxTurns || json.Unmarshal(params, &lines) != nil {
		return false
	}
	*t = append(*t, lines)
	return true
}

// merge gives the lines of both streams in the order of their turns. Joined, each stream's are exactly its text.
func (t turns) merge(stdout, stderr string) (console []hutch.ConsoleLine) {
	names, rest := [2]string{"stdout", "stderr"}, [2]string{stdout, stderr}
	take := func(stream, lines int) {
		for ; lines > 0 && rest[stream] != "" && len(console) < maxLines; lines-- {
			end := strings.IndexByte(rest[stream], '\n') + 1
			if end == 0 {
				end = len(rest[stream])
			}
			console = append(console, hutch.ConsoleLine{Stream: names[stream], Text: rest[stream][:end]})
			rest[stream] = rest[stream][end:]
		}
	}
	for turn, lines := range t {
		take(turn%2, lines)
	}
	take(len(t)%2, maxLines)
	take(1-len(t)%2, maxLines)
	for stream, text := range rest {
		if text != "" {
			console = append(console, hutch.ConsoleLine{Stream: names[stream], Text: text})
		}
	}
	return console
}
