//go:build linux

package namespaces

import (
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hutch-sandbox/hutch/internal/egress"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/supervisor"
)

// These bound the work that a guest can cause with one packet. Past them, less can be told.
const (
	maxThreads     = 1024 // of one command, that are searched for children
	maxDescriptors = 8192 // of one command, that are searched for a socket
	maxSleepers    = 64   // threads of one command that is seen to be asleep
)

const watchEvery = 100 * time.Millisecond

// tracer tells which of a session's commands has sent some traffic. A packet carries nothing that tells processes
// of one user apart, so it looks for the command that holds the socket. A datagram's may be closed by then. In that
// case it rules out the commands that have slept since before the datagram was sent.
type tracer struct {
	sandbox *Sandbox
	proc    supervisor.Proc

	// asleep has the [tracer.slumber] of each command, from before any traffic that has yet to arrive.
	asleep   atomic.Pointer[map[int]string]
	watching atomic.Bool

	mu     sync.RWMutex // keeps proc from being closed
	closed bool
}

// trace is an [egress.Tracer].
func (t *tracer) trace(from egress.Socket, among []int) func() []int {
	asleep := t.asleep.Load()
	return func() []int {
		t.mu.RLock()
		defer t.mu.RUnlock()
		if t.closed {
			return among
		}
		subreapers := t.sandbox.Subreapers()
		if sockets := t.find(from); len(sockets) > 0 {
			for _, id := range slices.Backward(among) {
				if t.holds(subreapers[id], sockets) {
					return []int{id}
				}
			}
		}
		if asleep == nil {
			return among
		}
		return slices.DeleteFunc(slices.Clone(among), func(id int) bool {
			before := (*asleep)[id]
			return before != "" && before == t.slumber(subreapers[id])
		})
	}
}

// find gives the sockets that fit, by the names that their descriptors link to.
func (t *tracer) find(from egress.Socket) (names []string) {
	if from.Protocol != "tcp" && from.Protocol != "udp" {
		return nil
	}
	const local, remote, inode = 1, 2, 9 // columns
	port, remotePort := fmt.Sprintf(":%04X", from.Port), fmt.Sprintf(":%04X", from.RemotePort)
	for _, table := range []string{from.Protocol, from.Protocol + "6"} {
		for line := range strings.Lines(t.proc.Read("1/net/" + table)) {
			fields := strings.Fields(line)
			if len(fields) <= inode || fields[inode] == "0" || !strings.HasSuffix(fields[local], port) {
				continue
			}
			if from.Protocol == "udp" || strings.HasSuffix(fields[remote], remotePort) {
				names = append(names, "socket:["+fields[inode]+"]")
			}
		}
		if len(names) > 0 {
			break
		}
	}
	return names
}

// holds says whether a process beneath a subreaper has one of the sockets.
func (t *tracer) holds(subreaper int, sockets []string) bool {
	searched := 0
	for pid, thread := range t.threads(subreaper) {
		if pid == subreaper || thread != threadDir(pid, pid) {
			continue
		}
		for _, target := range t.proc.OpenFiles(thread) {
			searched++
			if slices.Contains(sockets, target) {
				return true
			} else if searched == maxDescriptors {
				return false
			}
		}
	}
	return false
}

// slumber gives a text that stays the same for as long as no thread of a command runs. It is empty if one is running.
func (t *tracer) slumber(subreaper int) string {
	var switches []string
	for _, thread := range t.threads(subreaper) {
		status := t.proc.Read(thread + "/status")
		_, counts, counted := strings.Cut(status, "\nvoluntary_ctxt_switches:")
		if !counted || strings.Contains(status, "\nState:\tR") || len(switches) == maxSleepers {
			return ""
		}
		switches = append(switches, thread+counts)
	}
	return strings.Join(switches, "")
}

// threads gives the pid and the directory of each thread of a subreaper and its descendants.
func (t *tracer) threads(subreaper int) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		visited := 0
		for pids := []int{subreaper}; len(pids) > 0; pids = pids[1:] {
			for _, tid := range t.proc.List(strconv.Itoa(pids[0]) + "/task") {
				dir := threadDir(pids[0], tid)
				visited++
				if visited > maxThreads || !yield(pids[0], dir) {
					return
				}
				for child := range strings.FieldsSeq(t.proc.Read(dir + "/children")) {
					if pid, err := strconv.Atoi(child); err == nil && len(pids) < maxThreads {
						pids = append(pids, pid)
					}
				}
			}
		}
	}
}

func threadDir(pid, tid int) string { return strconv.Itoa(pid) + "/task/" + strconv.Itoa(tid) }

// watch notes which commands are asleep, if there are several together with those that are about to start. It then
// does so again from time to time.
func (t *tracer) watch(starting int) {
	began, subreapers := time.Now(), t.sandbox.Subreapers()
	if len(subreapers)+starting < 2 {
		return
	}
	asleep := t.slumbers(subreapers)
	t.sandbox.Flush() // what was sent before now must be judged by the earlier notes
	t.asleep.Store(&asleep)
	if !t.watching.Swap(true) {
		time.AfterFunc(max(watchEvery, 50*time.Since(began)), func() {
			t.watching.Store(false)
			t.watch(0)
		})
	}
}

func (t *tracer) slumbers(subreapers map[int]int) map[int]string {
	const maxCommands = 16
	t.mu.RLock()
	defer t.mu.RUnlock()
	asleep := map[int]string{}
	if t.closed || len(subreapers) > maxCommands {
		return asleep
	}
	for id, subreaper := range subreapers {
		asleep[id] = t.slumber(subreaper)
	}
	return asleep
}

func (t *tracer) close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.closed = true
}
