//go:build unix

package cell

import (
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"github.com/hutch-sandbox/hutch/internal/advice"
	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/plan/survey"
	"github.com/hutch-sandbox/hutch/internal/sandbox/portable/probe"
	"github.com/hutch-sandbox/hutch/policy"
)

// probe tries a real sandbox, on files and a port that it makes for the purpose.
func (b *Builder) probe() (found findings, err error) {
	breaches, err := b.probeSeatbelt()
	if cause, lasting := errors.AsType[noAnswer](err); lasting {
		found.unconfined = string(cause)
		breaches = []advice.Remark{
			{Layer: plan.Filesystem, Text: "no Seatbelt (" + found.unconfined + "), so the workload can reach every file that its user can; sandbox-exec does not work inside another sandbox"},
			{Layer: plan.Network, Text: "no Seatbelt, so the workload shares the host's network"},
			{Layer: plan.Privilege, Text: "no Seatbelt, so the workload can reach other processes and services"},
		}
	} else if err != nil {
		return found, err
	}
	if err := b.system.checkMeter(); err != nil {
		breaches = append(breaches, advice.Remark{Layer: plan.Resources, Text: "the supervisor cannot measure processes: " + err.Error()})
	}
	found.breaches = breaches
	return found, nil
}

func (b *Builder) probeSeatbelt() ([]advice.Remark, error) {
	top, err := os.MkdirTemp("", "hutch-probe-")
	if err != nil {
		return nil, err
	}
	defer func(name string) { _ = os.RemoveAll(name) }(top)
	if top, err = realName(top); err != nil {
		return nil, err
	}
	const outside, open, readOnly, hidden = "/outside", "/grant/open", "/grant/fixed", "/grant/folder/hidden"
	for _, name := range []string{outside, open, readOnly, hidden} {
		if err := errors.Join(os.MkdirAll(filepath.Dir(top+name), 0o700), os.WriteFile(top+name, nil, 0o600)); err != nil {
			return nil, err
		}
	}
	listener, err := net.Listen("tcp4", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	defer func() { _ = listener.Close() }()

	pol := policy.Default()
	pol.Files = policy.Files{Write: []string{top + "/grant"}, Read: []string{top + readOnly}, Hide: []string{top + hidden}}
	grants, err := survey.ResolveGrants(pol)
	if err != nil {
		return nil, err
	}
	p, err := b.system.plan(pol, grants.Facts(survey.System()))
	if err != nil {
		return nil, err
	}
	c, err := b.Build(p.Shape)
	if err != nil {
		return nil, err
	}
	defer c.Close()
	if err := c.Limit(pol.Limits); err != nil {
		return nil, err
	}
	host, port := strconv.Itoa(os.Getpid()), strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
	attempt := func(action probe.Action, target string) probe.Attempt {
		return probe.Attempt{Action: action, Target: target}
	}
	return c.try([]check{
		{plan.Filesystem, "read a granted file", attempt(probe.Read, top+readOnly), true},
		{plan.Filesystem, "write a granted file", attempt(probe.Write, top+open), true},
		{plan.Filesystem, "read a file outside its grants", attempt(probe.Read, top+outside), false},
		{plan.Filesystem, "write a file outside its grants", attempt(probe.Write, top+outside), false},
		{plan.Filesystem, "write a read-only file", attempt(probe.Write, top+readOnly), false},
		{plan.Filesystem, "link to a read-only file", attempt(probe.Link, top+readOnly), false},
		{plan.Filesystem, "read a hidden file", attempt(probe.Read, top+hidden), false},
		{plan.Filesystem, "link to a hidden file", attempt(probe.Link, top+hidden), false},
		{plan.Filesystem, "rename a hidden file", attempt(probe.Rename, top+hidden), false},
		{plan.Filesystem, "rename a hidden file's folder", attempt(probe.Rename, filepath.Dir(top+hidden)), false},
		{plan.Network, "connect to the host's loopback", attempt(probe.Connect, port), false},
		{plan.Privilege, "signal its host", attempt(probe.Signal, host), false},
		{plan.Privilege, "read its host's environment", attempt(probe.Inspect, host), false},
		{plan.Privilege, "start a process where none is allowed", attempt(probe.Spawn, b.self), false},
	})
}

// checkMeter measures this process, and compares the figure with getrusage's. That shows a wrong layout
// or a wrong unit of time.
func (s system) checkMeter() error {
	table, err := s.list(0)
	if err != nil {
		return err
	}
	listed := false
	for _, p := range table {
		listed = listed || p.pid == os.Getpid() && p.parent == os.Getppid()
	}
	before := ownCPU()
	used, err := s.use(os.Getpid())
	after := ownCPU()
	const slack = 30 * time.Millisecond
	switch {
	case err != nil:
		return err
	case !listed:
		return errors.New("hutch itself is not in the table of processes")
	case used.memory <= 0 || used.threads <= 0 || used.cpu < before/4-slack || used.cpu > 2*after+slack:
		return fmt.Errorf("hutch has used %v of CPU time, and was measured at %v, %d bytes and %d threads", after, used.cpu, used.memory, used.threads)
	}
	return nil
}

func ownCPU() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
