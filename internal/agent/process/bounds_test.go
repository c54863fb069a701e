//go:build linux

package process

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/remote/client"
)

// idle gives a table whose commands are no processes, and last until they are killed or the test ends. They never read.
func idle(t *testing.T) *table {
	spawn := func(ctx context.Context, command Command, streams [3]*os.File) (tree Tree, err error) {
		var held *os.File
		if command.Terminal != nil {
			tree.Master, held, err = os.Pipe()
		} else if streams[0] != nil {
			held, err = os.Open(fmt.Sprint("/proc/self/fd/", streams[0].Fd()))
		}
		tree.PID, tree.Wait = 2, func(ended func(Exit)) {
			select {
			case <-ctx.Done():
			case <-t.Context().Done():
			}
			_ = held.Close()
			ended(Exit{Code: killed})
		}
		return tree, err
	}
	return &table{machine: &Machine{Spawn: spawn, Dir: "/", UID: os.Geteuid()}}
}

func status(err error) int {
	if refusal, ok := errors.AsType[*client.Error](err); ok {
		return refusal.Status
	}
	return 0
}

func TestAMachineCapsItsCommands(t *testing.T) {
	large := Command{Argv: []string{strings.Repeat("x", MaxCommand-100)}}
	for most, command := range map[int]Command{
		MaxRunning: {Argv: []string{"x"}}, MaxTerminals: {Argv: []string{"x"}, Terminal: &Size{1, 1}}, maxCommands / MaxCommand: large,
	} {
		m := idle(t).machine
		var last Running
		for range most {
			var err error
			last, err = m.Start(t.Context(), command)
			testenv.Check(t, err)
		}
		_, err := m.Start(t.Context(), command)
		if status(err) != http.StatusTooManyRequests {
			t.Fatalf("after %d commands: %v", most, err)
		}
		testenv.Check(t, last.Signal(syscall.SIGKILL))
		for deadline := time.Now().Add(time.Minute); err != nil && time.Now().Before(deadline); time.Sleep(time.Millisecond) {
			_, err = m.Start(t.Context(), command)
		}
		testenv.Check(t, err)
	}
}

func TestOnlyTheLatestEndsAreKnown(t *testing.T) {
	table := idle(t)
	for range maxEnded + 10 {
		e, _ := table.claim(StartRequest{}, [32]byte{})
		_, _ = e.log.writer(Stdout).Write([]byte("unread"))
		table.retire(e)
	}
	if len(table.entries) != maxEnded || len(table.store.logs) != maxEnded || table.store.held != maxEnded*table.entries[0].log.held {
		t.Errorf("%d entries hold %d bytes", len(table.entries), table.store.held)
	}
}

func TestUnreadOutputIsBoundedForAllProcesses(t *testing.T) {
	s, data := new(store), make([]byte, 2*maxBacklog)
	quiet := s.open()
	_, _ = quiet.writer(Stdout).Write([]byte("kept"))
	for range 2 * maxHeld / maxBacklog {
		l := s.open()
		if _, _ = l.writer(Stdout).Write(data); l.held > maxBacklog || l.held == 0 || !l.skipped {
			t.Fatalf("a log holds %d bytes", l.held)
		}
	}
	if s.held > maxHeld || quiet.skipped {
		t.Errorf("%d bytes are held, and the quiet one's were dropped: %t", s.held, quiet.skipped)
	}
}

func TestAReaderThatStallsIsCutOff(t *testing.T) {
	l := (&store{patience: 10 * time.Millisecond}).open()
	stalled, err := l.follow()
	testenv.Check(t, err)
	ours, theirs := net.Pipe()
	defer func() { _ = theirs.Close() }()
	go stalled.send(ours, 2)
	written := make(chan struct{})
	go func() {
		_, _ = l.writer(Stdout).Write(make([]byte, 4*maxBacklog))
		close(written)
	}()
	select {
	case <-written:
	case <-time.After(time.Minute):
		t.Error("the process still waits")
	}
}

func TestInputThatIsSentAgainIsWrittenOnce(t *testing.T) {
	from, to, err := os.Pipe()
	testenv.Check(t, err)
	defer func() { _ = from.Close() }()
	in := newInlet(to)
	for _, id := range []string{"a", "b", "a", "b", "c"} {
		if taken, err := in.write(InputRequest{ID: id, Data: []byte(id)}, time.Minute); taken != 1 || err != nil {
			t.Errorf("got %d, %v", taken, err)
		}
	}
	testenv.Check(t, to.Close())
	if got, _ := io.ReadAll(from); string(got) != "abc" {
		t.Errorf("got %q", got)
	}
}

func TestAWriterLearnsHowMuchASlowProcessTook(t *testing.T) {
	from, to, err := os.Pipe()
	testenv.Check(t, err)
	defer func() { _ = from.Close() }()
	in, request := newInlet(to), InputRequest{ID: "a", Data: make([]byte, 2*MaxInput)}
	taken, err := in.write(request, 50*time.Millisecond)
	again, againErr := in.write(request, time.Minute)
	testenv.Check(t, err, againErr, to.Close())
	if got, _ := io.ReadAll(from); taken != len(got) || taken == len(request.Data) || again != taken {
		t.Errorf("it took %d bytes, and the answers were %d and %d", len(got), taken, again)
	}
}

func TestInputThatWaitsIsBounded(t *testing.T) {
	table := idle(t)
	_, err := table.start(t.Context(), StartRequest{Argv: []string{"x"}, Stdin: true})
	testenv.Check(t, err)
	request := InputRequest{Selector: Selector{PID: 2}, Data: make([]byte, MaxInput)}
	answers := make(chan error, maxTyping/MaxInput+1)
	for range cap(answers) {
		go func() {
			_, err := table.write(t.Context(), request)
			answers <- err
		}()
	}
	if err := <-answers; status(err) != http.StatusTooManyRequests {
		t.Errorf("the first answer is %v", err)
	}
}

func TestADescriptionIsCutToFit(t *testing.T) {
	wide := strings.Repeat("<", 100<<10) // which JSON escapes
	info := describe(Info{Tag: wide[:MaxName], Argv: slices.Repeat([]string{"bash", wide}, 3), Dir: wide, Env: map[string]string{"A": wide}})
	if text, _ := json.Marshal(info); len(text) > maxInfo || !info.Cut || info.Argv[0] != "bash" {
		t.Errorf("got %d bytes: %.100s", len(text), text)
	}
}

// A container's agent is within its guest's reach.
func TestTheHostRefusesFramesThatNoAgentSends(t *testing.T) {
	for want, stream := range map[string][]byte{
		"bytes": frame(Stdout, make([]byte, MaxChunk+1)), "kind": frame(Ended+1, nil), "broke off": frame(Stdout, []byte("cut"))[:6],
	} {
		a := &Attachment{reader: bufio.NewReader(bytes.NewReader(stream))}
		if _, err := a.Next(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// The test's own process stands for a stranger that has got the pid of a reaper which has just ended.
func TestTheFreezerPassesOverAPidThatIsNoLongerAReapers(t *testing.T) {
	child := exec.Command("sleep", "600")
	testenv.Check(t, child.Start())
	defer func() { _, _ = child.Process.Kill(), child.Wait() }()
	for listings, want := range map[int]bool{1: false, 2: true} {
		f := freezer{reapers: func() []int {
			if listings--; listings < 0 {
				return nil
			}
			return []int{os.Getpid()}
		}}
		if found := slices.ContainsFunc(f.survey(), func(m member) bool { return m.pid == child.Process.Pid }); found != want {
			t.Errorf("the child was found: %t, want %t", found, want)
		}
	}
}
