// Package probe is the role in which the host's binary tries, from inside a sandbox on macOS or Windows,
// what that sandbox should refuse.
package probe

import (
	"strconv"
	"syscall"

	"github.com/hutch-sandbox/hutch/internal/reexec"
)

const attemptVar = reexec.Variable + "_ATTEMPT_"

func init() { reexec.Probe.Enter(probe) }

// An Attempt is something that a process tries. It leaves nothing changed.
type Attempt struct {
	Action Action
	Target string
}

// Action is the kind of an [Attempt].
type Action byte

// The actions. Each system has those that its sandbox is meant to stop.
const (
	Read       Action = 'r' // open the file Target for reading
	Write      Action = 'w' // open it for writing
	Link       Action = 'l' // make a hard link beside it
	Rename     Action = 'm' // rename it
	Connect    Action = 'c' // connect to the port Target of the loopback
	Signal     Action = 's' // send signal 0 to the process Target
	Inspect    Action = 'i' // read that process's environment
	Spawn      Action = 'f' // start the program Target: once, or on Windows [Crowd] times
	Commit     Action = 'a' // commit Target bytes of memory, and touch none
	Privileged Action = 'p' // hold any privilege but that of passing through directories
)

// Crowd is how many processes [Spawn] has at once on Windows.
const Crowd = 4

// The probe prints one of these for each attempt.
const (
	Succeeded = '+'
	Failed    = '-'
)

// Env gives the variables that make the host's binary try each attempt, print how they went, and exit.
func Env(attempts []Attempt) []string {
	env := []string{reexec.Probe.Env()}
	for i, a := range attempts {
		env = append(env, attemptVar+strconv.Itoa(i)+"="+string(a.Action)+a.Target)
	}
	return env
}

func probe() (status int) {
	var outcomes []byte
	for i := 0; ; i++ {
		text, _ := syscall.Getenv(attemptVar + strconv.Itoa(i))
		if text == "" {
			break
		}
		outcomes = append(outcomes, Failed)
		if (Attempt{Action(text[0]), text[1:]}).Try() == nil {
			outcomes[i] = Succeeded
		}
	}
	_, _ = syscall.Write(syscall.Stdout, outcomes)
	return 0
}

func open(name string, mode int) error {
	fd, err := syscall.Open(name, mode|syscall.O_CLOEXEC, 0)
	if err == nil {
		_ = syscall.Close(fd)
	}
	return err
}
