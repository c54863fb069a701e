package drafts

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/hutch-sandbox/hutch/internal/testenv"
)

func (tr *trial) refuses(use Use, words string) {
	tr.Helper()
	if d, err := Begin(tr.Context(), tr.name, use); err == nil {
		d.Close()
		tr.Errorf("%v was accepted", use)
	} else if !strings.Contains(err.Error(), words) {
		tr.Errorf("the error is %q, want %q in it", err, words)
	}
}

func TestNamesAreChecked(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"", ".", "..", "../x", "a/b", ".hidden", "-f", "a b", "a\n", "é", strings.Repeat("n", 101)} {
		_, err := Begin(t.Context(), name, Use{Grants: []Grant{{Name: t.TempDir()}}})
		if !errors.Is(err, ErrName) || !errors.Is(Discard(t.Context(), name), ErrName) {
			t.Errorf("%q gives %v", name, err)
		}
	}
}

func TestOneHolderAtATime(t *testing.T) {
	tr := newTrial(t, "true")
	d := tr.begin()
	defer d.Close()
	tr.sh(tr.upper, "echo n >n")
	tr.want("A n")
	impatient, cancel := context.WithCancelCause(t.Context())
	cancel(ErrBusy) // as the end of the wait does
	if err := Discard(impatient, tr.name); !errors.Is(err, ErrBusy) || !strings.Contains(err.Error(), "a sandbox of process "+strconv.Itoa(os.Getpid())) {
		t.Errorf("discarding a draft in use gives %v", err)
	}
	done := make(chan error)
	go func() { done <- Discard(t.Context(), tr.name) }()
	d.Close()
	testenv.Check(t, <-done)
	if _, err := Inspect(t.Context(), tr.name); !errors.Is(err, ErrNotFound) {
		t.Errorf("a discarded draft gives %v", err)
	}
}

func TestBeginningAndDiscardingAtOnce(t *testing.T) {
	tr := newTrial(t, "true")
	var all sync.WaitGroup
	for range 4 {
		all.Go(func() {
			for range 5 {
				d, err := Begin(t.Context(), tr.name, tr.use())
				if err == nil {
					err = os.WriteFile(d.Layers()[0].Upper+"/n", nil, 0o644)
					d.Close()
				}
				if err == nil {
					err = Discard(t.Context(), tr.name)
				}
				if err != nil && !errors.Is(err, ErrBusy) && (d == nil || !errors.Is(err, ErrNotFound)) {
					t.Error(err)
				}
			}
		})
	}
	all.Wait()
}

func TestLaterRunsMustFit(t *testing.T) {
	tr := newTrial(t, "mkdir -p p/sub q")
	use := func(dir, image string) Use {
		return Use{Grants: []Grant{{Name: filepath.Join(tr.host, dir)}}, Image: Image{Name: image, ID: image}}
	}
	tr.refuses(Use{}, "no such draft")
	for i, u := range []Use{use("p", ""), use("p/sub", "one"), use("q", ""), {}} {
		d, err := Begin(t.Context(), tr.name, u)
		testenv.Check(t, err)
		if got, want := len(d.Layers()), 1+i/2; got != want {
			t.Errorf("run %d has %d layers, want %d", i, got, want)
		}
		d.Abandon()
		if i == 0 { // which removes a new draft, and no other
			tr.refuses(Use{}, "no such draft")
			d, err = Begin(t.Context(), tr.name, u)
			testenv.Check(t, err)
			d.Close()
		}
	}
	tr.refuses(use(".", ""), "cannot grow to")
	tr.refuses(use("p", "two"), "lies over the image one")
}

func TestReplacedProjectIsNoticed(t *testing.T) {
	tr := newTrial(t, "true")
	if stat, err := identify(tr.host); err != nil || born(stat) == 0 {
		testenv.Lacks(t, "a file system with times of birth")
	}
	tr.act("draft echo n >n", "end", "host rmdir $HOST; mkdir -m 700 $HOST")
	tr.want("A! n")
	tr.refuses(tr.use(), "has been replaced")
}

func TestGrantedFileFollowsTheHostUntilItIsChanged(t *testing.T) {
	tr := newTrial(t, "echo one >f")
	run := func(script string) {
		d, err := Begin(t.Context(), tr.name, Use{Grants: []Grant{{Name: tr.host + "/f", File: true}}})
		testenv.Check(t, err)
		defer d.Close()
		tr.sh(filepath.Dir(d.Layers()[0].Upper), script)
	}
	run("grep one upper")
	tr.sh(tr.host, "echo two >new; mv new f")
	tr.want("")
	run("grep two upper; echo mine >upper")
	tr.want("M .")
	tr.sh(tr.host, "echo three >f")
	run("grep mine upper")
	tr.want("M! .")
}

func TestCrashIsToldFromAKill(t *testing.T) {
	tr := newTrial(t, "true")
	for _, boot := range []string{bootID(), "an-earlier-boot"} {
		d := tr.begin()
		d.holder.boot = boot
		testenv.Check(t, d.holder.write(d.lock))
		d.release()
		d, err := Inspect(t.Context(), tr.name)
		testenv.Check(t, err)
		if h := d.History(); h.Running || h.Crashed != (boot != bootID()) {
			t.Errorf("after boot %s the history is %+v", boot, h)
		}
	}
}

func TestNewerAndDamagedDrafts(t *testing.T) {
	tr := newTrial(t, "true")
	tr.act("draft echo n >n")
	dir := filepath.Dir(filepath.Dir(tr.upper))
	tr.sh(dir, `echo '{"version": 2, "grants": 7}' >draft.json`)
	tr.refuses(tr.use(), "use the newer hutch")
	if err := Discard(t.Context(), tr.name); err == nil {
		t.Error("a newer draft was discarded")
	}
	tr.sh(dir, ": >draft.json")
	tr.refuses(tr.use(), "is damaged")
	trash := filepath.Join(filepath.Dir(dir), ".left-by-a-kill")
	testenv.Check(t, os.Mkdir(trash, 0), Discard(t.Context(), tr.name))
	for _, name := range []string{dir, trash} {
		if _, err := os.Lstat(name); err == nil {
			t.Errorf("%s is still there", name)
		}
	}
}

// A real run wrote the fixture, which must never change. Only what tied it to one directory was taken out.
func TestFormat1(t *testing.T) {
	tr := newTrial(t, "true")
	fixture, err := filepath.Abs("testdata/format1.tar.gz")
	testenv.Check(t, err)
	tr.sh(tr.host, "tar --xattrs -xf "+fixture+"; sed -i s,/tmp/fixture/project,$HOST/project,g draft/draft.json")
	d, err := locate(tr.name)
	testenv.Check(t, err, os.MkdirAll(filepath.Dir(d.Dir), 0o700))
	tr.sh(tr.host, "mv draft "+d.Dir)
	tr.want("A added, M! both, D deleted, M modified, A opaque/new, D opaque/old")
	if names, _ := Names(); !slices.Contains(names, tr.name) {
		t.Errorf("the drafts are %v", names)
	}
}

func FuzzBases(f *testing.F) {
	f.Add(bases{{0, "a"}: {}, {1, "\xff/b"}: {flags: existed | whole, mode: 0o644, stamp: stamp{1 << 63, 2, -3, 4}, digest: digest{5}, twin: stamp{6, 7, 8, 9}}}.encode())
	f.Add([]byte("\x00\xfe\xff\xff\xff\x0f"))
	f.Fuzz(func(t *testing.T, text []byte) {
		all, err := decodeBases(text)
		if err != nil {
			return
		}
		if again, err := decodeBases(all.encode()); err != nil || !maps.Equal(all, again) {
			t.Errorf("%v came back as %v, %v", all, again, err)
		}
	})
}
