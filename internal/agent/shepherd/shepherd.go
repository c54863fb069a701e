//go:build linux

// Package shepherd runs commands as plain child processes, for an agent that is already in a container.
// Each runs under a shepherd: this binary again, as a subreaper, so that no descendant gets away. The
// role is entered from this package's init, before the heavy packages' ones.
//
// The agent sends the shepherd a line of JSON on descriptor 3. The shepherd answers with another once no
// process of the command is left, and kills them all if the agent goes away first.
package shepherd

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const role = "hutch-shepherd"

// Order is a command to run.
type Order struct {
	Argv, Env []string
	Dir       string
}

// Outcome is how a command ended.
type Outcome struct {
	Code    int
	Problem string // why it could not be started
}

func init() {
	if len(os.Args) != 1 || os.Args[0] != role {
		return
	}
	control := os.NewFile(3, "control")
	syscall.CloseOnExec(3)
	_ = unix.CloseRange(3, ^uint(0), unix.CLOSE_RANGE_CLOEXEC) // whatever the agent itself inherited
	var order Order
	if json.NewDecoder(control).Decode(&order) != nil {
		os.Exit(125)
	}
	outcome := tend(order, control)
	_ = json.NewEncoder(control).Encode(outcome)
	os.Exit(0)
}

func tend(order Order, control *os.File) Outcome {
	// When memory runs out, the kernel should take the command and not the agent.
	_ = os.WriteFile("/proc/self/oom_score_adj", []byte("1000"), 0)
	_ = unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0)
	shedTracing()
	leader, err := start(order)
	if err != nil {
		return Outcome{Code: 127, Problem: err.Error()}
	}
	go func() {
		_, _ = control.Read(make([]byte, 1))
		_ = syscall.Kill(-leader, syscall.SIGKILL)
	}()
	var status syscall.WaitStatus
	for pid := 0; pid != leader; {
		if pid, err = syscall.Wait4(-1, &status, 0, nil); err == syscall.ECHILD {
			break
		}
	}
	for {
		pid, err := syscall.Wait4(-1, nil, syscall.WNOHANG, nil)
		if err == syscall.ECHILD {
			return Outcome{Code: exitCode(status)}
		}
		if pid == 0 {
			kill(children())
			time.Sleep(time.Millisecond)
		}
	}
}

// shedTracing keeps a command from the agent's memory even if both are root's. Initialisers run on one
// thread, so the fork inherits it.
func shedTracing() {
	header, sets := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, [2]unix.CapUserData{}
	_ = unix.Prctl(unix.PR_CAPBSET_DROP, unix.CAP_SYS_PTRACE, 0, 0, 0)
	if unix.Capget(&header, &sets[0]) == nil {
		sets[0].Inheritable &^= 1 << unix.CAP_SYS_PTRACE
		_ = unix.Capset(&header, &sets[0])
	}
}

func start(order Order) (int, error) {
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return 0, fmt.Errorf("become a subreaper: %w", err)
	}
	if err := syscall.Chdir(order.Dir); err != nil {
		return 0, fmt.Errorf("cannot start in %s: %w", order.Dir, err)
	}
	name := order.Argv[0]
	pid, err := syscall.ForkExec(lookUp(name, order.Env), order.Argv, &syscall.ProcAttr{
		Env: order.Env, Files: []uintptr{0, 1, 2}, Sys: &syscall.SysProcAttr{Setsid: true},
	})
	switch {
	case errors.Is(err, syscall.ENOENT):
		return 0, fmt.Errorf("%s: command not found", name)
	case err != nil:
		return 0, fmt.Errorf("%s: %w", name, err)
	}
	return pid, nil
}

// lookUp finds a command on the PATH of env. It gives "" if there is none.
func lookUp(name string, env []string) string {
	if strings.Contains(name, "/") {
		return name
	}
	for _, entry := range env {
		dirs, ok := strings.CutPrefix(entry, "PATH=")
		if !ok {
			continue
		}
		for _, dir := range filepath.SplitList(dirs) {
			file := filepath.Join(dir, name)
			if info, err := os.Stat(file); err == nil && !info.IsDir() && unix.Access(file, unix.X_OK) == nil {
				return file
			}
		}
	}
	return ""
}

func exitCode(status syscall.WaitStatus) int {
	if status.Signaled() {
		return 128 + int(status.Signal())
	}
	return status.ExitStatus()
}

// children gives this process's children, dead ones too.
func children() (pids []int) {
	entries, _ := os.ReadDir("/proc")
	self := strconv.Itoa(os.Getpid())
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		stat, _ := os.ReadFile("/proc/" + entry.Name() + "/stat")
		if fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:])); len(fields) > 1 && fields[1] == self {
			pids = append(pids, pid)
		}
	}
	return pids
}

// kill ends children that have not been waited for, whose ids therefore cannot have been reused, and
// the groups that they lead.
func kill(pids []int) {
	for _, pid := range pids {
		_ = syscall.Kill(-pid, syscall.SIGKILL)
		_ = syscall.Kill(pid, syscall.SIGKILL)
	}
}
