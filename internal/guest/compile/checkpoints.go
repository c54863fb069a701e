package compile

import "strings"

// checkpointEvery is about how many bytes of mappings lie between checkpoints.
const checkpointEvery = 2048

// A Checkpoint is the state of a source map's decoder at the start of a line.
// Every number in a map is relative to the one before, and QuickJS would take a
// second to add up those of a large package.
type Checkpoint struct {
	Line   int    `json:"line"`   // of the bundle, from 1
	Offset int    `json:"offset"` // in the mappings
	Base   [3]int `json:"base"`   // source, original line and original column
}

func checkpoints(mappings string) []Checkpoint {
	const digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
	now := Checkpoint{Line: 1}
	out := []Checkpoint{now}
	var field, bits, shift int
	for i, c := range []byte(mappings) {
		if c == ';' {
			now.Line, now.Offset = now.Line+1, i+1
			if now.Offset-out[len(out)-1].Offset >= checkpointEvery {
				out = append(out, now)
			}
		}
		digit := strings.IndexByte(digits, c)
		if digit < 0 { // the end of a segment
			field = 0
			continue
		}
		bits |= digit & 31 << shift
		shift += 5
		if digit&32 != 0 {
			continue
		}
		if field >= 1 && field <= len(now.Base) {
			now.Base[field-1] += (bits >> 1) * (1 - 2*(bits&1)) // the lowest bit is the sign
		}
		field, bits, shift = field+1, 0, 0
	}
	return out
}
