//go:build linux

package cgroup

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// claim checks that groups can be made here, and on v2 switches the controllers on. survivors is what
// [ExpectSurvivors] says.
func (h *Home) claim(survivors bool) (err error) {
	for _, dir := range h.dirs {
		if err := unix.Access(dir, unix.W_OK); err != nil {
			return fmt.Errorf("%s is not delegated to this user (%w)", dir, err)
		}
	}
	if h.Version == 1 {
		return nil
	}
	if h.inUse, err = os.Open(h.dirs[memory]); err != nil {
		return err
	}
	if err = h.lock(unix.LOCK_SH); err == nil {
		err = h.enable(survivors)
	}
	if err != nil {
		_ = h.inUse.Close()
	}
	return err
}

func (h *Home) lock(kind int) error {
	if err := unix.Flock(int(h.inUse.Fd()), kind|unix.LOCK_NB); err != nil {
		return &os.PathError{Op: "lock", Path: h.inUse.Name(), Err: err}
	}
	return nil
}

func (h *Home) enable(survivors bool) error {
	dir := h.dirs[memory]
	switch {
	case hasControllers(dir, "cgroup.subtree_control"):
		return nil
	case !hasControllers(dir, "cgroup.controllers"):
		return fmt.Errorf("%s lacks the memory or pids controller", dir)
	case h.joined:
		return fmt.Errorf("%s lacks memory or pids in its cgroup.subtree_control", dir)
	case survivors && restartsIn(dir):
		return fmt.Errorf("%s is a service's, which systemd could not restart while machines had cgroups in it; "+
			"use the units hutchd.service and hutchd-sandboxes.service that come with hutch", dir)
	}
	if unix.Access(dir+"/cgroup.type", unix.F_OK) == nil { // only the machine's root cgroup lacks this file
		if err := h.vacate(); err != nil {
			return err
		}
	}
	err := write(dir+"/cgroup.subtree_control", "+memory +pids")
	if err != nil && h.vacated {
		h.moveBack()
	}
	return err
}

// vacate moves this process to the leaf. It never moves another.
func (h *Home) vacate() error {
	dir := h.dirs[memory]
	if procs, _ := os.ReadFile(dir + "/cgroup.procs"); strings.TrimSpace(string(procs)) != strconv.Itoa(os.Getpid()) {
		return fmt.Errorf("%s holds other processes", dir)
	}
	if !delegated(dir) {
		return fmt.Errorf("%s belongs to systemd and is not delegated", dir)
	}
	if err := os.Mkdir(h.leaf(), 0o755); err != nil && !errors.Is(err, os.ErrExist) {
		return err
	}
	if err := write(h.leaf()+"/cgroup.procs", "0"); err != nil {
		h.moveBack()
		return err
	}
	h.vacated = true
	return nil
}

func (h *Home) leaf() string { return filepath.Join(h.dirs[memory], hostLeaf) }

// OpenLeaf opens the cgroup in which to start a process that will use this Home too, for CLONE_INTO_CGROUP.
// It gives nil if there is none, and the process should be born beside this one.
func (h *Home) OpenLeaf() *os.File {
	if !h.joined {
		return nil
	}
	leaf, _ := os.Open(h.leaf())
	return leaf
}

// leave undoes claim, and says whether it did. Switching the controllers off would lift the limits of every
// other process's sandboxes, so it does nothing while one holds the Home.
func (h *Home) leave() bool {
	if h.vacated {
		if h.lock(unix.LOCK_EX) != nil {
			return false
		}
		h.moveBack()
	}
	if h.inUse != nil {
		_ = h.lock(unix.LOCK_UN) // a child that is being forked has a copy of the descriptor
		_ = h.inUse.Close()
	}
	return true
}

// moveBack undoes vacate as far as it can. What remains goes with the enclosing cgroup.
func (h *Home) moveBack() {
	dir := h.dirs[memory]
	_ = write(dir+"/cgroup.subtree_control", "-memory -pids")
	_ = write(dir+"/cgroup.procs", "0")
	_ = unix.Rmdir(h.leaf())
}

func hasControllers(dir, file string) bool {
	text, _ := os.ReadFile(filepath.Join(dir, file))
	names := strings.Fields(string(text))
	return slices.Contains(names, "memory") && slices.Contains(names, "pids")
}
