package main

import (
	"encoding/json"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/hutch-sandbox/hutch/internal/agent/entrypoint"
)

// engineCommand is run in containers by the Docker and Kubernetes back ends, and never by hand.
func engineCommand() *cobra.Command {
	var entry entrypoint.Entry
	enter := &cobra.Command{
		Use:  "enter -- ARG...",
		RunE: func(_ *cobra.Command, args []string) error { return entry.Enter(args) },
	}
	enter.Flags().StringArrayVar(&entry.Markers, "marker", nil, "a file that must be at the root of a mount")
	enter.Flags().Int64Var(&entry.OpenFiles, "open-files", 0, "the most descriptors of one process")
	enter.Flags().Int64Var(&entry.FileSize, "file-size", 0, "the largest file, in bytes")
	enter.Flags().StringVar(&entry.Gate, "gate", "", "the folder in which the gate says that it is ready")
	enter.Flags().BoolVar(&entry.Seccomp, "seccomp", false, "install a filter, unless the runtime has")

	engine := &cobra.Command{Use: "engine", Hidden: true}
	engine.AddCommand(enter, &cobra.Command{
		Use:  "gate",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			var gate entrypoint.Gate
			if err := json.NewDecoder(cmd.InOrStdin()).Decode(&gate); err != nil {
				return fmt.Errorf("read the gate's settings: %w", err)
			}
			return gate.Serve()
		},
	}, &cobra.Command{
		Use:  "reach HOST:PORT",
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			_, err := fmt.Fprint(cmd.OutOrStdout(), entrypoint.Reach(args[0]))
			return err
		},
	})
	return engine
}
