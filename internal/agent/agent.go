//go:build linux

// Package agent serves the exec protocol of docs/protocol.md for one machine. It does not know how
// commands are confined: a container's agent starts plain processes, and a local machine's keeper starts
// them in a Session.
package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"net"
	"net/http"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/agent/guestfs"
	"github.com/hutch-sandbox/hutch/internal/agent/rpc"
	"github.com/hutch-sandbox/hutch/internal/agent/tree"
	"github.com/hutch-sandbox/hutch/remote/wire"
)

// The defaults of a [Config].
const (
	DefaultExecs  = 256
	DefaultOutput = 4 << 30
)

// Config sets up an [Agent].
type Config struct {
	Key wire.Key
	Run Runner
	// Methods are what the machine offers beyond execs and files.
	Methods rpc.Table
	// Interactive opens all that the commands can reach to the file routes.
	Interactive bool
	// Dir is where commands start. It and Stores are observed, and open to the file routes.
	Dir    string
	Stores []string
	// Watched are clean, absolute directories that are only observed, whenever they exist.
	Watched []string
	// View leads to the commands' files. Nil means that their files and rights are this process's.
	View View
	// Room, if not nil, measures how many more bytes Dir may hold, where its file system would take more. With
	// Interactive, that is for all of the View's scratch space.
	Room func() int64
	// Spool is a directory on whose file system output is kept.
	Spool       string
	OutputLimit int64 // of one exec
	MaxExecs    int   // at once
	// ProcessTime, if positive, limits each interactive process of a container. An exec brings its own limit.
	ProcessTime time.Duration
	// Callback is the base URL of the callback transport, or empty for polling alone.
	Callback string
	Log      *slog.Logger
}

// Runner runs a command, and returns when all of its processes are dead and its output is written. It
// kills them when ctx is done.
type Runner func(ctx context.Context, command Command) Exit

// Command is what a [Runner] runs.
type Command struct {
	Argv           []string
	Dir            string
	Env            map[string]string
	Stdin          *os.File
	Stdout, Stderr io.Writer
	// Deny tells at once of something that the sandbox has refused to the command. Any goroutine may call it,
	// and repeats are dropped. After the Runner has returned, a reason counts only for the machine.
	Deny func(reason string)
}

// Exit is how a [Command] ended.
type Exit struct {
	Code    int
	OOM     bool
	Error   *wire.Problem
	Denials []string
}

// Agent is an http.Handler.
type Agent struct {
	config   Config
	routed   wire.Key
	watcher  *tree.Watcher
	files    *files
	spoolDir *os.File
	callback *http.Client
	denials  denials
	streams  signatures

	life context.Context
	end  context.CancelFunc
	work sync.WaitGroup

	mu      sync.Mutex
	execs   map[digest]*exec
	running int
	// These are finished execs, oldest first: those that still have their output, and those that still have
	// their events and provenance, which come to details bytes.
	spooled, detailed []*exec
	details           int
}

// New makes an agent.
func New(config Config) (*Agent, error) {
	config.OutputLimit, config.MaxExecs = cmp.Or(config.OutputLimit, DefaultOutput), cmp.Or(config.MaxExecs, DefaultExecs)
	config.Log, config.View = cmp.Or(config.Log, slog.New(slog.DiscardHandler)), cmp.Or[View](config.View, ownView{})
	a, err := &Agent{config: config, routed: config.Key.Routed(), execs: map[digest]*exec{}}, error(nil)
	if a.spoolDir, err = os.Open(config.Spool); err == nil {
		a.config.Spool = fmt.Sprint("/proc/self/fd/", a.spoolDir.Fd()) // a command could make its name lead elsewhere
		err = unix.Access(a.config.Spool+"/", unix.W_OK)
	}
	if err != nil {
		_ = a.spoolDir.Close()
		return nil, fmt.Errorf("cannot keep output in %s: %w; choose a writable directory with --spool", config.Spool, err)
	}
	if a.files, err = openFiles(config); err != nil {
		_ = a.spoolDir.Close()
		return nil, err
	}
	a.config.Methods = rpc.Table{}
	a.files.Serve(a.config.Methods)
	maps.Copy(a.config.Methods, config.Methods)
	a.watcher = tree.NewWatcher(config.View.Open, guestfs.Outermost(a.files.Stores()), config.Watched...)
	a.callback = &http.Client{
		Transport:     &http.Transport{IdleConnTimeout: time.Minute}, // never by a proxy that the commands' environment names
		Timeout:       30 * time.Second,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	a.life, a.end = context.WithCancel(context.Background())
	return a, nil
}

// Serve answers on listener until ctx is done. Then it kills every command, and the agent is of no more use.
// No result is given for those: the machine's death is the back end's to report.
func (a *Agent) Serve(ctx context.Context, listener net.Listener) error {
	server := &http.Server{
		Handler: a, ReadHeaderTimeout: 30 * time.Second, ReadTimeout: 5 * time.Minute, WriteTimeout: 10 * time.Minute,
		IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 4 * wire.MaxID, ErrorLog: slog.NewLogLogger(a.config.Log.Handler(), slog.LevelWarn),
	}
	a.work.Go(func() { a.files.tidy(a.life) })
	stop := context.AfterFunc(ctx, func() { _ = server.Close() })
	err := server.Serve(listener)
	stop()
	_ = server.Close()
	a.mu.Lock()
	a.end()
	a.mu.Unlock()
	a.work.Wait()
	a.watcher.Close()
	a.files.close()
	_ = a.spoolDir.Close()
	if errors.Is(err, http.ErrServerClosed) {
		return nil
	}
	return err
}
