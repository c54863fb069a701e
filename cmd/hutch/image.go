package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/hutch-sandbox/hutch/image"
	"github.com/hutch-sandbox/hutch/internal/layer/images"
	"github.com/hutch-sandbox/hutch/internal/layer/registry"
)

func imageCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "image",
		Short: "Manage the images that code can run in",
		Long: `Manage the images for hutch run --image. They are Docker's and OCI's, and need no daemon and no root.
They are kept in $HUTCH_STORE, or else in ~/.local/share/hutch.`,
		Example: `  hutch image pull python:3.13-slim
  hutch run --image python:3.13-slim --as-root --draft tools --allow-net pypi.org --allow-net files.pythonhosted.org -- pip install ruff
  hutch image commit tools python-ruff`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(imagePullCommand(), imageLoadCommand(), imageListCommand(), imageRemoveCommand(), imageCommitCommand())
	return cmd
}

func imagePullCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "pull NAME",
		Short: "Fetch an image from its registry",
		Long: `Ask the registry what NAME stands for now, and fetch the layers that are not stored yet. NAME is as in
Docker: python:3.13-slim, ghcr.io/owner/tool:1, or NAME@sha256:DIGEST. Logins are Docker's or Podman's.`,
		Args:              imageArgs(1, "one image"),
		ValidArgsFunction: completeImages,
	}
	asJSON := cmd.Flags().Bool("json", false, "print the image as JSON")
	cmd.RunE = interruptible(func(ctx context.Context, args []string) error {
		bars := showPull(args[0])
		pulled, err := image.Pull(ctx, args[0], image.PullOptions{Progress: func(p image.Progress) { bars.Update(registry.Progress(p)) }})
		bars.Close()
		if err != nil {
			return err
		}
		return printStored(pulled, *asJSON)
	})
	return cmd
}

func imageLoadCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "load FILE",
		Short: "Store the images in a file",
		Long: `Store the images in a file from docker save, or in an OCI layout, under the names in it. The file may be
compressed, a layout may be a directory, and - is the standard input.`,
		Example: "  docker save my-tools | hutch image load -",
		Args:    imageArgs(1, "one file, or - for the standard input"),
	}
	var options image.LoadOptions
	cmd.Flags().StringVar(&options.Name, "name", "", "store the file's one image as `NAME`")
	asJSON := cmd.Flags().Bool("json", false, "print the images as a JSON array")
	cmd.RunE = interruptible(func(ctx context.Context, args []string) error {
		loaded, err := loadImages(ctx, args[0], options)
		if err != nil {
			return err
		} else if *asJSON {
			return printJSON(loaded)
		}
		for _, one := range loaded {
			if err := printStored(one, false); err != nil {
				return err
			}
		}
		return nil
	})
	return cmd
}

func loadImages(ctx context.Context, file string, options image.LoadOptions) ([]image.Image, error) {
	switch {
	case file != "-":
		return image.Load(ctx, file, options)
	case term.IsTerminal(int(os.Stdin.Fd())):
		return nil, errors.New("the standard input is a terminal; pipe an image in, or name its file")
	}
	return image.LoadFrom(ctx, os.Stdin, options)
}

func imageListCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "list", Aliases: []string{"ls"}, Short: "List the stored images", Args: cobra.NoArgs, ValidArgsFunction: cobra.NoFileCompletions}
	asJSON := cmd.Flags().Bool("json", false, "print them as a JSON array")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		all, err := image.List(cmd.Context())
		if err != nil {
			return err
		} else if *asJSON {
			return printJSON(all)
		}
		table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
		_, _ = fmt.Fprintln(table, "NAME\tID\tCREATED\tSIZE")
		for _, one := range all {
			created := "-"
			if !one.Created.IsZero() {
				created = one.Created.Local().Format(time.DateTime)
			}
			_, _ = fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", cmp.Or(images.Short(one.Name), "-"), shortDigest(one.ID), created, humanize.IBytes(uint64(one.Size)))
		}
		return table.Flush()
	}
	return cmd
}

func imageRemoveCommand() *cobra.Command {
	return &cobra.Command{
		Use: "remove NAME...", Aliases: []string{"rm"},
		Short: "Remove stored images",
		Long:  "Remove images, and the layers that nothing else needs. Sandboxes that run in them go on.",
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errors.New("name the images to remove; `hutch image list` lists them")
			}
			return nil
		},
		ValidArgsFunction: completeImages,
		RunE: interruptible(func(ctx context.Context, names []string) (err error) {
			for _, name := range names {
				err = errors.Join(err, image.Remove(ctx, name))
			}
			return err
		}),
	}
}

func imageCommitCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "commit DRAFT NAME",
		Short: "Make an image of what a draft's runs installed",
		Long: `Store as NAME the image that DRAFT's runs had, with all that they changed in it. What they wrote beneath
their grants is left out. The draft stays as it is.`,
		Args:              imageArgs(2, "a draft and the new image"),
		ValidArgsFunction: completeDraft,
	}
	asJSON := cmd.Flags().Bool("json", false, "print the image as JSON")
	cmd.RunE = interruptible(func(ctx context.Context, args []string) error {
		made, err := image.Commit(ctx, args[0], args[1])
		if err != nil {
			return err
		}
		return printStored(made, *asJSON)
	})
	return cmd
}

// imageArgs wants so many arguments, and says what they are.
func imageArgs(count int, what string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) != count || slices.Contains(args, "") {
			return fmt.Errorf("name %s, as in: %s %s", what, cmd.Parent().CommandPath(), cmd.Use)
		}
		return nil
	}
}

// interruptible lets run clear up after Ctrl-C. A second one ends the process, for run may be waiting on a pipe.
func interruptible(run func(ctx context.Context, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt)
		defer stop()
		context.AfterFunc(ctx, stop)
		err := run(ctx, args)
		if err != nil && ctx.Err() != nil {
			say("interrupted")
			return exitStatus(130)
		}
		return err
	}
}

func completeImages(cmd *cobra.Command, given []string, _ string) (names []cobra.Completion, _ cobra.ShellCompDirective) {
	all, _ := image.List(cmd.Context())
	for _, one := range all {
		if name := cmp.Or(images.Short(one.Name), shortDigest(one.ID)); !slices.Contains(given, name) {
			names = append(names, name)
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

func printStored(stored image.Image, asJSON bool) error {
	if asJSON {
		return printJSON(stored)
	}
	_, err := fmt.Printf("stored %s (%s, %s)\n", images.Short(stored.Name), shortDigest(stored.ID), humanize.IBytes(uint64(stored.Size)))
	return err
}

func shortDigest(digest string) string {
	_, hex, _ := strings.Cut(digest, ":")
	return hex[:min(len(hex), 12)]
}
