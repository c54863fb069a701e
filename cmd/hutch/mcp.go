package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/internal/config/policyflag"
	"github.com/hutch-sandbox/hutch/policy"
	"github.com/hutch-sandbox/hutch/script"
	"github.com/hutch-sandbox/hutch/tools/mcp"
)

// mcpPool is enough for a model, which seldom sends more than two programs at once.
const mcpPool = 2

func mcpCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "mcp --tools FILE [flags]",
		Short: "Offer code mode over other MCP servers, as an MCP server on stdio",
		Long: `Be an MCP server on stdin and stdout, with two tools: search_tools gives the declarations of the
tools of the servers in FILE, and run_code runs a model's program that calls them, in a sandbox.

FILE is the {"mcpServers": {...}} file of Claude Desktop, Claude Code, Cursor or VS Code. An entry
with a "policy" runs in a sandbox of its own, and others run as you. The policy flags here are for
the model's programs, which get 60s, 256MiB of memory and 40 calls each by default.

Exit status: 0 at the end of stdin; 125 hutch refused or failed; 128+N after signal N.`,
		Example: `  hutch mcp --tools servers.json
  hutch mcp --tools servers.json --effect read --max-calls 200 --time 2m`,
		Args:                  cobra.NoArgs,
		DisableFlagsInUseLine: true,
	}
	codeMode := addCodeModeFlags(cmd)
	grants := policyflag.Add(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if !slices.ContainsFunc(codeMode.sources, toolSource.wanted) {
			return errors.New("name the tools to offer, as in: hutch mcp --tools servers.json")
		}
		ctx, interrupt := context.WithCancelCause(cmd.Context())
		defer interrupt(nil)
		go cancelOnSignal(interrupt)
		err := serveMCP(ctx, codeMode, grants)
		if caught, ok := errors.AsType[interrupted](context.Cause(ctx)); ok {
			return exitStatus(128 + int(caught))
		}
		return err
	}
	return cmd
}

func serveMCP(ctx context.Context, codeMode *codeModeFlags, grants *policyflag.Flags) error {
	pol, err := grants.Policy(codeMode.base())
	if err != nil {
		return err
	}
	// Not newRunner: this process is long-lived and holds secrets, and its results go to a model.
	runner, err := hutch.New(pol, hutch.WithPool(mcpPool), hutch.WithSecrets(secretFromEnvironment))
	if err != nil {
		return err
	}
	defer func() { _ = runner.Close() }()
	mode, release, err := codeMode.open(ctx, pol.Network)
	if err != nil {
		return err
	}
	defer release()

	// A first run fills the pool, and tells the operator, rather than the model, what this host cannot do.
	base := script.Script{Source: "return 0", CodeMode: mode}
	trial, err := script.Run(ctx, runner, base)
	if err != nil && (trial.Error.Code == hutch.SandboxUnavailable || trial.Error.Code == hutch.SpawnFailed) {
		return err
	}
	sayDowngrades(trial.Sandbox)
	return mcp.Serve(ctx, runner, base, os.Stdin, os.Stdout)
}

// toolsFlag is --tools, a toolSource.
type toolsFlag struct {
	files []string
	// lenient goes on without servers that fail, as an editor does, if there are others.
	lenient bool
}

// outerServers is set for a server that may be hutch itself. It identifies the files that led there.
const outerServers = "HUTCH_TOOLS_FILES"

func addToolsFlag(cmd *cobra.Command) *toolsFlag {
	f := &toolsFlag{lenient: cmd.Name() == "mcp"}
	cmd.Flags().StringArrayVar(&f.files, "tools", nil, "code mode: offer the tools of the MCP servers in `FILE`, as editors save it")
	return f
}

func (f *toolsFlag) wanted() bool { return len(f.files) > 0 }

func (f *toolsFlag) open(ctx context.Context, mode *script.CodeMode, _ policy.Network) (release func(), err error) {
	servers, err := f.load()
	if err != nil {
		return nil, err
	}
	client, err := mcp.Connect(ctx, servers...)
	release = func() { _ = client.Close() }
	tools := client.Tools()
	if err != nil {
		err = fmt.Errorf("%s: %w", strings.Join(f.files, ", "), err)
		if !f.lenient || len(tools) == 0 {
			release()
			return nil, err
		}
		sayLines(err.Error())
		say("going on with the other servers")
	}
	for _, warning := range client.Warnings() {
		say("%s", warning)
	}
	mode.Tools = append(mode.Tools, tools...)
	return release, nil
}

// load reads the files. People add hutch to their editor's file and also pass that file to it, so a hutch
// that finds itself started from the same file refuses, where it would start another without end.
func (f *toolsFlag) load() (servers []mcp.Server, err error) {
	outer := os.Getenv(outerServers)
	chain := outer
	for _, name := range f.files {
		if name == "" {
			return nil, errors.New("--tools needs a path, and was given an empty one")
		}
		more, err := mcp.Load(name)
		if err != nil {
			return nil, err
		}
		servers = append(servers, more...)
		if info, err := os.Stat(name); err == nil && info.Mode().IsRegular() {
			id := "(" + identity(name, info) + ")"
			chain += id
			if strings.Contains(outer, id) {
				return nil, fmt.Errorf("%s starts hutch with that same file; keep the servers behind hutch in a file of their own", name)
			}
		}
	}
	for i, server := range servers {
		if server.Policy == nil && slices.ContainsFunc(server.Args, func(arg string) bool { return strings.Contains(arg, "--tools") }) {
			servers[i].Env = map[string]string{outerServers: chain}
			maps.Copy(servers[i].Env, server.Env)
		}
	}
	return servers, nil
}
