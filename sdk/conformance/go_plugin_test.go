package conformance

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"slices"
	"strings"

	"github.com/hutch-sandbox/hutch/plugin"
	"github.com/hutch-sandbox/hutch/plugin/resource"
)

type pluginParams struct {
	Dir, Tenant string
	API         map[string]struct {
		Capability, Description string
		Params                  []object // one text, if any
		Call                    *canned
	}
	Resources               bool
	Grant, ManifestFields   []string
	Granter, OnEvent, OnLog *canned
	Limits                  plugin.Limits
	Vault                   struct {
		Dir     string
		Allow   []string
		Consent *canned
	}
}

type hookParams struct {
	Hook, Resource string
	Input, Context json.RawMessage
	API            replacements
}

// Every call of a hook has replacements among its instances. Only one that brings an API has ownMethods.
type (
	replacements map[string]*canned
	ownMethods   replacements
)

func (g *goRunner) callPlugin(ctx context.Context, call string, params any) (any, error) {
	switch call {
	case "plugin":
		return g.load(ctx, decode[pluginParams](params))
	case "pluginManifest":
		p := decode[pluginParams](params)
		return g.host(p).ReadManifest(p.Dir)
	case "pluginDeclarations":
		return g.api(decode[pluginParams](params)).Declarations()
	case "plugin.call":
		return g.callHook(ctx, decode[hookParams](params))
	case "plugin.status":
		status := g.plugin.Status()
		return object{"state": status.State, "hooks": status.Hooks, "manifest": status.Manifest, "granted": append([]string{}, status.Granted...)}, nil
	case "plugin.reload":
		return nil, g.plugin.Reload(ctx)
	case "plugin.stop":
		g.plugin.Stop()
	case "plugin.close":
		g.plugin.Unload()
	default:
		panic("unknown call " + call)
	}
	return nil, nil
}

func (g *goRunner) load(ctx context.Context, p pluginParams) (any, error) {
	options := plugin.Options{Tenant: p.Tenant, Limits: p.Limits}
	if p.Grant != nil {
		options.Grant = func(capability string) bool { return slices.Contains(p.Grant, capability) }
	} else if p.Granter != nil {
		options.Grant = func(capability string) bool { return g.agrees(ctx, "granter", p.Granter, capability, capability) }
	}
	loaded, err := g.host(p).Load(ctx, p.Dir, options)
	if err != nil {
		return nil, err
	}
	g.plugin = loaded
	return object{"id": loaded.ID()}, nil
}

func (g *goRunner) host(p pluginParams) *plugin.Host {
	consent := func(ctx context.Context, d plugin.Download) bool {
		asked := object{"plugin": d.Plugin, "tenant": d.Tenant, "url": d.URL, "dest": d.Dest, "reason": d.Reason}
		return g.agrees(ctx, "consent", p.Vault.Consent, d.Dest, asked)
	}
	host := must(plugin.NewHost(g.runner, plugin.Config{
		API: g.api(p), ManifestFields: p.ManifestFields, Logger: slog.New(slog.DiscardHandler), LogEvents: true,
		Vault: plugin.Vault{Dir: p.Vault.Dir, Allow: p.Vault.Allow, Consent: consent},
		OnEvent: func(e plugin.Event) {
			if e.Log != nil && p.OnLog != nil {
				level := strings.ToLower(e.Log.Level.String())
				g.hear("onLog", object{"plugin": e.Plugin, "hook": e.Log.Hook, "level": level, "text": e.Log.Text, "fields": e.Log.Fields})
			} else if e.Log == nil && p.OnEvent != nil {
				failure, _ := errors.AsType[*plugin.Error](e.Err)
				g.hear("onEvent", object{"plugin": e.Plugin, "tenant": e.Tenant, "kind": e.Kind, "error": object{"code": cmp.Or(failure, &plugin.Error{}).Code}})
			}
		},
	}))
	g.closers = append(g.closers, host)
	return host
}

func (g *goRunner) api(p pluginParams) (api plugin.API) {
	if p.Resources {
		api = resource.API()
	}
	for name, given := range p.API {
		call := func(instead replacements, ctx context.Context, first, second *any) (any, error) {
			args := slices.DeleteFunc([]*any{first, second}, func(arg *any) bool { return arg == nil })
			return g.play(ctx, name, cmp.Or(instead[name], given.Call), "", args)
		}
		method := plugin.Method{Name: name, Capability: given.Capability, Doc: given.Description, Func: call}
		if given.Params != nil {
			method.Params = []string{given.Params[0]["name"].(string)}
			method.Func = func(ctx context.Context, text string) (any, error) { return call(nil, ctx, new(any(text)), nil) }
		} else if given.Call == nil {
			method.Func = func(own ownMethods, ctx context.Context) (any, error) { return call(replacements(own), ctx, nil, nil) }
		}
		api = append(api, method)
	}
	return api
}

func (g *goRunner) callHook(ctx context.Context, p hookParams) (any, error) {
	instances := []any{p.API}
	if p.API != nil {
		instances = append(instances, ownMethods(p.API))
	}
	if p.Context != nil {
		instances = append(instances, plugin.CallContext{Value: p.Context})
	}
	if p.Resource != "" {
		folder := must(resource.Open(p.Resource))
		g.closers, instances = append(g.closers, folder), append(instances, folder)
	}
	value, err := g.plugin.Call(ctx, p.Hook, p.Input, instances...)
	return object{"value": value}, err
}
