//go:build linux

package drafted

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// makeCalls prints the outcome of each argument, which is a verb of [call] with its operands.
func makeCalls(args []string) {
	for _, arg := range args {
		fmt.Print(call(strings.Fields(arg)...), " ")
	}
}

// call makes one system call, with no library between that would do without it, and gives "ok" or its errno's name.
func call(words ...string) string {
	err := errorOf(words[0], words[1], words[len(words)-1])
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return unix.ErrnoName(errno)
	}
	return "ok"
}

func errorOf(verb, name, operand string) error {
	octal, _ := strconv.ParseUint(operand, 8, 32)
	number := uint32(octal)
	write := func(fd int, err error) error {
		if err == nil {
			_, err = unix.Write(fd, []byte(operand))
			_ = unix.Close(fd)
		}
		return err
	}
	switch verb {
	case "write":
		return write(unix.Open(name, unix.O_WRONLY|unix.O_CREAT|unix.O_TRUNC, 0o666))
	case "append":
		return write(unix.Open(name, unix.O_RDWR|unix.O_APPEND, 0))
	case "append2":
		return write(unix.Openat2(unix.AT_FDCWD, name, &unix.OpenHow{Flags: unix.O_WRONLY | unix.O_APPEND}))
	case "create":
		return write(unix.Open(name, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL, number))
	case "create2":
		return write(unix.Openat2(unix.AT_FDCWD, name, &unix.OpenHow{Flags: unix.O_WRONLY | unix.O_CREAT, Mode: octal}))
	case "truncate":
		return unix.Truncate(name, int64(number))
	case "reserve": // by an ioctl of that number
		fd, _ := unix.Open(name, unix.O_WRONLY, 0)
		const request, lengthAt = 0x40305800, 16
		var space [48]byte // struct space_resv
		space[lengthAt] = 1
		return unix.IoctlSetString(fd, uint(request|number), string(space[:]))
	case "chmod":
		return unix.Chmod(name, number)
	case "fchmod":
		fd, _ := unix.Open(name, unix.O_RDONLY, 0)
		return unix.Fchmod(fd, number)
	case "chown":
		return unix.Lchown(name, int(number), int(number))
	case "touch":
		return unix.UtimesNanoAt(unix.AT_FDCWD, name, make([]unix.Timespec, 2), unix.AT_SYMLINK_NOFOLLOW)
	case "mkdir":
		return unix.Mkdir(name, 0o777)
	case "mknod":
		return unix.Mknod(name, number, int(unix.Mkdev(1, 3)))
	case "rmdir":
		return unix.Rmdir(name)
	case "unlink":
		return unix.Unlink(name)
	case "purge":
		return os.RemoveAll(name)
	case "symlink":
		return unix.Symlink(operand, name)
	case "link":
		return unix.Link(name, operand)
	case "rename":
		return unix.Rename(name, operand)
	case "rename-new":
		return unix.Renameat2(unix.AT_FDCWD, name, unix.AT_FDCWD, operand, unix.RENAME_NOREPLACE)
	case "exchange":
		return unix.Renameat2(unix.AT_FDCWD, name, unix.AT_FDCWD, operand, unix.RENAME_EXCHANGE)
	case "chdir":
		return unix.Chdir(name)
	case "become":
		return errors.Join(syscall.Setgroups([]int{int(number)}), syscall.Setgid(int(number)), syscall.Setuid(int(number)))
	}
	panic(verb)
}

// A snapshot describes each file beneath a directory, by its name there.
type snapshot map[string]state

type state struct {
	mode    fs.FileMode
	content string // or a link's target
	twin    string // the first name of the same file
}

// take reads a tree that is the caller's own, and so also files that nobody may read. That copies them up.
func take(top string) snapshot {
	all, first := snapshot{}, map[uint64]string{}
	err := filepath.WalkDir(top, func(path string, _ fs.DirEntry, err error) error {
		if err != nil || path == top {
			return err
		}
		info, err := os.Lstat(path)
		if err != nil {
			return err
		}
		name, _ := filepath.Rel(top, path)
		s := state{mode: info.Mode(), twin: name}
		if stat := info.Sys().(*syscall.Stat_t); info.Mode().IsRegular() && stat.Nlink > 1 {
			if first[stat.Ino] == "" {
				first[stat.Ino] = name
			}
			s.twin = first[stat.Ino]
		}
		switch {
		case s.mode.Type() == fs.ModeSymlink:
			s.content, err = os.Readlink(path)
		case s.mode.IsRegular():
			s.content, err = read(path, s.mode)
		}
		all[name] = s
		return err
	})
	if err != nil {
		panic(err)
	}
	return all
}

func read(name string, mode fs.FileMode) (string, error) {
	if mode&0o400 == 0 {
		_ = os.Chmod(name, mode|0o400)
		defer func() { _ = os.Chmod(name, mode) }()
	}
	data, err := os.ReadFile(name)
	return string(data), err
}

func (s snapshot) names() []string { return slices.Sorted(maps.Keys(s)) }

func (s snapshot) String() string {
	var text strings.Builder
	for _, name := range s.names() {
		fmt.Fprintf(&text, "%s %v %q %s\n", name, s[name].mode, s[name].content, strings.TrimPrefix(s[name].twin, name))
	}
	return text.String()
}
