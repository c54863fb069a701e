package conformance

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/api"
	"github.com/hutch-sandbox/hutch/plugin"
	"github.com/hutch-sandbox/hutch/policy"
	"github.com/hutch-sandbox/hutch/policy/file"
	"github.com/hutch-sandbox/hutch/script"
	"github.com/hutch-sandbox/hutch/template"
)

// goRunner calls the library itself.
type goRunner struct {
	recorder
	latest
}

// latest has the last of each kind of thing that a case has made.
type latest struct {
	runner   *hutch.Runner
	session  *hutch.Session
	process  *process
	compiled *script.Compiled
	toolset  toolset
	store    *bytes.Buffer
	plugin   *plugin.Plugin
	jobs     *api.Client
	closers  []io.Closer
}

func startGo(*testing.T, string) runner {
	return &goRunner{recorder: recorder{heard: map[string][]any{}}}
}

func (g *goRunner) hasModels() bool { return true }

func (g *goRunner) do(t *testing.T, call string, params any) answer {
	ctx, cancel := context.WithCancel(t.Context()) // what a step has made lasts until its case ends
	g.cancel = cancel
	gives, err := g.call(ctx, call, fromTable(params))
	if err != nil {
		return answer{Throws: forTable(thrown(err)).(object), Heard: g.take()}
	}
	return answer{Gives: forTable(gives), Heard: g.take()}
}

// thrown describes an error in the SDKs' terms, which have a code where Go has a type.
func thrown(err error) object {
	described := object{"class": "HutchError", "code": "invalid", "message": err.Error()}
	if e, ok := errors.AsType[*plugin.Error](err); ok {
		described["class"], described["code"], described["pluginStack"] = "PluginError", e.Code, e.Stack
	} else if e, ok := errors.AsType[*hutch.Error](err); ok {
		described["code"] = e.Code
	} else if e, ok := errors.AsType[*file.Error](err); ok {
		described["line"] = e.Line
	} else if e, ok := errors.AsType[*template.Error](err); ok {
		described["code"], described["field"], described["line"], described["column"] = "bad_template", e.Field, e.Line, e.Column
	} else if e, ok := errors.AsType[*api.Error](err); ok {
		described["code"], described["status"] = "refused", e.Status
	} else if errors.Is(err, syscall.ECONNREFUSED) {
		described["code"] = "unreachable"
	}
	describeStored(err, described)
	return described
}

func (g *goRunner) call(ctx context.Context, call string, params any) (any, error) {
	switch call {
	case "nothing":
		return nil, nil
	case "open":
		return nil, errors.Join(g.close(), g.open(decode[openParams](params)))
	case "close":
		return nil, g.close()
	case "loadPolicy":
		return decode[policySource](params).load()
	case "run", "session.run":
		res, _ := g.command(ctx, call, decode[runParams](params)).Run()
		return res, nil
	case "spawn", "session.spawn":
		return nil, g.spawn(g.command(ctx, call, decode[runParams](params)))
	case "process.write":
		_, err := g.process.stdin.WriteString(params.(string))
		return nil, err
	case "process.endInput":
		return nil, g.process.stdin.Close()
	case "process.readLine":
		return g.process.stdout.ReadString('\n')
	case "process.signal":
		return nil, g.process.Signal(map[any]os.Signal{"SIGTERM": syscall.SIGTERM}[params])
	case "process.wait":
		res, _ := g.process.Wait()
		return res, nil
	case "session":
		session, err := g.runner.OpenWith(g.sandbox(ctx, decode[sandboxParams](params)))
		if err != nil {
			return nil, err
		}
		g.session = session
		return session.Report(), nil
	case "session.dial":
		return g.dial(ctx, params.(object))
	case "session.close":
		return nil, g.session.Close()
	case "render", "applyTemplates":
		return decode[templateParams](params).fill()
	case "script", "compile", "declarations", "mcp", "browser", "toolset.close":
		return g.callScript(ctx, call, params)
	}
	if strings.HasPrefix(call, "plugin") {
		return g.callPlugin(ctx, call, params)
	}
	if strings.HasPrefix(call, "drafts.") || strings.HasPrefix(call, "images.") {
		return g.callStore(ctx, call, decode[storeParams](params))
	}
	return g.callJobs(ctx, call, params)
}

type policySource struct {
	Base, PolicyFile string
	PolicyVars       object
	Policy           json.RawMessage
}

func (p policySource) load() (ceiling policy.Policy, err error) {
	ceiling = map[string]policy.Policy{"": policy.Default(), "roomy": policy.Roomy()}[p.Base]
	if p.PolicyFile != "" {
		ceiling, err = file.Load(p.PolicyFile, ceiling, p.PolicyVars)
	}
	if p.Policy != nil && err == nil {
		err = json.Unmarshal(p.Policy, &ceiling)
	}
	return ceiling, err
}

type openParams struct {
	policySource
	Provider, Resolver *canned
	Secrets            map[string]string
	Pool               int
	Capacity           *struct{ Live, Queued int }
}

func (g *goRunner) open(p openParams) error {
	options := []hutch.Option{hutch.WithPool(p.Pool), hutch.WithSecrets(func(ctx context.Context, name string) (string, error) {
		if p.Resolver == nil {
			return lookUp(p.Secrets)(name)
		}
		value, err := g.play(ctx, "resolver", p.Resolver, tenantOf(ctx), []string{name, tenantOf(ctx)})
		return decode[string](value), err
	})}
	if p.Capacity != nil {
		options = append(options, hutch.WithCapacity(p.Capacity.Live, p.Capacity.Queued))
	}
	ceiling, err := p.load()
	if p.Provider != nil {
		g.runner, err = hutch.NewWithProvider(func(ctx context.Context) (policy.Policy, error) {
			provided, err := g.play(ctx, "provider", p.Provider, tenantOf(ctx), tenantOf(ctx))
			return decode[policy.Policy](provided), err
		}, options...)
	} else if err == nil {
		g.runner, err = hutch.New(ceiling, options...)
	}
	if err == nil {
		g.closers = append(g.closers, g.runner)
	}
	return err
}

func lookUp(secrets map[string]string) func(string) (string, error) {
	return func(name string) (string, error) {
		if value, ok := secrets[name]; ok {
			return value, nil
		}
		return "", errors.New("there is none")
	}
}

func (g *goRunner) close() (err error) {
	for _, closer := range slices.Backward(g.closers) {
		err = errors.Join(err, closer.Close())
	}
	g.latest = latest{store: new(bytes.Buffer)}
	return err
}

type sandboxParams struct {
	Tenant                   string
	Narrow                   *policy.Policy
	Secrets                  map[string]string
	Ask, Observe             *canned
	KillOffenderOnly, AsRoot bool
	Draft, Image             string
	DraftSize                policy.Size
}

func (g *goRunner) sandbox(ctx context.Context, p sandboxParams) (context.Context, hutch.SessionOptions) {
	describe := func(d hutch.NetworkDecision) object {
		return object{"host": d.Host, "port": d.Port, "allowed": d.Allowed, "reason": d.Reason}
	}
	options := hutch.SessionOptions{Narrow: p.Narrow, Secrets: p.Secrets, KillOffenderOnly: p.KillOffenderOnly}
	options.Draft, options.DraftSize, options.Image, options.AsRoot = p.Draft, p.DraftSize, p.Image, p.AsRoot
	if p.Ask != nil {
		options.Ask = func(ctx context.Context, d hutch.NetworkDecision) bool {
			return g.agrees(ctx, "ask", p.Ask, "", describe(d))
		}
	}
	if p.Observe != nil {
		options.Observe = func(d hutch.NetworkDecision) { g.hear("observe", describe(d)) }
	}
	return context.WithValue(ctx, tenantKey{}, p.Tenant), options
}

type processParams struct {
	sandboxParams
	Env, SecretEnv map[string]string
	Dir            string
	Stdout, Stderr *canned
}

type runParams struct {
	processParams
	Args  []string
	Stdin any // a text, bytes, or a list of those
}

func (g *goRunner) command(ctx context.Context, call string, p runParams) *hutch.Cmd {
	ctx, options := g.sandbox(ctx, p.sandboxParams)
	prepare := g.runner.Command
	if strings.HasPrefix(call, "session.") {
		prepare = g.session.Command
	}
	cmd := prepare(ctx, p.Args[0], p.Args[1:]...)
	cmd.SessionOptions, cmd.Env, cmd.SecretEnv, cmd.Dir = options, entries(p.Env), entries(p.SecretEnv), p.Dir
	cmd.Stdin, cmd.Stdout, cmd.Stderr = reader(p.Stdin), g.writer("stdout", p.Stdout), g.writer("stderr", p.Stderr)
	return cmd
}

func entries(variables map[string]string) (list []string) {
	for name, value := range variables {
		list = append(list, name+"="+value)
	}
	return list
}

func reader(input any) io.Reader {
	switch input := input.(type) {
	case string:
		return strings.NewReader(input)
	case object:
		return bytes.NewReader(decode[script.Bytes](input))
	case []any:
		var pieces []io.Reader
		for _, piece := range input {
			pieces = append(pieces, reader(piece))
		}
		return io.MultiReader(pieces...)
	}
	return nil
}

type process struct {
	*hutch.Cmd
	stdin  *os.File
	stdout *bufio.Reader
}

func (g *goRunner) spawn(cmd *hutch.Cmd) error {
	inRead, inWrite, inErr := os.Pipe()
	outRead, outWrite, outErr := os.Pipe()
	if err := errors.Join(inErr, outErr); err != nil {
		return err
	}
	cmd.Stdin, cmd.Stdout = inRead, outWrite
	g.process = &process{cmd, inWrite, bufio.NewReader(outRead)}
	g.closers = append(g.closers, inRead, outRead, outWrite)
	return cmd.Start()
}

// dial sends a text, ends that direction, and gives all that comes back.
func (g *goRunner) dial(ctx context.Context, p object) (string, error) {
	conn, err := g.session.Dial(ctx, "tcp", "localhost:"+strconv.Itoa(decode[int](p["port"])))
	if err != nil {
		return "", err
	}
	g.closers = append(g.closers, conn)
	_, sendErr := io.WriteString(conn, p["send"].(string))
	endErr := conn.(interface{ CloseWrite() error }).CloseWrite()
	received, err := io.ReadAll(conn)
	return string(received), errors.Join(sendErr, endErr, err)
}

type templateParams struct {
	Text            string
	Schema          json.RawMessage
	Config, Context any
	Strict          bool
	Secrets         map[string]string
}

func (p templateParams) fill() (any, error) {
	options := template.Options{Strict: p.Strict, Secret: lookUp(p.Secrets)}
	if p.Schema == nil {
		return template.Render(p.Text, p.Context, options)
	}
	value, err := must(template.ParseSchema(p.Schema)).Apply(p.Config, p.Context, options)
	return object{"value": value}, err
}
