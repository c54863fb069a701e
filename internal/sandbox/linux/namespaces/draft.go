//go:build linux

package namespaces

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/child"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/supervisor"
	"github.com/hutch-sandbox/hutch/internal/sys/fds"
)

// fromDraft gives a detached copy of a granted path as the draft has it.
func (s *setup) fromDraft(m plan.Mount, attributes uint64) (child.Arg, error) {
	layer, _ := s.box.Shape.Draft.Over(m.Source())
	if layer.Host.Type != plan.Dir {
		return s.cloneStored(layer.Upper, attributes)
	}
	merged, err := s.merge(layer)
	if err != nil {
		return child.Arg{}, err
	}
	s.Step("mount", m.Name)
	at := s.openExactly(merged+strings.TrimPrefix(m.Source(), layer.Name), 0)
	tree := s.Call(unix.SYS_OPEN_TREE, at, "", cloneTree|unix.AT_EMPTY_PATH)
	s.Call(unix.SYS_CLOSE, at)
	s.restrict(tree, "", attributes)
	return tree, nil
}

// merge gives the name on the stage of a layer's overlay. All the grants in a layer share one, since two overlays
// with one upper directory would not see each other's changes.
func (s *setup) merge(layer plan.Layer) (string, error) {
	if name, ok := s.merged[layer.Name]; ok {
		return name, nil
	}
	shape := &s.box.Shape
	if s.merged == nil {
		dir, err := s.reach(shape.Draft.Dir)
		if err != nil {
			return "", err
		}
		s.draftDir, s.merged = dir, map[string]string{}
	}
	lower, err := s.source(plan.Mount{Path: layer.Host, Kind: plan.Read, IDMap: shape.Drop})
	if errors.Is(err, plan.ErrReplan) { // no other plan does without
		const text = "for a draft, root needs an idmapped mount of %s, and cannot have one (%v); move it to ext4, xfs or btrfs, or run hutch as an ordinary user"
		err = fmt.Errorf(text, layer.Name, s.box.Host.Capabilities().Lacks[IDMap(layer.Name)])
	}
	if err != nil {
		return "", err
	}
	inStore := func(name string) string { return s.draftDir + strings.TrimPrefix(name, shape.Draft.Dir) }
	s.merged[layer.Name] = s.stageOverlay(layer.Name, []string{s.stageTree(lower)}, inStore(layer.Upper), inStore(layer.Work))
	return s.merged[layer.Name], nil
}

// Nameless implements [sandbox.Drafting].
func (s *Sandbox) Nameless() (size int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.held[heldProc] < 0 {
		return 0
	}
	proc := supervisor.ProcAt(s.held[heldProc])
	seen := map[[2]uint64]bool{}
	for _, pid := range proc.PIDs() {
		for name, target := range proc.OpenFiles(strconv.Itoa(pid)) {
			if !strings.HasSuffix(target, " (deleted)") {
				continue
			}
			if file, ok := namelessInOverlay(s.held[heldProc], name); ok && !seen[[2]uint64{file.Dev, file.Ino}] {
				size, seen[[2]uint64{file.Dev, file.Ino}] = size+file.Blocks*512, true
			}
		}
	}
	return size
}

// namelessInOverlay describes what a descriptor in proc leads to, if that is an overlay's file and has no name.
func namelessInOverlay(proc int, name string) (file unix.Stat_t, ok bool) {
	fd, err := unix.Openat(proc, name, unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return file, false
	}
	defer fds.CloseAll(fd)
	var system unix.Statfs_t
	ok = unix.Fstatfs(fd, &system) == nil && system.Type == unix.OVERLAYFS_SUPER_MAGIC && unix.Fstat(fd, &file) == nil && file.Nlink == 0
	return file, ok
}
