package transaction

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/layer"
	"github.com/hutch-sandbox/hutch/internal/testenv"
)

// killedAtEachWrite calls check on what each kill leaves, on file systems with and without an exchange.
func killedAtEachWrite(t *testing.T, check func(s *site, n int, noExchange bool)) {
	t.Parallel()
	for _, noExchange := range []bool{false, true} {
		for n := 1; ; n++ {
			s := newSite(t, before())
			tx, reached := s.interruptedAt(n, kill)
			tx.noExchange = noExchange
			survive(func() { _, _ = tx.run(t.Context(), s.changesTo(after())) })
			if !*reached && n < 30 {
				t.Fatalf("there were only %d writes", n)
			} else if !*reached {
				break
			}
			check(s, n, noExchange)
		}
	}
}

func TestAKillIsFinishedOrRolledBack(t *testing.T) {
	seen := map[bool]bool{}
	killedAtEachWrite(t, func(s *site, n int, noExchange bool) {
		for again := 1 + n%3; again < 40; again += 4 { // so is a kill of the recovery
			tx, _ := s.interruptedAt(again, kill)
			tx.noExchange = noExchange
			survive(func() { _, _ = tx.recover() })
		}
		outcome, want := s.recover(), before()
		if outcome.Committed {
			want = after()
		}
		s.want(fmt.Sprint("killed at write ", n), want)
		if len(outcome.Kept)+len(outcome.Skipped) > 0 {
			t.Errorf("killed at write %d: %+v", n, outcome)
		}
		seen[outcome.Committed] = true
	})
	if len(seen) != 2 {
		t.Errorf("the only outcome was %v", seen)
	}
}

func TestEditsAfterAKillAreKept(t *testing.T) {
	killedAtEachWrite(t, func(s *site, n int, _ bool) {
		var edited []string
		for _, rel := range []string{"edited", "removed", "added\xff", "granted", "tree/a", "to-file/mine", "new/mine"} {
			if os.WriteFile(s.at(rel), []byte("the user's"), 0o644) == nil {
				edited = append(edited, rel)
			}
		}
		s.recover()
		has := s.read()
		for _, rel := range edited {
			if _, content := parse(has[rel]); content != "the user's" {
				t.Errorf("killed at write %d, %s has %q", n, rel, has[rel])
			}
		}
		for rel := range has {
			if strings.Contains(rel, ".hutch-") {
				t.Errorf("killed at write %d, %s is left", n, rel)
			}
		}
	})
}

func TestAnEditOfAHalfWrittenFileKeepsItsOldContent(t *testing.T) {
	t.Parallel()
	for n := 1; n < 20; n++ {
		s := newSite(t, files{"granted": aFile + "old"})
		tx, _ := s.interruptedAt(n, kill)
		survive(func() { _, _ = tx.run(t.Context(), s.changesTo(files{"granted": aFile + "new"})) })
		if s.stat("granted").Size > 0 {
			continue
		}
		testenv.Check(t, os.WriteFile(s.at("granted"), []byte("mine"), 0o644))
		kept := s.recover().Kept
		if old, _ := os.ReadFile(strings.Join(kept, "")); string(old) != "old" {
			t.Errorf("%q has %q", kept, old)
		}
		s.want("recovered", files{"granted": aFile + "mine"})
		return
	}
	t.Error("no kill left the file empty")
}

func TestAFailureAtEachWriteChangesAllOrNothing(t *testing.T) {
	t.Parallel()
	for _, noExchange := range []bool{false, true} {
		for n, reached := 1, new(true); *reached; n++ {
			s := newSite(t, before())
			var tx *transaction
			tx, reached = s.interruptedAt(n, func() error { return unix.ENOSPC })
			tx.noExchange = noExchange
			outcome, err := tx.run(t.Context(), s.changesTo(after()))
			if *reached != errors.Is(err, unix.ENOSPC) {
				t.Fatalf("write %d: %v", n, err)
			}
			if errors.Is(err, ErrUnfinished) {
				outcome = s.recover()
			} else if outcome.Committed != (err == nil) {
				t.Fatalf("write %d: %+v, %v", n, outcome, err)
			}
			s.want(fmt.Sprint("failed at write ", n), map[bool]files{false: before(), true: after()}[outcome.Committed])
		}
	}
}

func TestAnEditAtEachWriteIsKept(t *testing.T) {
	t.Parallel()
	for _, rel := range []string{"edited", "removed", "added\xff", "tree/a", "tree/mine"} {
		for n, reached := 1, new(true); *reached; n++ {
			s := newSite(t, before())
			var tx *transaction
			written := false
			tx, reached = s.interruptedAt(n, func() error {
				written = os.WriteFile(s.at(rel), []byte("the user's"), 0o644) == nil
				return nil
			})
			if _, err := tx.run(t.Context(), s.changesTo(after())); err != nil && !errors.Is(err, ErrChanged) {
				t.Fatalf("%s at write %d: %v", rel, n, err)
			}
			if has := s.read(); written && !strings.HasSuffix(has[rel], "the user's") {
				t.Errorf("%s at write %d: %q", rel, n, has)
			}
		}
	}
}

func TestARollbackKeepsWhatWasWrittenInANewDirectory(t *testing.T) {
	t.Parallel()
	for n, reached := 1, true; reached; n++ { // the write of the rollback at which it is killed
		s := newSite(t, files{})
		writes := 0
		tx := &transaction{folder: s.journal, interrupt: func() error {
			if writes > 0 {
				if writes++; writes > n {
					return kill()
				}
			} else if os.WriteFile(s.at("new/sub/mine"), []byte("the user's"), 0o600) == nil {
				writes++
				return unix.ENOSPC
			}
			return nil
		}}
		survive(func() {
			_, _ = tx.run(t.Context(), s.changesTo(files{"new": aDir, "new/sub": aDir, "new/sub/a": aFile, "other": aFile}))
		})
		reached = writes > n
		want := files{"new": aDir, "new/sub": aDir, "new/sub/mine": "100600 the user's"}
		if s.recover().Committed {
			want["new/sub/a"], want["other"] = aFile, aFile
		}
		s.want(fmt.Sprint("killed at write ", n), want)
	}
}

func TestWritesThroughAnOpenFileAreKept(t *testing.T) {
	t.Parallel()
	setAside := false
	for n, reached := 1, new(true); *reached; n++ {
		s := newSite(t, files{"log": aFile + "old"})
		log, err := os.OpenFile(s.at("log"), os.O_WRONLY|os.O_APPEND, 0)
		testenv.Check(t, err)
		var tx *transaction
		tx, reached = s.interruptedAt(n, kill)
		survive(func() { _, _ = tx.run(t.Context(), s.changesTo(files{"log": aFile + "new"})) })
		_, err = log.WriteString(" and more")
		testenv.Check(t, err, log.Close())
		setAside = len(s.recover().Kept) > 0 || setAside
		if has := s.read(); *reached && !slices.Contains(slices.Collect(maps.Values(has)), aFile+"old and more") {
			t.Errorf("killed at write %d: %q", n, has)
		}
	}
	if !setAside {
		t.Error("no kill came after the exchange")
	}
}

func TestAFullDiskChangesNothing(t *testing.T) {
	if !testenv.InChild(t, ownMounts()) {
		return
	}
	top, failures := t.TempDir(), 0
	want := after()
	want["granted"] = aFile + strings.Repeat("long ", 2000)
	for pages := 10; pages < 100; pages++ {
		testenv.Check(t, testenv.Mount("tmpfs", top, "tmpfs", 0, fmt.Sprint("nr_blocks=", pages)))
		s := siteIn(t, top, before())
		_, err := Run(t.Context(), s.journal, s.changesTo(want))
		if err == nil {
			s.want("with room", want)
		} else if failures++; !errors.Is(err, unix.ENOSPC) || errors.Is(err, ErrUnfinished) {
			t.Fatalf("%d pages: %v", pages, err)
		} else {
			s.want(fmt.Sprint(pages, " pages"), before())
		}
		testenv.Check(t, testenv.Unmount(top))
		if err == nil {
			break
		}
	}
	if failures < 10 || failures == 90 {
		t.Errorf("%d sizes were too small", failures)
	}
}

// A project that is part of a container's image lies in an overlay's lower layer.
func TestAProjectOnOverlayfs(t *testing.T) {
	if !testenv.InChild(t, ownMounts()) {
		return
	}
	lower := newSite(t, before()).project
	testenv.Check(t, os.Link(lower+"/tree/a", lower+"/../a"), os.Link(lower+"/edited", lower+"/../edited"))
	for n, reached := 1, new(true); *reached; n += 5 {
		s, own := newSite(t, nil), t.TempDir()
		testenv.Check(t, os.Mkdir(own+"/upper", 0o755), os.Mkdir(own+"/work", 0o755))
		options := fmt.Sprintf("userxattr,volatile,xino=on,lowerdir=%s,upperdir=%s/upper,workdir=%[2]s/work", lower, own)
		testenv.Check(t, testenv.Mount("overlay", s.project, "overlay", 0, options))
		var tx *transaction
		tx, reached = s.interruptedAt(n, kill)
		survive(func() {
			_, err := tx.run(t.Context(), s.changesTo(after()))
			testenv.Check(t, err)
		})
		s.want(fmt.Sprint("killed at write ", n), map[bool]files{false: before(), true: after()}[s.recover().Committed])
		testenv.Check(t, testenv.Unmount(s.project), layer.RemoveAll(own))
	}
}

// The fixture is the journal of a transaction that was killed half way. Inodes cannot be committed, so it has their paths.
func TestAJournalOfFormat1IsFinished(t *testing.T) {
	t.Parallel()
	const temporary = ".hutch-fixture-"
	s := newSite(t, files{
		"done": aFile + "new", temporary + "0": aFile + "old", "due\xff": aFile + "old", temporary + "1": aFile + "new",
		"tree": aDir, "tree/a": aFile + "old", "shut": aDir,
	})
	fixture, err := os.ReadFile("testdata/ready-1.json")
	text := strings.ReplaceAll(string(fixture), "$PROJECT", s.project)
	for _, rel := range append(slices.Collect(maps.Keys(s.read())), ".") {
		testenv.Check(t, unix.UtimesNano(s.at(rel), []unix.Timespec{{Sec: 1}, {Sec: 1}}))
		text = strings.ReplaceAll(text, `"$`+strings.ToValidUTF8(rel, "")+`"`, fmt.Sprint(s.stat(rel).Ino))
	}
	testenv.Check(t, err, os.Mkdir(s.journal, 0o700), os.WriteFile(filepath.Join(s.journal, readyFile), []byte(text), 0o600))
	s.recover()
	s.want("recovered", files{"done": aFile + "new", "due\xff": aFile + "new", "shut": "40555 "})

	for text, want := range map[string]string{`{"version": 2, "steps": 0}`: "use a newer hutch", `{"version": 1, "id": "x", "steps": [{}]}`: "is damaged"} {
		testenv.Check(t, layer.RemoveAll(s.journal), os.Mkdir(s.journal, 0o700), os.WriteFile(filepath.Join(s.journal, planFile), []byte(text), 0o600))
		if _, err := Recover(s.journal, ""); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func FuzzName(f *testing.F) {
	f.Add("a\xff\"\\\n\u202e")
	f.Fuzz(func(t *testing.T, text string) {
		var back name
		encoded, err := name(text).MarshalText()
		testenv.Check(t, err, back.UnmarshalText(encoded))
		if back != name(text) {
			t.Errorf("%q came back as %q", text, back)
		}
	})
}
