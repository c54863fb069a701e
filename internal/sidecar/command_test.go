//go:build linux

package sidecar

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/internal/sidecar/protocol"
	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/policy"
)

func shell(line string) protocol.RunParams {
	return protocol.RunParams{Args: []string{"sh", "-c", line}}
}

// sinkOf passes each piece to take.
func sinkOf(c *client, take func([]byte) error) protocol.Writer {
	return function(c, func(_ context.Context, piece protocol.Piece) (protocol.None, error) {
		return protocol.None{}, take(piece.Data)
	})
}

func sinkInto(c *client, w io.Writer) protocol.Writer {
	return sinkOf(c, func(data []byte) error {
		_, err := w.Write(data)
		return err
	})
}

// sourceOf gives r in pieces of the size.
func sourceOf(c *client, r io.Reader, size int64) protocol.Reader {
	return function(c, func(context.Context, protocol.None) (protocol.Piece, error) {
		data, err := io.ReadAll(io.LimitReader(r, size))
		return protocol.Piece{Data: data}, err
	})
}

func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}

func TestMisuseIsAnErrorAndAFailedRunIsAResult(t *testing.T) {
	c := openClient(t, protocol.OpenParams{})
	for params, want := range map[string]string{
		`{"args": []}`: "name a command",
		`{"args": ["cat"], "input": "", "stdin": 1}`:      "not both",
		`{"args": ["true"], "env": {"A=B": "c"}}`:         "name of a variable",
		`{"args": ["true"], "session": 99}`:               "names no session",
		`{"args": ["true"], "session": 1, "tenant": "a"}`: "tenant: a command in a session",
	} {
		_, err := callWith[any](c, "run", json.RawMessage(params))
		wantFailure(t, err, protocol.Invalid, want)
	}
	wantEnding(t, mustCall(c, protocol.Run, protocol.RunParams{Args: []string{"no-such-command"}}), hutch.SpawnFailed, "not found")
	params := shell("yes")
	params.Narrow = &policy.Policy{Limits: policy.Limits{Output: 100}}
	wantEnding(t, mustCall(c, protocol.Run, params), hutch.OutputLimit, "limits.output")

	params = shell(`cat; echo "$A $B $PWD"; exit 3`)
	params.Input, params.Dir = []byte("in "), "/tmp"
	params.Env, params.SecretEnv = map[string]string{"A": "a"}, map[string]string{"B": "hunter2"}
	if res := mustCall(c, protocol.Run, params); res.Stdout != "in a *** /tmp\n" || res.ExitCode != 3 || res.Error != nil {
		t.Errorf("got %+v", res)
	}
}

func TestStreamsAreExact(t *testing.T) {
	c, data := openClient(t, protocol.OpenParams{}), noise(2<<20)
	var stdout, stderr bytes.Buffer
	params := shell("cat; echo done >&2")
	params.Stdin, params.Stdout, params.Stderr = sourceOf(c, bytes.NewReader(data), 1<<20), sinkInto(c, &stdout), sinkInto(c, &stderr)
	if res := mustCall(c, protocol.Run, params); !res.OK || res.Stdout != "" || !bytes.Equal(stdout.Bytes(), data) || stderr.String() != "done\n" {
		t.Errorf("got %d bytes, %q and %+v", stdout.Len(), &stderr, res)
	}
}

// awaitEnd waits until the command that a handle names has ended.
func awaitEnd(c *client, command protocol.Held) {
	testenv.Eventually(c.t, "the command's end", func() bool {
		running, _ := call(c, protocol.Signal, protocol.SignalParams{Held: command, Signal: "SIGCONT"})
		return !running
	})
}

func TestASlowConsumerLosesNothing(t *testing.T) {
	c, got := openClient(t, protocol.OpenParams{}), 0
	session := mustCall(c, protocol.OpenSession, protocol.SessionParams{}).Held
	params := inSession(session, shell("echo $$ > /tmp/pid; exec head -c 30000 /dev/zero"))
	outlast := sync.OnceFunc(func() {
		_, _ = call(c, protocol.Run, inSession(session, shell("read pid < /tmp/pid; while test -e /proc/$pid; do sleep 0.01; done")))
	})
	params.Stdout = sinkOf(c, func(data []byte) error {
		outlast()
		got += len(data)
		return nil
	})
	if res := mustCall(c, protocol.Run, params); !res.OK || res.OutputTruncated || got != 30000 {
		t.Errorf("got %d bytes and %+v", got, res)
	}
}

func TestABlockedConsumerHoldsUpItsOwnInputAndNoOtherRun(t *testing.T) {
	c, given := openClient(t, protocol.OpenParams{}), new(atomic.Int64)
	params := protocol.RunParams{Args: []string{"cat"}}
	params.Stdin = function(c, func(context.Context, protocol.None) (protocol.Piece, error) {
		given.Add(64 << 10)
		return protocol.Piece{Data: make([]byte, 64<<10)}, nil
	})
	params.Stdout = sinkOf(c, func([]byte) error {
		for range 10 {
			if res, err := call(c, protocol.Run, shell("true")); err != nil || !res.OK {
				t.Errorf("got %+v, %v", res, err)
			}
		}
		if given.Load() > 1<<20 {
			t.Errorf("%d bytes were read ahead", given.Load())
		}
		return errors.New("the disk is full")
	})
	wantEnding(t, mustCall(c, protocol.Run, params), hutch.Canceled, "the disk is full")
}

func TestAGuestNeverTakesAFailedInputForAWholeOne(t *testing.T) {
	c := openClient(t, protocol.OpenParams{})
	params := shell("while read -r line; do :; done; echo committed")
	params.Stdin = function(c, func(context.Context, protocol.None) (protocol.Piece, error) {
		return protocol.Piece{}, errors.New("the upload broke")
	})
	res := mustCall(c, protocol.Run, params)
	wantEnding(t, res, hutch.Canceled, "the upload broke")
	if res.Stdout != "" {
		t.Errorf("it printed %q", res.Stdout)
	}
}

func TestACancelGivesAResultWithTheOutputSoFar(t *testing.T) {
	c, printed, got := openClient(t, protocol.OpenParams{}), make(chan struct{}), 0
	started := make(chan protocol.Held, 1)
	params := shell("head -c 30000 /dev/zero; echo >&2; exec sleep 600")
	params.Started = listener(c, func(command protocol.Held) { started <- command })
	params.Stderr = sinkOf(c, func([]byte) error { close(printed); return nil })
	cancel := sync.OnceFunc(func() {
		<-printed
		c.cancel(2)
		awaitEnd(c, <-started)
	})
	params.Stdout = sinkOf(c, func(data []byte) error {
		cancel()
		got += len(data)
		return nil
	})
	res := mustCall(c, protocol.Run, params)
	wantEnding(t, res, hutch.Canceled, "canceled")
	if !res.KillVerified || !res.OutputTruncated && got != 30000 { // a busy host may pass the second of grace
		t.Errorf("got %d bytes and %+v", got, res)
	}
}

func TestSignalsReachACommandUntilItEnds(t *testing.T) {
	c, started := openClient(t, protocol.OpenParams{}), make(chan protocol.Held, 1)
	params := protocol.RunParams{Args: []string{"sleep", "600"}}
	params.Started = listener(c, func(command protocol.Held) { started <- command })
	ended := make(chan *hutch.Result)
	go func() {
		res, _ := call(c, protocol.Run, params)
		ended <- res
	}()
	signal := protocol.SignalParams{Held: <-started, Signal: "TERMINATE"}
	_, err := call(c, protocol.Signal, signal)
	wantFailure(t, err, protocol.Invalid, "not the name of a signal")
	signal.Signal = "SIGUSR1"
	if sent, res := mustCall(c, protocol.Signal, signal), <-ended; !sent || res.ExitCode != 138 || mustCall(c, protocol.Signal, signal) {
		t.Errorf("sent: %v, and then %+v", sent, res)
	}
}

func TestTheClientIsAskedAndToldOfTheNetwork(t *testing.T) {
	testenv.Program(t, "curl")
	c := openClient(t, protocol.OpenParams{PolicySource: protocol.PolicySource{Policy: json.RawMessage(`{"network": {"allow": ["a.invalid"]}}`)}})
	var asked atomic.Int64
	var told []string
	params := shell("curl -s http://a.invalid/")
	params.Narrow = new(policy.Policy) // which travels with empty lists
	params.Ask = function(c, func(_ context.Context, question protocol.NetworkDecision) (bool, error) {
		if question.Host == "a.invalid" && question.Port == 80 {
			asked.Add(1)
		}
		return true, errors.New("nobody is there")
	})
	params.Observe = listener(c, func(decision protocol.NetworkDecision) {
		if !decision.Allowed {
			told = append(told, decision.Host)
		}
	})
	if res := mustCall(c, protocol.Run, params); asked.Load() == 0 || !strings.Contains(strings.Join(told, " "), "a.invalid") {
		t.Errorf("asked %d times, told of %q, and got %+v", asked.Load(), told, res)
	}
}

func TestDroppedEventsAreNoted(t *testing.T) {
	fromClient, toServer, errIn := os.Pipe()
	fromServer, toClient, errOut := os.Pipe()
	testenv.Check(t, errIn, errOut)
	c, release, heard := clientOn(t, pipes{fromServer, toServer}), make(chan struct{}), new(atomic.Int64)
	slow := listener(c, func(int) {
		<-release
		heard.Add(1)
	})
	events := (&server{ctx: t.Context(), client: clientOn(t, pipes{fromClient, toClient}).conn}).newOutbox()
	for i := range 3 * maxWaitingEvents {
		offer(events, slow, i)
	}
	kept := int64(3*maxWaitingEvents - events.dropped)
	close(release)
	var first, second hutch.Report
	events.flushInto(&first)
	events.flushInto(&second)
	if !hasNote(first, "observe missed") || len(second.Notes) > 0 {
		t.Errorf("got %v, and then %v", first.Notes, second.Notes)
	}
	testenv.Eventually(t, "the other events", func() bool { return heard.Load() == kept })
}
