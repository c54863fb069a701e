package sidecar

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/internal/sidecar/protocol"
)

type tenantKey struct{}

// withTenant gives the context by which the client's functions for policies and secrets learn whom a run is for.
func withTenant(ctx context.Context, tenant string) context.Context {
	return context.WithValue(ctx, tenantKey{}, tenant)
}

func tenantOf(ctx context.Context) protocol.Tenant {
	tenant, _ := ctx.Value(tenantKey{}).(string)
	return protocol.Tenant{Tenant: tenant}
}

// sessionOptions translates all of a sandbox's options but the tenant, which goes in its context.
func (s *server) sessionOptions(given protocol.SandboxOptions, events *outbox) hutch.SessionOptions {
	options := hutch.SessionOptions{
		Narrow: given.Narrow, Secrets: given.Secrets,
		Draft: string(given.Draft), DraftSize: given.DraftSize, Image: string(given.Image), AsRoot: given.AsRoot,
	}
	if given.Ask != 0 {
		options.Ask = func(ctx context.Context, question hutch.NetworkDecision) bool {
			return agrees(ctx, s, given.Ask, protocol.NetworkDecision(question))
		}
	}
	if given.Observe != 0 {
		options.Observe = func(decision hutch.NetworkDecision) {
			offer(events, given.Observe, protocol.NetworkDecision(decision))
		}
	}
	return options
}

// environment gives variables as NAME=VALUE entries.
func environment(variables map[string]string) (entries []string, _ error) {
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		if start, _, joined := strings.Cut(name, "="); name == "" || joined { // the rest may be a secret
			return nil, invalid("%.64q: the name of a variable cannot be empty or hold a =", start)
		}
		entries = append(entries, name+"="+variables[name])
	}
	return entries, nil
}
