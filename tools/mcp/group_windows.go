package mcp

import (
	"errors"
	"os/exec"
	"syscall"
)

// inherited are the variables that the official SDKs, and so most editors, hand to a server.
const inherited = "APPDATA HOMEDRIVE HOMEPATH LOCALAPPDATA PATH PATHEXT PROCESSOR_ARCHITECTURE PROGRAMFILES SYSTEMDRIVE SYSTEMROOT TEMP USERNAME USERPROFILE"

// group is a server's processes.
type group struct{}

func (*group) open() error           { return errors.New("on Windows, a server must be given by its URL") }
func (*group) start(*exec.Cmd) error { return errors.ErrUnsupported }
func (*group) signal(syscall.Signal) {}
func (*group) close()                {}
