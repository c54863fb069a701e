package main

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"syscall"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/hutch-sandbox/hutch/internal/config/utf8text"
	"github.com/hutch-sandbox/hutch/internal/hutchd/client/transfer"
	"github.com/hutch-sandbox/hutch/internal/result/advice"
)

// locationHelp ends the help of each command that names a machine's files.
const locationHelp = `

A relative PATH starts in the machine's directory. Write [MACHINE]:PATH if the id has a colon.` + serverHelp

func cpCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "cp SOURCE DESTINATION",
		Short: "Copy files to or from a machine or sandbox of hutchd's",
		Long: `Copy a file, or a directory with all that it holds. Either side may be MACHINE:PATH, and - is standard input
or output. If the destination is a directory, the copy is made in it; end the source with /. to copy only its
contents. Files that can be executed stay so. Symbolic links and special files in a directory are skipped.` + locationHelp,
		Example: `  hutch cp data.csv box:
  hutch cp box:out ./results
  hutch cp box:report.txt - | less`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) != 2 {
				return errors.New("name a source and a destination, as in: hutch cp data.csv box:in.csv")
			}
			from, fromFault := transfer.Parse(args[0])
			to, toFault := transfer.Parse(args[1])
			if err := errors.Join(fromFault, toFault); err != nil {
				return err
			}
			copier := transfer.Copier{
				Server: newServer(), Stdin: os.Stdin, Stdout: os.Stdout,
				Skipped: func(name, reason string) { say("skipped %q: %s", name, reason) },
			}
			if isTerminal(os.Stdout) {
				shown := &visibleWriter{to: os.Stdout}
				defer shown.flush()
				copier.Stdout = shown
			}
			ctx := cmd.Context()
			if from.Machine != "" { // so that a file that is half written is removed
				var stop func()
				ctx, stop = signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
				defer stop()
				context.AfterFunc(ctx, stop)
			}
			err := copier.Copy(ctx, from, to)
			if err != nil && ctx.Err() != nil {
				return exitStatus(130)
			}
			return err
		},
	}
}

// A visibleWriter shows a machine's file on a terminal, which would obey the controls in it.
type visibleWriter struct {
	to   io.Writer
	rest []byte // the start of a character
}

func (w *visibleWriter) Write(data []byte) (int, error) {
	text := append(w.rest, data...)
	whole := utf8text.Whole(text)
	w.rest = bytes.Clone(text[len(whole):])
	fields := bytes.Split(whole, []byte("\t"))
	for i, field := range fields {
		fields[i] = []byte(advice.Visible(string(field)))
	}
	if _, err := w.to.Write(bytes.Join(fields, []byte("\t"))); err != nil {
		return 0, err
	}
	return len(data), nil
}

func (w *visibleWriter) flush() {
	if len(w.rest) > 0 {
		_, _ = io.WriteString(w.to, string(utf8.RuneError))
	}
}
