//go:build linux

package interpreter

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/hutch-sandbox/hutch/internal/agent/interpreter/typescript"
	"github.com/hutch-sandbox/hutch/internal/agent/process"
	"github.com/hutch-sandbox/hutch/internal/agent/rpc"
	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/remote/client"
)

// A rig is an interpreter whose kernels are the test's own children, in no sandbox.
type rig struct {
	t     *testing.T
	table rpc.Table
	home  string
	env   map[string]string
	bin   string // if set, the only place for the kernels' programs

	mu   sync.Mutex
	last *child
}

func newRig(t *testing.T, config Config) *rig {
	r := &rig{t: t, table: rpc.Table{}, home: t.TempDir(), env: map[string]string{}}
	if config.Start == nil {
		config.Start = r.start
	}
	if config.Admit == nil {
		config.Admit = new(process.Machine).Admit
	}
	config.Compiler = typescript.AsCommand(r.start)
	Serve(r.table, config)
	return r
}

type child struct {
	cmd    *exec.Cmd
	waited chan struct{}
}

func (r *rig) start(ctx context.Context, command process.Command) (process.Running, error) {
	cmd := exec.CommandContext(ctx, filepath.Join(r.bin, command.Argv[0]), command.Argv[1:]...)
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr = command.Dir, command.Stdin, command.Stdout, command.Stderr
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + r.home}
	for name, value := range command.Env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	cmd.SysProcAttr, cmd.WaitDelay = &syscall.SysProcAttr{Setsid: true}, time.Second
	if err := cmd.Start(); errors.Is(err, os.ErrNotExist) {
		return nil, rpc.Refuse(http.StatusBadRequest, "%s: command not found", command.Argv[0])
	} else if err != nil {
		return nil, err
	}
	c := &child{cmd, make(chan struct{})}
	r.t.Cleanup(func() {
		_ = cmd.Process.Kill()
		<-c.waited
	})
	r.mu.Lock()
	defer r.mu.Unlock()
	r.last = c
	return c, nil
}

// Signal uses a copy of the command, since Wait changes the original.
func (c *child) Signal(signal syscall.Signal) error {
	if err := c.cmd.Process.Signal(syscall.Signal(0)); err != nil {
		return err
	}
	return testenv.SignalGroup(&exec.Cmd{Process: c.cmd.Process}, signal)
}

func (c *child) Wait() process.Exit {
	defer close(c.waited)
	_ = c.cmd.Wait()
	status, _ := c.cmd.ProcessState.Sys().(syscall.WaitStatus)
	if status.Signaled() {
		return process.Exit{Code: 128 + int(status.Signal())}
	}
	return process.Exit{Code: status.ExitStatus()}
}

func call[In, Out any](r *rig, method rpc.Method[In, Out], in In) (Out, error) {
	answer, err := r.table[string(method)](r.t.Context(), jsonLine(in))
	out, _ := answer.(Out)
	return out, err
}

// refused checks a refusal's status, and a part of its message.
func refused(t *testing.T, err error, status int, part string) {
	t.Helper()
	if refusal, ok := errors.AsType[*client.Error](err); !ok || refusal.Status != status || !strings.Contains(refusal.Message, part) {
		t.Errorf("got %v, want status %d and %q", err, status, part)
	}
}

// A stream is the caller's end of a cell.
type stream struct {
	net.Conn
	t      *testing.T
	events *json.Decoder
}

func (r *rig) open(cell Cell) (*stream, error) {
	cell.Default.Dir, cell.Default.Env = r.home, r.env
	talk, err := call(r, rpc.Method[Cell, rpc.Talk](Execute), cell)
	if err != nil {
		return nil, err
	}
	ours, theirs := net.Pipe()
	go func() {
		talk(theirs)
		_ = theirs.Close()
	}()
	_ = ours.SetDeadline(time.Now().Add(time.Minute))
	r.t.Cleanup(func() { _ = ours.Close() })
	return &stream{ours, r.t, json.NewDecoder(ours)}, nil
}

func (r *rig) send(cell Cell) *stream {
	r.t.Helper()
	s, err := r.open(cell)
	testenv.Check(r.t, err)
	return s
}

func in(language, code string) Cell {
	return Cell{Code: code, Default: Settings{Language: language}}
}

func (s *stream) next() (e Event) {
	s.t.Helper()
	testenv.Check(s.t, s.events.Decode(&e))
	return e
}

// printed waits for the cell's first output.
func (s *stream) printed() *stream {
	s.t.Helper()
	if e := s.next(); e.Type != "stdout" {
		s.t.Fatalf("the cell began with %s", jsonLine(e))
	}
	return s
}

func (s *stream) interrupt() *stream {
	s.t.Helper()
	_, err := s.Write([]byte{Interrupt})
	testenv.Check(s.t, err)
	return s
}

// rest gives the remaining events.
func (s *stream) rest() (all []Event) {
	s.t.Helper()
	for e := s.next(); e.Type != "end_of_execution"; e = s.next() {
		all = append(all, e)
	}
	return all
}

// transcript has stdout as it is, and the rest as <err text>, <main text forms>, <shown text forms> and
// <Name: value|traceback>.
func transcript(events []Event) string {
	var all strings.Builder
	for _, e := range events {
		text := *cmp.Or(e.Text, new(""))
		switch e.Type {
		case "stdout":
			all.WriteString(text)
		case "stderr":
			all.WriteString("<err " + text + ">")
		case "error":
			all.WriteString("<" + e.Name + ": " + e.Value + "|" + e.Traceback + ">")
		case "result":
			_, forms, _ := strings.Cut(strings.TrimSuffix(string(plainJSON(e.Result)), "}\n"), ",")
			all.WriteString(map[bool]string{true: "<main ", false: "<shown "}[e.Main] + strings.TrimSpace(text+" "+forms) + ">")
		}
	}
	return all.String()
}

func plainJSON(value any) []byte {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value)
	return []byte(text.String())
}

// gives checks the transcript of the rest. In want, … stands for any text.
func (s *stream) gives(want string) {
	s.t.Helper()
	got := transcript(s.rest())
	if !regexp.MustCompile(`(?s)^` + strings.ReplaceAll(regexp.QuoteMeta(want), "…", ".*") + `$`).MatchString(got) {
		s.t.Errorf("got  %.1500q\nwant %q", got, want)
	}
}

// cells runs pairs of code and its transcript in a default context.
func (r *rig) cells(language string, pairs ...string) {
	r.t.Helper()
	for i := 0; i < len(pairs); i += 2 {
		r.send(in(language, pairs[i])).gives(pairs[i+1])
	}
}

func (r *rig) write(name, content string) {
	r.t.Helper()
	name = filepath.Join(r.home, name)
	testenv.Check(r.t, os.MkdirAll(filepath.Dir(name), 0o755), os.WriteFile(name, []byte(content), 0o755))
}

// withoutIPython hides it, in case the host has it.
func (r *rig) withoutIPython() *rig {
	r.write("hidden/IPython.py", "raise ImportError")
	r.env["PYTHONPATH"] = filepath.Join(r.home, "hidden")
	return r
}
