// Package glob reads the patterns of files.hide, which are written as in .gitignore, and matches them one name
// at a time, so that a search enters only the directories that can hold a match. It never looks at the disk.
//
// There is no escaping with a backslash, which separates directories on Windows: [*] is a plain star.
package glob

import (
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"runtime"
	"strings"
)

const (
	maxSegments = 62 // one bit of a State for each, and one for the end
	anyDepth    = "**"

	// foldsCase is true where KEY.PEM and key.pem are usually one file.
	foldsCase = runtime.GOOS == "darwin" || runtime.GOOS == "windows"
)

// Is says whether text is meant as a pattern, unless a file has that very name.
func Is(text string) bool { return strings.ContainsAny(text, "*?[") }

// Floats says whether text is a pattern that matches at any depth in every grant.
func Floats(text string) bool {
	text = filepath.ToSlash(text)
	return Is(text) && (strings.HasPrefix(text, anyDepth+"/") || !strings.Contains(strings.TrimRight(text, "/"), "/"))
}

// Escape gives the pattern that matches only name.
func Escape(name string) string {
	name = filepath.ToSlash(name)
	special := `*?[\`
	if strings.Contains(name, "{") {
		special += ","
	}
	var out strings.Builder
	for _, c := range []byte(name) {
		if strings.IndexByte(special, c) >= 0 {
			out.Write([]byte{'[', c, ']'})
		} else {
			out.WriteByte(c)
		}
	}
	return out.String()
}

// Split cuts text into the plain directory at its start, with its last slash, and the pattern that follows.
func Split(text string) (dir, rest string) {
	for rest = filepath.ToSlash(text); ; {
		segment, after, _ := strings.Cut(rest, "/")
		name, plain := unescape(segment)
		if !plain || strings.Trim(after, "/") == "" {
			return dir, rest
		}
		dir, rest = dir+name+"/", after
	}
}

// Join undoes [Split].
func Join(dir, rest string) string { return strings.TrimSuffix(Escape(dir), "/") + "/" + rest }

// unescape undoes [Escape], and says whether segment was no more than that.
func unescape(segment string) (string, bool) {
	var out strings.Builder
	for i := 0; i < len(segment); i++ {
		switch rest := segment[i:]; {
		case len(rest) > 2 && rest[0] == '[' && rest[2] == ']' && strings.Contains(`*?[\,`, rest[1:2]):
			out.WriteByte(rest[1])
			i += 2
		case Is(rest[:1]):
			return "", false
		default:
			out.WriteByte(rest[0])
		}
	}
	return out.String(), true
}

// Pattern is a parsed pattern.
type Pattern struct {
	Dir      string // where it starts, as written; "" if it floats or starts at the working directory
	segments []segment
	onlyDirs bool
}

type segment struct {
	text  string // as written
	match string // for path.Match
}

// Parse reads a pattern. Its error names the cure.
func Parse(text string) (*Pattern, error) {
	if strings.HasPrefix(text, "!") {
		return nil, errors.New("a pattern cannot be negated, since what is hidden stays hidden; write a narrower one")
	}
	if err := checkBraces(text); err != nil {
		return nil, err
	}
	dir, rest := Split(text)
	p := &Pattern{Dir: dir, onlyDirs: strings.HasSuffix(rest, "/")}
	if Floats(text) {
		p.segments = []segment{{text: anyDepth}}
	}
	for name := range strings.SplitSeq(rest, "/") {
		if name == ".." {
			return nil, errors.New(".. cannot follow a wildcard")
		}
		if name == "" || name == "." || name == anyDepth && p.endsOpen() {
			continue
		}
		match, err := translate(name)
		if err != nil {
			return nil, err
		}
		p.segments = append(p.segments, segment{name, match})
	}
	if p.endsOpen() { // dir/** is what lies in dir, and not dir itself
		p.segments = append(p.segments, segment{"*", "*"})
	}
	if len(p.segments) > maxSegments {
		return nil, fmt.Errorf("the pattern is more than %d directories deep", maxSegments)
	}
	return p, nil
}

func (p *Pattern) endsOpen() bool {
	return len(p.segments) > 0 && p.segments[len(p.segments)-1].text == anyDepth
}

// checkBraces refuses a shell's {a,b}, which as plain text would match nothing, in silence.
func checkBraces(text string) error {
	for _, after := range strings.Split(strings.ReplaceAll(text, "[,]", ""), "{")[1:] {
		if inner, _, closed := strings.Cut(after, "}"); closed && strings.Contains(inner, ",") {
			return errors.New("{a,b} is not expanded; write one pattern for each")
		}
	}
	return nil
}

// translate spells one segment as path.Match wants it.
func translate(name string) (string, error) {
	var out strings.Builder
	class := -1 // where the open one began
	for i, c := range []byte(name) {
		switch {
		case c == '\\' && class < 0:
			return "", errors.New(`\ has no meaning in a pattern; separate directories with /, and write [*] for a plain *`)
		case c == ':' && class >= 0 && i-1 > class && name[i-1] == '[':
			return "", errors.New("classes such as [:digit:] are not known; write a range such as [0-9]")
		case c == '[' && class < 0:
			class = i
		case c == ']':
			class = -1
		case c == '!' && class >= 0 && class == i-1:
			c = '^'
		case c == '\\', c == '-' && class >= 0 && (class == i-1 || negates(name[class+1:i]) || strings.HasPrefix(name[i+1:], "]")):
			out.WriteByte('\\')
		}
		out.WriteByte(c)
	}
	if _, err := path.Match(out.String(), ""); err != nil {
		return "", errors.New("a [ must be closed, and hold characters or ranges; write [[] for a plain [")
	}
	return out.String(), nil
}

func negates(text string) bool { return text == "!" || text == "^" }

// State is how far a pattern has matched the directories so far: a set of its segments. Nothing can match
// beneath a directory whose State is 0.
type State uint64

// Start gives the state in the directory where the pattern starts.
func (p *Pattern) Start() State { return p.reach(0) }

func (p *Pattern) reach(i int) State {
	if i < len(p.segments) && p.segments[i].text == anyDepth { // it may stand for no directory
		return 3 << i
	}
	return 1 << i
}

// Step says whether a name matches in a directory of that state, and gives the state inside it.
func (p *Pattern) Step(at State, name string, isDir bool) (inside State, matched bool) {
	for i, s := range p.segments {
		switch {
		case at&(1<<i) == 0:
		case s.text == anyDepth:
			inside |= p.reach(i)
		case s.matches(name):
			inside |= p.reach(i + 1)
		}
	}
	end := State(1) << len(p.segments)
	return inside &^ end, inside&end != 0 && (isDir || !p.onlyDirs)
}

// matches also accepts the name that is spelt like the segment, as in app/[id]/*.key.
func (s segment) matches(name string) bool {
	matched, _ := path.Match(s.match, name)
	if !matched && foldsCase {
		matched, _ = path.Match(strings.ToLower(s.match), strings.ToLower(name))
	}
	return matched || name == s.text
}
