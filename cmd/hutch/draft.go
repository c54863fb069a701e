package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/hutch-sandbox/hutch/draft"
	"github.com/hutch-sandbox/hutch/internal/layer/drafts"
	"github.com/hutch-sandbox/hutch/internal/result/advice"
)

func draftCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "draft",
		Short: "Review, apply or discard what runs have changed",
		Long: `A run with --draft NAME leaves the host's files as they are, and keeps its writes in a draft.
The same name continues the draft.`,
		Example: `  hutch run --write . --draft fix -- make format
  hutch draft diff fix
  hutch draft apply fix`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(draftListCommand(), draftDiffCommand(), draftApplyCommand(), draftDiscardCommand())
	return cmd
}

// namesDraft is the arguments of a command whose first is a draft.
func namesDraft(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return fmt.Errorf("name a draft, as in: %s NAME; `hutch draft list` shows them", cmd.CommandPath())
	}
	return nil
}

// completeDraft completes a draft's name, and then paths.
func completeDraft(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveDefault
	}
	return completeDrafts(cmd, args, typed)
}

func completeDrafts(_ *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	names, _ := drafts.Names()
	names = slices.DeleteFunc(names, func(name string) bool { return !strings.HasPrefix(name, typed) || slices.Contains(args, name) })
	return names, cobra.ShellCompDirectiveNoFileComp
}

func draftListCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "list", Aliases: []string{"ls"}, Short: "List the drafts", Args: cobra.NoArgs, ValidArgsFunction: cobra.NoFileCompletions}
	asJSON := cmd.Flags().Bool("json", false, "print them as JSON")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		all, err := draft.List(cmd.Context())
		if err != nil {
			return err
		} else if *asJSON {
			return printJSON(all)
		}
		table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
		_, _ = fmt.Fprintln(table, "NAME\tCHANGES\tSIZE\tLAST RUN\tOVER")
		for _, info := range all {
			_, _ = fmt.Fprintln(table, strings.Join(draftRow(info), "\t"))
		}
		err = table.Flush()
		for _, info := range all {
			if info.Problem != "" {
				say("%s", info.Problem)
			}
		}
		return err
	}
	return cmd
}

func draftRow(info draft.Info) []string {
	if info.Problem != "" {
		return []string{info.Name, "unreadable", "-", "-", "-"}
	}
	var counts []string
	for i, n := range []int{info.Added, info.Modified, info.Deleted, info.Conflicts} {
		if n > 0 {
			counts = append(counts, fmt.Sprint(n, " ", []string{"added", "modified", "deleted", "in conflict"}[i]))
		}
	}
	if len(counts) == 0 {
		counts = []string{"none"}
	}
	used, over := info.Used.Local().Format(time.DateTime), info.Grants
	if info.Running {
		used = "running"
	}
	if info.Image != "" {
		over = append(over, "image "+info.Image)
	}
	names := strings.ReplaceAll(advice.Visible(strings.Join(over, ", ")), "\n", `\n`)
	return []string{info.Name, strings.Join(counts, ", "), humanize.IBytes(uint64(info.Size)), used, names}
}

func draftDiffCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "diff NAME [PATH...]",
		Short: "Show what a draft changes",
		Long: `Show how a draft differs from the host's files, as a unified diff. Lines that begin with # tell of
conflicts, and of files that tools run by themselves. Characters that cannot be seen are spelled out.`,
		Args:              namesDraft,
		ValidArgsFunction: completeDraft,
	}
	var options draft.DiffOptions
	cmd.Flags().BoolVar(&options.Stat, "stat", false, "show a line for each file, in place of its content")
	cmd.Flags().BoolVar(&options.Raw, "raw", false, "spell out no characters, so that git apply or patch gets each line as it is")
	color := cmd.Flags().String("color", "auto", "`WHEN` to use color: auto, always or never")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		terminal := term.IsTerminal(int(os.Stdout.Fd()))
		if !slices.Contains([]string{"auto", "always", "never"}, *color) {
			return fmt.Errorf("--color is auto, always or never, not %q", *color)
		} else if options.Raw && terminal {
			return errors.New("--raw would let the draft's files control the terminal; send the diff to a file or a pipe")
		}
		options.Color = *color == "always" || *color == "auto" && terminal && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
		options.Paths = args[1:]
		return draft.Diff(cmd.Context(), os.Stdout, args[0], options)
	}
	return cmd
}

func draftDiscardCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "discard NAME...",
		Short:             "Remove drafts, and leave the host's files as they are",
		Args:              namesDraft,
		ValidArgsFunction: completeDrafts,
		RunE: func(cmd *cobra.Command, names []string) (err error) {
			for _, name := range names {
				err = errors.Join(err, draft.Discard(cmd.Context(), name))
			}
			return err
		},
	}
}
