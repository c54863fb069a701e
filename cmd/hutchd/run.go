package main

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/hutch-sandbox/hutch/internal/hutchd/datadir"
	"github.com/hutch-sandbox/hutch/internal/hutchd/server"
	"github.com/hutch-sandbox/hutch/internal/hutchd/store"
)

// shutdownGrace is how long requests in progress get to finish.
const shutdownGrace = 10 * time.Second

func run(cmd *cobra.Command, o *options) (err error) {
	stoppers := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		stoppers = append(stoppers, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(cmd.Context(), stoppers...)
	defer stop()
	// A log that nobody reads is no reason to die. Jobs would inherit a signal that is ignored, and not caught.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE, syscall.SIGHUP)
	paceCollector()
	config := o.server
	config.Log = slog.New(slog.NewJSONHandler(os.Stderr, &slog.HandlerOptions{Level: o.level}))
	if err := o.check(cmd); err != nil {
		return err
	}
	data, err := openData(o.data)
	if err != nil {
		return err
	}
	config.Dir = string(data)
	o.database = cmp.Or(o.database, os.Getenv("HUTCH_DATABASE"), data.path("hutchd.db"))
	if config.Tenants, err = o.loadTenants(data, cmd.Flag("policy").Value.String()); err != nil {
		return err
	}
	offered, err := o.localImages(config.Tenants)
	if err != nil {
		return err
	}
	if config.DB, err = store.Open(ctx, o.database); err != nil {
		return err
	}
	defer config.DB.Close()
	if config.DB.Shared() {
		var release func()
		if config.Host, release, err = data.hostName(); err != nil {
			return err
		}
		defer release()
	}
	listener, url, err := o.listenOn(o.listen, true)
	if err != nil {
		return err
	}
	defer func() { _ = listener.Close() }()
	var door net.Listener
	if o.callbackListen != "" {
		var own string
		if door, own, err = o.listenOn(o.callbackListen, false); err != nil {
			return err
		}
		config.Callback = cmp.Or(config.Callback, own)
	}
	if config.Backend, err = o.backend.open(ctx, config.DB, data, config.Host); err != nil {
		return err
	}
	if closer, ok := config.Backend.(io.Closer); ok {
		defer func() { _ = closer.Close() }()
	}
	config.Sandboxes.LiveNetwork = o.backend.kind == "local"
	if config.Sandboxes.SnapshotDir, err = o.snapshotDir(ctx, config.DB, data); err != nil {
		return err
	}
	pullMissing(ctx, offered, config.Log)
	config.Backend = o.wrap(config.Backend)
	s, err := server.New(ctx, config)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.Close()) }()
	if err := data.write(datadir.URLFile, url); err != nil {
		config.Log.Warn("cannot tell the CLI where this server is, so set HUTCH_URL", "error", err)
	}
	if address := listener.Addr().(*net.TCPAddr); !address.IP.IsLoopback() && o.tlsCert == "" {
		config.Log.Warn("tokens will cross the network in the clear; use --tls-cert and --tls-key, or a proxy that has TLS")
	}
	config.Log.Info("listening", "url", url, "data", string(data), "backend", o.backend.kind, "version", config.Version)

	failed := make(chan error, 2)
	defer serve(s, listener, config.Log, failed)()
	if door != nil {
		defer serve(s.Callbacks(), door, config.Log, failed)()
	}
	select {
	case err = <-failed:
	case <-ctx.Done():
		config.Log.Info("stopping; jobs go on")
	}
	stop() // a second signal ends it at once, which is safe too
	s.Drain()
	return err
}

func (o *options) check(cmd *cobra.Command) error {
	switch s := o.server; {
	case s.Machines < 1 || s.Queued < 1 || s.Scripts < 1 || s.TenantStreams < 1 || s.TenantMachines < 0 || s.TenantScripts < 0:
		return errors.New("each of the --max flags must be at least 1")
	case s.Sandboxes.Spares < 0:
		return errors.New("--spare-sandboxes must not be negative")
	case !validDomain.MatchString(s.PreviewDomain):
		return fmt.Errorf("--preview-domain is a name such as previews.example.net, perhaps with a port, and not %q", s.PreviewDomain)
	case o.ceiling.CPUs < 0 || o.ceiling.GPUs < 0:
		return errors.New("--cpus and --gpus must not be negative")
	case (o.tlsCert == "") != (o.tlsKey == ""):
		return errors.New("--tls-cert and --tls-key go together")
	case s.Callback != "" && o.callbackListen == "":
		return errors.New("--callback-url needs --callback-listen")
	}
	return o.backend.check(cmd.Flags(), len(o.ceiling.Images) > 0)
}

// listenOn gives a listener, and the URL at which this host reaches it.
func (o *options) listenOn(address string, secure bool) (listener net.Listener, url string, err error) {
	if listener, err = net.Listen("tcp", address); errors.Is(err, syscall.EADDRINUSE) {
		return nil, "", fmt.Errorf("%s is in use, perhaps by another hutchd; choose another address", address)
	} else if err != nil {
		return nil, "", err
	}
	listener = patientListener{listener.(*net.TCPListener)}
	at := *listener.Addr().(*net.TCPAddr)
	if at.IP.IsUnspecified() {
		at.IP = net.IPv4(127, 0, 0, 1)
	}
	if !secure || o.tlsCert == "" {
		return listener, "http://" + at.String(), nil
	}
	certificate, err := tls.LoadX509KeyPair(o.tlsCert, o.tlsKey)
	if err != nil {
		_ = listener.Close()
		return nil, "", fmt.Errorf("--tls-cert and --tls-key: %w", err)
	}
	return tls.NewListener(listener, &tls.Config{Certificates: []tls.Certificate{certificate}, NextProtos: []string{"h2", "http/1.1"}}), "https://" + at.String(), nil
}

// serve answers in the background, until the function that it gives is called.
func serve(handler http.Handler, listener net.Listener, log *slog.Logger, failed chan<- error) (stop func()) {
	s := &http.Server{
		Handler: handler, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10,
		ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelWarn),
		// What a client has sent ahead of a handler is in no tenant's budget. A connection has room for all of its
		// streams, so that those that wait for the budget hold up no other.
		HTTP2: &http.HTTP2Config{MaxConcurrentStreams: 250, MaxReceiveBufferPerStream: 128 << 10, MaxReceiveBufferPerConnection: 250 * 128 << 10},
	}
	go func() { failed <- s.Serve(listener) }()
	return func() {
		ctx, cancel := context.WithTimeout(context.Background(), shutdownGrace)
		defer cancel()
		if s.Shutdown(ctx) != nil {
			_ = s.Close()
		}
	}
}
