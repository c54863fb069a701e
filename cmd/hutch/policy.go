package main

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hutch-sandbox/hutch/internal/config/policyflag"
	"github.com/hutch-sandbox/hutch/policy"
	"github.com/hutch-sandbox/hutch/policy/file"
	"github.com/hutch-sandbox/hutch/template"
)

func policyCommand() *cobra.Command {
	show := &cobra.Command{
		Use:     "show",
		Short:   "Print the effective policy",
		Long:    "Print the policy that `hutch run` would have with the same flags. The output is a valid policy file.",
		Example: "  hutch policy show --policy hutch.yaml --memory 1G\n  hutch policy show --write . > hutch.yaml",
		Args:    cobra.NoArgs,
	}
	flags := policyflag.Add(show)
	asJSON := show.Flags().Bool("json", false, "print JSON instead of YAML")
	show.RunE = func(*cobra.Command, []string) error {
		pol, err := flags.Policy(policy.Roomy())
		if err != nil {
			return err
		}
		if *asJSON {
			return printJSON(pol)
		}
		for _, entry := range flags.Overrides {
			name, _, _ := strings.Cut(entry, "=")
			say("%s is left out: it steers a loader or a runtime, so only a policy file may set it", name)
		}
		text, err := file.Marshal(pol)
		if err == nil {
			_, err = os.Stdout.Write(text)
		}
		return err
	}
	cmd := &cobra.Command{Use: "policy", Short: "Work with policies", Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() }}
	cmd.AddCommand(show)
	return cmd
}

func renderCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "render TEXT",
		Short:   "Preview a template",
		Long:    "Render a template and print it as plain text. A missing path renders empty.",
		Example: `  hutch render '{{ env.baseUrl }}/healthz' --vars '{"env": {"baseUrl": "https://example.com"}}'`,
	}
	given := cmd.Flags().String("vars", "", "the values, as `JSON` or @FILE")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		if len(args) != 1 {
			return errors.New("render takes one template, in quotes, as in: hutch render '{{ name }}'")
		}
		vars, err := policyflag.ReadVars(*given)
		if err != nil {
			return err
		}
		text, err := template.Render(args[0], vars, template.Options{})
		if err == nil {
			_, err = fmt.Println(text)
		}
		return err
	}
	return cmd
}
