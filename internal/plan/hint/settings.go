package hint

import (
	"path"
	"slices"
	"strings"

	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/plan/survey"
)

// unsettled is what a program prints that lacks its settings, as against one that was given a bad task.
const unsettled = "config|setting|initiali|terminate called|aborted|segmentation fault"

// changedSettings is the last guess, for a program that does not say which file it missed: a packaged setting
// that was withheld, and whose name is in the output, or whose directory is named after the program.
func (f Failure) changedSettings() (hints []Hint) {
	if !anyPath || f.Shape.Packaged == nil {
		return nil
	}
	withheld := slices.DeleteFunc(slices.Clone(f.Shape.Packaged.Changed), func(name string) bool { return f.Shape.At(name).Kind != plan.None })
	if len(withheld) == 0 {
		return nil
	}
	var programs []string
	if says(f.Output, unsettled) {
		programs = f.programNames()
	}
	printed := tokens(strings.ReplaceAll(f.Output, "/", " "))
	for _, name := range withheld {
		base := path.Base(name)
		dir, _, inDir := strings.Cut(strings.TrimPrefix(name, "/etc/"), "/")
		named := slices.Contains(printed, base) && (strings.Contains(base, ".") || strings.HasSuffix(base, "rc")) // not a plain word
		related := inDir && slices.Contains(programs, stem(dir))
		if len(hints) == maxHints || !named && !related {
			continue
		}
		h := Hint{plan.Filesystem, name, name + " is left out, since it was changed on this host and could hold a password", f.flag("--read", name)}
		if survey.Secret(name) {
			h.Flag = ""
		}
		hints = append(hints, h)
	}
	return hints
}

// programNames gives the stems of the programs that the arguments name, and of their directories in /usr/lib
// and /usr/share: soffice is also libreoffice.
func (f Failure) programNames() (names []string) {
	const most = 64
	words := tokens(strings.Join(f.Args, " "))
	for _, word := range words[:min(len(words), most)] {
		word = strings.TrimPrefix(word, "/usr/bin/")
		program, err := survey.Resolve("/usr/bin/" + word)
		if err != nil || strings.Contains(word, "/") || program.Type != plan.File {
			continue
		}
		names = append(names, stem(word))
		if parts := strings.Split(program.Name, "/"); len(parts) > 4 {
			names = append(names, stem(parts[3]))
		}
	}
	return names
}

// stem gives a name without its version or extension, as php for php8.2 and chromium for chromium.d.
func stem(name string) string {
	name, _, _ = strings.Cut(name, ".")
	return strings.TrimRight(name, "0123456789-")
}

// tokens splits text into words.
func tokens(text string) []string {
	words := strings.FieldsFunc(text, func(r rune) bool { return r <= ' ' || strings.ContainsRune("'\"`‘’“”:,;&|=()[]<>", r) })
	for i := range words {
		words[i] = strings.TrimRight(words[i], ".")
	}
	return words
}
