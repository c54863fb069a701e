package hutch

import (
	"context"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/hutch-sandbox/hutch/internal/config/envrule"
	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/plan/survey"
	"github.com/hutch-sandbox/hutch/internal/reexec/helper"
	"github.com/hutch-sandbox/hutch/internal/result"
	"github.com/hutch-sandbox/hutch/internal/result/advice"
	"github.com/hutch-sandbox/hutch/internal/sandbox"
	"github.com/hutch-sandbox/hutch/internal/sandbox/launch"
	"github.com/hutch-sandbox/hutch/internal/stdio"
	"github.com/hutch-sandbox/hutch/policy"
)

// guest is the state of a command that is a language runtime.
type guest struct {
	driver  launch.Driver // nil for a process that joins another's sandbox
	program launch.Program
	driven  chan struct{} // closed when Drive has returned
}

// runtimeSpec is all that is fixed once a language runtime has started. One that was booted ahead serves
// only a run with an equal spec.
type runtimeSpec struct {
	argv    []string
	self    bool
	single  bool
	env     environment
	ahead   []string
	streams stdio.Shape
	limits  policy.Limits // without those that the host counts
}

// readAtStart are the variables, besides a loader's, that a runtime reads before it has a script.
var readAtStart = strings.Fields(harmless + " PATH NODE_EXTRA_CA_CERTS SSL_CERT_FILE SSL_CERT_DIR UV_THREADPOOL_SIZE")

// describeRuntime turns the command into its guest's program, and adds what that needs to req.
func (c *Cmd) describeRuntime(req *request, streams stdio.Shape) (err error) {
	g, limits := c.guest, req.policy.Limits
	if g.driver != nil {
		if g.program, err = g.driver.Describe(max(0, int64(limits.Memory))); err != nil {
			return err
		}
	}
	limits.Time, limits.CPU, limits.Output = 0, 0, 0
	c.Args = g.program.Argv
	req.unpooled = g.program.Unpooled
	if g.program.EmptyEnv {
		search := systemPath
		if req.facts.Image.ID != "" {
			search = c.env["PATH"]
		}
		c.env = environment{"PATH": search}
	}
	c.runtime = &runtimeSpec{argv: g.program.Argv, self: g.program.Self, single: g.program.SingleProcess, env: environment{}, ahead: g.program.Ahead, streams: streams, limits: limits}
	for name, value := range c.env { // the rest may be secret, and goes by the bridge
		if envrule.Dangerous(name) || slices.Contains(readAtStart, name) {
			c.runtime.env[name] = value
		}
	}
	c.runtime.env.set(g.program.Env...)
	if g.program.Self && c.runner.helper == "" {
		c.runtime.env.set(helper.Env()...)
	}
	if c.shared {
		return nil
	}
	req.facts.NoProject = true
	for _, name := range slices.Sorted(maps.Keys(g.program.Files)) {
		req.facts.Files = append(req.facts.Files, plan.Text{Name: launch.Dir + "/" + name, Content: g.program.Files[name]})
	}
	req.facts.NoExec, req.facts.Embedded = g.program.SingleProcess, g.program.Embedded
	if req.facts.Embedded {
		req.facts.System = slices.DeleteFunc(slices.Clone(req.facts.System), servesPrograms)
	}
	req.facts.Session, req.facts.Self = g.program.Joinable, g.program.Self || g.program.Joinable
	if len(req.policy.Secrets) == 0 { // a runtime reads the certificates that it trusts as it starts
		req.runtime = c.runtime
	}
	return grantCode(&req.facts, g.program.Code)
}

// servesPrograms says whether a system path is of no use to the embedded runtime, which needs at most its
// libraries, certificates and time zone. Each path costs a mount.
func servesPrograms(file plan.Path) bool {
	name, inEtc := strings.CutPrefix(file.Name, "/etc/")
	return inEtc && !slices.ContainsFunc([]string{"ld", "alternatives", "ssl/c", "pki", "ca-cert", "localtime"}, func(start string) bool {
		return strings.HasPrefix(name, start)
	})
}

// grantCode lets a guest read the paths that its host vouches for.
func grantCode(facts *plan.Facts, names []string) error {
	if len(names) == 0 {
		return nil
	}
	grants, err := survey.ResolveGrants(policy.Policy{Files: policy.Files{Read: names}})
	if err != nil {
		return err
	}
	code := grants.Facts(plan.Facts{})
	for _, file := range code.Read {
		if !slices.ContainsFunc(facts.Write, func(w plan.Path) bool { return plan.Within(file.Name, w.Name) }) {
			facts.Read = append(facts.Read, file)
			facts.Notes = append(slices.Clip(facts.Notes), advice.Remark{Layer: plan.Filesystem, Text: "the script's packages are granted for reading: " + file.Name})
		}
	}
	facts.Sockets = append(facts.Sockets, code.Sockets...)
	return nil
}

// boot starts a runtime. extra is laid over its environment.
func (b *box) boot(ctx context.Context, id int, spec *runtimeSpec, extra []string) (*sandbox.Started, error) {
	env := maps.Clone(spec.env)
	layout := b.Layout()
	env.fill("HOME="+layout.Home, "TMPDIR="+layout.Temp)
	env.set(extra...)
	command := sandbox.Command{
		ID: id, Path: spec.argv[0], SearchPath: env["PATH"], Self: spec.self, SingleProcess: spec.single,
		Argv: slices.Clone(spec.argv), Env: env.list(), Dir: layout.Home, Streams: spec.streams, Bridge: true,
	}
	if layout.Files != "" {
		for _, list := range [][]string{command.Argv, command.Env} {
			for i := range list {
				list[i] = strings.ReplaceAll(list[i], launch.Dir, layout.Files)
			}
		}
	}
	return b.Start(ctx, command)
}

// spawnRuntime takes the runtime that was booted ahead, or boots one, and hands it to its driver.
func (c *Cmd) spawnRuntime() (err error) {
	s, g := c.session, c.guest
	if !c.shared {
		c.process, s.box.booted = s.box.booted, nil
	}
	if c.warm = c.process != nil; !c.warm {
		if c.process, err = s.box.boot(s.life, c.id, c.runtime, s.network.env); err != nil {
			return err
		}
	}
	if g.driver == nil {
		return nil
	}
	process := launch.Process{
		Bridge: c.process.Bridge, Env: c.env, Dir: c.dir, AtHome: c.Dir == "" && c.dir == s.box.Layout().Home,
		Output: max(0, int64(s.policy.Limits.Output)), Downgrades: slices.Clone(s.report.Downgrades), Clock: c.clock,
	}
	if g.program.Joinable {
		process.Join = s.joinRuntime
	}
	g.driven = make(chan struct{})
	go func() {
		defer close(g.driven)
		g.driver.Drive(c.life, process)
		c.process.Kill()
		_ = c.process.Bridge.Close()
	}()
	return nil
}

// joinRuntime starts a second runtime beside a guest, and gives its bridge.
func (s *Session) joinRuntime(ctx context.Context, program launch.Program) (io.ReadWriteCloser, error) {
	c := s.Command(ctx, program.Argv[0])
	c.Stdout, c.Stderr, c.quiet, c.guest = io.Discard, io.Discard, true, &guest{program: program}
	if err := c.Start(); err != nil {
		return nil, err
	}
	return joined{c.process.Bridge, c}, nil
}

// joined is the bridge of a second runtime. It implements guest.Ender.
type joined struct {
	io.ReadWriteCloser
	cmd *Cmd
}

func (j joined) Ended() (exitCode int, tail string) {
	res, _ := j.cmd.Wait()
	return res.ExitCode, j.cmd.process.Relay.Tail()
}

// awaitDriver lets the driver, if the command has one, read what a dead guest left on the bridge. It
// reports whether there is one.
func (c *Cmd) awaitDriver() bool {
	if c.guest == nil || c.guest.driver == nil {
		return false
	}
	c.process.HangUp()
	<-c.guest.driven
	return true
}

// conclude has the driver complete the Result of a run that passed no limit.
func (c *Cmd) conclude(exit sandbox.Exit, scratchFull bool) (verdict *Error) {
	res, tail := c.result, c.process.Relay.Tail()
	outcome := c.guest.driver.Conclude(res.ExitCode, tail)
	if outcome.Err == nil {
		res.Value, res.ExitCode = outcome.Value, outcome.ExitCode
	} else {
		verdict = result.NewError(Code(outcome.Code), c.mask.Error(outcome.Err))
		verdict.Stack = outcome.Stack
	}
	if verdict != nil || res.ExitCode != 0 {
		c.suggest(exit, scratchFull, c.mask.String(outcome.Complaint)+"\n"+tail)
	}
	return verdict
}

// plainWriter hides that a writer is a terminal. A runtime gets pipes, which can be made ahead.
func plainWriter(w io.Writer) io.Writer {
	if (stdio.Streams{Stdout: w}).Shape().NeedsPTY() {
		return struct{ io.Writer }{w}
	}
	return w
}
