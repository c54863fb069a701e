//go:build linux

package broker

import (
	"encoding/binary"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/notify"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/seccomp"
)

// request is the host's copy of a call of openat2.
type request struct {
	dir    int // the host's descriptor for it, or -1
	name   string
	how    unix.OpenHow
	reopen bool    // dir is the file itself
	asked  opening // the call in the caller's own terms

	umask, process, thread int // the caller's, with its ids as it knows them
}

const (
	// scoped are the flags that keep a name from leading out of its directory.
	scoped = unix.RESOLVE_BENEATH | unix.RESOLVE_IN_ROOT
	// noMagic are the flags of which each stops a link such as /proc/self/fd/3 from being followed.
	noMagic = scoped | unix.RESOLVE_NO_MAGICLINKS | unix.RESOLVE_NO_SYMLINKS
)

// copyRequest fails as the kernel would, or with ENOSYS if the host cannot stand in. The caller closes dir.
func (b *Broker) copyRequest(c call) (r request, err error) {
	r.dir = -1
	memory, err := c.Memory()
	if err != nil {
		return r, unix.ENOSYS
	}
	defer memory.Close()
	if r.how, err = readHow(memory, c.Args[2], c.Args[3]); err != nil {
		return r, err
	}
	if b.scope.Filter.AsRoot {
		r.how.Mode &^= seccomp.SetID
	}
	if err := b.scope.Filter.CheckOpen(r.how.Flags, r.how.Mode); err != nil {
		return r, err
	}
	if r.name, err = memory.Name(c.Args[1]); err != nil {
		return r, err
	}
	if r.isProbe(c.Int(0)) {
		return r, unix.ENOSYS
	}
	return b.requestFor(c, c.Int(0), r.name, r.how)
}

// requestFor is [Broker.copyRequest] for arguments that have been read.
func (b *Broker) requestFor(c call, dir int, name string, how unix.OpenHow) (r request, err error) {
	r = request{dir: -1, name: name, how: how, asked: opening{place{dir: dir}, int(how.Flags), uint32(how.Mode), name}}
	status := readTable(c.Proc("status"))
	if status == "" || !b.hasOpenersRights(c, status) {
		return r, unix.ENOSYS
	}
	r.umask, r.process, r.thread = int(status.number("Umask", 8)), status.id("tgid"), status.id("pid")
	if link := r.personalise(); link != "" {
		r.dir, err = unix.Open(c.Proc(link), unix.O_PATH|unix.O_CLOEXEC, 0)
	} else if !strings.HasPrefix(r.name, "/") || r.how.Resolve&unix.RESOLVE_IN_ROOT != 0 {
		r.dir, err = c.Locate(dir)
	}
	switch err {
	case nil, unix.EBADF: // the kernel finds that for itself, after what else may be wrong
		return r, nil
	case unix.ENOENT:
		return r, err
	}
	return r, unix.ENOSYS
}

// isProbe says whether a call is the one by which filepath-securejoin asks if there is an openat2. It has another
// way, and must take it: after a yes it counts on O_PATH for links too. Nothing else needs to open its root as a root.
func (r *request) isProbe(dir int) bool {
	return dir == unix.AT_FDCWD && r.name == "." && r.how.Flags&(unix.O_PATH|unix.O_DIRECTORY) == unix.O_PATH &&
		r.how.Resolve == unix.RESOLVE_IN_ROOT|unix.RESOLVE_NO_SYMLINKS
}

// readHow reads a struct open_how, which may be a later one if its further fields are zero.
func readHow(memory notify.Memory, address, size uint64) (how unix.OpenHow, err error) {
	if size < unix.SizeofOpenHow {
		return how, unix.EINVAL
	}
	if size > uint64(os.Getpagesize()) {
		return how, unix.E2BIG
	}
	data := memory.Read(address, int(size))
	if len(data) < int(size) {
		return how, unix.EFAULT
	}
	if slices.Max(append(data[unix.SizeofOpenHow:], 0)) != 0 {
		return how, unix.E2BIG
	}
	_, err = binary.Decode(data, binary.NativeEndian, &how)
	return how, err
}

// selfLinks are the links in /dev that lead through /proc/self.
var selfLinks = [...][2]string{{"/dev/fd", "fd"}, {"/dev/stdin", "fd/0"}, {"/dev/stdout", "fd/1"}, {"/dev/stderr", "fd/2"}}

// personalise rewrites a name that begins with /proc/self or the like, which would be the opener. If the name
// passes through one of the caller's magic links, it gives that link, and leaves what follows it.
func (r *request) personalise() (link string) {
	if r.how.Resolve&(scoped|unix.RESOLVE_NO_SYMLINKS|unix.RESOLVE_NO_XDEV) != 0 {
		return ""
	}
	follows := r.how.Flags&unix.O_NOFOLLOW == 0
	beneath := func(name, dir string) (string, bool) {
		rest, ok := strings.CutPrefix(name, dir)
		return rest, ok && (strings.HasPrefix(rest, "/") || rest == "" && follows)
	}
	name := r.name
	for _, alias := range selfLinks {
		if rest, ok := beneath(name, alias[0]); ok {
			name = "/proc/self/" + alias[1] + rest
		}
	}
	rest, ok := beneath(name, "/proc/self")
	if ok {
		r.name = fmt.Sprintf("/proc/%d%s", r.process, rest)
	} else if rest, ok = beneath(name, "/proc/thread-self"); ok {
		r.name = fmt.Sprintf("/proc/%d/task/%d%s", r.process, r.thread, rest)
	}
	if !ok || r.how.Resolve&noMagic != 0 {
		return ""
	}
	links := []string{"cwd", "root", "exe"}
	if after, ok := strings.CutPrefix(rest, "/fd/"); ok {
		number, _, _ := strings.Cut(after, "/")
		if _, err := strconv.ParseUint(number, 10, 31); err == nil {
			links = []string{"fd/" + number}
		}
	}
	for _, link := range links {
		if after, ok := beneath(rest, "/"+link); ok {
			r.name, r.reopen = "."+after, after == ""
			return link
		}
	}
	return ""
}
