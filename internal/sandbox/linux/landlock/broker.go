//go:build linux

package landlock

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/egress"
	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/plan/login"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/broker"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/child"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/host"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/seccomp"
)

// listener is the host's lack of one, as a feature.
const listener host.Feature = "listener"

const stepListener = "make a seccomp listener"

var yama = sync.OnceValue(func() error {
	scope, _ := os.ReadFile("/proc/sys/kernel/yama/ptrace_scope")
	if level := strings.TrimSpace(string(scope)); level == "2" || level == "3" {
		return fmt.Errorf("kernel.yama.ptrace_scope is %s, so hutch may not read a call's arguments; set it to 1", level)
	}
	return nil
})

// noBroker gives the reason why no broker can make calls for a command, or nil.
func noBroker(known host.Capabilities) error {
	if cause := known.Lacks[host.Seccomp]; cause != nil {
		return fmt.Errorf("there is no seccomp: %w", cause)
	}
	if cause := known.Lacks[listener]; cause != nil {
		return cause
	}
	return yama()
}

// tryListener has init make a listener and close it again. A command's comes too late for a new plan.
func tryListener(program *child.Program) {
	program.Step(stepListener, "")
	program.Call(unix.SYS_CLOSE, linux.FilterCall(program, seccomp.AllowAll(), unix.SECCOMP_FILTER_FLAG_NEW_LISTENER))
}

// learn turns the failure of [tryListener] into a new plan.
func (s *Sandbox) learn(err error) error {
	failed, ok := errors.AsType[*child.Error](err)
	switch {
	case !ok || failed.Verb != stepListener:
		return err
	case failed.Errno == unix.EBUSY:
		return s.Host.Lacks(listener, errors.New("the container has taken the one seccomp listener that a process can have"))
	}
	return s.Host.Failed(listener, err)
}

// makeProvisions makes what the broker gives the sandbox's commands.
func (s *Sandbox) makeProvisions() error {
	shm := s.scratch.SharedMemory()
	outline, err := s.makeOutline()
	s.provisions = &broker.Provisions{
		Texts: map[string]string{}, Outline: outline, SharedMemory: s.sharedMemory(),
		Limits: !slices.ContainsFunc(s.Shape.Mounts, func(m plan.Mount) bool { return m.Kind == plan.Hide && plan.Overlap(m.Name, "/sys/fs/cgroup") }),
	}
	if s.Shape.At("/tmp").Kind != plan.Write {
		s.provisions.Temp = s.scratch.Temp()
	}
	for _, file := range s.etc() {
		s.provisions.Texts[file.Name] = file.Content
	}
	return cmp.Or(err, os.Mkdir(shm, 0o700), os.Chown(shm, s.Shape.HostUID, s.Shape.HostGID))
}

// etc gives the files that would otherwise tell of the host, unless they are granted. The host's names and name
// servers are of no use to a guest even then, if its own come from the allow-list.
func (s *Sandbox) etc() []plan.Text {
	shape := &s.Shape
	files := linux.Accounts(shape, s.Layout().Home)
	if shape.Interactive { // bash complains of either, if it may not read the host's
		files = append(files, plan.Text{Name: login.SystemProfile, Content: login.Profile}, plan.Text{Name: "/etc/bash.bashrc", Content: "\n"})
	}
	hostname, _ := os.Hostname()
	files = append(files, linux.NameFiles(hostname, egress.ResolvConf)...)
	return slices.DeleteFunc(files, func(file plan.Text) bool {
		m := shape.At(file.Name)
		covered := file.Name == "/etc/resolv.conf" || file.Name == "/etc/hosts" && m.Name != file.Name && shape.Filtered
		return m.Kind == plan.Hide || !covered && shape.Shows(file.Name)
	})
}

// sharedMemory gives the directory that stands in for /dev/shm, or "" if the guest has a use for the host's.
func (s *Sandbox) sharedMemory() string {
	const name = "/dev/shm"
	granted := slices.ContainsFunc(s.Shape.Mounts, func(m plan.Mount) bool { return m.Kind == plan.Write && plan.Overlap(m.Name, name) })
	read := slices.ContainsFunc(s.Shape.Mounts, func(m plan.Mount) bool { return m.Kind == plan.Read && plan.Within(m.Name, name) })
	if granted || read || plan.Within(s.scratch.Name, name) {
		return ""
	}
	return s.scratch.SharedMemory()
}
