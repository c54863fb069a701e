//go:build linux

package drafted

import (
	"flag"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/hutch-sandbox/hutch/draft"
)

var seeds = flag.Int("seeds", 4, "how many histories the model test tries")

// TestModel does the same random operations in place and in a draft, over several runs. They must have the same
// outcomes, and once the draft is applied the two trees must be alike.
func TestModel(t *testing.T) {
	t.Parallel()
	for seed := range *seeds {
		t.Run(strconv.Itoa(seed), func(t *testing.T) {
			t.Parallel()
			model, p := newProject(t, ""), newProject(t, "").drafted()
			plant(t, model.dir, seed)
			plant(t, p.dir, seed)
			before := take(p.dir)
			for run := range 3 {
				argv := []string{self, "guest", "model", strconv.Itoa(seed*10 + run)}
				want, got := model.run(argv...), p.run(argv...)
				wantSame(t, fmt.Sprint("run ", run), got.Stdout, want.Stdout)
				wantSame(t, fmt.Sprint("changes after run ", run), p.changes(got), changes(before, take(model.dir)))
			}
			wantSame(t, "the host's tree before the draft is applied", take(p.dir).String(), before.String())
			_, err := draft.Apply(t.Context(), p.Draft, draft.ApplyOptions{})
			check(t, err)
			wantSame(t, "the applied tree", take(p.dir).String(), take(model.dir).String())
		})
	}
}

// plant makes a tree without hard links, whose ties a draft does not keep. With an odd seed some of it has another group.
func plant(t *testing.T, top string, seed int) {
	random := rand.New(rand.NewPCG(uint64(seed), 1))
	var fill func(dir string, depth int)
	fill = func(dir string, depth int) {
		for _, letter := range letters {
			name, mode := filepath.Join(dir, letter), pick(random, fileModes)
			switch kind := random.IntN(8); {
			case kind < 4-depth:
				check(t, os.Mkdir(name, 0o700))
				fill(name, depth+1)
				check(t, os.Chmod(name, pick(random, dirModes)))
			case kind < 6:
				check(t, os.WriteFile(name, []byte(fmt.Sprint(random.Int())), mode|0o400))
			case kind == 6:
				check(t, os.Symlink(pick(random, letters), name))
			default:
				continue
			}
			if random.IntN(2) == 0 && seed%2 == 1 {
				check(t, os.Lchown(name, -1, otherGroup()))
			}
		}
	}
	fill(top, 0)
}

var (
	letters   = []string{"a", "b", "c", "d", "e"}
	fileModes = []fs.FileMode{0o644, 0o644, 0o644, 0o755, 0o600, 0o444, 0o200}
	dirModes  = []fs.FileMode{0o755, 0o755, 0o755, 0o755, 0o700, 0o555}
	verbs     = strings.Fields("write write append append2 create truncate chmod touch mkdir mkdir rmdir unlink purge symlink link " +
		"rename rename rename rename-new exchange")
)

func pick[T any](random *rand.Rand, list []T) T { return list[random.IntN(len(list))] }

// operate is the guest. It prints each operation with its outcome, and then the tree.
func operate(args []string) {
	seed, _ := strconv.Atoi(args[0])
	random := rand.New(rand.NewPCG(uint64(seed), 2))
	top, _ := os.Getwd()
	for range 60 {
		names := []string{"a"}
		_ = filepath.WalkDir(".", func(name string, _ fs.DirEntry, _ error) error {
			if name != "." {
				names = append(names, name)
			}
			return nil
		})
		existing := func() string { // names near the top come up as often as the many beneath
			parts := strings.Split(pick(random, names), "/")
			return path.Join(parts[:len(parts)-random.IntN(len(parts))*random.IntN(2)]...)
		}
		anywhere := func() string {
			return path.Join(pick(random, []string{existing(), path.Dir(existing())}), pick(random, append(letters, "f", "g")))
		}
		words := []string{pick(random, verbs), existing(), strconv.Itoa(random.IntN(8))}
		switch words[0] {
		case "write", "mkdir":
			words[1] = anywhere()
		case "create":
			words[1], words[2] = anywhere(), fmt.Sprintf("%o", pick(random, fileModes))
		case "symlink":
			words[1], words[2] = anywhere(), pick(random, []string{pick(random, letters), existing()})
		case "chmod":
			modes := fileModes
			if info, err := os.Stat(words[1]); err == nil && info.IsDir() {
				modes = dirModes
			}
			words[2] = fmt.Sprintf("%o", pick(random, modes))
		case "link", "rename", "rename-new":
			words[2] = anywhere()
		case "exchange":
			words[2] = existing()
		case "purge": // how far it gets depends on the order of a listing
			if slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(name+"/", words[1]+"/") && isReadOnlyDir(name) }) || isReadOnlyDir(path.Dir(words[1])) {
				continue
			}
		}
		fmt.Print(words, " ")
		words[1] = pick(random, []string{"", "", top + "/", "../project/"}) + words[1]
		fmt.Println(call(words...))
	}
	tree := take(".")
	for name, file := range tree { // until the run ends, a new link to a file of the host's has another inode number
		file.twin = name
		tree[name] = file
	}
	fmt.Print(tree)
}

func isReadOnlyDir(name string) bool {
	info, err := os.Lstat(name)
	return err == nil && info.IsDir() && info.Mode()&0o200 == 0
}

// changes gives what a Result must say of the way from one tree to another.
func changes(before, after snapshot) string {
	var list []string
	for kind, sides := range map[string][2]snapshot{"added": {after, before}, "deleted": {before, after}} {
		for name := range sides[0] {
			_, both := sides[1][name]
			holds := slices.ContainsFunc(sides[0].names(), func(other string) bool { return strings.HasPrefix(other, name+"/") })
			if !both && !holds {
				list = append(list, kind+" "+name)
			}
		}
	}
	for name, now := range after {
		if was, ok := before[name]; ok && (was.mode != now.mode || was.content != now.content) {
			list = append(list, "modified "+name)
		}
	}
	slices.Sort(list)
	return strings.Join(list, "\n")
}
