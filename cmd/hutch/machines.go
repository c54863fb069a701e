package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"os/signal"
	"slices"

	"github.com/spf13/cobra"

	"github.com/hutch-sandbox/hutch/api"
	"github.com/hutch-sandbox/hutch/internal/hutchd/client"
)

func machinesCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "machines",
		Short: "List, make and remove hutchd's machines and sandboxes",
		Long:  "List the machines that have not ended, newest first. A sandbox of the E2B SDKs is one, with the same id." + serverHelp,
		Example: `  hutch machines create --id box --ttl 1h
  hutch machines
  hutch machines rm box`,
		Args: cobra.NoArgs,
	}
	var choice listing
	choice.addFlags(cmd)
	cmd.Flags().BoolVarP(&choice.all, "all", "a", false, "also list those that have ended, as long as the server has them")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		machines, err := listMachines(cmd.Context(), choice)
		if err != nil {
			return err
		} else if choice.asJSON {
			return printJSON(machines)
		}
		table := newTable("ID", "STATE", "CREATED", "EXPIRES")
		for _, m := range machines {
			table.row(m.ID, m.State, showTime(m.CreatedAt), showTime(m.ExpiresAt))
		}
		return table.Flush()
	}
	cmd.AddCommand(createMachineCommand(), removeMachinesCommand())
	return cmd
}

func listMachines(ctx context.Context, choice listing) ([]api.Machine, error) {
	states := []string{"queued", "pending", "running", "paused"} // in the order of a life, so that none slips between two
	if choice.all {
		states = []string{""}
	}
	s, machines := newServer(), []api.Machine{}
	for _, state := range states {
		found, err := client.List(ctx, s, choice.limit, func(c *api.Client, cursor string, size int) (api.Page[api.Machine], error) {
			return c.ListMachines(ctx, api.MachineQuery{State: state, Cursor: cursor, Limit: size})
		})
		if err != nil {
			return nil, err
		}
		machines = append(found, machines...) // a later state comes first, and so is the one that is kept
	}
	machines = firstOfEach(machines, func(m api.Machine) string { return m.ID })
	slices.SortStableFunc(machines, func(a, b api.Machine) int { return b.CreatedAt.Compare(a.CreatedAt) })
	if choice.limit > 0 {
		machines = machines[:min(len(machines), choice.limit)]
	}
	return machines, nil
}

func createMachineCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "create [flags]",
		Short: "Make a machine, and print its id",
		Long: `Make a machine, wait until it runs, and print its id. It lasts until it is removed, or its --ttl has passed.
The policy flags ask for less than the server's ceiling, as those of hutch exec do.` + serverHelp,
		Args: cobra.NoArgs,
	}
	var request api.MachineRequest
	cmd.Flags().StringVar(&request.ID, "id", "", "name the machine `ID`; the same request with the same id makes only one")
	ttl := cmd.Flags().Duration("ttl", 0, "remove it after `TIME`")
	asJSON := cmd.Flags().Bool("json", false, "print the machine as JSON")
	grants := addMachineFlags(cmd, &request.MachineOptions)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		var narrowed api.ExecRequest
		switch err := narrowRequest(&narrowed, grants); {
		case err != nil:
			return err
		case len(narrowed.Env) > 0:
			return errors.New("a machine keeps no variables; give --env to hutch exec or hutch shell")
		case *ttl < 0:
			return errors.New("--ttl must not be negative")
		}
		request.Policy, request.TTLSeconds = narrowed.Policy, int64(math.Ceil(ttl.Seconds()))
		ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt)
		defer stop()
		m, err := newServer().CreateMachine(ctx, request)
		if err != nil {
			return err
		} else if !m.FinishedAt.IsZero() {
			return fmt.Errorf("the machine could not be made: %s", m.Reason)
		} else if *asJSON {
			return printJSON(m)
		}
		for _, note := range m.Clamped {
			say("%s", note)
		}
		if m.Sandbox != nil {
			sayDowngrades(*m.Sandbox)
		}
		_, err = fmt.Println(m.ID)
		return err
	}
	return cmd
}

func removeMachinesCommand() *cobra.Command {
	return &cobra.Command{
		Use: "rm ID...", Short: "Remove machines",
		Long: "Remove machines, with their processes and scratch space. Their jobs that have not finished fail." + serverHelp,
		RunE: func(cmd *cobra.Command, ids []string) error {
			if len(ids) == 0 || slices.Contains(ids, "") {
				return errors.New("name machines, as in: hutch machines rm ID; `hutch machines` lists them")
			}
			s := newServer()
			return tryEach(ids, func(id string) error { return s.DeleteMachine(cmd.Context(), id) })
		},
	}
}

// tryEach goes on after the server has refused one of the items, as rm does, and fails at the end.
func tryEach[T any](items []T, request func(T) error) (outcome error) {
	for _, item := range items {
		if err := request(item); errors.As(err, new(*api.Error)) {
			say("%v", err)
			outcome = exitStatus(exitRefused)
		} else if err != nil {
			return err
		}
	}
	return outcome
}
