// Package server is hutchd: the HTTP API, the workflows behind it, and what keeps them going.
//
// A request is accepted by one write of its record. A workflow, whose id is the record's and whose only
// input is that id, then sees it through with the steps of package durable.
package server

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math"
	"net/http"
	"sync"
	"time"

	"github.com/VictoriaMetrics/metrics"
	"github.com/dbos-inc/dbos-transact-golang/dbos"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/durable"
	"github.com/hutch-sandbox/hutch/internal/hutchd/sandboxes"
	"github.com/hutch-sandbox/hutch/internal/hutchd/store"
	"github.com/hutch-sandbox/hutch/internal/sys/budget"
	"github.com/hutch-sandbox/hutch/machine"
	"github.com/hutch-sandbox/hutch/remote/wire"
)

// Config sets up a [Server].
type Config struct {
	DB      *store.DB
	Backend machine.Backend
	Tenants []Tenant
	// Host names this process among those that share the database. One that restarts under the same name
	// resumes its jobs at once.
	Host string
	// Dir is a private directory, for files without names.
	Dir string
	// Callback, if set, is where machines reach [Server.Callbacks].
	Callback string

	// Machines and TenantMachines bound how many exist at once, over all hosts. More wait, up to Queued for
	// each tenant.
	Machines, TenantMachines, Queued int
	// Scripts bounds how many this host runs at once, and TenantScripts, unless it is 0, how many of one
	// tenant's run or wait.
	Scripts, TenantScripts int
	// TenantStreams bounds one tenant's streams and long polls on this host, and TenantBuffers the bytes that
	// are in memory for it.
	TenantStreams int
	TenantBuffers int64
	Retention     time.Duration

	Sandboxes sandboxes.Options
	// PreviewDomain is the name beneath which sandboxes' ports are served.
	PreviewDomain string

	Version string
	Log     *slog.Logger
}

// Tenant is a user of the server, whose records no other can see.
type Tenant struct {
	Name    string
	Tokens  []string
	Ceiling machine.Ceiling
	// Secrets holds the values of those that the ceiling offers.
	Secrets map[string]string
	// StoredOutput is its quota on output and events, in bytes. It has none unless this is positive.
	StoredOutput int64
}

// Server is an http.Handler.
type Server struct {
	http.Handler
	config    Config
	db        *store.DB
	log       *slog.Logger
	durable   *durable.Client
	workflows dbos.Context
	queue     dbos.Queue
	scripts   *hutch.Runner
	sandboxes *sandboxes.Service
	metrics   *metrics.Set

	tenants map[string]*Tenant
	tokens  map[[sha256.Size]byte]*Tenant
	usage   map[string]*usage

	active   activity
	draining context.Context // ends the requests that only wait
	drain    context.CancelFunc
	stop     context.CancelFunc
	chores   sync.WaitGroup
}

// New starts the workflows, and resumes those that this host had. ctx bounds only the start.
func New(ctx context.Context, config Config) (_ *Server, err error) {
	config.TenantMachines = min(config.Machines, cmp.Or(config.TenantMachines, config.Machines))
	s := &Server{
		config: config, db: config.DB, log: config.Log, metrics: metrics.NewSet(), active: activity{count: map[string]int{}},
		tenants: map[string]*Tenant{}, tokens: map[[sha256.Size]byte]*Tenant{}, usage: map[string]*usage{},
	}
	for _, tenant := range config.Tenants {
		s.tenants[tenant.Name], s.usage[tenant.Name] = &tenant, newUsage(config)
		if 0 < tenant.StoredOutput && tenant.StoredOutput < math.MaxInt64 {
			s.db.SetQuota(tenant.Name, tenant.StoredOutput)
		}
		for _, token := range tenant.Tokens {
			digest := sha256.Sum256([]byte(token))
			if other := s.tokens[digest]; other != nil && other != &tenant {
				return nil, fmt.Errorf("the tenants %s and %s have the same token", other.Name, tenant.Name)
			}
			s.tokens[digest] = &tenant
		}
	}
	database := (*durable.Database)(s.db)
	if s.durable, err = durable.New(durable.Config{Database: database, Backend: config.Backend, Retention: config.Retention, Log: s.log}); err != nil {
		return nil, err
	}
	if err := s.renew(ctx, leaseTerm); err != nil { // before any workflow can be this host's
		return nil, err
	}
	s.draining, s.drain = context.WithCancel(context.Background())
	settings := database.DBOSConfig("hutchd")
	settings.ExecutorID, settings.Logger = config.Host, slog.New(quiet{s.log.Handler(), s.draining})
	if s.workflows, err = dbos.NewContext(context.WithoutCancel(ctx), settings); err != nil {
		return nil, err
	}
	if err := s.launch(); err != nil {
		_ = dbos.Shutdown(s.workflows, time.Second)
		return nil, err
	}
	s.scripts, _ = hutch.NewWithProvider(scriptCeiling, hutch.WithPool(2), hutch.WithCapacity(config.Scripts, scriptQueue*config.Scripts)) // the options are valid
	s.sandboxes = s.openSandboxes()
	s.Handler = s.routes()

	life, stop := context.WithCancel(context.Background())
	s.stop = stop
	s.chores.Go(func() { s.durable.Maintain(dbos.From(s.workflows, life)) })
	s.chores.Go(func() { s.sweep(life) })
	if s.db.Shared() {
		s.chores.Go(func() { s.keepLease(life) })
	}
	return s, nil
}

// Callbacks is the handler for the callback transport. It takes no token: each request is signed by a machine.
// Until that is checked a body is a stranger's, so all of them share a budget of their own.
func (s *Server) Callbacks() http.Handler {
	door, memory := s.durable.Callbacks(), budget.New(s.config.TenantBuffers)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r, account := withAccount(r, memory)
		defer account.Close()
		answer := newExchange(w, r)
		defer answer.end()
		body, err := readBody(r.Context(), r.Body, wire.MaxBody) // a result has no output in it
		if errors.Is(err, errNoRoom) {
			err = notYet("try again later") // an agent gives up at 429
		}
		if err != nil {
			refuseWith(answer, err)
			return
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		door.ServeHTTP(answer, r)
	})
}

// Drain ends the streams and long polls, whose clients then look for another server.
func (s *Server) Drain() { s.drain() }

// Close stops the workflows where they are. Machines and their commands run on.
func (s *Server) Close() error {
	s.drain()
	s.sandboxes.Close()
	s.stop()
	s.chores.Wait()
	_ = s.scripts.Close()
	return dbos.Shutdown(s.workflows, 5*time.Second)
}

// quiet leaves out what DBOS says of its routine, and of the work that a stop cuts short.
type quiet struct {
	slog.Handler
	draining context.Context
}

func (q quiet) Enabled(ctx context.Context, level slog.Level) bool {
	return q.Handler.Enabled(ctx, level) && (level >= slog.LevelWarn && q.draining.Err() == nil || q.Handler.Enabled(ctx, slog.LevelDebug))
}

func (q quiet) WithAttrs(attrs []slog.Attr) slog.Handler {
	return quiet{q.Handler.WithAttrs(attrs), q.draining}
}
