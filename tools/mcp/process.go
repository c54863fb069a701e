package mcp

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/hutch-sandbox/hutch/tools/internal/tail"
)

const (
	grace       = time.Second // for a server to exit after the end of its input, and again after SIGTERM
	shownStderr = 2000
)

var errTooLarge = errors.New("it sent a message of more than 16MiB; ask for less at a time")

// child is a started command, inside a sandbox or not.
type child interface {
	// signal may be called at any time. After SIGKILL, wait returns soon.
	signal(syscall.Signal)
	// wait waits until the command and what it started are gone, and says how it ended.
	wait() string
}

// process is a server that speaks on its stdin and stdout.
type process struct {
	child    child
	stdin    *os.File
	messages *io.PipeReader
	stderr   tail.Buffer
	secrets  redactor
	tooLarge atomic.Bool

	exited chan struct{}
	ending string // set before exited is closed
	killed bool   // by stop, so that ending says nothing of the server
}

func (u *upstream) startProcess() (*process, error) {
	input, stdin, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	output, stdout := io.Pipe()
	p := &process{stdin: stdin, secrets: u.secrets, exited: make(chan struct{})}
	if u.runner != nil {
		p.child, err = u.startSandboxed(input, stdout, &p.stderr)
	} else {
		p.child, err = u.startOnHost(input, stdout, &p.stderr)
	}
	if err != nil {
		_, _ = input.Close(), stdin.Close()
		return nil, err
	}
	var messages *io.PipeWriter
	p.messages, messages = io.Pipe()
	go p.sift(output, messages)
	go func() {
		p.ending = p.child.wait()
		close(p.exited)
		_, _ = input.Close(), stdout.Close()
	}()
	return p, nil
}

// sift passes on the protocol's lines. Many servers also print banners and logs there, which editors put
// up with; those join stderr.
func (p *process) sift(output *io.PipeReader, messages *io.PipeWriter) {
	lines := bufio.NewScanner(output)
	lines.Buffer(nil, maxMessage)
	for lines.Scan() {
		line := bytes.TrimSpace(bytes.TrimPrefix(lines.Bytes(), []byte("\ufeff")))
		var envelope struct{ JSONRPC string }
		if json.Unmarshal(line, &envelope) == nil && envelope.JSONRPC != "" {
			_, _ = messages.Write(append(line[:len(line):len(line)], '\n')) // fails once nobody listens
		} else if len(line) > 0 {
			_, _ = fmt.Fprintf(&p.stderr, "%s\n", line)
		}
	}
	p.tooLarge.Store(lines.Err() != nil)
	_ = messages.Close()
	_, _ = io.Copy(io.Discard, output)
}

func (p *process) Connect(ctx context.Context) (sdk.Connection, error) {
	conn, err := (&sdk.IOTransport{Reader: p.messages, Writer: p.stdin, MaxLineLength: -1}).Connect(ctx) // sift has the limit
	return &tap{Connection: conn}, err
}

func (p *process) stop(gently bool) {
	defer func() { _, _ = p.stdin.Close(), p.messages.Close() }()
	select {
	case <-p.exited:
		return
	default:
		p.killed = true
	}
	if gently {
		_ = p.stdin.Close()
		if !p.exitsWithin(grace) {
			p.child.signal(syscall.SIGTERM)
			p.exitsWithin(grace)
		}
	}
	_ = p.messages.Close() // or output that nobody reads would hold up the wait
	p.child.signal(syscall.SIGKILL)
	<-p.exited
}

func (p *process) exitsWithin(d time.Duration) bool {
	select {
	case <-p.exited:
		return true
	case <-time.After(d):
		return false
	}
}

func (p *process) explain(err error, _ *exchange) string {
	reason := fmt.Sprintf("%.2000s", p.secrets.redact(err.Error()))
	if p.tooLarge.Load() {
		reason = errTooLarge.Error()
	} else if !p.killed {
		reason = p.ending
	}
	text := strings.TrimSpace(p.secrets.redact(p.stderr.String()))
	if len(text) > shownStderr {
		text = "..." + text[len(text)-shownStderr:]
	}
	if text == "" {
		return reason
	}
	return reason + ". Its stderr ends:\n" + strings.ToValidUTF8(text, "")
}
