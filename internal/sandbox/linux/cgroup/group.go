//go:build linux

package cgroup

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// Group is the control group of one sandbox.
type Group struct {
	home *Home
	name string
	dir  int // the memory controller's directory, locked while the group is in use
}

const nameFormat = "hutch-%d-%08x"

// isGroupName tells a Group from an administrator's cgroup with a name such as hutch-workers.
func isGroupName(name string) bool {
	var pid, random uint32
	_, err := fmt.Sscanf(name, nameFormat, &pid, &random)
	return err == nil && name == fmt.Sprintf(nameFormat, pid, random)
}

// New makes an empty group without limits.
func (h *Home) New() (*Group, error) {
	var err error
	for range 5 { // another host's sweep may take a group between mkdir and lock
		g := &Group{home: h, name: fmt.Sprintf(nameFormat, os.Getpid(), rand.Uint32())}
		if err = os.Mkdir(g.Dir(), 0o755); err != nil {
			return nil, err
		}
		if err = g.lock(); err != nil {
			_ = unix.Rmdir(g.Dir())
			continue
		}
		for _, dir := range g.dirs()[1:] {
			if err = os.Mkdir(dir, 0o755); err != nil {
				g.Remove()
				return nil, err
			}
		}
		return g, nil
	}
	return nil, fmt.Errorf("lock a new cgroup: %w", err)
}

func (g *Group) lock() (err error) {
	if g.dir, err = unix.Open(g.Dir(), unix.O_DIRECTORY|unix.O_CLOEXEC, 0); err != nil {
		return err
	}
	if err = unix.Flock(g.dir, unix.LOCK_EX|unix.LOCK_NB); err == nil {
		err = unix.Access(g.Dir(), unix.F_OK)
	}
	if err != nil {
		_ = unix.Close(g.dir)
	}
	return err
}

// Dir is the directory that holds the group's memory settings.
func (g *Group) Dir() string { return g.path(memory, "") }

func (g *Group) path(controller int, file string) string {
	return strings.TrimSuffix(g.home.dirs[controller]+"/"+g.name+"/"+file, "/")
}

// dirs gives the group's distinct directories, the locked one first.
func (g *Group) dirs() (list []string) {
	for controller := range controllers {
		if dir := g.path(controller, ""); !slices.Contains(list, dir) {
			list = append(list, dir)
		}
	}
	return list
}

// Birthplace gives a v2 group's directory, for CLONE_INTO_CGROUP. The group keeps the descriptor.
func (g *Group) Birthplace() int { return g.dir }

// Doors opens the files of a v1 group to which a single-threaded process writes "0" to join. Unlike a
// move by pid, that takes no machine-wide lock. The caller closes them, also after an error.
func (g *Group) Doors() (fds []int, err error) {
	for _, dir := range g.dirs() {
		fd, err := unix.Open(dir+"/tasks", unix.O_WRONLY|unix.O_CLOEXEC, 0)
		if err != nil {
			return fds, &os.PathError{Op: "open", Path: dir + "/tasks", Err: err}
		}
		fds = append(fds, fd)
	}
	return fds, nil
}

// LimitMemory sets the memory limit, swap included, on a group that has none.
func (g *Group) LimitMemory(bytes int64) error {
	limit := strconv.FormatInt(bytes, 10)
	if g.home.Version == 2 {
		return errors.Join(write(g.path(memory, "memory.max"), limit), ifPresent(write(g.path(memory, "memory.swap.max"), "0")))
	}
	if err := write(g.path(memory, "memory.limit_in_bytes"), limit); err != nil {
		return err
	}
	err := write(g.path(memory, "memory.memsw.limit_in_bytes"), limit)
	if errors.Is(err, os.ErrNotExist) { // swap is not accounted, so keep the group out of it
		err = write(g.path(memory, "memory.swappiness"), "0")
	}
	return err
}

func ifPresent(err error) error {
	if errors.Is(err, os.ErrNotExist) {
		return nil
	}
	return err
}

// LimitTasks sets the limit on processes and threads.
func (g *Group) LimitTasks(n int) error {
	const most = 4 << 20 // the kernel refuses more than it could ever have
	return write(g.path(pids, "pids.max"), strconv.Itoa(min(n, most)))
}

// CPU gives the microseconds of processor time used so far.
func (g *Group) CPU() int64 {
	if g.home.Version == 2 {
		return g.number(cpu, "cpu.stat", "usage_usec ")
	}
	return g.number(cpu, "cpuacct.usage", "") / 1000
}

// PeakMemory gives the most memory held at once, or 0 on a kernel that does not say.
func (g *Group) PeakMemory() int64 {
	if g.home.Version == 2 {
		return g.number(memory, "memory.peak", "")
	}
	return g.number(memory, "memory.max_usage_in_bytes", "")
}

// OOMKills counts the processes that were killed for want of memory.
func (g *Group) OOMKills() int64 {
	if g.home.Version == 2 {
		return g.number(memory, "memory.events", "oom_kill ")
	}
	return g.number(memory, "memory.oom_control", "oom_kill ")
}

// RefusedForks counts the forks that the limit on tasks refused.
func (g *Group) RefusedForks() int64 { return g.number(pids, "pids.events", "max ") }

// number reads the value after key, or gives 0.
func (g *Group) number(controller int, file, key string) int64 {
	return valueAfter(g.read(controller, file), key)
}

// read gives the text of one of the group's files, or none.
func (g *Group) read(controller int, file string) string {
	if g.home.dirs[controller] != g.home.dirs[memory] {
		file = g.path(controller, file)
	}
	fd, err := unix.Openat(g.dir, file, unix.O_CLOEXEC, 0)
	if err != nil {
		return ""
	}
	var buffer [4096]byte
	n, _ := unix.Read(fd, buffer[:])
	_ = unix.Close(fd)
	return string(buffer[:max(n, 0)])
}

func valueAfter(text, key string) int64 {
	for line := range strings.Lines(text) {
		if rest, ok := strings.CutPrefix(line, key); ok {
			value, _ := strconv.ParseInt(strings.TrimSpace(rest), 10, 64)
			return value
		}
	}
	return 0
}

// Remove deletes the group with its parts, which must hold no process. If they do, a later sweep will find them.
func (g *Group) Remove() {
	for _, dir := range slices.Backward(g.dirs()) { // a sweep looks for the first, so that goes last
		err := unix.Rmdir(dir)
		if err != nil && err != unix.ENOENT {
			removeParts(dir)
			err = unix.Rmdir(dir)
		}
		if err != nil && err != unix.ENOENT {
			break
		}
	}
	_ = unix.Close(g.dir)
}
