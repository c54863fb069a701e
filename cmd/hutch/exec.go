package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hutch-sandbox/hutch/api"
	"github.com/hutch-sandbox/hutch/internal/config/policyflag"
	"github.com/hutch-sandbox/hutch/policy"
)

// maxStdin bounds the input of hutch exec, which is stored with the request.
const maxStdin = 8 << 20

func execCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "exec [flags] -- COMMAND [ARG...]",
		Short: "Run a job on hutchd, where it survives restarts",
		Long: `Run a command on hutchd, print its output, and exit with its status. The job runs once, and goes on
if this command or the server is stopped. A command of one word goes to sh -c.

The policy flags ask for less than the server's ceiling; what they leave out is the ceiling's. A job
cannot name the host's files: it gets --workspace and --step, beneath the server's workspace root.
--secret names one of the server's secrets.` + serverHelp,
		Example: `  hutch exec -- python3 -c 'print(6*7)'
  hutch exec --id report-7 --detach --workspace project --step out -- python3 ../report.py
  hutch wait report-7`,
		DisableFlagsInUseLine: true,
	}
	var request api.ExecRequest
	flags := cmd.Flags()
	flags.StringVar(&request.ID, "id", "", "name the job `ID`; the same command with the same id runs only once")
	detach := flags.BoolP("detach", "d", false, "print the id, and do not wait")
	stdin := flags.BoolP("stdin", "i", false, "send standard input, up to 8MiB")
	asJSON := flags.Bool("json", false, "print the job's state as JSON, in place of its output")
	flags.StringVar(&request.Machine, "machine", "", "run in the machine `ID`, and not in one of the job's own")
	flags.StringVar(&request.Cwd, "cwd", "", "start in `DIR` of the machine")
	grants := addMachineFlags(cmd, &request.MachineOptions)
	flags.SetInterspersed(false)
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		request.Command = args
		if len(args) == 0 {
			return errors.New("name a command, as in: hutch exec -- python3 -c 'print(6*7)'")
		}
		if err := narrowRequest(&request, grants); err != nil {
			return err
		}
		if *stdin {
			if request.StdinBase64, err = io.ReadAll(io.LimitReader(os.Stdin, maxStdin+1)); err != nil {
				return err
			} else if len(request.StdinBase64) > maxStdin {
				return errors.New("the input is larger than 8MiB; put it in the workspace")
			}
		}
		s := newServer()
		job, err := s.Submit(cmd.Context(), request)
		if err != nil {
			return err
		}
		for _, note := range job.Clamped {
			say("%s", note)
		}
		switch {
		case *detach && *asJSON:
			return printJSON(job)
		case *detach:
			_, err := fmt.Println(job.ID)
			return err
		}
		return await(cmd.Context(), s, job.ID, *asJSON)
	}
	return cmd
}

// addMachineFlags adds the flags that describe a machine to make. Those of its policy are for [narrowRequest].
func addMachineFlags(cmd *cobra.Command, o *api.MachineOptions) *policyflag.Flags {
	flags := cmd.Flags()
	flags.StringVar(&o.Workspace, "workspace", "", "give it `PATH` of the workspace root at $HUTCH_WORKSPACE, read-only")
	flags.StringVar(&o.Step, "step", "", "let it write `PATH` of the workspace, and start there")
	flags.StringVar(&o.Image, "image", "", "use the image `NAME`, which the server must allow")
	flags.BoolVar(&o.AsRoot, "as-root", false, "seem to be root in the image, if the server allows it")
	flags.Float64Var(&o.CPUs, "cpus", 0, "limit it to `N` processors")
	flags.IntVar(&o.GPUs, "gpus", 0, "give it `N` GPUs")
	grants := policyflag.Add(cmd)
	for _, name := range []string{"read", "write", "hide"} {
		_ = flags.MarkHidden(name) // they stay, to be refused with a cure
	}
	return grants
}

// narrowRequest puts the policy flags into request.
func narrowRequest(request *api.ExecRequest, grants *policyflag.Flags) error {
	p, err := grants.Sparse(policy.Policy{})
	switch {
	case err != nil:
		return err
	case len(p.Files.Read)+len(p.Files.Write)+len(p.Files.Hide) > 0:
		return errors.New("a job cannot name the host's files; use --workspace and --step, or grant the path to hutchd itself")
	case p.Files.Home != "":
		return errors.New("a job cannot keep its home; keep its files with --workspace")
	case p.User != policy.User{}:
		return errors.New("a job cannot choose its user; set that in hutchd's policy")
	}
	request.Policy = api.Policy{OnUnavailable: p.OnUnavailable, Limits: p.Limits, Network: api.Network(p.Network), Secrets: p.Secrets}
	request.Env = p.Env.Set
	for _, name := range p.Env.Pass {
		if value, ok := os.LookupEnv(name); ok {
			request.Env[name] = value
		}
	}
	for _, entry := range grants.Overrides {
		name, _, _ := strings.Cut(entry, "=")
		say("%s was dropped from the environment: it steers a loader or a runtime, so only hutchd's policy may set it", name)
	}
	return nil
}
