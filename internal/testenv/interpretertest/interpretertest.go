// Package interpretertest checks the parts of the code interpreter that differ with the kind of machine.
package interpretertest

import (
	"bufio"
	"io"
	"strings"
	"testing"

	"github.com/hutch-sandbox/hutch/internal/agent/interpreter"
	"github.com/hutch-sandbox/hutch/internal/agent/process"
	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/remote/client"
)

// Run runs a cell in each language in dir, and interrupts one while the machine is paused.
func Run(t *testing.T, agent *client.Client, dir string) {
	testenv.Program(t, "python3")
	testenv.Program(t, "node")
	open := func(language, code string) io.ReadWriter {
		cell := interpreter.Cell{Code: code, Default: interpreter.Settings{Language: language, Dir: dir}}
		conn, err := interpreter.Execute.Open(t.Context(), agent, cell)
		testenv.Check(t, err)
		return conn
	}
	expect := func(events io.Reader, want string) {
		t.Helper()
		if got, _ := io.ReadAll(events); !strings.Contains(string(got), want) || !strings.HasSuffix(string(got), interpreter.End) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	expect(open("python", "6 * 7"), `"text":"42"`)
	// cat would wait for ever on the kernel's own input.
	expect(open("typescript", "require('child_process').execSync('cat', {stdio: 'inherit'}); 6 * 7 as number"), `"text":"42"`)

	endless := open("bash", "x=42; echo on; while :; do :; done")
	events := bufio.NewReader(endless)
	_, err := events.ReadString('\n')
	testenv.Check(t, err)
	pause := func(paused bool) {
		_, err := process.Pause.Call(t.Context(), agent, process.PauseRequest{Paused: paused})
		testenv.Check(t, err)
	}
	pause(true)
	_, err = endless.Write([]byte{interpreter.Interrupt})
	testenv.Check(t, err)
	pause(false)
	expect(events, `"name":"Interrupted"`)
	expect(open("bash", "echo $x"), `"text":"42\n"`)
}
