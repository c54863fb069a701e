//go:build linux

package guestfs

import (
	"io"
	"io/fs"
	"net/http"
	"os"
	"path"
	"slices"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/agent/rpc"
)

var (
	errNotRegular = rpc.Refuse(http.StatusBadRequest, "it is not a regular file")
	errKernels    = rpc.Refuse(http.StatusForbidden, "it is one of the kernel's files, such as those of /proc and /sys; read it with a command")
	errPinned     = rpc.Refuse(http.StatusConflict, "it is or holds a mount point or a guarded path, which cannot be moved, replaced or removed")
)

// A node is a file that is held but not opened, so it may be a link, a FIFO or a device. Whatever is done through
// it is done to that very file, wherever the guest moves it.
type node struct {
	file *os.File
	info fs.FileInfo // as it was found
	name string      // the commands', without links
}

// newNode takes over fd.
func newNode(fd int, name string) (*node, error) {
	file := os.NewFile(uintptr(fd), name)
	info, err := file.Stat()
	if err != nil {
		_ = file.Close()
		return nil, err
	}
	return &node{file, info, name}, nil
}

func openNode(dir int, base, name string) (*node, error) {
	fd, err := unix.Openat(dir, base, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	return newNode(fd, name)
}

func (n *node) clone() (*node, error) {
	fd, err := unix.FcntlInt(n.file.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	return newNode(fd, n.name)
}

func (n *node) close() {
	if n != nil {
		_ = n.file.Close()
	}
}

func (n *node) fd() int        { return int(n.file.Fd()) }
func (n *node) device() uint64 { return n.info.Sys().(*syscall.Stat_t).Dev }
func (n *node) isLink() bool   { return n.info.Mode().Type() == fs.ModeSymlink }

// handle leads to the very file, for the calls that take only a name.
func (n *node) handle() string { return "/proc/self/fd/" + strconv.Itoa(n.fd()) }

func (n *node) readlink() (string, error) {
	target := make([]byte, unix.PathMax)
	size, err := unix.Readlinkat(n.fd(), "", target)
	return string(target[:max(size, 0)]), err
}

// system gives the magic number of the node's file system.
func (n *node) system() (uint32, error) {
	var system unix.Statfs_t
	err := unix.Fstatfs(n.fd(), &system)
	return uint32(system.Type), err
}

// checkStored refuses the kernel's files. They answer by who asks, and this process is not one of the commands: they
// would give its own memory and descriptors, or what it may do to the sandbox's processes.
func (n *node) checkStored() error {
	system, err := n.system()
	if slices.Contains([]uint32{unix.PROC_SUPER_MAGIC, unix.SYSFS_MAGIC, unix.CGROUP_SUPER_MAGIC, unix.CGROUP2_SUPER_MAGIC}, system) {
		return errKernels
	}
	return err
}

// checkUnpinned must come before a name is removed or replaced. The kernel protects only the mount points of the
// caller's own namespace, so a keeper could uncover what a mount hides or guards. The guest cannot change the answer.
func (f *FS) checkUnpinned(dir *node, base string) error {
	n, err := f.child(dir, base)
	if err == unix.ENOENT {
		return nil
	} else if err != nil {
		return err
	}
	defer n.close()
	var stat unix.Statx_t // for a mount that is newer than the sandbox
	mounted := unix.Statx(n.fd(), "", unix.AT_EMPTY_PATH, 0, &stat) == nil && stat.Attributes&unix.STATX_ATTR_MOUNT_ROOT != 0
	if mounted || f.sandbox.Pinned != nil && f.sandbox.Pinned(n.name, n.info) {
		return errPinned
	}
	return nil
}

// child finds one entry of dir, and follows no link.
func (f *FS) child(dir *node, base string) (*node, error) {
	if !dir.info.IsDir() { // it is not to be loosened
		return nil, unix.ENOTDIR
	}
	defer f.loosen(dir, maySearch)()
	return openNode(dir.fd(), base, path.Join(dir.name, base))
}

// open opens a regular file or a directory for reading. It does not wait for a lease.
func (f *FS) open(n *node) (*os.File, error) {
	if !n.info.Mode().IsRegular() && !n.info.IsDir() {
		return nil, errNotRegular
	}
	if err := n.checkStored(); err != nil {
		return nil, err
	}
	defer f.loosen(n, mayRead)()
	return os.OpenFile(n.handle(), os.O_RDONLY|unix.O_NONBLOCK, 0)
}

// eachName calls visit with the names in dir, in no order, until it fails.
func (f *FS) eachName(dir *node, visit func(base string) error) error {
	if !dir.info.IsDir() {
		return unix.ENOTDIR
	}
	file, err := f.open(dir)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	for {
		names, err := file.Readdirnames(256)
		if err == io.EOF {
			return nil
		} else if err != nil {
			return err
		}
		for _, base := range names {
			if err := visit(base); err != nil {
				return err
			}
		}
	}
}
