package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/hutch-sandbox/hutch/api"
	"github.com/hutch-sandbox/hutch/internal/hutchd/client"
	"github.com/hutch-sandbox/hutch/internal/hutchd/client/transfer"
	"github.com/hutch-sandbox/hutch/internal/result/advice"
	"github.com/hutch-sandbox/hutch/remote/wire"
)

func filesCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "files",
		Short: "List and delete the files of a machine or sandbox of hutchd's",
		Example: `  hutch files ls box:out
  hutch files rm -r box:out`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(listFilesCommand(), removeFilesCommand())
	return cmd
}

// inMachines reads arguments of the form MACHINE:PATH.
func inMachines(args []string) (files []transfer.Location, _ error) {
	for _, arg := range args {
		file, err := transfer.Parse(arg)
		if err != nil {
			return nil, err
		} else if file.Machine == "" {
			return nil, fmt.Errorf("%q is not in a machine; write MACHINE:PATH", arg)
		}
		files = append(files, file)
	}
	return files, nil
}

func listFilesCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "ls MACHINE:PATH", Short: "List a directory", Long: "List a directory's entries by name, or describe a file." + locationHelp}
	var choice listing
	choice.addFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		named, err := inMachines(args)
		if err != nil {
			return err
		} else if len(named) != 1 {
			return errors.New("name one directory, as in: hutch files ls box:out")
		}
		files, err := listFiles(cmd.Context(), named[0], choice.limit)
		if err != nil {
			return err
		} else if choice.asJSON {
			text, _ := json.MarshalIndent(files, "", "  ") // they came as JSON
			_, err = fmt.Println(advice.Visible(string(text)))
			return err
		}
		table := newTable("TYPE", "SIZE", "MODIFIED", "NAME")
		for _, file := range files {
			size, name := "-", file.Name
			if file.Type == "file" {
				size = strconv.FormatInt(file.Size, 10)
			}
			if file.ExactName != nil {
				name = string(file.ExactName)
			}
			table.row(quoteIfOdd(file.Type), size, showTime(time.UnixMilli(file.ModTime)), quoteIfOdd(name))
		}
		return table.Flush()
	}
	return cmd
}

func listFiles(ctx context.Context, at transfer.Location, limit int) ([]wire.File, error) {
	s := newServer()
	named, err := client.Ask(ctx, s, func(c *api.Client) (wire.File, error) { return c.Stat(ctx, at.Machine, at.Path) })
	if err != nil || named.Type != "directory" {
		return []wire.File{named}, err
	}
	return client.List(ctx, s, limit, func(c *api.Client, cursor string, _ int) (api.Page[wire.File], error) {
		return c.Files(ctx, at.Machine, at.Path, cursor)
	})
}

// quoteIfOdd makes a word of a machine's choice safe to print.
func quoteIfOdd(word string) string {
	quoted := advice.Visible(strconv.Quote(word))
	if quoted == `"`+word+`"` && word == strings.TrimSpace(word) {
		return word
	}
	return quoted
}

func removeFilesCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "rm [-r] MACHINE:PATH...", Short: "Delete files",
		Long: "Delete files, symbolic links and empty directories. What a link leads to stays." + locationHelp,
	}
	recursive := cmd.Flags().BoolP("recursive", "r", false, "also delete directories with all that they hold")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		files, err := inMachines(args)
		if err != nil {
			return err
		} else if len(files) == 0 {
			return errors.New("name files, as in: hutch files rm box:old.csv")
		}
		for _, file := range files {
			if file.Path == "." { // as when a variable after the colon is empty
				return errors.New("that is the machine's whole directory; name files in it, or remove the machine")
			}
		}
		s := newServer()
		return tryEach(files, func(file transfer.Location) error {
			return s.DeleteFile(cmd.Context(), file.Machine, file.Path, *recursive)
		})
	}
	return cmd
}
