package hutch

import (
	"context"
	"errors"
	"io"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/hutch-sandbox/hutch/internal/envrule"
	"github.com/hutch-sandbox/hutch/internal/jail"
	"github.com/hutch-sandbox/hutch/internal/launch"
	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/stdio"
	"github.com/hutch-sandbox/hutch/internal/survey"
	"github.com/hutch-sandbox/hutch/policy"
)

func init() {
	launch.Bind = func(cmd any, guest *launch.Guest) { cmd.(*Cmd).guest = guest }
}

// runtimeSpec is all that is fixed once a language runtime has started. One that was booted ahead serves
// only a run with an equal spec.
type runtimeSpec struct {
	argv    []string
	self    bool
	env     environment
	streams stdio.Shape
	limits  policy.Limits // without those that the host counts
}

// describeRuntime turns the command into its guest's program, and adds what that needs to req.
func (c *Cmd) describeRuntime(req *request, streams stdio.Shape) error {
	limits := req.policy.Limits
	program, err := c.guest.Describe(max(0, int64(limits.Memory)))
	if err != nil {
		return err
	}
	limits.Time, limits.CPU, limits.Output = 0, 0, 0
	c.Args = program.Argv
	c.runtime = &runtimeSpec{argv: program.Argv, self: program.Self, env: environment{}, streams: streams, limits: limits}
	// The process gets only what a runtime reads as it starts. The rest may be secret, and goes by the bridge.
	for name, value := range c.env {
		if name == "PATH" || envrule.Dangerous(name) || slices.Contains(strings.Fields(harmless), name) {
			c.runtime.env[name] = value
		}
	}
	c.runtime.env.set(program.Env...)
	if c.shared {
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(program.Files)) {
		req.facts.Files = append(req.facts.Files, plan.Text{Name: launch.Dir + "/" + name, Content: program.Files[name]})
	}
	for _, name := range c.guest.Code {
		file, err := survey.Resolve(c.absolute(name))
		if err != nil {
			return err
		}
		if !slices.ContainsFunc(req.facts.Write, func(w plan.Path) bool { return plan.Within(file.Name, w.Name) }) {
			req.facts.Read = append(req.facts.Read, file)
		}
	}
	req.options = jail.Options{Session: c.guest.Company, Self: program.Self || c.guest.Company}
	if len(req.policy.Secrets) == 0 { // a runtime reads the certificates that it trusts as it starts
		req.runtime = c.runtime
	}
	return nil
}

// boot starts a runtime. extra is laid over its environment.
func (b *sandbox) boot(spec *runtimeSpec, extra []string) (*child, error) {
	env := maps.Clone(spec.env)
	home, temp := b.Dirs()
	env.fill("HOME="+home, "TMPDIR="+temp)
	env.set(extra...)
	exec := jail.Exec{Path: spec.argv[0], SearchPath: env["PATH"], Argv: slices.Clone(spec.argv), Env: env.list(), Dir: home}
	if !b.shape.Namespaces && !spec.self { // there is no root of our own to hold the runtime's files
		for _, file := range b.shape.Files {
			if err := os.WriteFile(temp+"/"+path.Base(file.Name), []byte(file.Content), 0o644); err != nil {
				return nil, err
			}
		}
		for _, list := range [][]string{exec.Argv, exec.Env} {
			for i := range list {
				list[i] = strings.ReplaceAll(list[i], launch.Dir, temp)
			}
		}
	}
	return b.start(exec, spec.streams, stdio.Streams{}, true, spec.self)
}

// spawnRuntime takes the runtime that was booted ahead, or boots one, and hands it to the caller.
func (c *Cmd) spawnRuntime() (err error) {
	s, g := c.session, c.guest
	if !c.shared {
		c.child, s.box.booted = s.box.booted, nil
	}
	if c.warm = c.child != nil; !c.warm {
		if c.child, err = s.box.boot(c.runtime, s.network.env); err != nil {
			return err
		}
	}
	g.Bridge, g.Env, g.WorkDir, g.Life, g.Kill, g.Tail = c.bridge, c.env.list(), c.dir, c.life, c.process.Kill, c.relay.Tail
	g.Join = func(ctx context.Context, program launch.Program) (io.ReadWriteCloser, error) {
		if !g.Company {
			return nil, errors.New("this guest's sandbox is for one process")
		}
		other := s.Command(ctx, program.Argv[0])
		other.Stdout, other.Stderr, other.quiet = io.Discard, io.Discard, true
		other.guest = &launch.Guest{Describe: func(int64) (launch.Program, error) { return program, nil }}
		if err := other.Start(); err != nil {
			return nil, err
		}
		return other.guest.Bridge, nil
	}
	return nil
}

// plainWriter hides that a writer is a terminal. A runtime gets pipes, which can be made ahead.
func plainWriter(w io.Writer) io.Writer {
	if file, ok := w.(*os.File); ok {
		return struct{ io.Writer }{file}
	}
	return w
}
