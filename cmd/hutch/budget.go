package main

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/hutch-sandbox/hutch/internal/config/codebudget"
	"github.com/hutch-sandbox/hutch/internal/config/policyflag"
	"github.com/hutch-sandbox/hutch/internal/config/units"
	"github.com/hutch-sandbox/hutch/internal/result/advice"
	"github.com/hutch-sandbox/hutch/policy"
	"github.com/hutch-sandbox/hutch/script"
)

// addBudgetFlags gives a flag to each field of b for which the policy has none. arguments is the command's default
// for that field.
func addBudgetFlags(cmd *cobra.Command, b *script.Budget, arguments policy.Size) {
	add := func(setting advice.Setting, value pflag.Value, usage string, usual any) {
		addSetting(cmd, setting, value, fmt.Sprintf("code mode: %s (default %v)", usage, usual))
	}
	add(advice.Calls, countFlag(&b.Calls, codebudget.MaxCalls), "kill the script if it makes more than `N` tool calls", codebudget.Calls)
	add(advice.PerTool, capFlag(&b.PerTool), "let one tool be called N times, as `TOOL=N`: files.write_file=3", "the tool's own cap, if any")
	add(advice.Concurrent, countFlag(&b.Concurrent, codebudget.MaxConcurrent), "run `N` calls at once", codebudget.Concurrent)
	add(advice.Arguments, sizeFlag(&b.Arguments, codebudget.MaxArguments), "refuse a call whose arguments are larger than `SIZE`", arguments)
	add(advice.Result, sizeFlag(&b.Result, codebudget.MaxResult), "fail a call whose result is larger than `SIZE`", codebudget.Result)
	add(advice.Images, countFlag(&b.Images, codebudget.MaxCount), "let the tools give `N` images", codebudget.Images)
	add(advice.Sleep, durationFlag(&b.Sleep), "refuse a sleep longer than `DURATION`", codebudget.Sleep)
	add(advice.ConsoleLines, countFlag(&b.ConsoleLines, codebudget.MaxCount), "keep `N` lines of the console", codebudget.ConsoleLines)
	add(advice.LineLength, countFlag(&b.LineLength, codebudget.MaxCount), "keep `N` characters of each of those", codebudget.LineLength)
}

// addSetting adds a flag under the name by which advice knows it.
func addSetting(cmd *cobra.Command, setting advice.Setting, value pflag.Value, usage string) {
	name := strings.TrimPrefix(setting.Flag, "--")
	cmd.Flags().Var(value, name, usage)
	_ = cmd.RegisterFlagCompletionFunc(name, cobra.NoFileCompletions) // it fails only for an unknown flag
}

func countFlag(count *int, most int) pflag.Value {
	return policyflag.Value("N", func(text string) (err error) {
		if *count, err = units.ParseCount(text); err != nil || *count > most {
			return fmt.Errorf("give a number from 1 to %d", most)
		}
		return nil
	})
}

func sizeFlag(size *policy.Size, most policy.Size) pflag.Value {
	return policyflag.Value("SIZE", func(text string) error {
		n, err := units.ParseSize(text)
		if *size = policy.Size(n); *size > most {
			return fmt.Errorf("the most is %v", most)
		}
		return err
	})
}

func durationFlag(d *time.Duration) pflag.Value {
	return policyflag.Value("DURATION", func(text string) (err error) {
		*d, err = units.ParseDuration(text)
		return err
	})
}

func capFlag(caps *map[string]int) pflag.Value {
	return policyflag.Value("TOOL=N", func(text string) error {
		at := strings.LastIndexByte(text, '=')
		tool, count := text[:max(at, 0)], text[at+1:]
		most, err := units.ParseCount(count)
		if count == "0" {
			most, err = 0, nil
		}
		if tool == "" || err != nil {
			return errors.New("give a tool and a number, as in files.write_file=3 or browser.act:navigate=0")
		}
		if _, twice := (*caps)[tool]; twice {
			return errors.New("that tool has a cap already; give one")
		}
		if *caps == nil {
			*caps = map[string]int{}
		}
		(*caps)[tool] = most
		return nil
	})
}
