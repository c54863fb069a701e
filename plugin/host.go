// Package plugin hosts plugins that strangers wrote: long-lived, permissioned and supervised.
//
// A plugin is a folder with a manifest.json and a module whose default export is an object of hooks. Each
// runs in a sandbox of its own, where it can read its folder and its vault, and reaches everything else
// through the application's [API]. Whatever it does, the application sees only an [*Error].
//
//	host, err := plugin.NewHost(runner, plugin.Config{API: resource.API()})
//	p, err := host.Load(ctx, "plugins/word-count", plugin.Options{})
//	value, err := p.Call(ctx, "count", input, folder)
//
// docs/plugins.md is the guide, for hosts and for authors. Everything here is safe for concurrent use.
package plugin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"path/filepath"
	"slices"
	"sync"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/internal/egress"
	"github.com/hutch-sandbox/hutch/internal/egress/netrule"
	"github.com/hutch-sandbox/hutch/internal/sidecar/pluginlink"
)

// Config sets up a [Host]. Its zero value is usable.
type Config struct {
	API    API
	Limits Limits
	Vault  Vault
	// Runtimes lists those that a manifest may choose. Empty means all, including executable.
	Runtimes []string
	// ManifestFields names the fields that the application adds to manifest.json, such as icon. Their values
	// may be any JSON, and are in [Manifest.Extra]. Any other field is still refused.
	ManifestFields []string
	// Logger gets what plugins log and print. The default is slog.Default.
	Logger *slog.Logger
	// OnEvent is called with one event at a time, in order, on a goroutine of its own, and may use the
	// Host. While 4,096 events of one plugin and tenant wait for it, further ones of theirs are dropped.
	OnEvent func(Event)
	// LogEvents makes each line that a hook logs an [EventLog] too. Those are dropped while 1,024 events wait.
	LogEvents bool
}

// Options are the choices for one plugin. They last through its reloads.
type Options struct {
	// Lazy lets the process go once its hooks are known. The first call starts another.
	Lazy bool
	// Grant is asked about each capability that the manifest declares, at the load and at each reload.
	// If it is nil, all that is declared is granted.
	Grant func(capability string) bool
	// Limits are laid over the Host's.
	Limits Limits
	// AllowDowngrades lets the plugin run where the system cannot enforce its whole sandbox, as on Windows. The
	// Runner's policy must degrade too. [Status.Downgrades] then says what is missing. That may depend on the
	// runtime, which the manifest chooses among [Config.Runtimes].
	AllowDowngrades bool
	// Tenant is whom the plugin is loaded for: any text of up to 1,024 bytes, compared byte by byte. Each tenant's
	// plugin has its own processes, grants, vault, logs and count of crashes. Empty means none.
	Tenant string
}

// Host holds an application's plugins.
type Host struct {
	runner  *hutch.Runner
	config  Config
	methods map[string]*method
	names   []string
	rules   egress.Rules
	events  events

	folders folders
	site    pluginlink.Site

	mu      sync.Mutex
	plugins map[identity]*Plugin // from the start of the load to the end of the last process
	closed  bool
}

// NewHost makes a Host. Each running plugin takes one of the runner's places. Of the runner's policy only
// the user and the hidden paths apply. A plugin gets its whole sandbox, unless [Options.AllowDowngrades] is set.
func NewHost(runner *hutch.Runner, config Config) (*Host, error) {
	if runner == nil {
		return nil, errors.New("the Runner is nil")
	}
	methods, err := config.API.compile()
	if err != nil {
		return nil, err
	}
	h := &Host{runner: runner, config: config, methods: map[string]*method{}, plugins: map[identity]*Plugin{}}
	h.folders.byDir = map[string]*watchedFolder{}
	for _, m := range methods {
		h.methods[m.Name], h.names = m, append(h.names, m.Name)
	}
	for _, name := range config.Runtimes {
		if !slices.Contains(runtimes(), name) {
			return nil, fmt.Errorf("there is no runtime %q; choose among %v", name, runtimes())
		}
	}
	if err := checkManifestFields(config.ManifestFields); err != nil {
		return nil, err
	}
	h.config.ManifestFields = slices.Clone(config.ManifestFields)
	h.config.Runtimes, h.config.Logger, h.events.deliver = slices.Clone(config.Runtimes), cmp.Or(config.Logger, slog.Default()), config.OnEvent
	if h.config.Limits, err = config.Limits.or(defaultLimits()); err != nil {
		return nil, err
	}
	if err := h.setUpVault(&h.config.Vault); err != nil {
		return nil, fmt.Errorf("the vault: %w", err)
	}
	return h, nil
}

func (h *Host) setUpVault(v *Vault) (err error) {
	if v.ConsentTime < 0 || v.FileSize < 0 || v.TotalSize < 0 {
		return errors.New("a limit is negative; use 0 for its default")
	}
	if v.Allow == nil {
		v.Allow = []string{"*"}
	}
	if h.rules.Allow, err = netrule.ParseList(v.Allow); err != nil {
		return err
	}
	if h.rules.Deny, err = netrule.ParseList(v.Deny); err == nil && v.Dir != "" {
		v.Dir, err = filepath.Abs(v.Dir)
	}
	return err
}

// Load loads the plugin in dir, and returns once its hooks are known. An id can be loaded only once at a
// time for each tenant. ctx bounds the load; its values reach the Runner's policy provider whenever the plugin starts.
func (h *Host) Load(ctx context.Context, dir string, options Options) (*Plugin, error) {
	limits, err := options.Limits.or(h.config.Limits)
	if err == nil {
		dir, err = filepath.Abs(dir)
	}
	if err != nil {
		return nil, failure(Invalid, "%w", err)
	}
	if len(options.Tenant) > maxTenant {
		return nil, failure(Invalid, "the tenant's name has %d bytes, and the limit is %d; use its id", len(options.Tenant), maxTenant)
	}
	manifest, err := h.ReadManifest(dir)
	if err != nil {
		return nil, err
	}
	options.Limits = limits
	p := newPlugin(ctx, h, identity{manifest.ID, options.Tenant}, dir, options)
	if err := h.add(p); err != nil {
		return nil, err
	}
	if err := p.Reload(ctx); err != nil {
		p.Unload()
		return nil, err
	}
	return p, nil
}

func (h *Host) add(p *Plugin) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.closed {
		return failure(Unloaded, "the Host is closed")
	}
	if other := h.plugins[p.identity]; other != nil {
		return failure(Invalid, "the id %q is taken by the plugin in %s; reload or unload that one", p.id, other.dir)
	}
	h.plugins[p.identity] = p
	return nil
}

func (h *Host) remove(p *Plugin) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.plugins[p.identity] == p {
		delete(h.plugins, p.identity)
	}
}

func (h *Host) all() []*Plugin {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.SortedFunc(maps.Values(h.plugins), func(a, b *Plugin) int { return a.compare(b.identity) })
}

// Plugin gives the loaded plugin with that id and no tenant, or nil.
func (h *Host) Plugin(id string) *Plugin { return h.TenantPlugin("", id) }

// TenantPlugin gives the plugin with that id that is loaded for tenant, or nil.
func (h *Host) TenantPlugin(tenant, id string) *Plugin {
	h.mu.Lock()
	p := h.plugins[identity{id, tenant}]
	h.mu.Unlock()
	if p == nil || !p.loaded() {
		return nil
	}
	return p
}

// Plugins gives the loaded plugins of all tenants, in order of id and then of tenant.
func (h *Host) Plugins() []*Plugin {
	return slices.DeleteFunc(h.all(), func(p *Plugin) bool { return !p.loaded() })
}

// UnloadAll unloads every tenant's plugins but those with the given ids, as [Plugin.Unload] does.
func (h *Host) UnloadAll(except ...string) {
	var unloading sync.WaitGroup
	for _, p := range h.all() {
		if !slices.Contains(except, p.id) {
			unloading.Go(p.Unload)
		}
	}
	unloading.Wait()
}

// Close unloads every plugin, and refuses further loads. It leaves the Runner open. Its error is always
// nil. A program that exits without it leaves no plugin running.
func (h *Host) Close() error {
	h.mu.Lock()
	h.closed = true
	h.mu.Unlock()
	h.UnloadAll()
	return nil
}
