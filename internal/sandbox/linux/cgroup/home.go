//go:build linux

// Package cgroup makes one control group for each sandbox, beneath this process's own, on cgroup v2 or v1.
package cgroup

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

// The controllers that hutch uses. On v2 they share one directory.
const (
	memory = iota
	pids
	cpu
	controllers
)

// hostLeaf is where this process waits while its v2 cgroup has children.
const hostLeaf = "hutch.host"

// Home is the place where this process can make groups.
type Home struct {
	Version int
	dirs    [controllers]string
	vacated bool
}

// A process has one Home, however many Runners share it.
var shared struct {
	sync.Mutex
	home  *Home
	users int
}

// Acquire finds the Home. The error says why there is none. Each success needs a [Home.Release].
func Acquire() (*Home, error) {
	shared.Lock()
	defer shared.Unlock()
	if shared.users == 0 {
		membership, err1 := os.ReadFile("/proc/self/cgroup")
		mounts, err2 := os.ReadFile("/proc/self/mountinfo")
		if err := errors.Join(err1, err2); err != nil {
			return nil, err
		}
		home, err := locate(string(membership), string(mounts))
		if err == nil {
			err = home.claim()
		}
		if err != nil {
			return nil, err
		}
		shared.home = home
	}
	shared.users++
	return shared.home, nil
}

// Release gives the Home up. The last release puts this process's cgroup back as it was.
func (h *Home) Release() {
	shared.Lock()
	defer shared.Unlock()
	shared.users--
	if shared.users == 0 && h.vacated {
		h.moveBack()
	}
}

// locate finds this process's directories from the text of /proc/self/cgroup and /proc/self/mountinfo.
func locate(membership, mounts string) (*Home, error) {
	dir := func(controller string) string {
		for line := range strings.Lines(membership) {
			fields := strings.SplitN(strings.TrimSuffix(line, "\n"), ":", 3)
			if len(fields) == 3 && slices.Contains(strings.Split(fields[1], ","), controller) {
				return mounted(mounts, controller, fields[2])
			}
		}
		return ""
	}
	if v1 := [...]string{dir("memory"), dir("pids"), dir("cpuacct")}; !slices.Contains(v1[:], "") {
		return &Home{Version: 1, dirs: v1}, nil
	}
	if v2 := dir(""); v2 != "" {
		return &Home{Version: 2, dirs: [...]string{v2, v2, v2}}, nil
	}
	return nil, errors.New("no cgroup file system with the memory and pids controllers is mounted")
}

// mounted gives the directory of a cgroup in the hierarchy of a v1 controller, or of v2 for "".
func mounted(mounts, controller, cgroup string) (dir string) {
	for line := range strings.Lines(mounts) {
		before, after, ok := strings.Cut(line, " - cgroup")
		mount, source := strings.Fields(before), strings.Fields(after)
		if !ok || len(mount) < 5 || len(source) < 2 || strings.HasPrefix(after, "2") != (controller == "") {
			continue
		}
		if controller != "" && !slices.Contains(strings.Split(source[len(source)-1], ","), controller) {
			continue
		}
		if outside(mount[3]) || outside(cgroup) {
			continue
		}
		if below, err := filepath.Rel(unescape(mount[3]), cgroup); err == nil && filepath.IsLocal(below) {
			dir = filepath.Join(unescape(mount[4]), below) // a later mount covers an earlier one
		}
	}
	return dir
}

// outside says whether a cgroup's name leaves this process's cgroup namespace. Such a name does not tell
// which directory is ours, and the wrong one would let sandboxes out from under the host's own limits.
func outside(name string) bool { return strings.HasPrefix(name+"/", "/../") }

// unescape decodes a name in mountinfo. The names of systemd's cgroups often hold a backslash.
func unescape(name string) string {
	if !strings.Contains(name, `\`) {
		return name
	}
	return strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`).Replace(name)
}

// claim checks that groups can be made here. On v2 a cgroup cannot both hold processes and limit
// children, so this process moves to a leaf. It never moves another.
func (h *Home) claim() error {
	for _, dir := range h.dirs {
		if err := unix.Access(dir, unix.W_OK); err != nil {
			return fmt.Errorf("%s is not delegated to this user (%w)", dir, err)
		}
	}
	dir := h.dirs[memory]
	if h.Version == 1 || hasControllers(dir, "cgroup.subtree_control") {
		return nil
	}
	if !hasControllers(dir, "cgroup.controllers") {
		return fmt.Errorf("%s lacks the memory or pids controller", dir)
	}
	if unix.Access(dir+"/cgroup.type", unix.F_OK) == nil { // only the machine's root cgroup lacks this file
		if procs, _ := os.ReadFile(dir + "/cgroup.procs"); strings.TrimSpace(string(procs)) != strconv.Itoa(os.Getpid()) {
			return fmt.Errorf("%s holds other processes", dir)
		}
		if !delegated(dir) {
			return fmt.Errorf("%s belongs to systemd and is not delegated", dir)
		}
		leaf := filepath.Join(dir, hostLeaf)
		if err := os.Mkdir(leaf, 0o755); err != nil && !errors.Is(err, os.ErrExist) {
			return err
		}
		h.vacated = true
		if err := write(leaf+"/cgroup.procs", "0"); err != nil {
			h.moveBack()
			return err
		}
	}
	err := write(dir+"/cgroup.subtree_control", "+memory +pids")
	if err != nil && h.vacated {
		h.moveBack()
	}
	return err
}

// moveBack undoes claim as far as it can. What remains goes with the enclosing cgroup.
func (h *Home) moveBack() {
	dir := h.dirs[memory]
	_ = write(dir+"/cgroup.subtree_control", "-memory -pids")
	_ = write(dir+"/cgroup.procs", "0")
	_ = unix.Rmdir(filepath.Join(dir, hostLeaf))
}

// delegated says whether systemd will leave dir alone. In a cgroup that it still manages, it may switch
// our controllers off at any time.
func delegated(dir string) bool {
	if unix.Access("/run/systemd/system", unix.F_OK) != nil {
		return true
	}
	for _, name := range []string{"user.delegate", "trusted.delegate"} {
		if _, err := unix.Getxattr(dir, name, nil); err == nil {
			return true
		}
	}
	return os.Geteuid() != 0 // older versions mark nothing, but hand the directory over
}

func hasControllers(dir, file string) bool {
	text, _ := os.ReadFile(filepath.Join(dir, file))
	names := strings.Fields(string(text))
	return slices.Contains(names, "memory") && slices.Contains(names, "pids")
}

// Sweep removes the groups of hosts that were killed. A live host holds a lock on each of its groups.
func (h *Home) Sweep() {
	entries, _ := os.ReadDir(h.dirs[memory])
	for _, entry := range entries {
		if !entry.IsDir() || !isGroupName(entry.Name()) {
			continue
		}
		if g := (&Group{home: h, name: entry.Name()}); g.lock() == nil {
			g.Remove()
		}
	}
}

func write(path, text string) error {
	fd, err := unix.Open(path, unix.O_WRONLY|unix.O_CLOEXEC, 0)
	if err == nil {
		for err = unix.EINTR; err == unix.EINTR; { // a limit on memory gives up at any signal, and Go sends its own
			_, err = unix.Write(fd, []byte(text))
		}
		_ = unix.Close(fd)
	}
	if err != nil {
		return &os.PathError{Op: "write " + text + " to", Path: path, Err: err}
	}
	return nil
}
