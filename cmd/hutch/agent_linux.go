package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math"
	"net"
	"net/url"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/hutch-sandbox/hutch/internal/agent"
	"github.com/hutch-sandbox/hutch/internal/agent/entrypoint"
	"github.com/hutch-sandbox/hutch/machine"
	"github.com/hutch-sandbox/hutch/policy"
	"github.com/hutch-sandbox/hutch/remote/wire"
)

func runAgent(ctx context.Context, o agentOptions) (err error) {
	if o.interactive {
		if err := os.MkdirAll(o.dir, 0o700); err != nil {
			return err
		}
	}
	if o.install != "" {
		return installSelf(o.install)
	}
	config, address, err := agentConfig(o)
	if err != nil {
		return err
	}
	if config.Interactive {
		if err := entrypoint.Furnish(config.Dir); err != nil {
			return fmt.Errorf("prepare the home: %w", err)
		}
	}
	container, err := agent.NewContainer()
	if err != nil {
		return err
	}
	config.Run, config.Methods = container.Run, container.Methods(config)
	server, err := agent.New(config)
	if err != nil {
		return err
	}
	listener, err := listenForClients(address)
	if err != nil {
		return err
	}
	// Go's defaults for most signals would let a command end even a first process.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP, syscall.SIGQUIT, syscall.SIGABRT, syscall.SIGPIPE)
	ctx, stop := signal.NotifyContext(ctx, syscall.SIGTERM, syscall.SIGINT)
	defer stop()
	config.Log.Info("listening", "address", listener.Addr().String())
	if err := server.Serve(ctx, listener); err != nil {
		return err
	}
	return exitStatus(128 + syscall.SIGTERM) // with 0, Kubernetes would count an evicted pod as a success
}

// takeVariable gives one of the agent's own variables, which commands do not inherit.
func takeVariable(name string) string {
	defer func() { _ = os.Unsetenv(name) }()
	return os.Getenv(name)
}

func agentConfig(o agentOptions) (config agent.Config, address string, err error) {
	secret, transport, port := takeVariable("SANDBOX_CALLBACK_SECRET"), takeVariable("SANDBOX_TRANSPORT"), takeVariable("SANDBOX_SERVER_PORT")
	base := cmp.Or(takeVariable("HUTCH_CALLBACK_URL"), takeVariable("CORTEX_BASE_URL"))
	if o.secretStdin {
		secret, _ = bufio.NewReader(io.LimitReader(os.Stdin, 4096)).ReadString('\n')
		secret = strings.TrimRight(secret, "\r\n")
	}
	if secret == "" {
		return config, "", errors.New("the agent needs a secret: set SANDBOX_CALLBACK_SECRET, or use --secret-stdin")
	}
	if config.Key, err = wire.ParseKey(secret); err != nil {
		return config, "", err
	}
	config.Callback, config.Interactive = o.callback, o.interactive
	switch {
	case transport != "" && transport != "poll" && transport != "callback":
		return config, "", fmt.Errorf("SANDBOX_TRANSPORT is %q; it must be poll or callback", transport)
	case transport == "callback" && o.callback == "" && base == "":
		return config, "", errors.New("the callback transport needs a base URL: set CORTEX_BASE_URL or HUTCH_CALLBACK_URL")
	case transport == "callback":
		config.Callback = cmp.Or(o.callback, base)
	}
	if u, err := url.Parse(config.Callback); config.Callback != "" && (err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https") {
		return config, "", errors.New("the callback's base is not an http or https URL")
	}
	config.MaxExecs, config.OutputLimit, config.ProcessTime = o.execs, o.output, o.time
	if o.execs < 1 {
		return config, "", errors.New("--max-execs must be at least 1")
	} else if o.output == policy.Unlimited {
		config.OutputLimit = math.MaxInt64
	}
	config.Spool, config.Log = cmp.Or(o.spool, os.TempDir()), slog.New(slog.NewTextHandler(os.Stderr, nil))
	if config.Dir, err = filepath.Abs(o.dir); err != nil {
		return config, "", err
	}
	for _, store := range o.stores {
		if store, err = filepath.Abs(store); err != nil {
			return config, "", err
		}
		config.Stores = append(config.Stores, store)
	}
	for _, store := range []string{machine.WorkspaceDir, machine.LibsDir, machine.RefsDir} {
		if o.stores == nil && syscall.Access(store+"/", 4) == nil {
			config.Stores = append(config.Stores, store)
		}
	}
	if config.Watched, err = watchedDirs(os.Getenv("PROVENANCE_WATCH_DIRS")); err != nil {
		return config, "", err
	}
	return config, cmp.Or(o.listen, net.JoinHostPort("127.0.0.1", cmp.Or(port, "8765"))), nil
}

// watchedDirs reads a list with commas.
func watchedDirs(list string) (dirs []string, err error) {
	for entry := range strings.SplitSeq(list, ",") {
		if entry = strings.TrimSpace(entry); entry == "" {
			continue
		}
		dir, err := filepath.Abs(entry)
		if err != nil {
			return nil, err
		}
		dirs = append(dirs, dir)
	}
	return dirs, nil
}

func listenForClients(address string) (net.Listener, error) {
	path, isUnix := strings.CutPrefix(address, "unix:")
	if !isUnix {
		return net.Listen("tcp", address)
	}
	defer syscall.Umask(syscall.Umask(0o111)) // the host's user may be another; the directory and the secret guard it
	return net.Listen("unix", path)
}

func installSelf(path string) error {
	self, err := os.Open("/proc/self/exe")
	if err != nil {
		return err
	}
	defer func() { _ = self.Close() }()
	file, err := os.CreateTemp(filepath.Dir(path), ".hutch-")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(file.Name()) }()
	_, err = io.Copy(file, self)
	if err = errors.Join(err, file.Chmod(0o555), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}
