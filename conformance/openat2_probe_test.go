//go:build linux

package conformance_test

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/broker"
	"github.com/hutch-sandbox/hutch/internal/sys/procfs"
)

// openat2Probe KIND ARG... calls openat2, from the working directory.
func openat2Probe(args []string) error {
	return map[string]func([]string) error{
		"open": openEach, "random": openAtRandom, "malformed": openMalformed, "self": openSelf, "opener": openOpener,
		"flip": flipMode, "fifo": openFIFO, "restrict": restrictSelf, "execute": writeAndExecute, "kill": killOpener,
		"ask": askForOpenat2, "crowd": openInACrowd,
	}[args[0]](args[1:])
}

// openat2 tries again when a rename elsewhere on the machine has made the kernel unsure of "..".
func openat2(dir int, name string, flags, mode, resolve uint64) (int, error) {
	for {
		if fd, err := unix.Openat2(dir, name, &unix.OpenHow{Flags: flags, Mode: mode, Resolve: resolve}); err != unix.EAGAIN {
			return fd, err
		}
	}
}

// outcome closes what a call has opened, and says how it went.
func outcome(fd int, err error) string {
	if errno, failed := errors.AsType[unix.Errno](err); failed {
		return unix.ErrnoName(errno)
	}
	_ = unix.Close(fd)
	return "ok"
}

// openEach FLAGS MODE NAME... prints the outcome for each name.
func openEach(args []string) error {
	var outcomes []string
	for _, name := range args[2:] {
		outcomes = append(outcomes, outcome(openat2(unix.AT_FDCWD, name, uint64(number(args[0])), uint64(number(args[1])), 0)))
	}
	fmt.Println(strings.Join(outcomes, " "))
	return nil
}

// askForOpenat2 prints the outcomes of the ways in which libraries test for the call, and of GNU tar's use of it.
func askForOpenat2([]string) error {
	_, _, errno := unix.Syscall6(unix.SYS_OPENAT2, 0, 0, 0, 0, 0, 0)
	fmt.Println(
		outcome(-1, errno),
		outcome(openat2(unix.AT_FDCWD, ".", 0, 0, 0)),
		outcome(openat2(unix.AT_FDCWD, ".", unix.O_PATH|unix.O_CLOEXEC, 0, unix.RESOLVE_NO_SYMLINKS|unix.RESOLVE_IN_ROOT)),
		outcome(openat2(unix.AT_FDCWD, ".", unix.O_PATH|unix.O_DIRECTORY|unix.O_NOFOLLOW, 0, unix.RESOLVE_BENEATH)),
	)
	return nil
}

// openTree is what openAtRandom needs.
const openTree = `mkdir -p f in/dir/deep; echo outer > file; cd in; echo inner > file; echo deep > dir/file
	ln -s file link; ln -s dir dirlink; ln -s ../file up; ln -s loop loop; ln -s absent dangling; ln -s "$PWD/file" absolute; ln -s /file rooted`

func pick[T any](random *rand.Rand, values ...T) T { return values[random.IntN(len(values))] }

// openAtRandom COUNT makes seeded calls, and prints all that can be seen of each one's result.
func openAtRandom(args []string) error {
	top, _ := os.Getwd()
	dir, _ := unix.Open("in", unix.O_PATH, 0)
	file, _ := unix.Open("file", unix.O_RDONLY, 0)
	if err := os.Chdir("in"); err != nil {
		return err
	}
	random := rand.New(rand.NewPCG(15, 2))
	sometimes := func(bits ...uint64) (chosen uint64) {
		for _, bit := range bits {
			chosen |= pick(random, bit, 0, 0, 0, 0, 0)
		}
		return chosen
	}
	for range number(args[0]) {
		from := pick(random, dir, dir, dir, unix.AT_FDCWD, unix.AT_FDCWD, unix.AT_FDCWD, file, 999)
		name := pick(random, "", "./", "..", "file", "file/", "dir", "dir/", "dir/file", "dir/deep/../../file", "../file", "../in/file",
			"link", "dirlink/file", "dirlink/", "up", "loop", "dangling", "absolute", "rooted", "new", "dir/new", "absent/new",
			top+"/in/file", strings.Repeat("x", 300))
		flags := sometimes(unix.O_CLOEXEC, unix.O_NOFOLLOW, unix.O_DIRECTORY) | pick[uint64](random,
			unix.O_RDONLY, unix.O_RDONLY|unix.O_NONBLOCK, unix.O_PATH, unix.O_PATH, unix.O_RDWR|unix.O_APPEND, unix.O_WRONLY|unix.O_TRUNC,
			unix.O_WRONLY|unix.O_CREAT, unix.O_RDWR|unix.O_CREAT|unix.O_EXCL, unix.O_RDWR|unix.O_TMPFILE, unix.O_PATH|unix.O_RDWR, 1<<60)
		var mode uint64
		if flags&(unix.O_CREAT|unix.O_TMPFILE&^unix.O_DIRECTORY) != 0 || random.IntN(30) == 0 {
			mode = pick[uint64](random, 0o666, 0o777, 0o1640)
		}
		resolve := sometimes(unix.RESOLVE_NO_SYMLINKS, unix.RESOLVE_NO_MAGICLINKS) | pick[uint64](random, 0, unix.RESOLVE_BENEATH, unix.RESOLVE_IN_ROOT)
		if name == "rooted" || name == "absolute" || filepath.IsAbs(name) { // the root and its mounts differ in a sandbox
			if name == "rooted" && resolve&(unix.RESOLVE_BENEATH|unix.RESOLVE_IN_ROOT) == 0 {
				resolve |= unix.RESOLVE_IN_ROOT
			}
		} else {
			resolve |= sometimes(unix.RESOLVE_NO_XDEV)
		}
		if flags&unix.O_PATH != 0 && !strings.Contains(name, "/") {
			flags &^= unix.O_NOFOLLOW // a link itself cannot be opened in a sandbox
		}
		unix.Umask(pick(random, 0, 0o022, 0o077))
		fd, err := openat2(from, name, flags, mode, resolve)
		fmt.Printf("%v %.30q %#x %#o %#x: %s", from == dir, strings.TrimPrefix(name, top), flags, mode, resolve, describeOpen(top, fd, flags))
		fmt.Println(outcome(fd, err))
		for _, made := range []string{"new", "dir/new", "absent"} {
			_ = os.Remove(made)
		}
	}
	return nil
}

func describeOpen(top string, fd int, asked uint64) string {
	var stat unix.Stat_t
	if unix.Fstat(fd, &stat) != nil {
		return ""
	}
	name := "nameless"
	_ = filepath.WalkDir(top, func(found string, _ fs.DirEntry, _ error) error {
		var other unix.Stat_t
		if unix.Lstat(found, &other) == nil && other.Ino == stat.Ino {
			name = strings.TrimPrefix(found, top)
		}
		return nil
	})
	onExec, _ := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0)
	flags, _ := unix.FcntlInt(uintptr(fd), unix.F_GETFL, 0)
	if asked&unix.O_PATH != 0 { // in a sandbox it is open for reading
		flags = 0
	}
	return fmt.Sprintf("%q, mode %#o, empty %v, flags %#x %d ", name, stat.Mode, stat.Size == 0, flags, onExec)
}

// openMalformed prints the outcome of calls whose addresses and sizes are odd, and of one with no descriptor left.
func openMalformed([]string) error {
	page := os.Getpagesize()
	memory, err := unix.Mmap(-1, 0, 3*page, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE)
	if err != nil {
		return err
	}
	copy(memory, strings.Repeat("x", page))
	copy(memory[2*page-2:], "f\x00")
	memory[page+100] = 1
	long := uintptr(unsafe.Pointer(&memory[0]))
	how, end, here := long+uintptr(page), long+uintptr(2*page), unix.AT_FDCWD
	if err := unix.MunmapPtr(unsafe.Pointer(&memory[2*page]), uintptr(page)); err != nil {
		return err
	}
	for _, c := range [][3]uintptr{
		{end - 2, how, 24}, {end - 2, how, 64}, {end - 2, how, 128}, {end - 2, how, 23}, {end - 2, how, bad},
		{end - 2, 0, 24}, {end - 2, bad, 24}, {end - 2, end - 16, 24}, {0, how, 24}, {bad, how, 24}, {long, how, 24},
	} {
		fd, _, errno := unix.Syscall6(unix.SYS_OPENAT2, uintptr(here), c[0], c[1], c[2], 0, 0)
		if errno == 0 {
			fmt.Println(outcome(int(fd), nil))
		} else {
			fmt.Println(outcome(-1, errno))
		}
	}
	err = unix.Setrlimit(unix.RLIMIT_NOFILE, &unix.Rlimit{Cur: 3, Max: 3})
	fmt.Println(outcome(openat2(here, "f", 0, 0, 0)))
	return err
}

// openSelf NAME... says for each name whether openat2 and openat find the same file. Descriptor 40 is a directory.
func openSelf(names []string) error {
	runtime.LockOSThread()
	dir, _ := unix.Open(".", unix.O_DIRECTORY, 0)
	if err := unix.Dup3(dir, 40, 0); err != nil {
		return err
	}
	for _, name := range names {
		var stats [2]unix.Stat_t
		plain, plainErr := unix.Open(name, unix.O_RDONLY, 0)
		fd, err := openat2(unix.AT_FDCWD, name, unix.O_RDONLY, 0, 0)
		_, _ = unix.Fstat(plain, &stats[0]), unix.Fstat(fd, &stats[1])
		if err == unix.ENOSYS && plainErr == unix.EACCES { // the broker leaves a refusal in /proc to openat
			continue
		}
		if err != plainErr || stats[0].Ino != stats[1].Ino {
			return fmt.Errorf("%s: openat gives inode %d (%w), and openat2 %d (%w)", name, stats[0].Ino, plainErr, stats[1].Ino, err)
		}
	}
	return nil
}

// findOpener gives the process that has opened a file for this one.
func findOpener() (int, error) {
	if _, err := openat2(unix.AT_FDCWD, ".", unix.O_DIRECTORY, 0, 0); err != nil {
		return 0, err
	}
	for _, pid := range procfs.Children(os.Getppid()) {
		if name, _ := os.ReadFile(procFile(pid, "comm")); string(name) == "hutch-opener\n" {
			return pid, nil
		}
	}
	return 0, errors.New("there is no opener")
}

// openOpener fails if it can open a file of the opener's in /proc with openat2, and cannot with openat.
func openOpener([]string) error {
	pid, err := findOpener()
	if err != nil {
		return err
	}
	for _, file := range strings.Fields("mem maps environ auxv fd fd/8 fdinfo/7 exe cwd root/.") {
		for _, name := range []string{procFile(pid, file), procFile(pid, fmt.Sprintf("task/%d/%s", pid, file)), "/proc/./self/" + file} {
			var stats [2]unix.Stat_t
			plain, _ := unix.Open(name, unix.O_RDONLY, 0)
			fd, err := openat2(unix.AT_FDCWD, name, unix.O_RDONLY, 0, 0)
			_, _ = unix.Fstat(plain, &stats[0]), unix.Fstat(fd, &stats[1])
			mine, _ := os.Readlink("/proc/self/fd/" + strconv.Itoa(fd))
			if err == nil && stats[0].Ino != stats[1].Ino && !strings.HasPrefix(mine, procFile(os.Getpid(), "")) {
				return fmt.Errorf("%s opens %s", name, mine)
			}
		}
	}
	return nil
}

// killOpener kills the opener, and opens a file once it has gone.
func killOpener([]string) error {
	pid, err := findOpener()
	if err != nil {
		return err
	}
	for unix.Kill(pid, unix.SIGKILL) == nil { // harmless: it runs only in a pid namespace, and has checked the parent and the name
		time.Sleep(time.Millisecond)
	}
	_, err = openat2(unix.AT_FDCWD, ".", unix.O_DIRECTORY, 0, 0)
	return err
}

// flipMode BIT makes files while another thread sets and clears a bit of their mode. It goes on until it has
// seen many calls go each way, and prints how many files have the bit.
func flipMode(args []string) error {
	const enough, most = 100, 20000
	bit, how := uint64(number(args[0])), &unix.OpenHow{Flags: unix.O_CREAT | unix.O_WRONLY, Mode: 0o755}
	runtime.GOMAXPROCS(2)
	go func() {
		for {
			atomic.StoreUint64(&how.Mode, atomic.LoadUint64(&how.Mode)^bit)
		}
	}()
	var plain, marked, refused int
	for i := 0; i < most && min(plain, marked+refused) < enough; i++ {
		var stat unix.Stat_t
		fd, err := unix.Openat2(unix.AT_FDCWD, strconv.Itoa(i), how)
		switch {
		case err == unix.EPERM:
			refused++
		case err != nil || unix.Fstat(fd, &stat) != nil:
			return fmt.Errorf("make a file: %w", err)
		case uint64(stat.Mode)&bit != 0:
			marked++
		default:
			plain++
		}
		_ = unix.Close(fd)
	}
	fmt.Printf("plain: %d\nmarked: %d\nrefused: %d\n", plain, marked, refused)
	return nil
}

// openFIFO HOW opens "fifo", which blocks: from both of its "ends", until a "signal" comes, or as it "exits".
func openFIFO(args []string) error {
	blocks := func(flags uint64) error {
		_, err := openat2(unix.AT_FDCWD, "fifo", flags, 0, 0)
		return err
	}
	done := make(chan error, 2)
	thread := make(chan int)
	go func() {
		runtime.LockOSThread()
		thread <- unix.Gettid()
		done <- blocks(unix.O_RDONLY)
	}()
	reader := <-thread
	time.Sleep(200 * time.Millisecond) // most likely it has blocked by now, and if not, the rest holds all the same
	switch args[0] {
	case "exits":
		return nil
	case "signal":
		arrived := make(chan os.Signal, 1)
		signal.Notify(arrived, unix.SIGUSR1)
		if err := unix.Tgkill(os.Getpid(), reader, unix.SIGUSR1); err != nil { // harmless: its own thread
			return err
		}
		<-arrived
	}
	return errors.Join(blocks(unix.O_WRONLY), <-done)
}

// openInACrowd blocks one more reader on "fifo" than there can be openers, and prints the first outcome.
func openInACrowd([]string) error {
	done := make(chan string)
	for range broker.MaxOpeners + 1 {
		go func() { done <- outcome(openat2(unix.AT_FDCWD, "fifo", unix.O_RDONLY, 0, 0)) }()
	}
	fmt.Println(<-done)
	_, err := unix.Open("fifo", unix.O_RDWR, 0)
	for range broker.MaxOpeners {
		if got := <-done; got != "ok" {
			return fmt.Errorf("a blocked call gives %s", got)
		}
	}
	return err
}

// restrictSelf COMMAND... forbids itself to write to files, and runs a command.
func restrictSelf(argv []string) error {
	runtime.LockOSThread()
	rights := uint64(unix.LANDLOCK_ACCESS_FS_WRITE_FILE)
	ruleset, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&rights)), 8, 0)
	if errno == 0 {
		_ = unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
		_, _, errno = unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, ruleset, 0, 0)
	}
	if errno != 0 {
		return errno
	}
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	return cmd.Run()
}

// writeAndExecute runs scripts the moment that it has written them, while other threads open files too.
func writeAndExecute([]string) error {
	var others sync.WaitGroup
	var failed atomic.Bool
	for range 8 {
		others.Go(func() {
			for range 50 {
				if outcome(openat2(unix.AT_FDCWD, ".", unix.O_PATH|unix.O_DIRECTORY|unix.O_CLOEXEC, 0, 0)) != "ok" {
					failed.Store(true)
				}
			}
		})
	}
	for i := range 30 {
		name := "./script" + strconv.Itoa(i)
		fd, err := openat2(unix.AT_FDCWD, name, unix.O_CREAT|unix.O_EXCL|unix.O_WRONLY, 0o755, 0)
		if err == nil {
			_, _ = unix.Write(fd, []byte("#!/bin/sh\n"))
			err = errors.Join(unix.Close(fd), exec.Command(name).Run())
		}
		if err != nil {
			return err
		}
	}
	if others.Wait(); failed.Load() {
		return errors.New("another thread's call failed")
	}
	return nil
}

// takeListener gives every thread a filter that allows all calls, and has a listener.
func takeListener() error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	const flags = unix.SECCOMP_FILTER_FLAG_NEW_LISTENER | unix.SECCOMP_FILTER_FLAG_TSYNC | unix.SECCOMP_FILTER_FLAG_TSYNC_ESRCH
	filter := &unix.SockFprog{Len: 1, Filter: &unix.SockFilter{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ALLOW}}
	_ = unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
	if _, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(filter))); errno != 0 {
		return errno
	}
	return nil
}
