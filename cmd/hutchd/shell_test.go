//go:build linux

package main

import (
	"bufio"
	"bytes"
	"cmp"
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/api"
	"github.com/hutch-sandbox/hutch/internal/testenv"
)

// startWithBox starts a server that the CLI finds, with a machine box that writes to the workspace root's folder box.
func startWithBox(t *testing.T) (*installation, *daemon) {
	t.Parallel()
	i := newInstallation(t)
	testenv.Check(t, os.WriteFile(i.data+"/token", []byte(token), 0o600))
	d := i.start()
	d.machine(api.MachineRequest{ID: "box", MachineOptions: api.MachineOptions{Workspace: ".", Step: "box"}})
	return i, d
}

// window is the CLI on a pty of its own.
type window struct {
	t             *testing.T
	cli           *exec.Cmd
	master, slave *os.File
	unread        string
}

func openWindow(t *testing.T, cli *exec.Cmd) *window {
	fd, err := unix.Open("/dev/ptmx", unix.O_RDWR|unix.O_NOCTTY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	testenv.Check(t, err, unix.IoctlSetPointerInt(fd, unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetUint32(fd, unix.TIOCGPTN)
	testenv.Check(t, err)
	w := &window{t: t, cli: cli, master: os.NewFile(uintptr(fd), "master")}
	w.slave, err = os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	testenv.Check(t, err)
	t.Cleanup(func() { _, _ = w.master.Close(), w.slave.Close() })
	w.resize(30, 100)
	cli.Stdin, cli.Stdout, cli.Stderr, cli.Env = w.slave, w.slave, w.slave, append(cli.Env, "TERM=dumb")
	cli.SysProcAttr = cmp.Or(cli.SysProcAttr, &syscall.SysProcAttr{Setsid: true, Setctty: true})
	testenv.Check(t, cli.Start())
	return w
}

func (w *window) resize(rows, cols uint16) {
	testenv.Check(w.t, unix.IoctlSetWinsize(int(w.slave.Fd()), unix.TIOCSWINSZ, &unix.Winsize{Row: rows, Col: cols}))
}

func (w *window) isRaw() bool {
	modes, err := unix.IoctlGetTermios(int(w.slave.Fd()), unix.TCGETS)
	testenv.Check(w.t, err)
	return modes.Lflag&(unix.ICANON|unix.ECHO|unix.ISIG) == 0
}

func (w *window) press(keys string) {
	w.t.Helper()
	_, err := w.master.WriteString(keys)
	testenv.Check(w.t, err)
}

// expect reads up to text, and gives what came before it.
func (w *window) expect(text string) string {
	w.t.Helper()
	testenv.Check(w.t, w.master.SetReadDeadline(time.Now().Add(time.Minute)))
	for buffer := make([]byte, 4096); ; {
		if before, after, ok := strings.Cut(w.unread, text); ok {
			w.unread = after
			return before
		}
		n, err := w.master.Read(buffer)
		w.unread += string(buffer[:n])
		if err != nil {
			w.t.Fatalf("waiting for %q after %q: %v", text, w.unread, err)
		}
	}
}

func wantStatus(t *testing.T, cli *exec.Cmd, status int) {
	t.Helper()
	if _ = cli.Wait(); cli.ProcessState.ExitCode() != status {
		t.Errorf("it ended with %v, want status %d", cli.ProcessState, status)
	}
}

func TestShellOnATerminalRidesOutARestart(t *testing.T) {
	i, d := startWithBox(t)
	w := openWindow(t, i.cli("shell", "box"))
	testenv.Eventually(t, "raw mode", w.isRaw)
	w.press("kept=$((6*7)); echo ${BASH:+bash} $TERM $(stty size)\r")
	w.expect("bash dumb 30 100\r\n")

	w.resize(40, 120)
	w.press(`until [ "$(stty size)" = "40 120" ]; do sleep 0.05; done; echo resized $kept` + "\r")
	w.expect("resized 42")
	w.press("sh -c 'echo asleep $0; exec sleep 200' $kept\r")
	w.expect("asleep 42")
	w.press("\x03")
	w.press("echo status $?\r")
	w.expect("status 130")

	d.stop(syscall.SIGKILL)
	w.press("echo typed meanwhile $kept\r")
	i.start()
	w.expect("typed meanwhile 42")
	w.press("exit 7\r")
	wantStatus(t, w.cli, 7)
	if w.isRaw() {
		t.Error("the terminal is still raw")
	}
}

func TestCtrlCEndsTheWaitForAServerThatIsAway(t *testing.T) {
	i, d := startWithBox(t)
	w := openWindow(t, i.cli("shell", "box"))
	testenv.Eventually(t, "raw mode", w.isRaw)
	d.stop(syscall.SIGKILL)
	w.expect("the server does not answer")
	w.press("\x03")
	i.start()
	wantStatus(t, w.cli, 130)
}

// holdLock is shell that holds a lock in the step for as long as it, or anything that it starts, lives.
const holdLock = "exec 9>lock; flock 9; "

func (i *installation) isLocked() bool {
	file, err := os.Open(i.workspace + "/box/lock")
	testenv.Check(i.t, err)
	defer func() { _ = file.Close() }()
	return unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB) != nil
}

func TestAShellEndsWithItsTerminal(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "flock")
	for name, c := range map[string]struct {
		first       string
		controlling bool
	}{
		"with its job":            {controlling: true},
		"even if it ignores that": {first: "trap '' HUP; ", controlling: true},
		"even without a signal":   {},
	} {
		t.Run(name, func(t *testing.T) {
			i, _ := startWithBox(t)
			cli := i.cli("shell", "box")
			cli.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: c.controlling}
			w := openWindow(t, cli)
			testenv.Eventually(t, "raw mode", w.isRaw)
			w.press(c.first + holdLock + "sh -c 'echo $((6*7)) held; exec sleep 200'\r")
			w.expect("42 held")
			if !i.isLocked() {
				t.Fatal("the lock does not show that the shell lives")
			}
			testenv.Check(t, w.master.Close())
			wantStatus(t, w.cli, 129)
			testenv.Eventually(t, "the end of the shell", func() bool { return !i.isLocked() })
		})
	}
}

func TestACommandEndsWithItsReader(t *testing.T) {
	testenv.Program(t, "flock")
	i, _ := startWithBox(t)
	cli := i.cli("shell", "box", "--", holdLock+"for i in $(seq 4000); do echo $i; sleep 0.05; done")
	output, err := cli.StdoutPipe()
	testenv.Check(t, err, cli.Start())
	if _, err := output.Read(make([]byte, 1)); err != nil || !i.isLocked() {
		t.Fatalf("it has not started: %v", err)
	}
	testenv.Check(t, output.Close())
	wantStatus(t, cli, 141)
	testenv.Eventually(t, "the end of the command", func() bool { return !i.isLocked() })
}

func TestPipedInputArrivesOnceThroughARestart(t *testing.T) {
	i, d := startWithBox(t)
	input := make([]byte, 3<<20)
	_, _ = rand.Read(input)
	// The command stops reading, so a write is under way when the server dies.
	cli := i.cli("shell", "box", "--", "head -c 300000 >got; echo stalled; "+untilGo+"cat >>got; echo done")
	cli.Stdin = bytes.NewReader(input)
	output, err := cli.StdoutPipe()
	testenv.Check(t, err, cli.Start())
	lines := bufio.NewReader(output)
	if line, err := lines.ReadString('\n'); line != "stalled\n" {
		t.Fatalf("got %q, %v", line, err)
	}
	d.stop(syscall.SIGKILL)
	i.start()
	i.touch("go")
	rest, _ := io.ReadAll(lines)
	wantStatus(t, cli, 0)
	if got := i.read("box/got"); got != string(input) || string(rest) != "done\n" {
		t.Errorf("it has read %d bytes of %d, and then printed %q", len(got), len(input), rest)
	}
}

func TestNothingOfAMachinesFilesReachesATerminalRaw(t *testing.T) {
	i, _ := startWithBox(t)
	const title = "\x1b]0;x\a\u009b\u202e"
	step := i.workspace + "/box/"
	testenv.Check(t, os.WriteFile(step+"text", []byte("é\t"+title+"\n"), 0o644), os.Symlink("text", step+title))
	for _, args := range [][]string{
		{"cp", "box:text", "-"}, {"cp", "box:", t.TempDir()}, {"files", "ls", "box:"}, {"files", "ls", "--json", "box:"},
	} {
		w := openWindow(t, i.cli(args...))
		wantStatus(t, w.cli, 0)
		_, _ = w.slave.WriteString("the end")
		if shown := w.expect("the end"); !strings.Contains(shown, "]0;x") || strings.ContainsAny(shown, "\x1b\a\u009b\u202e") {
			t.Errorf("%q shows %q", args, shown)
		}
	}
}
