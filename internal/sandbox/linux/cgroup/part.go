//go:build linux

package cgroup

import (
	"errors"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

const partPrefix = "part-"

// A Part is a group within a sandbox's, whose limits hold for all of its parts together. It is removed with that.
type Part struct{ group Group }

// Divide makes the first part, and moves the group's only process there.
func (g *Group) Divide(pid int) (*Part, error) {
	// Before Linux 5.11, a v1 group's limit may leave out the groups within it.
	if g.home.Version == 1 && g.number(memory, "memory.use_hierarchy", "") == 0 {
		if err := write(g.path(memory, "memory.use_hierarchy"), "1"); err != nil {
			return nil, err
		}
	}
	first, err := g.NewPart(0)
	if err != nil {
		return nil, err
	}
	err = first.Adopt(pid)
	if err == nil && g.home.Version == 2 {
		err = write(g.path(memory, "cgroup.subtree_control"), "+memory +pids")
	}
	if err != nil {
		first.Close()
		return nil, err
	}
	return first, nil
}

// NewPart makes an empty part, with no limit of its own. The caller closes it.
func (g *Group) NewPart(number int) (*Part, error) {
	p := &Part{Group{home: g.home, name: g.name + "/" + partPrefix + strconv.Itoa(number)}}
	for _, dir := range p.group.dirs() {
		if err := os.Mkdir(dir, 0o755); err != nil && !errors.Is(err, os.ErrExist) {
			return nil, err
		}
	}
	if err := p.group.lock(); err != nil {
		return nil, err
	}
	return p, nil
}

// Adopt moves a process into the part. That waits for a machine-wide lock, often for some milliseconds.
func (p *Part) Adopt(pid int) error {
	for _, dir := range p.group.dirs() {
		if err := write(dir+"/cgroup.procs", strconv.Itoa(pid)); err != nil {
			return err
		}
	}
	return nil
}

// CapMemory sets or changes the part's own limit. At that, the kernel kills a process of this part and no other.
func (p *Part) CapMemory(bytes int64) error {
	file := "memory.limit_in_bytes"
	if p.group.home.Version == 2 {
		file = "memory.max"
	}
	return write(p.group.path(memory, file), strconv.FormatInt(bytes, 10))
}

// Held is [Group.Held] for the part. It includes the scratch files of commands that have ended in it.
func (p *Part) Held() int64 { return p.group.Held() }

// OOMKills counts the part's processes that were killed for want of memory, at whichever limit.
func (p *Part) OOMKills() int64 { return p.group.OOMKills() }

// RefusedForks counts the forks that were refused to the part. From Linux 6.11, v2 counts them for the group instead.
func (p *Part) RefusedForks() int64 { return p.group.RefusedForks() }

// Tasks counts the part's processes and threads.
func (p *Part) Tasks() int { return int(p.group.number(pids, "pids.current", "")) }

// Close lets go of the part.
func (p *Part) Close() { _ = unix.Close(p.group.dir) }

// Held gives the bytes that the kernel cannot reclaim from the group and its parts, apart from its own structures.
func (g *Group) Held() int64 {
	stat := g.read(memory, "memory.stat")
	if g.home.Version == 2 {
		return valueAfter(stat, "anon ") + valueAfter(stat, "shmem ")
	}
	return valueAfter(stat, "total_rss ") + valueAfter(stat, "total_shmem ")
}

func removeParts(dir string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), partPrefix) {
			_ = unix.Rmdir(dir + "/" + entry.Name())
		}
	}
}
