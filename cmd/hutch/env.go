package main

import (
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
)

func envCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "env",
		Short: "Print the variables that point the E2B SDKs at hutchd",
		Long: `Print E2B_API_URL, E2B_SANDBOX_URL and E2B_API_KEY, once the server has accepted the token. A server that
is starting is waited for. The key is the token in another spelling, so keep it as secret.` + serverHelp,
		Example: `  hutchd & eval "$(hutch env)" && node agent.js
  hutch env --format fish | source
  hutch env --format powershell | Invoke-Expression
  hutch env --format dotenv > .env`,
		Args: cobra.NoArgs,
	}
	format := cmd.Flags().String("format", "sh", "print them as `FORMAT`: sh, fish, powershell, dotenv or json")
	patience := cmd.Flags().Duration("wait", 5*time.Second, "wait up to `TIME` for the server")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		assign := assignment(*format)
		if assign == nil && *format != "json" {
			return fmt.Errorf("--format is sh, fish, powershell, dotenv or json, and not %q", *format)
		}
		c, err := newServer().Confirm(cmd.Context(), *patience)
		if err != nil {
			if (*format == "sh" || *format == "fish") && !isTerminal(os.Stdout) {
				fmt.Println("false") // an eval of nothing would succeed, and an SDK would then turn to E2B's cloud
			}
			return err
		}
		variables := map[string]string{"E2B_API_URL": c.URL, "E2B_SANDBOX_URL": c.URL, "E2B_API_KEY": "e2b_" + hex.EncodeToString([]byte(c.Token))}
		if *format == "json" {
			return printJSON(variables)
		} else if *format == "dotenv" && strings.ContainsAny(c.URL, needsQuotes) {
			return errors.New("the URL has a character that a .env file cannot hold; percent-encode it")
		}
		var text strings.Builder
		for _, name := range slices.Sorted(maps.Keys(variables)) {
			text.WriteString(assign(name, variables[name]) + "\n")
		}
		_, err = fmt.Print(&text)
		return err
	}
	return cmd
}

// needsQuotes is what a .env file cannot hold: its readers disagree about quotes, and a shell may be one of them.
const needsQuotes = " \"#$&'();<>\\`|~"

// assignment gives the way to set a variable in a format, or nil.
func assignment(format string) func(name, value string) string {
	spell := func(line string, escapes ...string) func(name, value string) string {
		return func(name, value string) string {
			return fmt.Sprintf(line, name, strings.NewReplacer(escapes...).Replace(value))
		}
	}
	switch format {
	case "sh":
		return spell("export %s='%s'", `'`, `'\''`)
	case "fish":
		return spell("set -gx %s '%s'", `'`, `\'`, `\`, `\\`)
	case "powershell": // which takes typographic quotes for plain ones
		return spell("$env:%s = '%s'", `'`, `''`, "‘", "‘‘", "’", "’’", "‚", "‚‚", "‛", "‛‛")
	case "dotenv":
		return spell("%s=%s")
	}
	return nil
}
