//go:build linux

package processtest

import (
	"net/http"
	"strings"

	"github.com/hutch-sandbox/hutch/internal/agent/process"
	"github.com/hutch-sandbox/hutch/internal/testenv"
)

const prompt = "prompt> "

// shell starts an interactive bash.
func (m Machine) shell() *Process {
	m.Helper()
	return m.Start(process.StartRequest{
		Argv: []string{"bash", "--norc", "-i"}, Env: map[string]string{"PS1": prompt, "TERM": "dumb"}, Terminal: &process.Size{Cols: 200, Rows: 30},
	}).Await(prompt)
}

// job is a line for a shell that says "job 2" once it has the terminal, and then answers each line in capitals.
const job = `bash -c 'echo job $((1+1)); while read line; do echo ${line^^}; done'` + "\n"

func terminal(m Machine) {
	p := m.shell()
	m.write(p, "stty size </dev/tty\n")
	p.Await("30 200\r\n")
	_, err := process.Resize.Call(m.ctx, m.Agent, process.ResizeRequest{Selector: p.Selector, Size: process.Size{Cols: 100, Rows: 40}})
	testenv.Check(m.T, err)
	m.write(p, "stty size\n")
	p.Await("40 100\r\n")

	m.write(p, job)
	p.Await("job 2")
	m.write(p, "\x1a") // Ctrl-Z
	p.Await("Stopped").Await(prompt)
	m.write(p, "fg\nagain\n")
	p.Await("AGAIN")
	m.write(p, "\x03") // Ctrl-C
	p.Await(prompt)
	_, err = process.CloseStdin.Call(m.ctx, m.Agent, p.Selector)
	m.refused(err, http.StatusConflict, "Ctrl-D")
	m.write(p, "("+until("go")+"; echo late && touch survived) & exit $?\n")
	if p.Ends(0, ""); strings.Contains(p.Stdout, "no job control") {
		m.Errorf("got %q", p.Stdout)
	}
	m.Prints("touch go; "+until("survived"), "")

	// With no shell to continue it, a program is not stopped for good. And all that it printed arrives before its end.
	request := Script("echo ready; read line; seq 20000")
	request.Terminal = &process.Size{Cols: 80, Rows: 24}
	p = m.Start(request).Await("ready")
	m.write(p, "\x1a")
	p.Await("^Z")
	m.write(p, "\n")
	p.Await("\n20000\r\n").Ends(0, "")
}
