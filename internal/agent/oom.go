//go:build linux

package agent

import (
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
)

// oomLedger decides which commands ran out of memory. The kernel counts the processes that it kills in a
// container, and does not say which they were. So the count is read whenever a command starts or ends, and
// each new kill is known to belong to one of those that ran since the last reading.
type oomLedger struct {
	count func() int

	mu      sync.Mutex
	counted int
	running []*oomAccount
}

// oomAccount is the kills during one command's life.
type oomAccount struct {
	own    int // while it ran alone
	shared int // while others ran too, less those that another has been blamed for
}

// open is called before a command starts.
func (l *oomLedger) open() *oomAccount {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.update()
	account := new(oomAccount)
	l.running = append(l.running, account)
	return account
}

// close says whether a command that ended with code did so for want of memory. A kill that may have been
// another command's counts only if this one ended by SIGKILL, which a shell reports with the same code.
// A command that the agent killed itself takes no blame off the others, so its code is given as 0.
func (l *oomLedger) close(account *oomAccount, code int) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.update()
	l.running = slices.DeleteFunc(l.running, func(other *oomAccount) bool { return other == account })
	if account.shared == 0 || code != 128+int(syscall.SIGKILL) {
		return account.own > 0 && code != 0
	}
	for _, other := range l.running {
		other.shared = max(other.shared-1, 0)
	}
	return true
}

func (l *oomLedger) update() {
	kills := max(l.count()-l.counted, 0) // a reading that fails gives 0
	l.counted += kills
	for _, account := range l.running {
		if len(l.running) == 1 {
			account.own += kills
		} else {
			account.shared += kills
		}
	}
}

// memoryKills counts the processes that the kernel has killed in the container's cgroup.
func memoryKills() int {
	for _, name := range []string{"/sys/fs/cgroup/memory.events", "/sys/fs/cgroup/memory/memory.oom_control"} {
		text, _ := os.ReadFile(name)
		fields := strings.Fields(string(text))
		if i := slices.Index(fields, "oom_kill"); i >= 0 && i+1 < len(fields) {
			count, _ := strconv.Atoi(fields[i+1])
			return count
		}
	}
	return 0
}
