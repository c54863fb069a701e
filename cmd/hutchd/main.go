// Command hutchd runs long jobs in sandboxes, and survives its own restarts. See hutchd --help.
package main

import (
	"fmt"
	"log/slog"
	"math"
	"os"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/hutch-sandbox/hutch/internal/config/policyflag"
	"github.com/hutch-sandbox/hutch/internal/config/units"
	"github.com/hutch-sandbox/hutch/internal/config/version"
	"github.com/hutch-sandbox/hutch/internal/hutchd/datadir"
	"github.com/hutch-sandbox/hutch/internal/hutchd/server"
	"github.com/hutch-sandbox/hutch/machine"
	"github.com/hutch-sandbox/hutch/policy"
)

// options are the flags.
type options struct {
	listen, data, database, tenants string
	tlsCert, tlsKey                 string
	callbackListen                  string
	storedOutput                    int64
	level                           slog.Level
	server                          server.Config
	ceiling                         machine.Ceiling
	policy                          *policyflag.Flags
	backend                         backendOptions
	wrap                            func(machine.Backend) machine.Backend
}

func main() {
	if err := rootCommand(func(b machine.Backend) machine.Backend { return b }).Execute(); err != nil {
		_, _ = fmt.Fprintln(os.Stderr, "hutchd:", err)
		os.Exit(1)
	}
}

func sizeFlag(into *int64) pflag.Value {
	return policyflag.Value("SIZE", func(text string) (err error) {
		*into, err = parseSize(text)
		return err
	})
}

// parseSize gives a number of bytes, which is the greatest for unlimited.
func parseSize(text string) (int64, error) {
	size, err := units.ParseSize(text)
	if size == policy.Unlimited {
		size = math.MaxInt64
	}
	return size, err
}

// rootCommand has wrap decorate the back end, which is how tests die at a chosen moment.
func rootCommand(wrap func(machine.Backend) machine.Backend) *cobra.Command {
	o := &options{wrap: wrap, server: server.Config{TenantBuffers: 64 << 20, Retention: 7 * 24 * time.Hour, Version: version.String()}}
	o.server.Sandboxes.SnapshotQuota = 32 << 30
	cmd := &cobra.Command{
		Use:   "hutchd [flags]",
		Short: "Run long jobs and agents' sandboxes, and survive restarts",
		Long: `hutchd runs jobs that keep running, run once, and deliver their result when it is restarted.
Its clients are hutch exec, wait, logs, cancel, rm and ps, and its HTTP API, which /openapi.json describes.
It also serves agents' sandboxes to E2B's SDKs: eval "$(hutch env)" points them at it.

Its token is $HUTCH_TOKEN, or else made at the first start, in the file token of the data directory.
The policy flags are the ceiling: a request may ask for less, and never for more. By default a job has
no network, 8GiB of memory, 4GiB of output, and no limit on time.`,
		Example: `  hutchd
  hutchd --workspace /srv/work --allow-net pypi.org --allow-net files.pythonhosted.org --memory 16GiB
  hutchd --image python:3.13-slim --image node:24 --allow-as-root
  hutchd --backend docker --image python:3.13 --database postgres://hutch@db/hutch`,
		Version: o.server.Version, Args: cobra.NoArgs, SilenceErrors: true, SilenceUsage: true,
		RunE: func(cmd *cobra.Command, _ []string) error { return run(cmd, o) },
	}
	cmd.SetFlagErrorFunc(func(_ *cobra.Command, err error) error { return fmt.Errorf("%w; see hutchd --help", err) })
	flags := cmd.Flags()
	flags.StringVar(&o.listen, "listen", datadir.Address, "serve the API on `ADDR`")
	flags.StringVar(&o.data, "data", "", "keep state in `DIR` (default $HUTCH_DATA, or ~/.local/state/hutch)")
	flags.StringVar(&o.database, "database", "", "a postgres:// `URL` or a SQLite file (default $HUTCH_DATABASE, or hutchd.db in the data directory)")
	flags.StringVar(&o.tenants, "tenants", "", "read further tenants from a YAML or JSON `FILE`")
	flags.StringVar(&o.tlsCert, "tls-cert", "", "serve HTTPS with the certificate chain in `FILE`")
	flags.StringVar(&o.tlsKey, "tls-key", "", "the certificate's private key, in `FILE`")
	flags.IntVar(&o.server.Machines, "max-machines", 256, "let `N` machines exist at once, over all hosts; more wait")
	flags.IntVar(&o.server.TenantMachines, "max-tenant-machines", 0, "let one tenant have `N` of them (default: all)")
	flags.IntVar(&o.server.Queued, "max-queued", 1000, "answer 429 when `N` of a tenant's requests are waiting")
	flags.IntVar(&o.server.Scripts, "max-scripts", 64, "run `N` scripts at once")
	flags.IntVar(&o.server.TenantScripts, "max-tenant-scripts", 0, "let one tenant have `N` of them, running or waiting (default: with several tenants, three quarters may run)")
	flags.IntVar(&o.server.TenantStreams, "max-tenant-streams", 1024, "let one tenant have `N` streams and long polls open on this host")
	flags.Var(sizeFlag(&o.server.TenantBuffers), "max-tenant-buffers", "hold about this much of one tenant's requests, answers and output in memory; more waits (default 64MiB)")
	flags.Var(sizeFlag(&o.storedOutput), "max-tenant-output", "let one tenant have this much output stored (default unlimited)")
	flags.Var(policyflag.Value("DURATION", func(text string) (err error) {
		o.server.Retention, err = units.ParseDuration(text)
		return err
	}), "retention", "keep finished jobs and their output for this long, or unlimited (default 168h)")
	flags.StringVar(&o.server.PreviewDomain, "preview-domain", "localhost", "serve sandboxes' ports at PORT-ID.`DOMAIN`")
	flags.IntVar(&o.server.Sandboxes.Spares, "spare-sandboxes", 2, "keep `N` machines ready for each tenant and template in use")
	flags.StringVar(&o.server.Sandboxes.SnapshotDir, "snapshots", "", "keep snapshots in `DIR`, which every host must have (default: in the data directory, but for several hosts on Kubernetes)")
	flags.Var(sizeFlag(&o.server.Sandboxes.SnapshotQuota), "max-tenant-snapshots", "let one tenant have this much in snapshots and sandboxes paused to disk (default 32GiB)")
	flags.StringVar(&o.callbackListen, "callback-listen", "", "use the callback transport, and take callbacks on `ADDR`")
	flags.StringVar(&o.server.Callback, "callback-url", "", "the `URL` at which machines reach that address (default: the address itself)")
	flags.TextVar(&o.level, "log-level", slog.LevelInfo, "log from this `LEVEL` up: debug, info, warn or error")
	flags.StringArrayVar(&o.ceiling.Images, "image", nil, "allow the image `NAME`; the first is the default")
	flags.BoolVar(&o.ceiling.AsRoot, "allow-as-root", false, "let a local machine ask to seem root in its image, with no power on the host")
	flags.Float64Var(&o.ceiling.CPUs, "cpus", 0, "limit a machine to `N` processors")
	flags.IntVar(&o.ceiling.GPUs, "gpus", 0, "let a machine ask for up to `N` GPUs")
	o.policy = policyflag.Add(cmd)
	o.backend.addFlags(flags)
	return cmd
}
