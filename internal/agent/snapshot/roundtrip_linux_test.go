package snapshot

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"strings"
	"sync"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/sys/fds"
	"github.com/hutch-sandbox/hutch/internal/testenv"
)

// grow fills a home with files of every kind that a snapshot keeps.
func grow(t testing.TB, home string, seed byte, count int) {
	source := rand.NewChaCha8([32]byte{seed})
	random := rand.New(source)
	noise := func(size int) []byte {
		data := make([]byte, size)
		_, _ = source.Read(data)
		return data
	}
	dirs, all, leaves := []string{home}, []string{home}, []string{}
	for i := range count {
		stem := []string{"a", "-", "\xff\xfe", "new\nline", ".wh.", "é", strings.Repeat("n", 100)}[random.IntN(7)]
		name := fmt.Sprint(dirs[random.IntN(len(dirs))], "/", stem, i)
		switch kind := random.IntN(10); {
		case kind < 2:
			testenv.Check(t, os.Mkdir(name, 0o700))
			dirs, all = append(dirs, name), append(all, name)
			continue
		case kind == 2:
			testenv.Check(t, os.Symlink([]string{"..", "missing/\xff", name}[random.IntN(3)], name))
		case kind == 3:
			testenv.Check(t, unix.Mkfifo(name, 0o600))
		case kind == 4 && len(leaves) > 0:
			testenv.Check(t, os.Link(leaves[random.IntN(len(leaves))], name))
		case kind == 5:
			file, err := os.Create(name)
			testenv.Check(t, err)
			for range random.IntN(4) {
				_, err := file.WriteAt(noise(1+random.IntN(9000)), random.Int64N(1<<(10+random.IntN(31))))
				testenv.Check(t, err)
			}
			testenv.Check(t, file.Truncate([]int64{5000, 1 << 20, 1 << 40}[random.IntN(3)]), file.Close())
		default:
			sizes := []int{0, 1, 100, 4096, 5000, maxData, maxData + 1, maxRecords + 7}
			testenv.Check(t, os.WriteFile(name, noise(sizes[random.IntN(len(sizes))]), 0o600))
		}
		leaves, all = append(leaves, name), append(all, name)
	}
	for _, name := range all {
		if random.IntN(4) == 0 {
			_ = unix.Lsetxattr(name, "user.note", noise(random.IntN(20)), 0) // only files and directories have any
		}
	}
	for i := len(all) - 1; i >= 0; i-- {
		when := unix.Timespec{Sec: random.Int64N(1<<31) - 1000, Nsec: random.Int64N(1e9)}
		testenv.Check(t, unix.UtimesNanoAt(unix.AT_FDCWD, all[i], []unix.Timespec{when, when}, unix.AT_SYMLINK_NOFOLLOW))
		if info, _ := os.Lstat(all[i]); info.Mode()&os.ModeSymlink == 0 {
			testenv.Check(t, unix.Chmod(all[i], []uint32{0, 0o200, 0o400, 0o500, 0o644, 0o755, 0o1777}[random.IntN(7)]))
		}
	}
}

func socketPair(t *testing.T) (ends [2]net.Conn) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	testenv.Check(t, err)
	for i, fd := range pair {
		ends[i], err = fds.Conn(fd)
		testenv.Check(t, err)
		t.Cleanup(func() { _ = ends[i].Close() })
	}
	return ends
}

// copyBySockets goes as [Copy] does, and so by splicing.
func copyBySockets(t *testing.T, from, to *Files) error {
	source, target := socketPair(t), socketPair(t)
	var agents sync.WaitGroup
	defer agents.Wait()
	defer func() { _ = source[1].Close() }()
	agents.Go(func() { send(from, source[0]) })
	agents.Go(func() { conclude(target[0], to.restore(target[0])) })
	return feed(target[1], source[1])
}

func TestAnyTreeComesBackAsItWas(t *testing.T) {
	for seed := range byte(12) {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			source, stored, forked := newHome(t), newHome(t), newHome(t)
			grow(t, source, seed, 60)
			testenv.Check(t, os.Mkdir(forked+"/fresh", 0o700))
			grow(t, forked+"/fresh", seed+100, 10) // none of which may be left
			want := list(t, source)
			testenv.Check(t, filesIn(t, stored).restore(bytes.NewReader(saved(t, source))))
			testenv.Check(t, copyBySockets(t, filesIn(t, source), filesIn(t, forked)))
			for _, home := range []string{source, stored, forked} {
				wantSame(t, list(t, home), want)
			}
		})
	}
}

func TestHolesTakeNoRoom(t *testing.T) {
	source, target := newHome(t), newHome(t)
	file, err := os.Create(source + "/sparse")
	testenv.Check(t, err)
	_, err = file.WriteAt([]byte("middle"), 1<<39)
	testenv.Check(t, err, file.Truncate(1<<40), file.Close())
	stream := saved(t, source)
	var s unix.Stat_t
	testenv.Check(t, filesIn(t, target).restore(bytes.NewReader(stream)), unix.Stat(target+"/sparse", &s))
	if len(stream) > 4<<20 || s.Blocks*512 > 4<<20 || s.Size != 1<<40 {
		t.Errorf("the stream has %d bytes, and the file %d in %d blocks", len(stream), s.Size, s.Blocks)
	}
}

func TestDepthIsKeptUpToTheLimit(t *testing.T) {
	t.Setenv("TMPDIR", "/dev/shm") // a disk may take seconds to remove so many directories
	source, target := newHome(t), newHome(t)
	testenv.Check(t, os.WriteFile(source+"/top", []byte("linked"), 0o600))
	dir, err := unix.Open(source, unix.O_PATH|unix.O_CLOEXEC, 0)
	for range maxDepth {
		testenv.Check(t, err, unix.Mkdirat(dir, "d", 0o700))
		parent := dir
		dir, err = unix.Openat(parent, "d", unix.O_PATH|unix.O_CLOEXEC, 0)
		fds.CloseAll(parent)
	}
	defer fds.CloseAll(dir)
	testenv.Check(t, err, unix.Linkat(unix.AT_FDCWD, source+"/top", dir, "bottom", 0))
	testenv.Check(t, copyBySockets(t, filesIn(t, source), filesIn(t, target)))
	var top unix.Stat_t
	if err := unix.Stat(target+"/top", &top); err != nil || top.Nlink != 2 {
		t.Errorf("the file at the bottom was not linked: %+v, %v", top, err)
	}

	testenv.Check(t, unix.Mkdirat(dir, "d", 0o700))
	wantError(t, filesIn(t, source).save(io.Discard), "at most 4096 directories")
}

// testdata/format1.snapshot was made by the first release that had snapshots. Never make it again.
func TestRestoresEveryFormat(t *testing.T) {
	stream, err := os.ReadFile("testdata/format1.snapshot")
	want, unread := os.ReadFile("testdata/format1.txt")
	testenv.Check(t, err, unread)
	top := newHome(t)
	files := new(Files)
	defer files.close()
	for _, dir := range []string{Home, Temp, Image, "image/merged", "image/opaque"} {
		testenv.Check(t, os.Mkdir(top+"/"+dir, 0o700))
	}
	for _, name := range []string{"removed", "merged/kept", "opaque/hidden"} {
		old := []unix.Timespec{{Sec: 1}, {Sec: 1}}
		testenv.Check(t, os.WriteFile(top+"/image/"+name, nil, 0o600), unix.UtimesNano(top+"/image/"+name, old))
	}
	for _, tree := range []string{Home, Temp, Image} {
		testenv.Check(t, files.Open(Tree{Name: tree}, top+"/"+tree))
	}
	files.Trees[2].Upper = files.Trees[2].Dir
	testenv.Check(t, files.restore(bytes.NewReader(stream)))
	wantSame(t, list(t, top+"/home")+list(t, top+"/tmp")+list(t, top+"/image"), string(want))
}
