//go:build linux

package jail

import (
	"path"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/child"
	"github.com/hutch-sandbox/hutch/internal/sys/fds"
)

// setup writes the programs that build a sandbox.
type setup struct {
	*child.Program
	jail    *Jail
	pending *child.Program  // sent, and not yet answered
	files   []int           // to close once the program has been sent
	wanted  []int           // which of jail.held the program gives, in order
	made    map[string]bool // directories
}

// flush runs the program so far, gives its last result, and starts a new one.
func (s *setup) flush() (int, error) {
	conn := s.jail.init
	err := conn.Send(s.Program)
	s.closeFiles()
	if s.pending != nil {
		_, earlier := conn.Await(s.pending)
		s.pending = nil
		if earlier != nil {
			err = earlier
		}
	}
	if err != nil {
		return 0, err
	}
	reply, err := conn.Await(s.Program)
	for i, fd := range reply.Files {
		s.jail.held[s.wanted[i]] = fd
	}
	s.Program, s.wanted = new(child.Program), nil
	return int(reply.Value), err
}

// send passes a descriptor to the puppet, and takes over closing it.
func (s *setup) send(fd int) child.Arg {
	s.files = append(s.files, fd)
	return s.File(fd)
}

func (s *setup) closeFiles() {
	fds.CloseAll(s.files...)
	s.files = nil
}

// hold has the host keep a descriptor of the puppet's.
func (s *setup) hold(which int, fd child.Arg) {
	s.Give(fd)
	s.wanted = append(s.wanted, which)
}

func (s *setup) fork(watch bool) (*child.Conn, error) {
	conn, theirs, err := forkStep(s.Program, watch)
	s.files = append(s.files, theirs)
	return conn, err
}

func (s *setup) open(name string, flags int) child.Arg {
	return s.Call(unix.SYS_OPENAT, unix.AT_FDCWD, name, flags|unix.O_CLOEXEC, 0o644)
}

// openExactly opens name for use as a path, and fails if any part of it is a symbolic link.
func (s *setup) openExactly(name string, flags uint64) child.Arg {
	how := s.Words(unix.O_PATH|unix.O_CLOEXEC|flags, 0, unix.RESOLVE_NO_SYMLINKS)
	return s.Call(unix.SYS_OPENAT2, unix.AT_FDCWD, name, how, unix.SizeofOpenHow)
}

// inRoot gives a name of the guest's relative to its root, which is the working directory during set-up.
func inRoot(name string) string { return "." + name }

// mkdirs makes a directory of the guest's, with those above it.
func (s *setup) mkdirs(dir string) {
	if dir == "/" || s.made[dir] {
		return
	}
	s.mkdirs(path.Dir(dir))
	s.made[dir] = true
	s.Call(unix.SYS_MKDIRAT, unix.AT_FDCWD, inRoot(dir), 0o755)
	s.Tolerate(unix.EEXIST)
}

// mountPoint makes something for file to be mounted on. It is only ever in the sandbox's own tmpfs.
func (s *setup) mountPoint(file plan.Path) {
	if file.Type == plan.Dir {
		s.mkdirs(file.Name)
		return
	}
	s.mkdirs(path.Dir(file.Name))
	s.Call(unix.SYS_MKNODAT, unix.AT_FDCWD, inRoot(file.Name), unix.S_IFREG, 0)
	s.Tolerate(unix.EEXIST)
}

// joinCgroup puts init in its v1 group. In v2 it was born there.
func (s *setup) joinCgroup() error {
	j := s.jail
	if !j.shape.Cgroup || j.builder.cgroups.Version == 2 {
		return nil
	}
	if j.group == nil {
		if err := j.makeGroup(); err != nil {
			return err
		}
	}
	doors, err := j.group.Doors()
	s.Step("join", j.group.Dir())
	for _, door := range doors {
		s.Call(unix.SYS_WRITE, s.send(door), "0", 1)
	}
	return err
}

// becomeUser leaves root behind. Capabilities in the sandbox's user namespace stay until confine.
func (s *setup) becomeUser() {
	if shape := s.jail.shape; shape.Drop {
		s.Step(stepDrop, "")
		s.Call(unix.SYS_SETGROUPS, 0, 0)
		s.Call(unix.SYS_SETRESGID, shape.GID, shape.GID, shape.GID)
		s.Call(unix.SYS_SETRESUID, shape.UID, shape.UID, shape.UID)
	}
}
