package diff

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/hutch-sandbox/hutch/internal/testenv"
)

func text(content string) Side {
	open := func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(content)), nil }
	return Side{Exists: true, Mode: 0o644, Size: int64(len(content)), Open: open}
}

func link(target string) Side {
	return Side{Exists: true, Mode: fs.ModeSymlink | 0o777, Target: target}
}

func (s Side) with(mode fs.FileMode) Side {
	s.Exists, s.Mode = true, mode
	return s
}

func show(t testing.TB, options Options, files ...File) string {
	var out strings.Builder
	w := NewWriter(&out, options)
	for _, f := range files {
		testenv.Check(t, w.Add(f))
	}
	testenv.Check(t, w.Close())
	return out.String()
}

func TestWhatIsSaid(t *testing.T) {
	t.Parallel()
	huge := text(strings.Repeat("words ", 2000))
	huge.Size = 1 << 40
	for _, c := range []struct {
		old, new   Side
		diff, stat string
	}{
		{text("a\n"), text("b\n"), "index 7898192..6178079 100644\n--- a/f\n+++ b/f\n@@ -1,1 +1,1 @@\n-a\n+b\n", " f | 2 +-\n 1 file changed, 1 insertion(+), 1 deletion(-)\n"},
		{text("a\n"), text("a\n").with(fs.ModeSetuid | 0o755), "old mode 100644\nnew mode 104755\n", "(mode 644 became 4755)"},
		{Side{}, text("\x00\x01\x02"), "Binary files /dev/null and b/f differ\n", "(new file, binary, 0 -> 3 bytes)"},
		{Side{}, text("echo one # \x00\necho two\n"), "+echo one # <U+0000>\n+echo two\n", "2 ++"},
		{text("a\n"), text("evil\r\x1b[2Ka\u202e\u200b\xff\té\n"), "+evil<U+000D><U+001B>[2Ka<U+202E><U+200B><0xFF>\té\n", "2 +-"},
		{text("<U+000D>\n"), text("\r\n"), "-<U+003C>U+000D>\n+<U+000D>\n", "2 +-"},
		{text("a\n"), link("/etc\n"), "new file mode 120000\n", `(file became link to "/etc\n")`},
		{Side{}, Side{}.with(fs.ModeNamedPipe), "# f: new FIFO\n", "(new FIFO)"},
		{Side{}.with(fs.ModeDir | 0o755), Side{}.with(fs.ModeDir | 0o777), "# f: mode 755 became 777\n", "(mode 755 became 777)"},
		{Side{}, huge, "# f: it is too large to show\n", "too large to show"},
	} {
		f := File{Name: "f", Old: c.old, New: c.new}
		if got := show(t, Options{}, f); !strings.Contains(got, c.diff) {
			t.Errorf("the diff is\n%s\nwant in it\n%s", got, c.diff)
		}
		if got := show(t, Options{Stat: true}, f); !strings.Contains(got, c.stat) {
			t.Errorf("the table is\n%s\nwant in it\n%s", got, c.stat)
		}
	}
}

func TestHiddenContentIsNotShown(t *testing.T) {
	t.Parallel()
	for _, f := range []File{{Old: text("secret\n"), New: text("x\n")}, {Old: text("secret\n")}, {Old: link("secret"), New: text("x\n")}} {
		for _, f.Hidden = range []bool{false, true} {
			f.Name = "f"
			if got := show(t, Options{}, f) + show(t, Options{Stat: true}, f); strings.Contains(got, "secret") == f.Hidden {
				t.Errorf("with Hidden %v the diff is\n%s", f.Hidden, got)
			}
		}
	}
}

func TestGitAndPatchTakeIt(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		return // only Linux has drafts, and these names
	}
	random := rand.New(rand.NewPCG(1, 2))
	lines := []string{"a\n", "b\n", "\n", "-- a/x\n", "++ b/x\n", "@@ -1 +1 @@\n", "\\ No newline at end of file\n", "dos\r\n", "caf\xe9\n", "# note\n"}
	some := func() Side {
		var content string
		for range random.IntN(4) * random.IntN(12) {
			content += append(lines, fmt.Sprintln(random.IntN(30)), fmt.Sprintln(random.IntN(30)))[random.IntN(len(lines)+2)]
		}
		content += []string{"", "", "no end"}[random.IntN(3)]
		return []Side{{}, link(fmt.Sprint("to ", random.IntN(3))), text(content).with(0o755), text(content), text(content), text(content)}[random.IntN(6)]
	}
	var files []File
	for i := range 150 {
		name := fmt.Sprintf([]string{"f%d", "dir/f%d", "a b %d", "é%d", "q\"\\\t\n%d", "\xff\u202e%d"}[i%6], i)
		if f := (File{Name: name, Old: some(), New: some(), Warnings: []string{"a warning"}}); summary(f.Old) != summary(f.New) {
			files = append(files, f)
		}
	}
	patch := show(t, Options{Raw: true}, files...)
	for _, argv := range [][]string{{"git", "apply", "--whitespace=nowarn"}, {"patch", "-p1", "--binary", "--batch"}} {
		dir := t.TempDir()
		testenv.Check(t, os.Mkdir(dir+"/dir", 0o755))
		for _, f := range files {
			if content, _ := f.Old.read(); f.Old.Target != "" {
				testenv.Check(t, os.Symlink(f.Old.Target, filepath.Join(dir, f.Name)))
			} else if f.Old.Exists {
				testenv.Check(t, os.WriteFile(filepath.Join(dir, f.Name), content, f.Old.Mode))
			}
		}
		cmd := exec.Command(testenv.Program(t, argv[0]), argv[1:]...)
		cmd.Dir, cmd.Stdin, cmd.Env = dir, strings.NewReader(patch), []string{"GIT_CEILING_DIRECTORIES=" + filepath.Dir(dir)}
		testenv.Output(t, cmd)
		for _, f := range files {
			if got, want := summary(onDisk(filepath.Join(dir, f.Name))), summary(f.New); got != want {
				t.Errorf("%s made %q into %s, want %s", argv[0], f.Name, got, want)
			}
		}
	}
}

func onDisk(name string) Side {
	info, err := os.Lstat(name)
	if err != nil {
		return Side{}
	} else if target, err := os.Readlink(name); err == nil {
		return link(target)
	}
	content, _ := os.ReadFile(name)
	return text(string(content)).with(info.Mode())
}

func summary(s Side) string {
	content, _ := s.read()
	return fmt.Sprintf("%v %v %q", s.Exists, s.Mode&(fs.ModeType|0o100), content)
}

func FuzzNothingControlsTheTerminal(f *testing.F) {
	f.Add("a\n+++ b\x1b[8m", "one\n", "one\r\u009b2K\u2028\u2066\x7f\xc2")
	f.Add("\u202e", "", "\x00\x00")
	f.Fuzz(func(t *testing.T, name, old, new string) {
		name = "f" + name
		files := []File{{Name: name, Old: text(old), New: text(new), Warnings: []string{name}}, {Name: name, New: link(new)}}
		shown := show(t, Options{}, files...)
		if headers := strings.Count("\n"+shown, "\ndiff --git "); headers != len(files) {
			t.Errorf("%d headers in %q", headers, shown)
		}
		shown += show(t, Options{Stat: true}, files...)
		if !utf8.ValidString(shown) || bytes.ContainsFunc([]byte(shown), func(r rune) bool { return !unicode.IsPrint(r) && r != '\n' && r != '\t' }) {
			t.Errorf("the output is %q", shown)
		}
	})
}
