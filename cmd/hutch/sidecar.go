package main

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/hutch-sandbox/hutch/internal/sidecar"
)

func sidecarCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "sidecar",
		Short: "Serve the library to a TypeScript or Python program",
		Long: `Serve the whole library to the program that started this one, as JSON-RPC on stdin and stdout.
The hutch-sandbox packages for TypeScript and Python start it by themselves. It opens no port, and
exits at the end of its input. docs/sidecar.md has the protocol.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if term.IsTerminal(int(os.Stdin.Fd())) || term.IsTerminal(int(os.Stdout.Fd())) {
				return errors.New("the sidecar speaks JSON-RPC on pipes, to the TypeScript or Python program that starts it\n" +
					"to run a command yourself, use `hutch run`; docs/sidecar.md has the protocol")
			}
			stream, err := sidecar.TakeStdio()
			if err != nil {
				return fmt.Errorf("take over stdin and stdout: %w", err)
			}
			// Whether these end anything is for the parent to say. Unlike an ignored signal, a caught one is not passed on to children.
			signal.Notify(make(chan os.Signal, 1), syscall.SIGINT, syscall.SIGHUP, syscall.SIGPIPE)
			ctx, stop := signal.NotifyContext(cmd.Context(), syscall.SIGTERM)
			defer stop()
			return sidecar.Serve(ctx, stream)
		},
	}
}
