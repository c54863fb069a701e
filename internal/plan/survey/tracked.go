//go:build unix

package survey

import (
	"cmp"
	"encoding/hex"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/plan/survey/gitindex"
	"github.com/hutch-sandbox/hutch/internal/result/advice"
)

// A guest can write the index, so there are bounds on reading it.
const (
	mostIndexBytes = 64 << 20 // some 500,000 files; a larger index counts as unreadable
	mostTracked    = 10_000   // hidden files whose ids are kept
)

// emptyBlobs are the ids of an empty file, by SHA-1 and by SHA-256.
const emptyBlobs = "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391 473a0f4c3be8a93681a267e3b1e9a7dcda1185436fe141f7749120a303721813"

// workTreeOf gives the top of the repository that a granted name lies in, or "".
func workTreeOf(name string, facts plan.Facts) string {
	for dir := filepath.Dir(name); beneath(dir, facts.Read) || beneath(dir, facts.Write); dir = filepath.Dir(dir) {
		if exists(dir + "/.git") {
			return dir
		}
	}
	return ""
}

// hiddenFiles gives the names by which git knows the hidden files. One in no repository gets its name in
// the grant, where the guest may make one.
func hiddenFiles(facts plan.Facts) (names []string) {
	for _, file := range facts.Hide {
		top := workTreeOf(file.Name, facts)
		if i := slices.IndexFunc(facts.Write, func(w plan.Path) bool { return plan.Within(file.Name, w.Name) }); top == "" && i >= 0 {
			top = facts.Write[i].Name
		}
		if name, ok := strings.CutPrefix(file.Name, top+"/"); ok && top != "" && file.Type != plan.Dir {
			names = append(names, name)
		}
	}
	return names
}

// Tracked is what git's indexes hold of the hidden paths at one time. To the guest's git, hidden files are
// emptied, and those in a hidden directory are removed.
type Tracked struct {
	facts   plan.Facts
	indexes map[string]index // by the top of the work tree
}

type index struct {
	stamp      [2]int64          // time and size
	hidden     map[string]bool   // names in the repository; true for a directory
	blobs      map[string]string // the ids of the entries at and beneath those
	watched    []string          // those of them that git compares with the work tree
	unreadable error
}

// FindTracked reads the index of each repository that has a hidden path.
func FindTracked(facts plan.Facts) Tracked {
	t := Tracked{facts, map[string]index{}}
	for _, file := range facts.Hide {
		top := workTreeOf(file.Name, facts)
		if top == "" {
			continue
		}
		if _, known := t.indexes[top]; !known {
			t.indexes[top] = index{hidden: map[string]bool{}}
		}
		t.indexes[top].hidden[file.Name[len(top)+1:]] = file.Type == plan.Dir
	}
	for top, found := range t.indexes {
		found.read(top, facts.Draft)
		t.indexes[top] = found
	}
	return t
}

func (x *index) read(top string, draft plan.Draft) {
	gitDir := gitDirOf(top)
	file := AsDrafted(draft, gitDir+"/index")
	info, err := os.Stat(file)
	if err != nil {
		return
	}
	idSize := gitindex.SHA1
	for _, s := range parseGitConfig(head(cmp.Or(commonDirOf(gitDir), gitDir)+"/config", 1<<20)) {
		if s.key == "extensions.objectformat" && s.value == "sha256" {
			idSize = gitindex.SHA256
		}
	}
	longest := 0
	for name := range x.hidden {
		longest = max(longest, len(name))
	}
	x.stamp, x.blobs = [2]int64{info.ModTime().UnixNano(), info.Size()}, map[string]string{}
	x.unreadable = gitindex.Read(head(file, mostIndexBytes), idSize, func(entry gitindex.Entry) {
		if len(x.blobs) == mostTracked || !x.hides(entry.Name[:min(len(entry.Name), longest+1)]) {
			return
		}
		x.blobs[string(entry.Name)] = hex.EncodeToString([]byte(entry.ID))
		if !entry.Skipped && len(x.watched) < mostTracked {
			x.watched = append(x.watched, string(entry.Name))
		}
	})
}

func (x *index) hides(name []byte) bool {
	for i, c := range name {
		if c == '/' && x.hidden[string(name[:i])] {
			return true
		}
	}
	_, hidden := x.hidden[string(name)]
	return hidden
}

// Notes tells of the hidden files that git tracks, since its history still shows them.
func (t Tracked) Notes() (notes []advice.Remark) {
	for _, top := range slices.Sorted(maps.Keys(t.indexes)) {
		if names := slices.Sorted(maps.Keys(t.indexes[top].blobs)); len(names) > 0 {
			notes = append(notes, advice.Remarkf(plan.Filesystem, "git's history in %s still shows what is hidden at %s", top, some(names)))
		}
	}
	return notes
}

// Spoilt reads the indexes again, and tells of hidden files that git has since recorded as emptied or removed,
// or has been at work beside.
func (t Tracked) Spoilt() (notes []advice.Remark) {
	now := FindTracked(t.facts)
	for _, top := range slices.Sorted(maps.Keys(now.indexes)) {
		before, after := t.indexes[top], now.indexes[top]
		look := advice.Do("the files themselves are unchanged, so look at `git status` and the new commits before you push")
		var remark advice.Remark
		switch names := spoilt(before.blobs, after.blobs); {
		case len(names) > 0 && after.unreadable == nil:
			remark = advice.Remarkf(plan.Filesystem, "git in %s now has what was hidden as emptied or removed, at %s", top, some(names)).With(look)
		case before.stamp == after.stamp:
			continue
		case before.unreadable != nil || after.unreadable != nil:
			remark = advice.Remarkf(plan.Filesystem, "hutch cannot read git's index in %s, which may now have hidden files as emptied or removed", top).With(look)
		case len(after.watched) > 0:
			remark = advice.Remarkf(plan.Filesystem, "git tracks what is hidden at %s, and in the sandbox takes it for changed", some(after.watched)).
				With(advice.Do(SkipWorktree))
		default:
			continue
		}
		notes = append(notes, remark.About(advice.Harm))
	}
	return notes
}

func spoilt(before, after map[string]string) (names []string) {
	for name := range before {
		if after[name] == "" {
			names = append(names, name)
		}
	}
	for name, id := range after {
		if among(emptyBlobs, id) && before[name] != id {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}
