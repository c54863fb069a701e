package mcp

import (
	"os/exec"
	"syscall"

	"github.com/hutch-sandbox/hutch/internal/sandbox/windows/jobobject"
)

// inherited are the variables that the official SDKs, and so most editors, hand to a server.
const inherited = "APPDATA HOMEDRIVE HOMEPATH LOCALAPPDATA PATH PATHEXT PROCESSOR_ARCHITECTURE PROGRAMFILES SYSTEMDRIVE SYSTEMROOT TEMP USERNAME USERPROFILE"

// group is a server's processes, in a job that dies with the host.
type group struct{ job *jobobject.Job }

func (g *group) open() (err error) {
	g.job, err = jobobject.New()
	return err
}

func (g *group) start(cmd *exec.Cmd) error { return jobobject.Start(cmd, g.job) }

// signal kills, since Windows has no gentler way.
func (g *group) signal(signal syscall.Signal) { g.job.Kill(128 + uint32(signal)) }

func (g *group) close() { g.job.Close() }
