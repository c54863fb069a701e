package sidecar

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/hutch-sandbox/hutch/internal/sidecar/pluginlink"
	"github.com/hutch-sandbox/hutch/internal/sidecar/protocol"
	"github.com/hutch-sandbox/hutch/plugin"
	"github.com/hutch-sandbox/hutch/plugin/resource"
)

type apiFunc = protocol.Func[protocol.APICall, protocol.Value]

// apiOf gives the table whose methods call the client's.
func (s *server) apiOf(given protocol.PluginAPI) (api plugin.API) {
	for _, m := range given.API {
		f := &pluginlink.Func{ChecksInput: m.ChecksInput, Result: unlessNull(m.Result), Call: s.apiMethod(m.Name, m.Call)}
		if m.Params != nil {
			f.Params = make([]pluginlink.Param, len(m.Params))
		}
		for i, param := range m.Params {
			f.Params[i] = pluginlink.Param{Name: param.Name, Schema: unlessNull(param.Schema), Optional: param.Optional}
		}
		api = append(api, plugin.Method{Name: m.Name, Capability: m.Capability, Doc: m.Description, Func: f})
	}
	if given.Resources {
		api = append(api, resource.API()...)
	}
	return api
}

type ownMethodsKey struct{}

// withOwnMethods gives the context of a call that has functions of its own for some of api's methods.
func withOwnMethods(ctx context.Context, api protocol.PluginAPI, own map[string]apiFunc) (context.Context, error) {
	for name := range own {
		if !slices.ContainsFunc(api.API, func(m protocol.APIMethod) bool { return m.Name == name }) {
			return nil, invalid("the call brings the method %.80q, which the plugin's api lacks; declare it when you load the plugin", name)
		}
	}
	return context.WithValue(ctx, ownMethodsKey{}, own), nil
}

// apiMethod calls the function that a call has for the method name, or else usual.
func (s *server) apiMethod(name string, usual apiFunc) func(context.Context, []json.RawMessage) (json.RawMessage, error) {
	return func(ctx context.Context, args []json.RawMessage) (json.RawMessage, error) {
		own, _ := ctx.Value(ownMethodsKey{}).(map[string]apiFunc)
		f, replaced := own[name]
		if !replaced {
			f = usual
		}
		if f == 0 {
			return nil, &plugin.Error{Code: plugin.Unavailable, Message: "api." + name + " is not available in this call: the application passed no function for it"}
		}
		if args == nil {
			args = []json.RawMessage{}
		}
		caller, _ := plugin.CallerOf(ctx)
		result, err := invoke(ctx, s, f, protocol.APICall{Arguments: args, Plugin: caller.Plugin, Tenant: caller.Tenant, Hook: caller.Hook})
		if failed, ok := errors.AsType[*failure](err); ok {
			return nil, &plugin.Error{Code: plugin.Code(failed.Code), Message: failed.Error()}
		}
		return result, err
	}
}

func (s *server) declareAPI(_ context.Context, params protocol.PluginAPI) (protocol.Text, error) {
	text, err := s.apiOf(params).Declarations()
	if err != nil {
		return protocol.Text{}, invalid("%w", err)
	}
	return protocol.Text{Text: text}, nil
}
