package cell

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"

	"golang.org/x/sys/windows"

	"github.com/hutch-sandbox/hutch/internal/advice"
	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/sandbox/jail"
	"github.com/hutch-sandbox/hutch/internal/sandbox/portable/probe"
	"github.com/hutch-sandbox/hutch/internal/sandbox/windows/jobobject"
	"github.com/hutch-sandbox/hutch/policy"
)

type system struct{}

var native system

func (system) scratchPrefix() string { return filepath.Join(os.TempDir(), "hutch-cell-") }

func (system) plan(pol policy.Policy, facts plan.Facts) (*plan.Plan, error) {
	return jobobject.Plan(pol, facts), nil
}

// probe tries a real job. Since every run on Windows accepts downgrades, a probe that cannot run at all is
// an error: no command would.
func (b *Builder) probe() (found findings, err error) {
	const memory = 256 * policy.MiB
	c, err := b.Build(plan.Shape{})
	if err != nil {
		return found, err
	}
	defer c.Close()
	if err := c.Limit(policy.Limits{Memory: memory, Processes: probe.Crowd}); err != nil {
		return found, err
	}
	found.breaches, err = c.try([]check{
		{plan.Resources, "commit more memory than its limit", probe.Attempt{Action: probe.Commit, Target: strconv.Itoa(int(memory + policy.MiB))}, false},
		{plan.Resources, "start more processes than its limit", probe.Attempt{Action: probe.Spawn, Target: b.self}, false},
		{plan.Privilege, "keep the user's privileges", probe.Attempt{Action: probe.Privileged}, false},
	})
	if used, _ := c.job.Usage(); err == nil && used.PeakMemory == 0 {
		found.breaches = append(found.breaches, advice.Remark{Layer: plan.Resources, Text: "the job kept no accounts of hutch's own probe, so CPU time is not limited"})
	}
	return found, err
}

// holder is the part of a Cell that differs by system.
type holder struct {
	job   *jobobject.Job
	token windows.Token
}

func (c *Cell) open() (err error) {
	if c.job, err = jobobject.New(); err != nil {
		return err
	}
	if c.token, err = jobobject.RestrictedToken(); err != nil {
		c.job.Close()
	}
	return err
}

func (c *Cell) limit() error { return c.job.Limit(int64(c.limits.Memory), c.limits.Processes) }

func (c *Cell) release() {
	c.job.Close()
	_ = c.token.Close()
}

func (c *Cell) read() (r jail.Reading) {
	used, _ := c.job.Usage() // the last good figures stand
	r.CPU, r.PeakMemory = used.CPU, used.PeakMemory
	r.OverMemory, r.OverProcesses = c.job.Refusals()
	return r
}

// owned is true, since each user has a directory of their own for temporary files.
func owned(os.FileInfo) bool { return true }

func brokenPipe(err error) bool {
	return errors.Is(err, windows.ERROR_BROKEN_PIPE) || errors.Is(err, windows.ERROR_NO_DATA)
}

// readable is true, since a read can be interrupted.
func readable(*os.File) bool { return true }

func interrupt(file *os.File) {
	if raw, err := file.SyscallConn(); err == nil {
		_ = raw.Control(func(handle uintptr) { _ = windows.CancelIoEx(windows.Handle(handle), nil) })
	}
}
