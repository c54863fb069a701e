package sidecar

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/internal/sidecar/pluginlink"
	"github.com/hutch-sandbox/hutch/internal/sidecar/protocol"
	"github.com/hutch-sandbox/hutch/plugin"
	"github.com/hutch-sandbox/hutch/plugin/resource"
)

func (s *server) addPluginMethods() {
	site := new(pluginlink.Site)
	add(s, protocol.LoadPlugin, func(ctx context.Context, params protocol.PluginParams) (protocol.PluginLoaded, error) {
		return s.loadPlugin(ctx, params, site)
	})
	add(s, protocol.CallPlugin, s.callPlugin)
	add(s, protocol.PluginState, s.pluginState)
	add(s, protocol.ReloadPlugin, s.reloadPlugin)
	add(s, protocol.StopPlugin, s.stopPlugin)
	add(s, protocol.ReadManifest, s.readManifest)
	add(s, protocol.DeclareAPI, s.declareAPI)
}

// A hostedPlugin is a plugin with a Host of its own, since each load brings its own API.
type hostedPlugin struct {
	*plugin.Plugin
	api  protocol.PluginAPI
	news pluginNews
}

func (s *server) loadPlugin(ctx context.Context, params protocol.PluginParams, site *pluginlink.Site) (loaded protocol.PluginLoaded, _ error) {
	config, err := s.pluginConfig(params)
	if err != nil {
		return loaded, err
	}
	// The id is needed to sign what the plugin says while it loads.
	manifest, err := s.readManifest(ctx, protocol.ManifestParams{Dir: params.Dir, ManifestFields: params.ManifestFields})
	if err != nil {
		return loaded, err
	}
	news := pluginNews{s.newOutbox(), manifest.ID, params.Tenant, params.OnEvent, params.OnLog}
	defer news.flush()
	hooks := pluginlink.Hooks{Event: news.event, Site: site}
	if params.OnLog != 0 {
		hooks.Line, config.Logger = news.line, news.logger()
	}
	host, err := plugin.NewHost(s.runner.Load(), config)
	if err != nil {
		return loaded, invalid("%w", err)
	}
	life, end := context.WithCancel(s.ctx)
	if params.Grant != 0 {
		hooks.Grant = s.granter(life, params.Grant)
	}
	options := plugin.Options{Lazy: params.Lazy, AllowDowngrades: params.AllowDowngrades, Tenant: params.Tenant}
	p, err := host.Load(pluginlink.With(withTenant(ctx, params.Tenant), hooks), params.Dir, options)
	if err != nil {
		end()
		return loaded, pluginError(err)
	}
	var watching sync.WaitGroup
	if params.Watch {
		watching.Go(func() { p.Watch(life) })
	}
	loaded.Status = statusOf(p)
	loaded.Handle = s.handles.add(&hostedPlugin{p, params.PluginAPI, news}, func() {
		p.Unload()
		end()
		watching.Wait()
		news.flush()
	})
	return loaded, nil
}

// granter asks the client about capabilities, until life ends.
func (s *server) granter(life context.Context, grant protocol.Func[protocol.Text, bool]) func(context.Context, string) bool {
	return func(ctx context.Context, capability string) bool {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(life, cancel)()
		return agrees(ctx, s, grant, protocol.Text{Text: capability})
	}
}

func (s *server) pluginConfig(params protocol.PluginParams) (config plugin.Config, _ error) {
	if params.Runtimes != nil && len(params.Runtimes) == 0 {
		return config, invalid("runtimes is empty, so no plugin could load; name some, or leave it out to allow all")
	}
	l := params.Limits
	config = plugin.Config{
		API: s.apiOf(params.PluginAPI), Runtimes: params.Runtimes, ManifestFields: params.ManifestFields,
		Limits: plugin.Limits{
			Load: time.Duration(l.Load), Watchdog: time.Duration(l.Watchdog), Call: time.Duration(l.Call),
			Logs: l.Logs, APICalls: l.APICalls, Result: l.Result, Memory: l.Memory,
			Idle: time.Duration(l.Idle), Crashes: l.Crashes, CrashWindow: time.Duration(l.CrashWindow),
		},
	}
	v := params.Vault
	if v == nil {
		return config, nil
	}
	if v.Dir == "" {
		return config, invalid("the vault needs a dir")
	}
	config.Vault = plugin.Vault{
		Dir: v.Dir, ConsentTime: time.Duration(v.ConsentTime), Allow: v.Allow, Deny: v.Deny,
		FileSize: int64(v.FileSize), TotalSize: int64(v.TotalSize),
	}
	if v.Consent != 0 {
		config.Vault.Consent = func(ctx context.Context, download plugin.Download) bool {
			return agrees(ctx, s, v.Consent, protocol.Download(download))
		}
	}
	return config, nil
}

func (s *server) callPlugin(ctx context.Context, params protocol.PluginCallParams) (protocol.Value, error) {
	p, err := s.pluginOf(params.Held)
	if err != nil {
		return nil, err
	}
	if ctx, err = withOwnMethods(ctx, p.api, params.API); err != nil {
		return nil, err
	}
	var instances []any
	if unlessNull(params.Context) != nil {
		instances = append(instances, plugin.CallContext{Value: params.Context})
	}
	if params.Resource != "" {
		if !p.api.Resources {
			return nil, invalid("a call can have a resource only if the plugin was loaded with resources")
		}
		folder, err := resource.Open(params.Resource)
		if err != nil {
			return nil, invalid("the resource: %w", err)
		}
		defer func() { _ = folder.Close() }()
		instances = append(instances, folder)
	}
	defer p.news.flush()
	value, err := p.Call(ctx, params.Hook, params.Input, instances...)
	return value, pluginError(err)
}

func (s *server) pluginOf(held protocol.Held) (*hostedPlugin, error) {
	return lookUp[*hostedPlugin](&s.handles, held.Handle, "plugin")
}

func (s *server) pluginState(_ context.Context, params protocol.Held) (protocol.PluginStatus, error) {
	p, err := s.pluginOf(params)
	if err != nil {
		return protocol.PluginStatus{}, err
	}
	return statusOf(p.Plugin), nil
}

func (s *server) reloadPlugin(ctx context.Context, params protocol.Held) (protocol.PluginStatus, error) {
	p, err := s.pluginOf(params)
	if err != nil {
		return protocol.PluginStatus{}, err
	}
	defer p.news.flush()
	if err := p.Reload(ctx); err != nil {
		return protocol.PluginStatus{}, pluginError(err)
	}
	return statusOf(p.Plugin), nil
}

func (s *server) stopPlugin(_ context.Context, params protocol.Held) (protocol.None, error) {
	p, err := s.pluginOf(params)
	if err == nil {
		p.Stop()
		p.news.flush()
	}
	return protocol.None{}, err
}

func (s *server) readManifest(_ context.Context, params protocol.ManifestParams) (plugin.Manifest, error) {
	if params.Dir == "" {
		return plugin.Manifest{}, invalid("name the plugin's folder")
	}
	host, err := plugin.NewHost(s.runner.Load(), plugin.Config{ManifestFields: params.ManifestFields})
	if err != nil {
		return plugin.Manifest{}, invalid("%w", err)
	}
	manifest, err := host.ReadManifest(params.Dir)
	return manifest, pluginError(err)
}

func statusOf(p *plugin.Plugin) protocol.PluginStatus {
	status := p.Status()
	return protocol.PluginStatus{
		State: string(status.State), Manifest: status.Manifest, Hooks: status.Hooks, Granted: append([]string{}, status.Granted...),
		Calls: status.Calls, Downgrades: append([]hutch.Downgrade{}, status.Downgrades...),
		Crashes: status.Crashes, LastCrash: pluginFailureOf(status.LastCrash), DegradedUntil: status.DegradedUntil,
	}
}

// pluginFailureOf describes an error of package plugin, or gives nil for none.
func pluginFailureOf(err error) *protocol.PluginFailure {
	if err == nil {
		return nil
	}
	described := &protocol.PluginFailure{Code: string(plugin.Failed), Message: err.Error()}
	if coded, ok := errors.AsType[*plugin.Error](err); ok {
		described.Code, described.Stack = string(coded.Code), coded.Stack
	}
	return described
}

// pluginError gives err, which may be nil, the form in which its code and its stack reach the client.
func pluginError(err error) error {
	described := pluginFailureOf(err)
	if described == nil {
		return nil
	}
	return &failure{err, protocol.Failure{Code: described.Code, Stack: described.Stack}}
}
