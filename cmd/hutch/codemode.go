package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/hutch-sandbox/hutch/internal/config/codebudget"
	"github.com/hutch-sandbox/hutch/internal/config/policyflag"
	"github.com/hutch-sandbox/hutch/internal/result/advice"
	"github.com/hutch-sandbox/hutch/policy"
	"github.com/hutch-sandbox/hutch/script"
	"github.com/hutch-sandbox/hutch/tools/mcp"
)

// A toolSource is a flag, or a group of them, that gives a script tools.
type toolSource interface {
	// wanted reports whether the command line asks for these tools.
	wanted() bool
	// open adds the tools to mode, and gives the function that releases what they hold.
	open(ctx context.Context, mode *script.CodeMode, network policy.Network) (release func(), err error)
}

// addToolSources adds the flags of every source of tools to cmd.
func addToolSources(cmd *cobra.Command) []toolSource {
	return []toolSource{addToolsFlag(cmd), addBrowserFlags(cmd)}
}

// codeModeFlags are the flags of a command that has code mode. Giving any of them turns it on.
type codeModeFlags struct {
	flags   *pflag.FlagSet
	budget  script.Budget
	effect  script.Effect
	ask     script.Effect // the least effect of a call that a person must approve, or ""
	sources []toolSource
	servers connected // set by open
}

// connected is the servers of --tools, and what they gave at the start.
type connected struct {
	client *mcp.Client
	tools  int      // how many of the code mode's are theirs, which come first
	said   []string // the warnings that have been printed
}

func addCodeModeFlags(cmd *cobra.Command) *codeModeFlags {
	f := &codeModeFlags{flags: cmd.Flags(), sources: addToolSources(cmd)}
	if cmd.Name() == "mcp" {
		f.budget.Arguments = mcpArguments
	}
	cmd.Flags().Var(effectFlag(&f.effect), "effect", "code mode: refuse calls that do more than `EFFECT`: read, write or destructive (the default)")
	cmd.Flags().Var(effectFlag(&f.ask), "ask", "code mode: have a person approve each call of `EFFECT` and above: read, write or destructive")
	addBudgetFlags(cmd, &f.budget, cmp.Or(f.budget.Arguments, codebudget.Arguments))
	for _, name := range []string{"effect", "ask"} {
		_ = cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions([]string{"read", "write", "destructive"}, cobra.ShellCompDirectiveNoFileComp))
	}
	return f
}

func effectFlag(effect *script.Effect) pflag.Value {
	return policyflag.Value("EFFECT", func(text string) error {
		*effect = script.Effect(text)
		if !slices.Contains([]script.Effect{script.Read, script.Write, script.Destructive}, *effect) {
			return errors.New("choose read, write or destructive")
		}
		return nil
	})
}

func (f *codeModeFlags) on() bool {
	return !reflect.ValueOf(f.budget).IsZero() || f.effect != "" || f.ask != "" || slices.ContainsFunc(f.sources, toolSource.wanted)
}

// base gives the policy that the policy's flags are laid over. It holds code mode's default limits, so
// that --memory and the like can raise them.
func (f *codeModeFlags) base() policy.Policy {
	base := policy.Default()
	if f.on() {
		base.Limits.Memory, base.Limits.Output = codebudget.Memory, codebudget.Output
	}
	return base
}

// open gives the code mode that the flags describe, or nil if it is off, and the function that releases its tools.
func (f *codeModeFlags) open(ctx context.Context, network policy.Network) (mode *script.CodeMode, release func(), err error) {
	var releases []func()
	release = func() {
		for _, each := range slices.Backward(releases) {
			each()
		}
	}
	if !f.on() {
		return nil, release, nil
	}
	budget := f.budget
	if ordinary, _ := f.flags.GetBool("unsealed"); ordinary && (budget.ConsoleLines != 0 || budget.LineLength != 0) {
		return nil, nil, fmt.Errorf("with --unsealed the console is not cut, so leave out %v and %v; %v bounds it", advice.ConsoleLines, advice.LineLength, advice.Output)
	}
	budget.Time, budget.CPU, budget.Memory, budget.Output = policy.Unlimited, policy.Unlimited, policy.Unlimited, policy.Unlimited // the policy has these
	mode = &script.CodeMode{Ceiling: f.effect, Budget: budget}
	for _, source := range f.sources {
		if !source.wanted() {
			continue
		}
		each, err := source.open(ctx, mode, network)
		if err != nil {
			release()
			return nil, nil, err
		}
		releases = append(releases, each)
		if tools, ok := source.(*toolsFlag); ok {
			f.servers = connected{tools.client, len(mode.Tools), tools.client.Warnings()}
		}
	}
	return mode, release, nil
}

// unsealed gives the tools of mode, for an ordinary script.
func unsealed(mode script.CodeMode) *script.Functions {
	budget := mode.Budget
	budget.Time, budget.CPU, budget.Memory, budget.Output = 0, 0, 0, 0
	return &script.Functions{Tools: mode.Tools, Ceiling: mode.Ceiling, Authorize: mode.Authorize, Trace: mode.Trace, Image: mode.Image, Budget: budget}
}
