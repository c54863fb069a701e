// Package durable runs commands in machines from DBOS workflows, so that a job survives its host: it keeps
// running, runs once, and its output and result arrive. docs/jobs.md is the manual.
//
// [Client.Create], [Client.Submit] and [Client.Teardown] are steps, and [Client.Await] is a run of them.
// Call all four from a workflow's body. They outlast passing faults of the back end and the database by
// trying again. Return any error of DBOS's as it is, and do not tear down then: a shutdown looks like a
// cancel from inside a workflow.
package durable

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net"
	"sync"
	"time"

	"github.com/dbos-inc/dbos-transact-golang/dbos"

	"github.com/hutch-sandbox/hutch/internal/hutchd/store"
	"github.com/hutch-sandbox/hutch/machine"
	"github.com/hutch-sandbox/hutch/remote/client"
)

// Database holds machines, execs and their output, in tables whose names start with hutch_.
type Database store.DB

// Open opens a postgres:// URL or the path of a SQLite file, and makes or migrates its tables. Only one
// process at a time may have a SQLite file open.
func Open(ctx context.Context, address string) (*Database, error) {
	db, err := store.Open(ctx, address)
	return (*Database)(db), err
}

// Close closes the database. Shut DBOS down first.
func (d *Database) Close() { (*store.DB)(d).Close() }

// DBOSConfig gives settings with which DBOS shares the database, keeps its checkpoints through a power cut,
// and resumes workflows after the program has been rebuilt. An application may use its own instead, with
// a fixed ApplicationVersion.
func (d *Database) DBOSConfig(appName string) dbos.Config {
	config := dbos.Config{AppName: appName, ApplicationVersion: "1", Logger: slog.Default()}
	(*store.DB)(d).Connect(&config)
	return config
}

// Config sets up a [Client].
type Config struct {
	Database *Database
	Backend  machine.Backend
	// Grace is how old a machine must be for the reaper to remove it if DBOS does not know its owner. The
	// default is 10 minutes.
	Grace time.Duration
	// Retention is how long finished execs and their output are kept. The default is for ever.
	Retention time.Duration
	// Log is slog's default logger if it is nil.
	Log *slog.Logger
}

// Client is safe for concurrent use. A program needs only one.
type Client struct {
	db     *store.DB
	config Config

	mu      sync.Mutex
	agents  map[string]*client.Client // by machine
	cleared time.Time
}

// New makes a Client. Some process should also call [Client.Maintain].
func New(config Config) (*Client, error) {
	if config.Database == nil || config.Backend == nil {
		return nil, errors.New("durable needs a Database and a Backend")
	}
	config.Grace, config.Log = cmp.Or(config.Grace, 10*time.Minute), cmp.Or(config.Log, slog.Default())
	return &Client{db: (*store.DB)(config.Database), config: config, agents: map[string]*client.Client{}}, nil
}

// The errors of the methods that are no steps.
var (
	// ErrNotRunning says that a machine has not started, or is no more.
	ErrNotRunning = errors.New("the machine is not running")
	// ErrNotFound says that no machine or exec has the id, or that it has passed the retention.
	ErrNotFound = store.ErrNotFound
)

// Agent gives a client for a running machine's files, and for its commands' input. It is no step.
func (c *Client) Agent(ctx context.Context, machineID string) (*client.Client, error) {
	m, err := c.db.Machine(ctx, machineID)
	if err != nil {
		return nil, err
	} else if m.State != store.Running {
		return nil, ErrNotRunning
	}
	return c.agent(m)
}

// agent is for a machine that has a Ref.
func (c *Client) agent(m store.Machine) (agent *client.Client, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.cleared) > time.Minute { // their idle connections close by themselves
		c.cleared = time.Now()
		clear(c.agents)
	}
	if agent = c.agents[m.Spec.ID]; agent == nil {
		ref := *m.Ref
		agent, err = client.New(m.Spec.Secret, func(ctx context.Context) (net.Conn, error) { return c.config.Backend.Dial(ctx, ref) })
		c.agents[m.Spec.ID] = agent
	}
	return agent, err
}

// permanent marks an error that trying again would not mend.
type permanent struct{ error }

func (p permanent) Unwrap() error { return p.error }

// persist calls try until it succeeds, gives a permanent error or [store.ErrNotFound], or ctx is done.
func (c *Client) persist(ctx context.Context, what, id string, try func() error) error {
	for pause := 50 * time.Millisecond; ; pause = min(2*pause, 2*time.Second) {
		err := try()
		if err == nil || errors.As(err, new(permanent)) || errors.Is(err, store.ErrNotFound) {
			return err
		}
		if ctx.Err() == nil && pause > 500*time.Millisecond {
			c.config.Log.Warn("cannot "+what+" yet; trying again", "id", id, "error", err)
		}
		if !store.Sleep(ctx, pause, nil) {
			return context.Cause(ctx)
		}
	}
}

// step runs work as a step. Its name is stored with workflows in flight, so it never changes.
func step[T any](ctx dbos.Context, name string, work func(context.Context) (T, error)) (T, error) {
	return dbos.RunAsStep(ctx, work, dbos.WithStepName("hutch."+name))
}
