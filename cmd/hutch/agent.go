package main

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/hutch-sandbox/hutch/internal/config/policyflag"
	"github.com/hutch-sandbox/hutch/internal/config/units"
)

// agentOptions are the flags of hutch agent.
type agentOptions struct {
	listen, dir, spool, callback, install string
	stores                                []string
	secretStdin, interactive              bool
	execs                                 int
	output                                int64
	time                                  time.Duration
}

func agentCommand() *cobra.Command {
	var o agentOptions
	cmd := &cobra.Command{
		Use:   "agent [flags]",
		Short: "Serve the exec protocol inside a machine",
		Long: `Run commands for whoever holds the secret. The agent confines nothing: it is the first process
of a container or a virtual machine that does. hutchd starts it by itself.

The secret is $SANDBOX_CALLBACK_SECRET, or with --secret-stdin the first line of standard input.
With SANDBOX_TRANSPORT=callback, events and results are also posted to $HUTCH_CALLBACK_URL or
$CORTEX_BASE_URL. Commands get the agent's environment, without these variables.

$PROVENANCE_WATCH_DIRS names more directories to observe, with commas. Their files are not served.`,
		Example: `  SANDBOX_CALLBACK_SECRET=base64:$(head -c 32 /dev/urandom | base64) hutch agent --listen 0.0.0.0:8765`,
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return runAgent(cmd.Context(), o) },
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&o.listen, "listen", "", "listen on `ADDR`, as HOST:PORT or unix:PATH (default 127.0.0.1, port $SANDBOX_SERVER_PORT or 8765)")
	flags.BoolVar(&o.secretStdin, "secret-stdin", false, "read the secret from standard input")
	flags.StringVar(&o.dir, "dir", ".", "start commands in `DIR`")
	flags.BoolVar(&o.interactive, "interactive", false, "make --dir a home for login shells, and serve every file that commands can reach")
	flags.StringArrayVar(&o.stores, "store", nil, "also observe `DIR`, and serve its files (default: those of /workspace, /mnt/libs and /mnt/refs that exist)")
	flags.StringVar(&o.spool, "spool", "", "keep output on the file system of `DIR` (default: the temporary directory)")
	flags.Var(policyflag.Value("SIZE", func(text string) (err error) {
		o.output, err = units.ParseSize(text)
		return err
	}), "output", "keep this much of each command's output (default 4GiB)")
	flags.Var(policyflag.Value("DURATION", func(text string) (err error) {
		o.time, err = units.ParseDuration(text)
		return err
	}), "time", "kill an interactive process, and what it has left, after this long (default unlimited)")
	flags.IntVar(&o.execs, "max-execs", 256, "run at most `N` commands at once")
	flags.StringVar(&o.callback, "callback", "", "post events and results to the base `URL`")
	flags.StringVar(&o.install, "install", "", "copy this binary to `PATH` and exit, as an init container does")
	return cmd
}
