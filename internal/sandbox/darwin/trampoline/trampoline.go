//go:build unix

// Package trampoline is the role in which the host's binary starts in a sandbox on macOS: it sets the limits
// that sandbox-exec cannot, and becomes the command.
package trampoline

import (
	"strconv"
	"syscall"

	"github.com/hutch-sandbox/hutch/internal/reexec"
)

// Env is the environment that makes the host's binary a trampoline.
const Env = reexec.Variable + "=" + string(reexec.Trampoline)

func init() { reexec.Trampoline.Enter(run) }

// Control is the trampoline's descriptor of a stream socket. The trampoline reads an [Order] from it up to
// end-of-file and writes [Ready]. Then either execve closes the socket, or the trampoline writes the step that
// failed and its errno, a byte each.
const Control = 4

// What the trampoline writes.
const (
	Ready       = 'R'
	FailedLimit = 'l'
	FailedChdir = 'd'
	FailedExec  = 'x'
)

// Order is what the trampoline becomes. No string holds a NUL byte.
type Order struct {
	Dir                 string
	OpenFiles, FileSize int64    // below 0 for no limit
	Paths               []string // the first that can be executed is
	Argv, Env           []string
}

// Encode gives the order as lists of fields that end in NUL, each list after its length.
func (o Order) Encode() (data []byte) {
	head := []string{o.Dir, strconv.FormatInt(o.OpenFiles, 10), strconv.FormatInt(o.FileSize, 10)}
	for _, list := range [][]string{head, o.Paths, o.Argv, o.Env} {
		data = append(strconv.AppendInt(data, int64(len(list)), 10), 0)
		for _, field := range list {
			data = append(append(data, field...), 0)
		}
	}
	return data
}

// decode fails for an order that is cut short, as it is if the host dies.
func decode(data []byte) (o Order, ok bool) {
	var fields []string
	for start, i := 0, 0; i < len(data); i++ {
		if data[i] == 0 {
			fields, start = append(fields, string(data[start:i])), i+1
		}
	}
	var head []string
	for _, list := range []*[]string{&head, &o.Paths, &o.Argv, &o.Env} {
		if len(fields) == 0 {
			return o, false
		}
		n, err := strconv.Atoi(fields[0])
		if err != nil || n < 0 || n >= len(fields) {
			return o, false
		}
		*list, fields = fields[1:1+n], fields[1+n:]
	}
	if len(head) != 3 {
		return o, false
	}
	files, filesErr := strconv.ParseInt(head[1], 10, 64)
	size, sizeErr := strconv.ParseInt(head[2], 10, 64)
	o.Dir, o.OpenFiles, o.FileSize = head[0], files, size
	return o, filesErr == nil && sizeErr == nil
}

// run returns only if the process could not become the command.
func run() (status int) {
	var data []byte
	for buffer := make([]byte, 32<<10); ; {
		n, err := syscall.Read(Control, buffer)
		if n > 0 {
			data = append(data, buffer[:n]...)
		} else if err != syscall.EINTR {
			break
		}
	}
	order, ok := decode(data)
	if !ok {
		return 1
	}
	_, _ = syscall.Write(Control, []byte{Ready})
	step, err := order.obey()
	errno, _ := err.(syscall.Errno)
	_, _ = syscall.Write(Control, []byte{step, byte(errno)})
	return 1
}

// obey returns only if a step fails.
func (o Order) obey() (step byte, err error) {
	closeOthers()
	for resource, most := range map[int]int64{syscall.RLIMIT_CORE: 0, syscall.RLIMIT_FSIZE: o.FileSize, syscall.RLIMIT_NOFILE: o.OpenFiles} {
		if err := limit(resource, most); err != nil {
			return FailedLimit, err
		}
	}
	if err := syscall.Chdir(o.Dir); err != nil {
		return FailedChdir, err
	}
	err = syscall.ENOENT
	for _, path := range o.Paths {
		failure := syscall.Exec(path, o.Argv, o.Env)
		if failure == syscall.ENOEXEC { // a script without a #! line, which shells accept
			failure = syscall.Exec("/bin/sh", append([]string{"sh", path}, o.Argv[1:]...), o.Env)
		}
		switch failure {
		case syscall.ENOENT, syscall.ENOTDIR, syscall.EPERM: // the last is for a file outside the sandbox
		case syscall.EACCES:
			err = failure
		default:
			return FailedExec, failure
		}
	}
	return FailedExec, err
}

// closeOthers keeps from the command whatever the host had inherited, which Go passes on.
func closeOthers() {
	var names []string
	dir, err := syscall.Open("/dev/fd", syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
	for buffer, n := make([]byte, 8<<10), 1; err == nil && n > 0; {
		if n, err = syscall.ReadDirent(dir, buffer); err == nil {
			_, _, names = syscall.ParseDirent(buffer[:n], -1, names)
		}
	}
	for _, name := range names {
		if fd, _ := strconv.Atoi(name); fd >= Control {
			syscall.CloseOnExec(fd)
		}
	}
	for fd := Control; (err != nil || len(names) == 0) && fd < 1<<18; fd++ {
		syscall.CloseOnExec(fd)
	}
}

func limit(resource int, most int64) error {
	var now syscall.Rlimit
	if err := syscall.Getrlimit(resource, &now); err != nil || most < 0 {
		return err
	}
	wanted := syscall.Rlimit{Max: min(uint64(most), now.Max)}
	wanted.Cur = wanted.Max
	err := syscall.Setrlimit(resource, &wanted)
	if err == syscall.EINVAL { // macOS has a ceiling on open files beneath its hard limit, and Go has found it
		wanted.Max = min(wanted.Max, now.Cur)
		wanted.Cur = wanted.Max
		err = syscall.Setrlimit(resource, &wanted)
	}
	return err
}
