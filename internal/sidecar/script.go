package sidecar

import (
	"cmp"
	"context"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/internal/sidecar/protocol"
	"github.com/hutch-sandbox/hutch/internal/sidecar/scriptlink"
	"github.com/hutch-sandbox/hutch/script"
)

func (s *server) addScriptMethods() {
	add(s, protocol.RunScript, s.runScript)
	add(s, protocol.Compile, s.compile)
	add(s, protocol.Declare, s.declare)
	add(s, protocol.Attach, s.attach)
	add(s, protocol.StopClock, s.stopClock)
	add(s, protocol.ConnectMCP, s.connectMCP)
	add(s, protocol.OpenBrowser, s.openBrowser)
}

func (s *server) runScript(ctx context.Context, params protocol.ScriptParams) (*hutch.Result, error) {
	ctx, streams := s.newStreams(withTenant(ctx, params.Tenant.Tenant))
	defer streams.close()
	program, err := programOf(params.ScriptSource)
	if err != nil {
		return nil, err
	}
	if params.Compiled != 0 {
		if program.Compiled, err = lookUp[*script.Compiled](&s.handles, params.Compiled, "compiled script"); err != nil {
			return nil, err
		}
	}
	if program.Env, err = environment(params.Env); err != nil {
		return nil, err
	}
	if program.SecretEnv, err = environment(params.SecretEnv); err != nil {
		return nil, err
	}
	if program.Journal, err = s.journalOf(params); err != nil {
		return nil, err
	}
	if program.Decisions, err = decisionsOf(params.Decisions); err != nil {
		return nil, err
	}
	events := s.newOutbox()
	program.Context, program.Dir, program.SessionOptions = params.Context, params.Dir, s.sessionOptions(params.SandboxOptions, events)
	program.Stdout, program.Stderr = streams.writer(params.Stdout), streams.writer(params.Stderr)

	if params.CodeMode != nil || params.Functions != nil {
		run := s.newToolRun(ctx, events)
		defer run.end()
		ctx = scriptlink.OnStart(ctx, run.start)
		if program.CodeMode, err = run.codeMode(params.CodeMode); err != nil {
			return nil, err
		}
		if program.Functions, err = run.functions(params.Functions); err != nil {
			return nil, err
		}
	}
	res, _ := script.Run(ctx, s.runner.Load(), program) // the Result has the error
	events.flushInto(&res.Sandbox)
	return res, nil
}

func (s *server) compile(ctx context.Context, params protocol.CompileParams) (outcome protocol.CompileOutcome, _ error) {
	program, err := programOf(params.ScriptSource)
	if err != nil {
		return outcome, err
	}
	if params.CodeMode {
		program.CodeMode = new(script.CodeMode)
	}
	events := s.newOutbox()
	program.Dir, program.SessionOptions = params.Dir, s.sessionOptions(params.SandboxOptions, events)
	compiled, res, err := script.Compile(withTenant(ctx, params.Tenant.Tenant), s.runner.Load(), program)
	if err == nil {
		outcome.Handle = s.handles.add(compiled, nil)
	}
	events.flushInto(&res.Sandbox)
	outcome.Result = res
	return outcome, nil
}

// programOf gives a Script with only the fields that say what the program is.
func programOf(source protocol.ScriptSource) (script.Script, error) {
	program := script.Script{Source: source.Source}
	if source.File != "" {
		if source.Source != "" {
			return program, invalid("a script has either a source or a file, and not both")
		}
		loaded, err := script.Load(source.File)
		if err != nil {
			return program, invalid("%w", err)
		}
		program = loaded
	}
	program.Name = cmp.Or(source.Name, program.Name)
	program.Language, program.Runtime = script.Language(source.Language), script.Runtime(source.Runtime)
	program.Modules, program.Globals, program.Packages = source.Modules, source.Globals, source.Packages
	return program, nil
}

func (s *server) declare(_ context.Context, params protocol.DeclareParams) (protocol.Text, error) {
	tools, err := s.toolsOf(params.ToolList, func(tool protocol.Tool) (script.Tool, error) { return describeTool(tool), nil })
	if err != nil {
		return protocol.Text{}, err
	}
	text := script.Declarations(tools)
	if params.Globals {
		text = script.GlobalDeclarations() + text
	}
	return protocol.Text{Text: text}, nil
}
