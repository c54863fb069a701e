//go:build linux

package main

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/testenv"
)

// patience only keeps a test from hanging.
const patience = 30 * time.Second

const (
	prompt = "outer> "
	ctrlC  = "\x03"
	ctrlD  = "\x04"
	ctrlZ  = "\x1a"
)

// console is an interactive bash on a pty.
type console struct {
	*testing.T
	master, slave *os.File
	unread        string
}

func newConsole(t *testing.T) *console {
	t.Parallel()
	fd, err := unix.Open("/dev/ptmx", unix.O_RDWR|unix.O_NOCTTY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	must(t, err)
	must(t, unix.IoctlSetPointerInt(fd, unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetUint32(fd, unix.TIOCGPTN)
	must(t, err)
	c := &console{T: t, master: os.NewFile(uintptr(fd), "master")}
	c.slave, err = os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	must(t, err)
	c.resize(24, 80)
	// Without line editing, bash leaves the terminal's mode to the commands.
	shell := exec.Command(testenv.Program(t, "bash"), "--norc", "--noediting", "-i")
	shell.Dir, shell.Stdin, shell.Stdout, shell.Stderr = t.TempDir(), c.slave, c.slave, c.slave
	shell.Env = []string{"PATH=" + searchPath(), "PS1=" + prompt, "TERM=dumb", "HISTFILE=", "GORACE=" + os.Getenv("GORACE")}
	shell.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	must(t, shell.Start())
	t.Cleanup(func() {
		_, _ = c.master.Close(), c.slave.Close() // the hang-up ends bash and its jobs
		timer := time.AfterFunc(patience, func() { _ = shell.Process.Kill() })
		_ = shell.Wait()
		timer.Stop()
	})
	c.expect(prompt)
	return c
}

func (c *console) resize(rows, columns uint16) {
	must(c.T, unix.IoctlSetWinsize(int(c.slave.Fd()), unix.TIOCSWINSZ, &unix.Winsize{Row: rows, Col: columns}))
}

func (c *console) modes() unix.Termios {
	modes, err := unix.IoctlGetTermios(int(c.slave.Fd()), unix.TCGETS)
	must(c.T, err)
	return *modes
}

func (c *console) press(keys string) {
	c.Helper()
	_, err := c.master.WriteString(keys)
	must(c.T, err)
}

// enter types a line, and reads its echo.
func (c *console) enter(line string) {
	c.Helper()
	c.press(line + "\r")
	c.expect(line + "\r\n")
}

// expect reads up to text, and gives what came before it.
func (c *console) expect(text string) string {
	c.Helper()
	must(c.T, c.master.SetReadDeadline(time.Now().Add(patience)))
	for buffer := make([]byte, 4096); ; {
		if before, after, ok := strings.Cut(c.unread, text); ok {
			c.unread = after
			return before
		}
		n, err := c.master.Read(buffer)
		c.unread += string(buffer[:n])
		if err != nil {
			c.Fatalf("waiting for %q after %q: %v", text, c.unread, err)
		}
	}
}

// shows checks all that comes before the next prompt.
func (c *console) shows(want string) {
	c.Helper()
	if got := c.expect(prompt); got != want {
		c.Fatalf("the terminal shows %q, want %q", got, want)
	}
}

func (c *console) status(want string) {
	c.Helper()
	c.expect(prompt)
	c.enter("echo $?")
	c.shows(want + "\r\n")
}

func TestTerminalIsTheGuestsOwn(t *testing.T) {
	c := newConsole(t)
	c.enter(`hutch run -- sh -c 'test -t 0 -a -t 1 -a -t 2 && ls /dev/pts/[0-9]* && echo named > $(tty)'`)
	c.shows("/dev/pts/0\r\nnamed\r\n")
	c.enter(`hutch run -- sh -c 'test -t 1 || echo pipe; test -t 2 && echo terminal >&2' > out; cat out`)
	c.shows("terminal\r\npipe\r\n")
	c.enter(`hutch run -- seq 20000`)
	if lines := strings.Count(c.expect(prompt), "\r\n"); lines != 20000 {
		t.Errorf("%d lines arrived", lines)
	}
}

// The terminal is driven in one way when the command has it to itself, and in others when it does not.
var placements = map[string]string{"alone": "%s", "piped": "%s | cat", "fed": "echo | %s"}

func inPlacements(t *testing.T, command string, test func(*console)) {
	t.Parallel()
	for name, format := range placements {
		t.Run(name, func(t *testing.T) {
			c := newConsole(t)
			c.enter("set -o pipefail")
			c.expect(prompt)
			before := c.modes()
			c.enter(fmt.Sprintf(format, "hutch run --time 2m -- "+command))
			test(c)
			if c.modes() != before {
				t.Errorf("the terminal's mode went from %+v to %+v", before, c.modes())
			}
		})
	}
}

func TestCtrlC(t *testing.T) {
	inPlacements(t, `bash -c 'echo ready; read < <(sleep 100)'`, func(c *console) {
		c.expect("ready\r\n")
		c.press(ctrlC)
		c.status("130")
	})
}

func TestCtrlZAndFg(t *testing.T) {
	inPlacements(t, `sh -c 'echo ready; read line < /dev/tty; echo "got $line"'`, func(c *console) {
		c.expect("ready\r\n")
		c.press(ctrlZ)
		c.expect("Stopped")
		c.expect(prompt)
		c.enter("fg")
		c.expect("\r\n")
		c.press("more\r")
		c.expect("got more\r\n")
		c.status("0")
	})
}

func TestPasswordIsNotEchoed(t *testing.T) {
	testenv.Program(t, "python3")
	inPlacements(t, `python3 -c 'import getpass; print(len(getpass.getpass()))'`, func(c *console) {
		c.expect("Password: ")
		c.press("hunter2\r")
		if shown := c.expect(prompt); strings.TrimSpace(shown) != "7" {
			c.Errorf("the terminal shows %q, want only the length", shown)
		}
	})
}

func TestWindowSize(t *testing.T) {
	inPlacements(t, `sh -c 'trap "stty size < /dev/tty; exit" WINCH; stty size < /dev/tty; sleep 100 & wait'`, func(c *console) {
		c.expect("24 80\r\n")
		c.resize(50, 132)
		c.shows("50 132\r\n")
	})
}

func TestLinesAreEditedAndEchoedOnce(t *testing.T) {
	for name, tail := range map[string]string{"alone": "", "piped": " | cat"} {
		t.Run(name, func(t *testing.T) {
			c := newConsole(t)
			c.enter(`hutch run -- sh -c 'echo ready; sleep 0.2; tr a-z A-Z'` + tail)
			c.expect("ready\r\n")
			c.press("abx\x7fc\r" + ctrlD)
			c.shows("abx\b \bc\r\nABC\r\n")
		})
	}
}

func TestEarlierCommandKeepsTheKeyboard(t *testing.T) {
	c := newConsole(t)
	c.enter(`{ sleep 0.5; head -1; } | hutch run -- sh -c 'echo ready; tr a-z A-Z'`)
	c.expect("ready\r\n")
	c.enter("typed")
	c.shows("TYPED\r\n")
}

func TestJobControlInside(t *testing.T) {
	c := newConsole(t)
	c.enter(`hutch run --env 'PS1=inner> ' -- bash --norc --noediting -i`)
	if shown := c.expect("inner> "); shown != "" {
		t.Errorf("bash started with %q", shown)
	}
	c.enter(`sh -c 'echo ready; read line; echo "got $line"; exec sleep 100'`)
	c.expect("ready\r\n")
	c.press(ctrlZ)
	c.expect("Stopped")
	c.expect("inner> ")
	c.enter("fg")
	c.press("more\r")
	c.expect("got more\r\n")
	c.press(ctrlC)
	c.expect("inner> ")
	c.enter("exit")
	c.status("130")
}

func TestBackgroundJobLeavesTheTerminalAlone(t *testing.T) {
	c := newConsole(t)
	before := c.modes()
	c.enter(`hutch run --time 2m -- sh -c 'echo ready; read line; echo "got $line"' &`)
	c.expect("ready\r\n")
	if c.modes() != before {
		t.Error("a background job changed the terminal's mode")
	}
	c.enter("jobs")
	c.expect("Running")
	c.expect(prompt)
	c.enter("fg")
	c.expect("\r\n")
	c.press("more\r")
	c.expect("got more\r\n")
	c.status("0")
}

func TestTerminalIsRestored(t *testing.T) {
	for name, line := range map[string]string{
		"after the guest changed it": `hutch run -- stty raw -echo intr x`,
		"after a limit":              `hutch run --time 300ms -- sh -c 'stty raw; sleep 100'`,
		"after a failure to start":   `hutch run -- no-such-command`,
		"after SIGTERM":              `sh -c 'hutch run -- sleep 100 < /dev/tty & sleep 0.5; kill $!; wait'`,
		"after runs that overlap":    `sh -c 'hutch run --write . -- sh -c "touch a; until test -e b; do sleep 0.01; done" < /dev/tty & until test -e a; do sleep 0.01; done; hutch run --write . -- sh -c "touch b; sleep 0.03"; wait'`,
	} {
		t.Run(name, func(t *testing.T) {
			c := newConsole(t)
			before := c.modes()
			c.enter(line)
			c.expect(prompt)
			if c.modes() != before {
				t.Errorf("the terminal's mode went from %+v to %+v", before, c.modes())
			}
		})
	}
}
