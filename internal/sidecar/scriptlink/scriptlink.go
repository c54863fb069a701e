// Package scriptlink lets package script serve tools that run in another process. Those hold no context by which to
// name their run, and even their Classify may have to be given up when the run ends.
package scriptlink

import "context"

type startKey struct{}

// OnStart gives the context for a run that calls started with its tools' context, before any call is served.
func OnStart(ctx context.Context, started func(tools context.Context)) context.Context {
	return context.WithValue(ctx, startKey{}, started)
}

// Started calls the function that [OnStart] has put in tools, if there is one.
func Started(tools context.Context) {
	if started, ok := tools.Value(startKey{}).(func(context.Context)); ok {
		started(tools)
	}
}
