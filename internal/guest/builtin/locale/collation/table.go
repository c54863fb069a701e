package collation

import (
	"embed"
	"iter"
	"strconv"
	"strings"
)

//go:embed data
var dataFiles embed.FS

// lines gives the kind and the tokens of each line of a file. A file that doesn't exist has none.
func lines(name string) iter.Seq2[string, []string] {
	file, _ := dataFiles.ReadFile("data/" + name + ".txt")
	return func(yield func(string, []string) bool) {
		for line := range strings.SplitSeq(strings.ReplaceAll(string(file), "\n  ", " "), "\n") {
			kind, tokens, ok := strings.Cut(line, ": ")
			if ok && !strings.HasPrefix(line, "//") && !yield(kind, strings.Fields(tokens)) {
				return
			}
		}
	}
}

// literal reads a run of characters, or one in hexadecimal.
func literal(text string) []rune {
	if len(text) >= 4 && strings.Trim(text, "0123456789ABCDEF") == "" {
		code, _ := strconv.ParseInt(text, 16, 32)
		return []rune{rune(code)}
	}
	return []rune(text)
}

// sequence reads a token such as "o+0338".
func sequence(token string) []rune {
	var all []rune
	for piece := range strings.SplitSeq(token, "+") {
		all = append(all, literal(piece)...)
	}
	return all
}

// characters gives each character of a token, and whether it is inside a range and not at an end.
func characters(token string) iter.Seq2[rune, bool] {
	return func(yield func(rune, bool) bool) {
		last := rune(-1)
		for piece := range strings.SplitSeq(token, "..") {
			run := literal(piece)
			for r := last + 1; last >= 0 && r < run[0]; r++ {
				if !yield(r, true) {
					return
				}
			}
			for _, last = range run {
				if !yield(last, false) {
					return
				}
			}
		}
	}
}
