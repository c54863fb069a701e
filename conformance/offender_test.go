//go:build linux

package conformance_test

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/policy"
)

func init() { probes["kernel"] = kernel }

// kernel takes as many MiB as each line of its input says, and then repeats the line.
func kernel([]string) error {
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		memory, err := unix.Mmap(-1, 0, number(lines.Text())<<20, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE)
		if err != nil {
			return err
		}
		for i := 0; i < len(memory); i += 4096 {
			memory[i] = 1
		}
		fmt.Println(lines.Text())
	}
	return nil
}

// resident is a kernel that runs in a session.
type resident struct {
	*hutch.Cmd
	orders  io.WriteCloser
	answers *bufio.Reader
}

func startResident(t *testing.T, s *hutch.Session, mebibytes int) resident {
	t.Helper()
	input, orders := io.Pipe()
	answers, output := io.Pipe()
	r := resident{command(t, s, probe("kernel")...), orders, bufio.NewReader(answers)}
	r.Stdin, r.Stdout = input, output
	check(t, r.Start())
	go func() {
		wait(r.Cmd)
		_, _ = input.Close(), output.Close()
	}()
	r.takes(t, mebibytes)
	return r
}

func (r resident) ask(mebibytes int) error {
	_, err := fmt.Fprintln(r.orders, mebibytes)
	if err == nil {
		_, err = r.answers.ReadString('\n')
	}
	return err
}

func (r resident) takes(t *testing.T, mebibytes int) {
	t.Helper()
	if r.ask(mebibytes) != nil {
		t.Fatalf("the bystander has ended: %s", describe(wait(r.Cmd)))
	}
}

// survives requires that it still works, and then ends well.
func (r resident) survives(t *testing.T) {
	t.Helper()
	r.takes(t, 1)
	check(t, r.orders.Close())
	wantOK(t, wait(r.Cmd))
}

func sparing(t *testing.T, limits policy.Limits) *hutch.Session {
	t.Helper()
	limits.Time = 4 * patience // a bystander outlasts several commands
	s, err := limited(t, limits).OpenWith(t.Context(), hutch.SessionOptions{KillOffenderOnly: true})
	check(t, err)
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func sampled(s *hutch.Session) bool {
	return strings.HasPrefix(s.Report().Mechanisms["resources"], "supervisor")
}

func TestOnlyTheCommandThatGrowsPastTheMemoryEnds(t *testing.T) {
	t.Parallel()
	s := sparing(t, policy.Limits{Memory: 256 * policy.MiB})
	largest := startResident(t, s, 150)
	for name, script := range map[string]string{
		"one process":    `exec "$1" probe hog private 160 20s`,
		"a grandchild":   `sleep "$2" & ("$1" probe hog private 160 20s || true); sleep 20`,
		"many processes": `for i in 1 2 3 4 5; do "$1" probe hog private 32 20s & done; wait`,
		"memfd":          `"$1" probe hog memfd 160 20s || sleep 20`,
	} {
		n := newNap()
		res := run(t, command(t, s, sh(script, self, string(n))...))
		wantLimit(t, res, hutch.MemoryLimit, 137, "together with the session's other commands; raise limits.memory")
		wantEqual(t, "survivors of "+name, len(n.pids()), 0)
		largest.takes(t, 1)
	}
	succeeds(t, s, probe("hog", "private", "48", "100ms")...)
	largest.survives(t)
}

// Now and then the reader is killed while the writer, which holds the pipe's lock, waits for memory.
func TestAnOffenderThatIsSlowToDieEndsAlone(t *testing.T) {
	t.Parallel()
	rounds := 30
	if testing.Short() {
		rounds = 3
	}
	s := sparing(t, policy.Limits{Memory: 128 * policy.MiB})
	bystander := startResident(t, s, 72)
	for range rounds {
		res := run(t, command(t, s, sh(`{ head -c 100M /dev/zero; sleep 20; } | tail -c 100M`)...))
		wantLimit(t, res, hutch.MemoryLimit, 137, "limits.memory")
	}
	bystander.survives(t)
}

func TestALostProcessEndsACommandThatWouldSucceed(t *testing.T) {
	t.Parallel()
	s := sparing(t, policy.Limits{Memory: 128 * policy.MiB})
	bystander := startResident(t, s, 1)
	wantLimit(t, run(t, command(t, s, sh(`"$1" probe hog private 160 20s || true`, self)...)), hutch.MemoryLimit, 137, "limits.memory")
	bystander.survives(t)
}

func TestAnOldCommandThatGrowsSparesANewOne(t *testing.T) {
	t.Parallel()
	s := sparing(t, policy.Limits{Memory: 256 * policy.MiB})
	old, newer := startResident(t, s, 64), startResident(t, s, 1)
	_ = old.ask(256) // the supervisor may be too late to prevent the answer
	wantLimit(t, wait(old.Cmd), hutch.MemoryLimit, 137, "limits.memory")
	newer.takes(t, 160) // all of the room is back
	newer.survives(t)
}

func TestFilesThatFillTheMemoryLeaveTheSessionUsable(t *testing.T) {
	t.Parallel()
	needsNamespaces(t)
	s := sparing(t, policy.Limits{Memory: 96 * policy.MiB})
	bystander := startResident(t, s, 24)
	wantLimit(t, run(t, command(t, s, sh(`head -c 128M /dev/zero > /tmp/file; sleep 20`)...)), hutch.MemoryLimit, 137, "limits.memory")
	if sampled(s) { // which cannot tell whose the file is
		wantLimit(t, wait(bystander.Cmd), hutch.MemoryLimit, 137, "limits.memory")
	}
	succeeds(t, s, sh(`sleep 0.1; rm /tmp/file`)...)
	if !sampled(s) {
		bystander.survives(t)
	}
	wantLimit(t, run(t, command(t, s, probe("hog", "private", "128", "20s")...)), hutch.MemoryLimit, 137, "limits.memory")
}

func TestOnlyTheCommandThatForksPastTheLimitEnds(t *testing.T) {
	t.Parallel()
	s := sparing(t, policy.Limits{Processes: 48})
	bystander, n := startResident(t, s, 1), newNap()
	res := run(t, command(t, s, sh(`for i in $(seq 100); do sleep "$1" & done; wait`, string(n))...))
	wantLimit(t, res, hutch.ProcessLimit, 137, "limits.processes")
	wantEqual(t, "survivors", len(n.pids()), 0)
	bystander.survives(t)
}

func TestACommandForWhichThereIsNoRoomEndsNoOther(t *testing.T) {
	t.Parallel()
	s := sparing(t, policy.Limits{Processes: 1})
	input, feed := io.Pipe()
	bystander := command(t, s, "cat")
	bystander.Stdin = input
	check(t, bystander.Start())
	wantError(t, run(t, command(t, s, "sleep", "20")), hutch.ProcessLimit, 137, "limits.processes")
	check(t, feed.Close())
	wantOK(t, wait(bystander))
}

func TestLandlockEndsOnlyTheOffender(t *testing.T) {
	if !withoutNamespaces(t) {
		return
	}
	s := sparing(t, policy.Limits{Memory: 256 * policy.MiB})
	largest := startResident(t, s, 150)
	wantLimit(t, run(t, command(t, s, probe("hog", "private", "160", "20s")...)), hutch.MemoryLimit, 137, "limits.memory")
	largest.survives(t)
}

func TestCommandsCgroupsAreReusedAndRemoved(t *testing.T) {
	// Not parallel: it counts this process's cgroups.
	s := sparing(t, policy.Limits{})
	if sampled(s) {
		return
	}
	parts := func() (dirs []string) {
		membership := content(t, "/proc/self/cgroup")
		for line := range strings.Lines(membership) {
			fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
			home := filepath.Join("/sys/fs/cgroup", fields[1], strings.TrimSuffix(fields[2], "hutch.host"))
			if fields[1] == "memory" || fields[1] == "" {
				found, _ := filepath.Glob(fmt.Sprintf("%s/hutch-%d-*/part-*", home, os.Getpid()))
				dirs = append(dirs, found...)
			}
		}
		return dirs
	}
	bystander := startResident(t, s, 1)
	for range 10 {
		succeeds(t, s, "true")
	}
	if found := parts(); len(found) > 3 { // one for each command that runs, and one for the next
		t.Errorf("two commands at a time made %q", found)
	}
	bystander.survives(t)
	check(t, s.Close())
	wantEqual(t, "cgroups left", len(parts()), 0)
}
