//go:build linux

package conformance_test

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// edits SEED COUNT makes random calls on a few names in the working directory, and prints how each ended and what is left.
func edits(args []string) error {
	random := rand.New(rand.NewPCG(uint64(number(args[0])), 1))
	one := func(words string) string {
		list := strings.Fields(words)
		return list[random.IntN(len(list))]
	}
	name := func() string {
		return one("./ ./ ./ ./ a/ a/ b/ a/b/ spare/ app/ app/conf/ app/../") + one("a b c a b c a/ a/. spare")
	}
	mode := func() uint32 { return 0o700 | random.Uint32N(0o100) }
	calls := []func(a, b string) error{
		func(a, _ string) error { return unix.Mkdir(a, mode()) },
		func(a, _ string) error { return unix.Rmdir(a) },
		func(a, _ string) error { return unix.Unlink(a) },
		func(a, _ string) error { return unix.Mknod(a, unix.S_IFREG|mode(), 0) },
		func(a, _ string) error { return unix.Symlink(one("a b c b/c a/"), a) },
		func(a, _ string) error { return unix.Chmod(a, mode()) },
		func(a, _ string) error { return unix.Truncate(a, random.Int64N(9)) },
		func(string, string) error { unix.Umask(random.IntN(0o100)); return nil },
		func(a, b string) error {
			return unix.Linkat(unix.AT_FDCWD, a, unix.AT_FDCWD, b, random.IntN(2)*unix.AT_SYMLINK_FOLLOW)
		},
		func(a, b string) error { return unix.Renameat2(unix.AT_FDCWD, a, unix.AT_FDCWD, b, random.UintN(3)) },
	}
	open := func(a, _ string) error {
		flags := random.IntN(3)
		for _, flag := range []int{unix.O_CREAT, unix.O_CREAT, unix.O_EXCL, unix.O_APPEND, unix.O_NOFOLLOW, unix.O_NONBLOCK} {
			flags |= flag * (random.IntN(3) / 2)
		}
		fd, err := unix.Open(a, flags, mode())
		if err == nil {
			now, _ := unix.FcntlInt(uintptr(fd), unix.F_GETFL, 0)
			fmt.Printf("%#x ", now&(unix.O_ACCMODE|unix.O_APPEND|unix.O_NONBLOCK))
			_, _ = unix.Write(fd, []byte("text"))
			err = unix.Close(fd)
		}
		return err
	}
	calls = append(calls, open, open, open)
	for range number(args[1]) {
		call, a, b := random.IntN(len(calls)), name(), name()
		fmt.Println(call, a, b, calls[call](a, b))
	}
	return filepath.WalkDir(".", func(name string, entry fs.DirEntry, err error) error {
		if base := filepath.Base(name); base == "keys" && entry.IsDir() {
			return fs.SkipDir
		} else if err != nil || base == ".env" || name == "." {
			return err
		}
		info, err := entry.Info()
		if err == nil && info.IsDir() {
			fmt.Println(name, info.Mode())
		} else if err == nil {
			fmt.Println(name, info.Mode(), info.Size())
		}
		return err
	})
}

// flips counts the changes of [flip].
var flips atomic.Int64

// flip keeps changing something in another thread, until the process ends.
func flip(change func(turn int)) {
	runtime.GOMAXPROCS(2)
	go func() {
		for turn := 0; ; turn++ {
			change(turn % 2)
			flips.Add(1)
		}
	}()
}

// raceNames WAY CALL ALLOWED GUARDED makes a call again and again, while a second thread changes what its name
// means: in memory, by a symbolic link, or by its directory's descriptor. It prints whether any call succeeded, and
// whether any gave the secret. The two names have one length and one last component.
func raceNames(args []string) error {
	way, call, names := args[0], args[1], args[2:]
	dir, name := unix.AT_FDCWD, []byte(names[0]+"\x00")
	switch way {
	case "memory":
		flip(func(turn int) {
			copy(name, names[turn])
			for range rand.IntN(2000) {
				spins.Add(1)
			}
		})
	case "link":
		name = []byte("way/" + filepath.Base(names[0]) + "\x00")
		if err := errors.Join(os.Symlink(filepath.Dir(names[0]), "way"), os.Symlink(filepath.Dir(names[1]), "other")); err != nil {
			return err
		}
		flip(func(int) { _ = unix.Renameat2(unix.AT_FDCWD, "way", unix.AT_FDCWD, "other", unix.RENAME_EXCHANGE) })
	case "descriptor":
		var dirs [2]int
		for i := range dirs {
			dirs[i], _ = unix.Open(filepath.Dir(names[i]), unix.O_PATH, 0)
		}
		dir, name = 100, []byte(filepath.Base(names[0])+"\x00")
		flip(func(turn int) { _ = unix.Dup3(dirs[turn], 100, 0) })
	}
	// On a busy machine the two threads may take turns, so only the calls between which the other has run count.
	done, secrets, contested, seen, began := 0, 0, 0, int64(0), time.Now()
	for (done == 0 || contested < 40 || time.Since(began) < 150*time.Millisecond) && time.Since(began) < 20*time.Second {
		if now := flips.Load(); now != seen {
			contested, seen = contested+1, now
		}
		text, err := callOn(call, dir, name)
		if strings.Contains(text, "secret") {
			secrets++
		}
		if err == nil {
			done++
		}
		if call == "unlink" || call == "rename" {
			_ = os.WriteFile(names[0], nil, 0o644)
		}
	}
	fmt.Println(done > 0, secrets > 0)
	return nil
}

var spins atomic.Int64

// callOn passes the name where it lies, which package unix would copy.
func callOn(call string, dir int, name []byte) (text string, err error) {
	cwd, fresh := unix.AT_FDCWD, []byte("fresh\x00")
	raw := func(number, c, d uintptr) (int, error) {
		result, _, errno := syscall.Syscall6(number, uintptr(dir), uintptr(unsafe.Pointer(&name[0])), c, d, 0, 0)
		if errno != 0 {
			return -1, errno
		}
		return int(result), nil
	}
	fd := -1
	switch call {
	case "read":
		fd, err = raw(unix.SYS_OPENAT, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_NOCTTY, 0)
	case "write":
		fd, err = raw(unix.SYS_OPENAT, unix.O_WRONLY|unix.O_CREAT|unix.O_TRUNC, 0o644)
	case "chmod":
		_, err = raw(unix.SYS_FCHMODAT, 0o777, 0)
	case "unlink":
		_, err = raw(unix.SYS_UNLINKAT, 0, 0)
	case "rename", "link":
		_ = os.Remove("fresh")
		_, err = raw(map[string]uintptr{"rename": unix.SYS_RENAMEAT2, "link": unix.SYS_LINKAT}[call], uintptr(cwd), uintptr(unsafe.Pointer(&fresh[0])))
		runtime.KeepAlive(fresh)
		content, _ := os.ReadFile("fresh")
		text = string(content)
	}
	if fd >= 0 {
		var data [256]byte
		n, _ := unix.Read(fd, data[:])
		text, err = string(data[:max(n, 0)]), unix.Close(fd)
	}
	return text, err
}

// holdParent PARENT traces a process and never waits for it, so that its death does not reach its own parent.
func holdParent(args []string) error {
	runtime.LockOSThread()
	parent := number(args[0])
	if _, _, errno := unix.Syscall6(unix.SYS_PTRACE, unix.PTRACE_SEIZE, uintptr(parent), 0, unix.PTRACE_O_TRACEEXIT, 0, 0); errno != unix.EPERM {
		return fmt.Errorf("a tracer that stops a process at its exit got %w", errno)
	}
	if err := unix.PtraceSeize(parent); err != nil {
		return err
	}
	return syscall.Exec("/bin/sleep", []string{"sleep", args[1]}, nil)
}

// flood SECONDS opens files from many threads, each of which may be left waiting at a FIFO.
func flood(args []string) error {
	for i := range 64 {
		go func() {
			for {
				fd, err := unix.Open([]string{"fifo", "/proc/self/stat", "new", "/dev/ptmx"}[i%4], []int{unix.O_WRONLY, 0, unix.O_CREAT, unix.O_RDWR}[i%4], 0o644)
				if err == nil && i%4 != 3 {
					_ = unix.Close(fd)
				}
			}
		}()
	}
	fmt.Println("flooding")
	time.Sleep(time.Duration(number(args[0])) * time.Second)
	return nil
}
