//go:build unix

package darwin

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/plan/survey"
	"github.com/hutch-sandbox/hutch/internal/result/advice"
	"github.com/hutch-sandbox/hutch/internal/sandbox/portable"
	"github.com/hutch-sandbox/hutch/internal/sandbox/portable/probe"
	"github.com/hutch-sandbox/hutch/policy"
)

// Probe tries a real sandbox, on files and a port that it makes for the purpose.
func (s *system) Probe(b *portable.Backend) ([]advice.Remark, error) {
	breaches, err := s.probeSeatbelt(b)
	if cause, lasting := errors.AsType[portable.NoAnswer](err); lasting {
		s.unconfined = true
		breaches = []advice.Remark{
			{Layer: plan.Filesystem, Text: "no Seatbelt (" + string(cause) + "), so the workload can reach every file that its user can; sandbox-exec does not work inside another sandbox"},
			{Layer: plan.Network, Text: "no Seatbelt, so the workload shares the host's network"},
			{Layer: plan.Privilege, Text: "no Seatbelt, so the workload can reach other processes and services"},
		}
	} else if err != nil {
		return nil, err
	}
	if err := s.checkMeter(); err != nil {
		breaches = append(breaches, advice.Remark{Layer: plan.Resources, Text: "the supervisor cannot measure processes: " + err.Error()})
	}
	s.sound = len(breaches) == 0
	return breaches, nil
}

func (s *system) probeSeatbelt(b *portable.Backend) ([]advice.Remark, error) {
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
	p, err := s.Plan(pol, grants.Facts(survey.System()))
	if err != nil {
		return nil, err
	}
	box, err := b.Build(context.Background(), p.Shape)
	if err != nil {
		return nil, err
	}
	defer box.Close()
	if err := box.Limit(pol.Limits); err != nil {
		return nil, err
	}
	host, port := strconv.Itoa(os.Getpid()), strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
	return portable.Try(box, []portable.Check{
		portable.Granted(plan.Filesystem, "read a granted file", probe.Read, top+readOnly),
		portable.Granted(plan.Filesystem, "write a granted file", probe.Write, top+open),
		portable.Refused(plan.Filesystem, "read a file outside its grants", probe.Read, top+outside),
		portable.Refused(plan.Filesystem, "write a file outside its grants", probe.Write, top+outside),
		portable.Refused(plan.Filesystem, "write a read-only file", probe.Write, top+readOnly),
		portable.Refused(plan.Filesystem, "link to a read-only file", probe.Link, top+readOnly),
		portable.Refused(plan.Filesystem, "read a hidden file", probe.Read, top+hidden),
		portable.Refused(plan.Filesystem, "link to a hidden file", probe.Link, top+hidden),
		portable.Refused(plan.Filesystem, "rename a hidden file", probe.Rename, top+hidden),
		portable.Refused(plan.Filesystem, "rename a hidden file's folder", probe.Rename, filepath.Dir(top+hidden)),
		portable.Refused(plan.Network, "connect to the host's loopback", probe.Connect, port),
		portable.Refused(plan.Privilege, "signal its host", probe.Signal, host),
		portable.Refused(plan.Privilege, "read its host's environment", probe.Inspect, host),
		portable.Refused(plan.Privilege, "start a process where none is allowed", probe.Spawn, b.Self),
	})
}

// checkMeter measures this process, and compares the figure with getrusage's. That shows a wrong layout
// or a wrong unit of time.
func (s *system) checkMeter() error {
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
