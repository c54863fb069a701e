package interpreter

import (
	"context"
	"crypto/rand"
	"net"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hutch-sandbox/hutch/internal/agent/interpreter/typescript"
	"github.com/hutch-sandbox/hutch/internal/agent/process"
	"github.com/hutch-sandbox/hutch/internal/agent/rpc"
)

// Config is what the interpreter needs of a machine.
type Config struct {
	Start process.Starter
	// Compiler is started for TypeScript.
	Compiler typescript.Starter
	// Admit is the machine's gate for new commands, which fails while it is paused.
	Admit func() (started func(), err error)

	grace time.Duration // stands in for [Grace] in tests
}

// Serve adds the interpreter to an agent. It holds nothing until it is used.
func Serve(table rpc.Table, config Config) {
	s := &service{Config: config, compiler: typescript.NewCompiler(config.Compiler), cells: make(chan struct{}, MaxCells)}
	Create.Handle(table, s.create)
	List.Handle(table, s.list)
	Remove.Handle(table, s.remove)
	Restart.Handle(table, s.restart)
	Execute.Handle(table, s.execute)
}

type service struct {
	Config
	compiler *typescript.Compiler
	cells    chan struct{} // has a token for each that is running or waiting

	mu       sync.Mutex // is held while a new context's kernel is started
	contexts []*codeContext
}

// defaultPrefix and a language's name are the id of its default context.
const defaultPrefix = "default-"

// A codeContext has one kernel after another.
type codeContext struct {
	Context
	language *language
	env      map[string]string
	start    process.Starter
	turn     chan struct{} // has a token while a cell runs

	life context.Context
	end  context.CancelCauseFunc

	mu     sync.Mutex
	kernel *kernel // nil until the next cell needs one
}

func (s *service) create(_ context.Context, settings Settings) (Context, error) {
	language, err := languageNamed(settings.Language)
	if err != nil {
		return Context{}, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	made := 0
	for _, c := range s.contexts {
		if !strings.HasPrefix(c.ID, defaultPrefix) {
			made++
		}
	}
	if made >= MaxContexts {
		return Context{}, rpc.Refuse(http.StatusTooManyRequests, "a sandbox may have %d code contexts besides the default ones; remove one", MaxContexts)
	}
	c, err := s.add(strings.ToLower(rand.Text()), language, settings)
	if err != nil {
		return Context{}, err
	}
	return c.Context, nil
}

// add makes a context, unless its kernel cannot be started. The caller holds s.mu.
func (s *service) add(id string, language *language, settings Settings) (*codeContext, error) {
	if !path.IsAbs(settings.Dir) {
		return nil, rpc.Refuse(http.StatusBadRequest, "a context's directory must be absolute, and %.100q is not", settings.Dir)
	}
	c := &codeContext{
		Context:  Context{ID: id, Language: language.name, Dir: settings.Dir},
		language: language, env: settings.Env, start: s.Start, turn: make(chan struct{}, 1),
	}
	c.life, c.end = context.WithCancelCause(context.Background())
	if _, err := c.currentKernel(); err != nil {
		c.end(err)
		return nil, err
	}
	s.contexts = append(s.contexts, c)
	return c, nil
}

func (s *service) list(context.Context, rpc.None) ([]Context, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	all := []Context{}
	for _, c := range s.contexts {
		all = append(all, c.Context)
	}
	return all, nil
}

// find is for a caller that holds s.mu.
func (s *service) find(id string) (*codeContext, error) {
	for _, c := range s.contexts {
		if c.ID == id {
			return c, nil
		}
	}
	return nil, rpc.Refuse(http.StatusNotFound, "the code context %.100q was not found", id)
}

func (s *service) remove(ctx context.Context, selector Selector) (rpc.None, error) {
	s.mu.Lock()
	c, err := s.find(selector.ID)
	s.contexts = slices.DeleteFunc(s.contexts, func(other *codeContext) bool { return other == c })
	s.mu.Unlock()
	if err != nil {
		return rpc.None{}, err
	}
	removed := failure("ContextRemoved", "the context was removed")
	c.end(removed)
	return rpc.None{}, c.killKernel(ctx, removed)
}

func (s *service) restart(ctx context.Context, selector Selector) (rpc.None, error) {
	s.mu.Lock()
	c, err := s.find(selector.ID)
	s.mu.Unlock()
	if err != nil {
		return rpc.None{}, err
	}
	return rpc.None{}, c.killKernel(ctx, failure("ContextRestarted", "the context was restarted"))
}

func (s *service) execute(_ context.Context, request Cell) (rpc.Talk, error) {
	c, err := s.contextOf(request)
	if err != nil {
		return nil, err
	}
	if err := c.language.check(request); err != nil {
		return nil, err
	}
	select {
	case s.cells <- struct{}{}:
	default:
		return nil, rpc.Refuse(http.StatusTooManyRequests, "%d cells are running or waiting in this sandbox; wait for them, or restart their context", MaxCells)
	}
	return func(conn net.Conn) {
		caller := newCaller(conn)
		failed := s.run(c, request, caller)
		caller.finish(failed)
		<-s.cells
	}, nil
}

func (s *service) contextOf(request Cell) (*codeContext, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if request.Context != "" {
		return s.find(request.Context)
	}
	language, err := languageNamed(request.Default.Language)
	if err != nil {
		return nil, err
	}
	if c, err := s.find(defaultPrefix + language.name); err == nil {
		return c, nil
	}
	return s.add(defaultPrefix+language.name, language, request.Default)
}

// currentKernel starts one if there is none. It may have died, which the next cell is to report.
func (c *codeContext) currentKernel() (k *kernel, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.life.Err() != nil {
		return nil, context.Cause(c.life)
	}
	if c.kernel == nil {
		c.kernel, err = startKernel(c)
	}
	return c.kernel, err
}

// forget has the next cell start afresh.
func (c *codeContext) forget(k *kernel) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.kernel == k {
		c.kernel = nil
	}
}

// killKernel returns when the kernel, if there is one, is dead.
func (c *codeContext) killKernel(ctx context.Context, why *Failure) error {
	c.mu.Lock()
	k := c.kernel
	c.kernel = nil
	c.mu.Unlock()
	if k == nil {
		return nil
	}
	k.kill(why)
	select {
	case <-k.dead:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
