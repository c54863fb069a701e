package sidecar

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/hutch-sandbox/hutch/internal/result"
	"github.com/hutch-sandbox/hutch/policy"
)

// widestEscape is the most that one byte of text takes in JSON, as in \u0000.
const widestEscape = 6

// fit cuts a Result's output so that its JSON has at most limit bytes.
func fit(res *result.Result, limit int) {
	copies := 1
	if len(res.Console) > 0 {
		copies = 2
	}
	if copies*widestEscape*(len(res.Stdout)+len(res.Stderr))+len(res.Value) < limit/2 {
		return
	}
	room := limit - sizeWithoutOutput(*res)
	if room < 0 && len(res.Value) > 0 {
		tooLarge := fmt.Errorf("the value is too large: a whole result may have %v as JSON; write it to a file, or return less", policy.Size(limit))
		res.Value = nil
		result.Fail(res, *result.NewError(result.OutputLimit, tooLarge))
		room = limit - sizeWithoutOutput(*res)
	}
	room = max(room, 0) / copies

	// Each stream has half of the room, and what the other leaves of its own half.
	_, reserved := prefix(res.Stderr, room/2)
	stdout, used := prefix(res.Stdout, room-reserved)
	stderr, _ := prefix(res.Stderr, room-used)
	if len(stdout)+len(stderr) == len(res.Stdout)+len(res.Stderr) {
		return
	}
	res.Stdout, res.Stderr, res.OutputTruncated = stdout, stderr, true
	left := map[string]int{"stdout": len(stdout), "stderr": len(stderr)}
	for i, line := range res.Console {
		res.Console[i].Text = line.Text[:min(len(line.Text), left[line.Stream])]
		left[line.Stream] -= len(res.Console[i].Text)
	}
	res.Console = slices.DeleteFunc(res.Console, func(line result.ConsoleLine) bool { return line.Text == "" })
}

func sizeWithoutOutput(res result.Result) int {
	size := len(res.Value) + len(res.Console)*len(`{"stream":"stdout","text":""},`) + len(`"console":[],`)
	res.Stdout, res.Stderr, res.Console, res.Value = "", "", nil, nil
	text, _ := json.Marshal(res) // the answer meets the same error
	return size + len(text)
}

// prefix gives the longest start of text that takes at most room bytes in a JSON string, and how many it takes.
func prefix(text string, room int) (start string, size int) {
	for i := 0; i < len(text); {
		r, length := utf8.DecodeRuneInString(text[i:])
		width := length
		switch {
		case r == '"' || r == '\\' || r < ' ' && strings.ContainsRune("\b\f\n\r\t", r):
			width = 2
		case r < ' ' || r == '\u2028' || r == '\u2029' || r == utf8.RuneError && length == 1:
			width = widestEscape
		}
		if size+width > room {
			return text[:i], size
		}
		i, size = i+length, size+width
	}
	return text, size
}
