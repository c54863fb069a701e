package gitindex

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/hutch-sandbox/hutch/internal/testenv"
)

func git(t testing.TB, dir, stdin string, args ...string) string {
	if _, err := exec.LookPath("git"); err != nil {
		testenv.Lacks(t, "git")
	}
	cmd := exec.Command("git", append([]string{"-C", dir}, args...)...)
	cmd.Stdin, cmd.Env = strings.NewReader(stdin), append(os.Environ(), "GIT_CONFIG_GLOBAL="+os.DevNull)
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("git %s: %v: %s", args, err, out)
	}
	return string(out)
}

// repository has git make an index of random names.
func repository(t testing.TB, format string, idSize, version int) (dir, index string) {
	dir, random := t.TempDir(), rand.New(rand.NewPCG(uint64(idSize), uint64(version)))
	git(t, dir, "", "init", "-q", "--object-format="+format)
	var entries, skipped strings.Builder
	for i := range 200 {
		name := fmt.Sprintf("%s/é %s%d", strings.Repeat("d", 1+random.IntN(3)), strings.Repeat("x", random.IntN(200)), i)
		fmt.Fprintf(&entries, "100644 %0*x\t%s\x00", 2*idSize, 1+random.Uint32(), name)
		if version > 2 && random.IntN(4) == 0 {
			skipped.WriteString(name + "\x00")
		}
	}
	git(t, dir, entries.String(), "update-index", "-z", "--index-info")
	git(t, dir, skipped.String(), "update-index", "--skip-worktree", "-z", "--stdin")
	git(t, dir, "", "update-index", "--index-version", fmt.Sprint(version))
	return dir, indexOf(t, dir)
}

func indexOf(t testing.TB, dir string) string {
	text, err := os.ReadFile(dir + "/.git/index")
	testenv.Check(t, err)
	return string(text)
}

func TestReadsWhatGitLists(t *testing.T) {
	for format, idSize := range map[string]int{"sha1": SHA1, "sha256": SHA256} {
		for version := 2; version <= 4; version++ {
			dir, index := repository(t, format, idSize, version)
			var got strings.Builder
			err := Read(index, idSize, func(e Entry) {
				fmt.Fprintf(&got, "%s 100644 %x 0\t%s\x00", map[bool]string{false: "H", true: "S"}[e.Skipped], e.ID, e.Name)
			})
			if want := git(t, dir, "", "ls-files", "-z", "-t", "--stage"); err != nil || int(index[7]) != version || got.String() != want {
				t.Errorf("%s, version %d: %v\n got %.300q\nwant %.300q", format, version, err, &got, want)
			}
			if err := Read(index[:len(index)/2], idSize, func(Entry) {}); !errors.Is(err, ErrMalformed) {
				t.Errorf("half of it gave %v", err)
			}
			git(t, dir, "", "update-index", "--split-index")
			if err := Read(indexOf(t, dir), idSize, func(Entry) {}); !errors.Is(err, ErrSplit) {
				t.Errorf("a split one gave %v", err)
			}
		}
	}
}

func FuzzRead(f *testing.F) {
	for version := 2; version <= 4; version++ {
		_, index := repository(f, "sha1", SHA1, version)
		f.Add(index)
	}
	f.Fuzz(func(t *testing.T, index string) {
		_ = Read(index, SHA1, func(e Entry) {
			if len(e.Name) > longestName || len(e.ID) != SHA1 {
				t.Errorf("gave %+v", e)
			}
		})
	})
}
