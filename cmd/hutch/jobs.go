package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/hutch-sandbox/hutch/api"
	"github.com/hutch-sandbox/hutch/internal/hutchd/client"
	"github.com/hutch-sandbox/hutch/internal/result/advice"
	"github.com/hutch-sandbox/hutch/policy"
	"github.com/hutch-sandbox/hutch/remote/wire"
)

// oneID is the arguments of a command that takes a job's id.
func oneID(cmd *cobra.Command, args []string) error {
	if len(args) != 1 || args[0] == "" {
		return fmt.Errorf("name one job, as in: %s ID; `hutch ps` lists them", cmd.CommandPath())
	}
	return nil
}

func waitCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "wait ID",
		Short: "Print a job's output, and exit with its status",
		Long: `Print a job's output from its start, wait for its end, and exit with its status. That is 125 if its
machine died or could not be made, and 137 if it ran out of memory or was canceled.` + serverHelp,
		Args: oneID,
	}
	asJSON := cmd.Flags().Bool("json", false, "print the job's state as JSON, in place of its output")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return await(cmd.Context(), newServer(), args[0], *asJSON)
	}
	return cmd
}

// await sees a job to its end, and gives its exit status.
func await(ctx context.Context, s client.Server, id string, asJSON bool) error {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt)
	defer stop()
	stream := api.Stream{Stdout: os.Stdout, Stderr: os.Stderr, Follow: true}
	if asJSON {
		stream = api.Stream{Follow: true, After: client.NoOutput}
	}
	go explainWait(ctx, s, id)
	job, err := s.Read(ctx, id, stream)
	if ctx.Err() != nil {
		say("the job goes on; see `hutch wait %s` and `hutch cancel %[1]s`", id)
		return exitStatus(130)
	} else if err != nil {
		return err
	}
	result, status := job.Result, exitStatus(exitRefused)
	if result.ExitCode != nil {
		status = exitStatus(*result.ExitCode)
	} else if f := result.SyntheticFailure; f != nil && f.Reason == wire.SandboxOOMKilled {
		status = 137
	}
	if e := result.Error; e != nil && e.Advice != nil {
		if remark, known := advice.Parts(*e.Advice).Remark(); known {
			e.Message = remark.Error() // with the flag
		}
	}
	if asJSON {
		return cmp.Or(printJSON(job), error(status))
	}
	if job.Sandbox != nil {
		sayDowngrades(*job.Sandbox)
	}
	for _, denial := range result.Denials[:min(len(result.Denials), 10)] {
		say("%s", denial)
	}
	if d := result.Dropped; d != nil {
		say("%v of output were not kept: %s", policy.Size(d.Bytes), d.Reason)
	}
	if f := result.SyntheticFailure; f != nil {
		say("%s: %s", f.Reason, f.Detail)
	} else if e := result.Error; e != nil && (e.Code != "spawn_failed" || result.StderrBytes == 0) { // or the job has said it
		say("%s", e.Message)
	}
	return status
}

// explainWait says why a job has not started, if that takes long.
func explainWait(ctx context.Context, s client.Server, id string) {
	for said := ""; ; {
		time.Sleep(5 * time.Second)
		c, err := s.Locate()
		if err != nil {
			return
		}
		job, err := c.Exec(ctx, id, 0)
		if ctx.Err() != nil || err == nil && job.State != "queued" {
			return
		}
		if reason := cmp.Or(job.Reason, "it waits for a machine"); err == nil && reason != said {
			said = reason
			say("%s has not started yet: %s", id, reason)
		}
	}
}

func logsCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "logs [-f] ID", Short: "Print a job's output so far", Long: "Print a job's output so far." + serverHelp, Args: oneID}
	follow := cmd.Flags().BoolP("follow", "f", false, "go on until the job has finished")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		_, err := newServer().Read(cmd.Context(), args[0], api.Stream{Stdout: os.Stdout, Stderr: os.Stderr, Follow: *follow})
		return err
	}
	return cmd
}

func cancelCommand() *cobra.Command {
	return &cobra.Command{
		Use: "cancel ID", Short: "Kill a job", Long: "Kill all of a job's processes, and wait until they are dead." + serverHelp, Args: oneID,
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			job, err := client.Ask(ctx, newServer(), func(c *api.Client) (api.Exec, error) { return c.Cancel(ctx, args[0], 30*time.Second) })
			if err == nil && job.FinishedAt.IsZero() {
				say("the cancel is stored, but the job's machine has not answered yet")
			} else if err == nil && job.Result != nil && !job.Result.Canceled {
				say("%s had already finished", job.ID)
			}
			return err
		},
	}
}

func rmCommand() *cobra.Command {
	return &cobra.Command{
		Use: "rm ID", Short: "Delete a finished job and its output", Args: oneID,
		Long: "Delete a finished job and its output, before the server's retention would. Its id can then be used again." + serverHelp,
		RunE: func(cmd *cobra.Command, args []string) error {
			return newServer().Delete(cmd.Context(), args[0])
		},
	}
}

func psCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "ps", Short: "List jobs", Long: "List the jobs that have not finished and the latest that have, newest first." + serverHelp, Args: cobra.NoArgs}
	var choice listing
	choice.addFlags(cmd)
	cmd.Flags().BoolVarP(&choice.all, "all", "a", false, "list every job that the server still has")
	machine := cmd.Flags().String("machine", "", "list only the jobs of the machine `ID`")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		jobs, err := listJobs(cmd.Context(), *machine, choice)
		if err != nil {
			return err
		} else if choice.asJSON {
			return printJSON(jobs)
		}
		table := newTable("ID", "STATE", "EXIT", "CREATED", "TOOK", "COMMAND")
		for _, job := range jobs {
			exit, took := "-", "-"
			if job.ExitCode != nil {
				exit = strconv.Itoa(*job.ExitCode)
			}
			if !job.StartedAt.IsZero() {
				took = cmp.Or(job.FinishedAt, time.Now()).Sub(job.StartedAt).Round(time.Second).String()
			}
			command := strconv.Quote(fmt.Sprintf("%.60s", strings.Join(job.Command, " ")))
			table.row(job.ID, job.State, exit, showTime(job.CreatedAt), took, command)
		}
		return table.Flush()
	}
	return cmd
}

// latestJobs is how many are listed by default, besides those that have not finished.
const latestJobs = 100

// listJobs gives the newest jobs, of one machine or of all. Without a choice it gives the latest, and then the older ones
// that have not finished.
func listJobs(ctx context.Context, machine string, choice listing) ([]api.Exec, error) {
	s := newServer()
	inState := func(state string, limit int) ([]api.Exec, error) {
		return client.List(ctx, s, limit, func(c *api.Client, cursor string, size int) (api.Page[api.Exec], error) {
			return c.ListExecs(ctx, api.ExecQuery{State: state, Machine: machine, Cursor: cursor, Limit: size})
		})
	}
	if choice.all || choice.limit > 0 {
		return inState("", choice.limit)
	}
	jobs, err := inState("", latestJobs)
	if err != nil {
		return nil, err
	}
	for _, state := range []string{"queued", "running"} {
		unfinished, err := inState(state, 0)
		if err != nil {
			return nil, err
		}
		jobs = append(jobs, unfinished...)
	}
	return firstOfEach(jobs, func(job api.Exec) string { return job.ID }), nil
}
