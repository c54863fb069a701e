package hutch

import (
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"

	"github.com/hutch-sandbox/hutch/internal/sandbox"
	"github.com/hutch-sandbox/hutch/internal/sandbox/launch"
)

// direct is the state of a command that is [launch.Direct].
type direct struct {
	*launch.Direct
	ended atomic.Bool // its first process has, so that pid may be another's
}

func (c *Cmd) spawnDirect(command sandbox.Command) (err error) {
	command.Direct = c.direct.Direct
	command.Outlived = func(status syscall.WaitStatus) {
		c.session.check()
		if c.life.Err() == nil { // or else all are about to die, and the end is told after that
			c.tellEnd(status)
		}
	}
	c.direct.Signal = func(signal syscall.Signal) error {
		if c.direct.ended.Load() || c.process.Signal(signal, true) != nil {
			return os.ErrProcessDone
		}
		return nil
	}
	c.process, err = c.session.box.Start(c.session.life, command)
	return err
}

// tellEnd tells the caller how the first process ended, unless it knows.
func (c *Cmd) tellEnd(status syscall.WaitStatus) {
	if c.direct.ended.Swap(true) {
		return
	}
	var verdict *Error
	if c.life.Err() != nil {
		verdict = canceled(c.life)
	}
	c.direct.Ended(exitCode(status), verdict)
}

// networkEnv gives the variables of the session's network. They are laid over a command's own, unless that is direct.
func (c *Cmd) networkEnv() []string {
	if c.direct == nil {
		return c.session.network.env
	}
	return slices.DeleteFunc(slices.Clone(c.session.network.env), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.ContainsFunc(c.Env, func(own string) bool { return strings.HasPrefix(own, name+"=") })
	})
}
