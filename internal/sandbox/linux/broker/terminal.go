//go:build linux

package broker

import (
	"maps"
	"path"
	"strconv"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/notify"
	"github.com/hutch-sandbox/hutch/internal/sys/fds"
	"github.com/hutch-sandbox/hutch/internal/sys/procfs"
)

// maxTerminals keeps a command from taking all of the host's ptys, of which there are usually 4,096.
const maxTerminals = 64

// terminals are the ptys that a command has made. They lie among the host's in /dev/pts, where Landlock allows none.
type terminals struct {
	mu sync.Mutex
	// slaves has a descriptor with O_PATH for each name. It keeps nothing open, and never leads to a later pty
	// of that name.
	slaves map[string]int
	closed bool
}

func isTerminal(name string) bool { return name == "/dev/ptmx" || path.Dir(name) == "/dev/pts" }

func (b *Broker) openTerminal(c call, o opening) (int, error) {
	if o.name == "/dev/tty" {
		const slaves = 136 // the major number
		caller, _ := procfs.StatOf(c.Thread)
		if device := uint64(uint32(caller.Terminal)); unix.Major(device) == slaves {
			o.name = "/dev/pts/" + strconv.Itoa(int(unix.Minor(device)))
		}
	}
	all := &b.terminals
	all.mu.Lock()
	defer all.mu.Unlock()
	maps.DeleteFunc(all.slaves, func(_ string, slave int) bool {
		var stat unix.Stat_t
		gone := unix.Fstat(slave, &stat) != nil || stat.Nlink == 0
		if gone {
			fds.CloseAll(slave)
		}
		return gone
	})
	flags := o.flags&(unix.O_ACCMODE|unix.O_NONBLOCK|unix.O_APPEND) | unix.O_NOCTTY | unix.O_CLOEXEC
	switch slave, made := all.slaves[o.name]; {
	case made:
		return unix.Open(handle(slave), flags, 0)
	case path.Base(o.name) != "ptmx" || all.closed:
		return -1, notify.ErrProceed
	case len(all.slaves) >= maxTerminals:
		return -1, unix.ENOSPC
	}
	return all.add(flags)
}

// add makes a pty, and gives its master.
func (all *terminals) add(flags int) (int, error) {
	master, err := unix.Open("/dev/ptmx", flags, 0)
	if err != nil {
		return -1, err
	}
	slave := -1
	number, err := unix.IoctlGetUint32(master, unix.TIOCGPTN)
	name := "/dev/pts/" + strconv.Itoa(int(number))
	if err == nil {
		slave, err = peerOf(master)
	}
	if err != nil {
		fds.CloseAll(master)
		return -1, err
	}
	if all.slaves == nil {
		all.slaves = map[string]int{}
	}
	if earlier, reused := all.slaves[name]; reused { // the guest has closed that pty just now
		fds.CloseAll(earlier)
	}
	all.slaves[name] = slave
	return master, nil
}

func peerOf(master int) (int, error) {
	slave, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(master), unix.TIOCGPTPEER, unix.O_PATH|unix.O_CLOEXEC)
	if errno != 0 {
		return -1, errno
	}
	return int(slave), nil
}

func (all *terminals) close() {
	all.mu.Lock()
	defer all.mu.Unlock()
	for _, slave := range all.slaves {
		fds.CloseAll(slave)
	}
	all.slaves, all.closed = nil, true
}
