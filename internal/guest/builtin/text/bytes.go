package text

import (
	"bytes"
	"slices"
	"unicode"

	"golang.org/x/text/width"

	"github.com/hutch-sandbox/hutch/internal/guest/builtin"
)

// BytesFunctions gives the set "bytes", the work of Node's Buffer that goes byte by byte.
func BytesFunctions() builtin.Functions {
	return builtin.Functions{
		"decode":  decodeBuffer,
		"encode":  encodeBuffer,
		"compare": bytes.Compare,
		"search":  searchBytes,
		"swap":    swapBytes,
		"width":   columns,
	}
}

// A byteSearch says where a match may start: at a multiple of Step, and at From or past it in the search's direction.
type byteSearch struct {
	From      int  `json:"from"`
	Step      int  `json:"step"`
	Backwards bool `json:"backwards"`
}

// searchBytes gives the offset of the nearest match, or -1. What is left of either side after whole steps is ignored.
func searchBytes(haystack, needle []byte, s byteSearch) int {
	haystack, needle = haystack[:len(haystack)-len(haystack)%s.Step], needle[:len(needle)-len(needle)%s.Step]
	if len(needle) == 0 {
		return -1
	}
	for from := s.From - s.From%s.Step; ; {
		var at int
		if s.Backwards {
			at = bytes.LastIndex(haystack[:min(from+len(needle), len(haystack))], needle)
			from = at - 1
		} else if at = bytes.Index(haystack[from:], needle); at >= 0 {
			at += from
			from = at + 1
		}
		if at < 0 || at%s.Step == 0 {
			return at
		}
	}
}

func swapBytes(data []byte, size int) {
	for group := range slices.Chunk(data, size) {
		slices.Reverse(group)
	}
}

// columns says how wide text is on a terminal, for lining up what the console prints.
func columns(text string) int {
	var total int
	for _, r := range text {
		switch kind := width.LookupRune(r).Kind(); {
		case unicode.In(r, unicode.Cc, unicode.Cf, unicode.Me, unicode.Mn):
		case kind == width.EastAsianWide || kind == width.EastAsianFullwidth:
			total += 2
		default:
			total++
		}
	}
	return total
}
