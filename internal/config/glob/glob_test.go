package glob

import (
	"math/rand/v2"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/hutch-sandbox/hutch/internal/testenv"
)

// hides says whether the pattern matches the file of that relative name, or a directory above it.
func hides(t *testing.T, text, name string) bool {
	p, err := Parse(text)
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	name, ok := strings.CutPrefix(name, p.Dir)
	state, parts := p.Start(), strings.Split(name, "/")
	for i := 0; ok && i < len(parts); i++ {
		var matched bool
		if state, matched = p.Step(state, parts[i], i < len(parts)-1); matched {
			return true
		}
	}
	return false
}

func TestMatching(t *testing.T) {
	for _, c := range [][3]string{ // a pattern, what it hides, and what it leaves
		{"*.pem", "a.pem .pem x/y/.a.pem a.pem/in \xff.pem", "a.pem.bak apem"},
		{"**/.env*", ".env x/.env.local", "a.env"},
		{"config/*.key", "config/a.key", "x/config/a.key config/x/a.key"},
		{"a/**", "a/b a/b/c", "a"},
		{"*.d/", "x.d/a", "x.d"},
		{"?.[!a-c-]", "é.d", "é.b é.- ab.d"},
		{"[*][?][[]", "*?[", "ab["},
		{"app/[id]/*.key", "app/[id]/a.key", "app/id/a.key"},
	} {
		for i, want := range []bool{true, false} {
			for name := range strings.FieldsSeq(c[1+i]) {
				if hides(t, c[0], name) != want {
					t.Errorf("%s on %q: want %v", c[0], name, want)
				}
			}
		}
	}
}

func TestErrors(t *testing.T) {
	for text, want := range map[string]string{
		"!*.pem": "negated", "a[b": "must be closed", "x/*/[]": "must be closed", "*.{pem,key}": "one pattern for each",
		"*/../a": "cannot follow", "[[:digit:]]": "[0-9]", strings.Repeat("*/", 70): "deep",
	} {
		if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}

func TestAgreesWithGit(t *testing.T) {
	if _, err := exec.LookPath("git"); err != nil {
		testenv.Lacks(t, "git")
	}
	t.Chdir(t.TempDir())
	testenv.Check(t, exec.Command("git", "init", "-q").Run())
	r := rand.New(rand.NewPCG(1, 2))
	join := func(separator string, most int, part func() string) string {
		parts := make([]string, 1+r.IntN(most))
		for i := range parts {
			parts[i] = part()
		}
		return strings.Join(parts, separator)
	}
	oneOf := func(list string) func() string {
		words := strings.Fields(list)
		return func() string { return words[r.IntN(len(words))] }
	}
	names := make([]string, 300)
	for i := range names {
		names[i] = join("/", 4, func() string { return join("", 2, oneOf("a b .a -")) })
	}
	matches := 0
	for range 200 {
		text := join("/", 3, func() string {
			if r.IntN(4) == 0 {
				return anyDepth
			}
			return strings.ReplaceAll(join("", 2, oneOf("a b .a * * ? [a-b] [!a] [b-]")), "**", "*")
		})
		if !Is(text) {
			continue
		}
		if !strings.HasSuffix(text, anyDepth) && r.IntN(5) == 0 {
			text += "/"
		}
		testenv.Check(t, os.WriteFile(".gitignore", []byte(text), 0o600))
		git := exec.Command("git", "-c", "core.excludesFile=", "check-ignore", "--stdin")
		git.Stdin = strings.NewReader(strings.Join(names, "\n"))
		out, _ := git.Output() // it fails if nothing is ignored
		for _, name := range names {
			want := strings.Contains("\n"+string(out), "\n"+name+"\n")
			if hides(t, text, name) != want {
				t.Fatalf("%s on %s: git says %v", text, name, want)
			}
			if want {
				matches++
			}
		}
	}
	if matches < 1000 {
		t.Errorf("only %d matches were compared", matches)
	}
}

func FuzzEscape(f *testing.F) {
	for _, seed := range []string{"[id]", "a*b?", "{a,b}", "[[:x:]]", "]-[", "**", "[*]"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, name string) {
		_, _ = Parse(name)
		if strings.Trim(name, ".") == "" || strings.ContainsAny(name, "/"+string(os.PathSeparator)) {
			return
		}
		p, err := Parse(Join("/"+name, "*"))
		if err != nil || p.Dir != "/"+name+"/" || !hides(t, "**/"+Escape(name), name) {
			t.Errorf("%q was not kept as plain text: %+v, %v", name, p, err)
		}
	})
}
