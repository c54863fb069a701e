// Package pluginlink lets package plugin serve an application that is not written in Go. Such an application has no
// Go types for its API, and sees what happens only in the order in which it is told.
package pluginlink

import (
	"context"
	"encoding/json"
	"log/slog"
)

// Func, as the Func of a plugin.Method, takes the plugin's arguments as they came.
type Func struct {
	// Params, unless nil, are all the arguments that it takes.
	Params []Param
	// ChecksInput has only those parts of their schemas enforced that every validator reads alike.
	ChecksInput bool
	// Result is a JSON Schema for the declarations, or nil.
	Result json.RawMessage
	Call   func(ctx context.Context, args []json.RawMessage) (json.RawMessage, error)
}

// Param is one argument of a [Func].
type Param struct {
	Name string
	// Schema is a JSON Schema, or nil.
	Schema json.RawMessage
	// Optional lets it be left out, or be null, which is what JavaScript's undefined becomes.
	Optional bool
}

// Line is what a plugin has logged or printed, unescaped.
type Line struct {
	Hook   string // empty if the line belongs to no call
	Level  slog.Level
	Text   string
	Fields json.RawMessage // an object, or nil
}

// Hooks take the place of some of a plugin's settings. Any may be nil.
type Hooks struct {
	// Grant is Options.Grant, with the context of the load or the reload.
	Grant func(ctx context.Context, capability string) bool
	// Event is told of an event before whatever caused it returns. It must not block, or use the plugin.
	Event func(kind string, err error)
	// Line gets the plugin's words in place of the Logger. It must not block.
	Line func(Line)
	// Site is shared by the Hosts of an application that has one for each plugin.
	Site *Site
}

type hooksKey struct{}

// With gives the context for the load of a plugin that has hooks.
func With(ctx context.Context, hooks Hooks) context.Context {
	return context.WithValue(ctx, hooksKey{}, hooks)
}

// From gives the hooks that ctx carries, which may be none.
func From(ctx context.Context) Hooks {
	hooks, _ := ctx.Value(hooksKey{}).(Hooks)
	return hooks
}
