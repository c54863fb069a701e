package main

import (
	"context"
	"errors"
	"math"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/internal/config/policyflag"
	"github.com/hutch-sandbox/hutch/internal/result/advice"
	"github.com/hutch-sandbox/hutch/policy"
	"github.com/hutch-sandbox/hutch/script"
	"github.com/hutch-sandbox/hutch/tools/mcp"
)

const (
	// mcpPool is enough for a model, which seldom sends more than two programs at once.
	mcpPool = 2
	// mcpArguments lets a model write an ordinary file. Much more would leave no room for eight calls at once.
	mcpArguments = policy.MiB
)

func mcpCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "mcp --tools FILE [flags]",
		Short: "Offer code mode over other MCP servers, as an MCP server on stdio",
		Long: `Be an MCP server on stdin and stdout, with two tools: search_tools gives the declarations of the
tools of the servers in FILE, and run_code runs a model's program that calls them, in a sandbox.

FILE is the {"mcpServers": {...}} file of Claude Desktop, Claude Code, Cursor or VS Code. An entry
with a "policy" runs in a sandbox of its own, and others run as you. The policy flags here are for
the model's programs, which get 60s, 256MiB of memory and 40 calls each by default.

With --ask, the client puts each such call to a person, by elicitation. If it cannot, the call is refused.

Exit status: 0 at the end of stdin; 125 hutch refused or failed; 128+N after signal N.`,
		Example: `  hutch mcp --tools servers.json
  hutch mcp --tools servers.json --effect read --max-calls 200 --time 2m
  hutch mcp --tools servers.json --ask write --runtime node`,
		Args:                  cobra.NoArgs,
		DisableFlagsInUseLine: true,
	}
	codeMode := addCodeModeFlags(cmd)
	var service mcp.Service
	addSetting(cmd, advice.Answer, sizeFlag(&service.MaxAnswer, math.MaxInt64), "cut what the model reads of one run or search to `SIZE`, from 4KiB to 4MiB (default 64KiB)")
	addRuntimeFlag(cmd, &service.Script.Runtime)
	grants := policyflag.Add(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if !slices.ContainsFunc(codeMode.sources, toolSource.wanted) {
			return errors.New("name the tools to offer, as in: hutch mcp --tools servers.json")
		}
		ctx, interrupt := context.WithCancelCause(cmd.Context())
		defer interrupt(nil)
		go cancelOnSignal(interrupt)
		err := serveMCP(ctx, service, codeMode, grants)
		if caught, ok := errors.AsType[interrupted](context.Cause(ctx)); ok {
			return exitStatus(128 + int(caught))
		}
		return err
	}
	return cmd
}

func addRuntimeFlag(cmd *cobra.Command, runtime *script.Runtime) {
	choices := []string{"embedded", "node", "bun", "deno"}
	cmd.Flags().Var(policyflag.Value("NAME", func(text string) error {
		*runtime = script.Runtime(strings.ToLower(text))
		if !slices.Contains(choices, string(*runtime)) {
			return errors.New("choose embedded, node, bun or deno")
		}
		return nil
	}), "runtime", "run the model's programs on `NAME`: embedded (the default), node, bun or deno")
	_ = cmd.RegisterFlagCompletionFunc("runtime", cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp))
}

// serveMCP completes service from the flags, and serves it.
func serveMCP(ctx context.Context, service mcp.Service, codeMode *codeModeFlags, grants *policyflag.Flags) error {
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
	// The same as the policy's, so that the model is told of them.
	limits, budget := pol.Limits, &mode.Budget
	budget.Time, budget.CPU, budget.Memory, budget.Output = limits.Time, limits.CPU, limits.Memory, limits.Output
	service.Runner, service.Ask = runner, codeMode.ask
	service.Script.Source, service.Script.CodeMode = "return 0", mode

	// A first run fills the pool, and tells the operator, rather than the model, what this host cannot do.
	trial, err := script.Run(ctx, runner, service.Script)
	if err != nil && (trial.Error.Code == hutch.SandboxUnavailable || trial.Error.Code == hutch.SpawnFailed) {
		return err
	}
	sayDowngrades(trial.Sandbox)
	if servers := codeMode.servers; servers.client != nil {
		service.Client, mode.Tools = servers.client, mode.Tools[servers.tools:]
		service.Warn = func(warning string) {
			if !slices.Contains(servers.said, warning) {
				say("%s", warning)
			}
		}
	}
	return service.Serve(ctx, os.Stdin, os.Stdout)
}
