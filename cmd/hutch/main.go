// Command hutch runs code that nobody trusts in a sandbox. See hutch --help.
package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/hutch-sandbox/hutch/internal/config/version"
	"github.com/hutch-sandbox/hutch/internal/layer/registry"
	_ "github.com/hutch-sandbox/hutch/internal/reexec/lateinit/postpone" // so that a run does not wait for what only a pull needs
	"github.com/hutch-sandbox/hutch/internal/result/advice"
	"github.com/hutch-sandbox/hutch/internal/sandbox/headstart"
)

// exitRefused is the status when hutch itself refuses or fails.
const exitRefused = 125

// exitStatus is an error that has already been reported.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

func main() {
	if len(os.Args) > 1 && os.Args[1] == "sidecar" {
		advice.UseOptions()
	} else {
		advice.UseFlags()
		registry.ShowPulls(showPull)
	}
	err := rootCommand().Execute()
	headstart.Undo()
	status := exitStatus(0)
	if err != nil && !errors.As(err, &status) {
		status = exitRefused
		message, suggestions, _ := strings.Cut(err.Error(), "\n\nDid you mean this?")
		if names := strings.Fields(suggestions); len(names) > 0 {
			message += "; did you mean " + strings.Join(names, " or ") + "?"
		}
		sayLines(strings.TrimSpace(message))
	}
	os.Exit(int(status))
}

// say prints one line of hutch's own. Names in it may be a guest's choice, so control characters are masked.
func say(format string, args ...any) {
	line := strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return '?'
		}
		return r
	}, fmt.Sprintf(format, args...))
	_, _ = fmt.Fprintln(os.Stderr, "hutch: "+line)
}

func sayLines(text string) {
	for line := range strings.Lines(text) {
		say("%s", strings.TrimSpace(line))
	}
}

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "hutch",
		Short: "Run code that nobody trusts",
		Long: `hutch runs code that nobody trusts. By default the code sees the system's programs and
libraries, a private home and /tmp, and no network. Flags or a policy file grant more.`,
		Example: `  hutch run -- python3 -c 'print(6*7)'
  hutch run --write . --time 5m -- make test
  hutch doctor`,
		Version:       version.String(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		own := os.Args // parsing stopped at the bad flag, which may come before --json
		if i := slices.Index(own, "--"); i >= 0 {
			own = own[:i]
		}
		hasResult := cmd.Name() == "run" || cmd.Name() == "script"
		return refuse(fmt.Errorf("%w; see %s --help", err, cmd.CommandPath()), hasResult && slices.Contains(own, "--json"))
	})
	// Making every command's flags takes a third of a millisecond, which these should not wait for.
	if len(os.Args) > 1 {
		if only, ok := map[string]func() *cobra.Command{"run": runCommand, "script": scriptCommand, "sidecar": sidecarCommand}[os.Args[1]]; ok {
			root.AddCommand(only())
			return root
		}
	}
	root.AddCommand(runCommand(), scriptCommand(), pluginCommand(), withLogin(mcpCommand()), doctorCommand(), policyCommand(), renderCommand(), agentCommand(),
		draftCommand(), imageCommand(), execCommand(), waitCommand(), logsCommand(), cancelCommand(), rmCommand(), psCommand(), engineCommand(), sidecarCommand(),
		envCommand(), machinesCommand(), shellCommand(), cpCommand(), filesCommand())
	return root
}
