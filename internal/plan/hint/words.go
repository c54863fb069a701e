package hint

import (
	"path/filepath"
	"slices"
	"strings"
)

// What programs print. A phrase with a capital letter must match exactly, since ENOTFOUND is also in
// FileNotFoundError.
const (
	missing = "no such file|not found|cannot find|could not find|can't open|cannot open|ENOENT|does not exist|" +
		"no makefile|no rule to make|unable to access|no module named|cannot access|not a git repository|NoSuchFile|directory nonexistent"
	busy       = "resource busy|EBUSY|could not write config"
	readOnly   = "read-only file system|EROFS"
	writing    = "cannot create|cannot touch|cannot remove|cannot move|unable to create|] permission denied: '|EACCES: "
	ownSandbox = "no usable sandbox|new namespace|unshare failed|user namespaces"
	denied     = "permission denied|EACCES"
	offline    = "network is unreachable|ENETUNREACH|could not resolve host|failure in name resolution|EAI_AGAIN|ENOTFOUND|" +
		"name or service not known|UnknownHostException|dial tcp: lookup "
)

func says(line, phrases string) bool {
	lower := strings.ToLower(line)
	for phrase := range strings.SplitSeq(phrases, "|") {
		if strings.Contains(lower, phrase) || strings.Contains(line, phrase) {
			return true
		}
	}
	return false
}

// onlyAnError says whether a line is the end of a chain of causes, as Rust's programs print it, and names no file itself.
func onlyAnError(line string) bool {
	return strings.Contains(line, "(os error ") && !strings.ContainsAny(line, "/`'\"")
}

// words gives what might be file names in a line, the likeliest first. A plain word of a sentence is
// not one, even if there is such a file.
func (f Failure) words(line string) (words []string) {
	const most = 32
	add := func(word string) {
		word = strings.TrimSpace(word)
		if strings.Trim(word, "./0123456789") != "" && !slices.Contains(words, word) && len(words) < most {
			words = append(words, word)
		}
	}
	line, _, _ = strings.Cut(line, "; see ")
	if program, rest, ok := strings.Cut(line, ": "); ok && filepath.Base(program) == filepath.Base(f.Args[0]) {
		line = rest
	}
	for _, quotes := range [...][2]string{{"'", "'"}, {`"`, `"`}, {"‘", "’"}, {"`", "'"}, {"`", "`"}} {
		for _, rest := range strings.Split(" "+line, " "+quotes[0])[1:] {
			if word, _, ok := strings.Cut(rest, quotes[1]); ok {
				add(word)
			}
		}
	}
	parts := strings.Split(line, ": ")
	if len(parts) > 1 { // as in "sh: 1: NAME: not found" and "open NAME: no such file"
		subject := parts[len(parts)-2]
		if last := subject[strings.LastIndexByte(subject, ' ')+1:]; filepath.IsAbs(last) {
			add(last)
		} else if !strings.ContainsAny(last, "'\"’") {
			add(subject)
			add(last)
		}
	}
	fields := strings.FieldsFunc(line, func(r rune) bool { return r <= ' ' || strings.ContainsRune("'\"`‘’“”:,;()[]<>", r) })
	for _, word := range slices.Backward(fields) {
		if word = strings.TrimRight(word, "."); strings.ContainsAny(word, "./") || slices.Contains(f.Args[1:], word) {
			add(word)
		}
	}
	for _, arg := range f.Args[1:] {
		if strings.Contains(arg, " ") && strings.Contains(line, arg) {
			add(arg)
		}
	}
	return words
}

// spellings gives the files that a program may have meant by word.
func spellings(line, word string) []string {
	switch {
	case says(line, "no module named"):
		module, _, _ := strings.Cut(word, ".")
		return []string{module + ".py", module + "/__init__.py", module + "/__main__.py"}
	case says(line, "cannot find module"):
		return []string{word, word + ".js"}
	case says(line, "load main class"):
		return []string{word + ".class"}
	}
	return []string{word}
}

// short gives a name as the caller would type it.
func (f Failure) short(name string) string {
	if rest, err := filepath.Rel(f.CallerDir, name); err == nil && filepath.IsLocal(rest) && f.CallerDir != "/" {
		return rest
	}
	return name
}

// flag gives a flag that can be pasted into a shell, whatever the name holds.
func (f Failure) flag(flag, name string) string { return flag + " " + quote(f.short(name)) }

func quote(word string) string {
	if strings.ContainsFunc(word, func(r rune) bool { return r < 128 && (r <= '*' || strings.ContainsRune(";<>?[\\]^`{|}~", r)) }) {
		return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	return word
}
