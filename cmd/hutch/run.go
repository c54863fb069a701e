package main

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/internal/config/envrule"
	"github.com/hutch-sandbox/hutch/internal/config/policyflag"
	"github.com/hutch-sandbox/hutch/internal/stdio"
	"github.com/hutch-sandbox/hutch/internal/sys/sig"
	"github.com/hutch-sandbox/hutch/policy"
)

func runCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run [flags] -- COMMAND [ARG...]",
		Short: "Run a command in a sandbox",
		Long: `Run a command in a sandbox, stream its input and output, and exit with its status.

The command sees the system's programs, its own installation, a private home and /tmp, and no
network. It starts in the current directory if that is granted, and otherwise in its home.
By default it may use 8GiB of memory and 4096 processes, for as long as it likes.

Exit status: the command's own; 128+N after signal N; 124 time or CPU limit; 137 memory, process,
output or draft limit; 125 hutch refused or failed; 126 not executable; 127 not found.`,
		Example: `  hutch run --read . -- python3 analyze.py
  hutch run --write . --hide '**/.env' --time 5m --memory 2GiB -- npm test
  hutch run --allow-net api.example.com --secret API_TOKEN@api.example.com -- ./sync.sh
  hutch run --write . --draft fix -- npm audit fix
  hutch run --image python:3.13-slim --read . -- python3 analyze.py
  hutch run --read . --publish 8000 -- python3 -m http.server
  hutch run --policy hutch.yaml --json -- make`,
		DisableFlagsInUseLine: true,
	}
	flags := policyflag.Add(cmd)
	secretEnv := addSecretEnv(cmd)
	layers := addLayers(cmd)
	ports := cmd.Flags().StringArray("publish", nil, "reach the guest's `PORT` from the host's loopback; HOSTPORT:GUESTPORT maps it")
	asJSON := cmd.Flags().Bool("json", false, "print the result as JSON, with the output in it (by default up to 5MiB)")
	cmd.Flags().SetInterspersed(false)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		base := policy.Roomy()
		if *asJSON {
			base.Limits.Output = policy.Default().Limits.Output
		}
		if len(args) == 0 {
			return refuse(errors.New("name a command, as in: hutch run -- python3 -c 'print(6*7)'"), *asJSON)
		}
		pol, err := flags.Policy(base)
		if err != nil {
			return refuse(err, *asJSON)
		}
		secrets, err := secretEnv()
		if err != nil {
			return refuse(err, *asJSON)
		}
		options, err := layers()
		if err != nil {
			return refuse(err, *asJSON)
		}
		listening := make(chan chan os.Signal, 1)
		go func() { listening <- listen() }() // each signal costs a round trip to another thread
		runner, err := runnerFor(flags, pol)
		if err != nil {
			return refuse(err, *asJSON)
		}
		defer func() { _ = runner.Close() }()
		ctx, prepare := cmd.Context(), runner.Command
		if len(*ports) > 0 {
			published, err := publish(*ports)
			if err != nil {
				return refuse(err, *asJSON)
			}
			defer published.close()
			session, err := runner.OpenWith(ctx, options)
			if err != nil {
				return refuse(err, *asJSON)
			}
			if err := published.serve(ctx, session); err != nil {
				return refuse(err, *asJSON)
			}
			prepare, options = session.Command, hutch.SessionOptions{}
		}
		command := prepare(ctx, args[0], args[1:]...)
		command.Env, command.SecretEnv, command.SessionOptions = flags.Overrides, secrets, options
		return report(run(command, <-listening, *asJSON), *asJSON)
	}
	return cmd
}

// addSecretEnv gives cmd the flag --secret-env. The function that it returns gives the NAME=VALUE entries.
func addSecretEnv(cmd *cobra.Command) func() ([]string, error) {
	names := cmd.Flags().StringArray("secret-env", nil, "pass the variable `NAME`, and show its value as *** in output and errors")
	_ = cmd.RegisterFlagCompletionFunc("secret-env", cobra.NoFileCompletions) // it fails only for an unknown flag
	return func() (entries []string, err error) {
		for _, name := range *names {
			if !envrule.ValidName(name) { // it may hold the value, so it is not shown
				return nil, errors.New("--secret-env takes a NAME; the value comes from the environment, since others can see arguments")
			}
			value, err := secretFromEnvironment(cmd.Context(), name)
			if err != nil {
				return nil, fmt.Errorf("--secret-env %s: %w", name, err)
			}
			entries = append(entries, name+"="+value)
		}
		return entries, nil
	}
}

func run(cmd *hutch.Cmd, signals chan os.Signal, capture bool) *hutch.Result {
	cmd.Stdin = os.Stdin
	if !capture {
		cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	}
	if cmd.Start() == nil {
		go forward(signals, cmd)
	}
	result, _ := cmd.Wait() // the error is in the result
	return result
}

// listen catches the signals to forward, apart from those that the caller has ignored, as nohup does.
// Catching SIGPIPE turns a closed stdout into an error, which the guest then gets as its own SIGPIPE.
func listen() chan os.Signal {
	signals := make(chan os.Signal, 16)
	for _, s := range []os.Signal{
		syscall.SIGPIPE, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT, sig.USR1, sig.USR2, sig.TSTP,
	} {
		if !signal.Ignored(s) {
			signal.Notify(signals, s)
		}
	}
	return signals
}

func forward(signals chan os.Signal, cmd *hutch.Cmd) {
	for s := range signals {
		if s == syscall.SIGPIPE {
			continue
		}
		if cmd.Signal(s) != nil && (s == syscall.SIGINT || s == syscall.SIGTERM) {
			os.Exit(128 + int(s.(syscall.Signal))) // the command is gone, and nobody is reading its output
		}
		if s == sig.TSTP {
			stdio.Suspend(os.Getpid())
			_ = cmd.Signal(sig.CONT)
		}
	}
}
