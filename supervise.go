package hutch

import (
	"context"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/hutch-sandbox/hutch/internal/config/units"
	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/plan/hint"
	"github.com/hutch-sandbox/hutch/internal/result"
	"github.com/hutch-sandbox/hutch/internal/result/advice"
	"github.com/hutch-sandbox/hutch/internal/sandbox"
	"github.com/hutch-sandbox/hutch/internal/sys/sig"
	"github.com/hutch-sandbox/hutch/policy"
)

// supervise sees a running command to its end. Every reason to end it early is a cause of c.life, and the
// first one is the verdict.
func (c *Cmd) supervise() {
	s, res := c.session, c.result
	defer context.AfterFunc(s.life, func() { c.end(context.Cause(s.life)) })()
	stopKilling := context.AfterFunc(c.life, c.process.Kill)
	if limit := s.policy.Limits.Time; limit != policy.Unlimited {
		cancel := c.clock.Alarm(limit, func() {
			c.end(overLimit(TimeLimit, advice.Time, "ran longer than %s", units.FormatDuration(limit)))
		})
		defer cancel()
	}

	exit := c.process.Wait(c.stopped, func() { s.check() })
	stopKilling()
	res.Usage.WallMs, res.KillVerified = time.Since(c.began).Milliseconds(), exit.Verified
	reading := s.check()
	s.draft.gauge.measure()
	if c.warm && reading.Exact {
		exit.CPU = reading.CPU // without the boot
	} else if !c.shared {
		exit.CPU = max(exit.CPU, reading.CPU)
	}
	res.Usage.CPUMs, res.Usage.PeakMemoryBytes = exit.CPU.Milliseconds(), reading.PeakMemory
	if !reading.Exact || reading.PeakMemory == 0 {
		res.Usage.PeakMemoryBytes = max(reading.PeakMemory, exit.MaxRSS)
	}
	res.ExitCode = exitCode(exit.Status)
	if c.direct != nil {
		c.tellEnd(exit.Status)
	}
	audit := s.box.Audit()
	scratchFull := res.ExitCode != 0 && audit.ScratchFull
	res.Denials = append(res.Denials, audit.Denials...)
	downgrade(&res.Sandbox, audit.Downgrades)
	c.noteHarm()
	if exit.Swept && c.life.Err() == nil {
		res.Denials = append(res.Denials, denial(plan.Privilege, "hutch-init", "a process in the sandbox killed or stopped one of hutch's own, so every command in it was killed", ""))
	}
	if !c.quiet {
		denials, notes := s.network.denials(c)
		res.Denials = append(res.Denials, denials...)
		c.note(notes...)
	}
	s.leave(c)

	driven := c.awaitDriver()
	err := c.process.Relay.Drain(c.life.Done())
	c.process.Relay.Close()
	res.Stdout, res.Stderr = c.kept[0].Take(), c.kept[1].Take()
	res.OutputTruncated = c.process.Relay.Truncated() || c.kept[0].dropped.Load() || c.kept[1].dropped.Load()
	switch {
	case c.life.Err() != nil:
		c.finish(canceled(c.life))
	case err != nil:
		c.finish(failure(SpawnFailed, "%w", err))
	case c.direct != nil: // nobody reads its Result
		c.finish(nil)
	case driven:
		c.finish(c.conclude(exit, scratchFull))
	default:
		if res.ExitCode != 0 {
			c.suggest(exit, scratchFull, c.process.Relay.Tail())
		} else if len(s.facts.Write) > 0 {
			for _, h := range hint.Unsaved(c.failure(c.process.Relay.Tail())) {
				res.Denials = append(res.Denials, denial(h.Layer, h.Target, h.Reason, h.Flag))
			}
		}
		c.finish(nil)
	}
}

func exitCode(status syscall.WaitStatus) int {
	if status.Signaled() {
		return result.ExitSignal + int(status.Signal())
	}
	return status.ExitStatus()
}

func (c *Cmd) stopped() {
	if c.process.Relay.Stopped() {
		_ = c.Signal(sig.CONT)
	}
}

// suggest adds what the sandbox may have had to do with a failure.
func (c *Cmd) suggest(exit sandbox.Exit, scratchFull bool, output string) {
	s := c.session
	limits := s.policy.Limits
	deny := func(target, reason, flag string) {
		c.result.Denials = append(c.result.Denials, denial(plan.Resources, target, reason, flag))
	}
	if scratchFull {
		places := "home, /tmp and /dev/shm"
		if s.plan.InImage() && s.draft.Draft == nil {
			places = "the image's writable layer, " + places
		}
		deny("scratch", places+" are full at "+limits.Scratch.String(), "--scratch "+(2*limits.Scratch).String())
	}
	lower := strings.ToLower(output)
	tooLarge := c.result.ExitCode == result.ExitSignal+int(sig.XFSZ) || strings.Contains(lower, "file too large")
	if tooLarge && limits.FileSize != policy.Unlimited {
		deny("fileSize", "a file may have at most "+limits.FileSize.String(), "--file-size "+(2*limits.FileSize).String())
	}
	if strings.Contains(lower, "too many open files") && limits.OpenFiles != policy.Unlimited {
		deny("openFiles", "a process may have at most "+units.FormatCount(limits.OpenFiles)+" files open", "--open-files "+units.FormatCount(2*limits.OpenFiles))
	}
	if exit.Status.Signaled() && exit.Status.Signal() == sig.SYS {
		c.result.Denials = append(c.result.Denials, denial(plan.Privilege, c.Args[0], "system calls of another architecture, such as a 32-bit program's, are not allowed", ""))
	}
	c.result.Denials = append(c.result.Denials, s.unrouted(c.Args, output, c.result.Denials)...)
	explained := slices.ContainsFunc(c.result.Denials, func(d Denial) bool { return d.Layer == plan.Network })
	failure := c.failure(output)
	failure.Refusals = exit.Refusals
	for _, h := range hint.Explain(failure) {
		if h.Reason == hint.ForeignOwner {
			_ = s.draft.NoteMixedOwners() // the hint has another cure
		}
		if h.Layer == plan.Network { // the filter knows better, except of an address dialed with no network at all
			if explained || s.plan.Filtered {
				continue
			}
			if s.network.traffic != nil {
				h.Flag = "--allow-net HOST:PORT"
			}
		}
		c.result.Denials = append(c.result.Denials, denial(h.Layer, h.Target, h.Reason, h.Flag))
	}
}

func (c *Cmd) failure(output string) hint.Failure {
	return hint.Failure{
		Args: c.Args, Output: output, Dir: c.dir, CallerDir: c.callerDir, HostPath: c.env["PATH"],
		HostHome: c.session.facts.Home, PnpmStore: c.session.facts.PnpmStore.Name, Shape: &c.session.plan.Shape,
	}
}

// finish completes the Result. A sandbox of the command's own is removed in the background.
func (c *Cmd) finish(verdict *Error) {
	c.result.OK = c.result.ExitCode == 0
	if verdict != nil {
		result.Fail(c.result, *verdict)
	}
	c.listChanges()
	c.maskResult()
	result.TrimCutOutput(c.result)
	c.end(nil)
	if !c.shared && c.session != nil {
		c.session.end(nil)
		<-c.session.closed
		if c.session.draft.Draft != nil { // the caller may apply it at once
			<-c.session.removed
		}
	}
	close(c.done)
}
