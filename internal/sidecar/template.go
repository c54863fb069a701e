package sidecar

import (
	"context"
	"encoding/json"

	"github.com/hutch-sandbox/hutch/internal/sidecar/protocol"
	"github.com/hutch-sandbox/hutch/template"
)

func render(_ context.Context, params protocol.RenderParams) (protocol.Text, error) {
	text, err := template.Render(params.Text, untyped(params.Context), template.Options{Strict: params.Strict})
	if err != nil {
		return protocol.Text{}, fail(protocol.BadTemplate, err)
	}
	return protocol.Text{Text: text}, nil
}

func (s *server) applyTemplates(ctx context.Context, params protocol.ApplyParams) (protocol.Value, error) {
	if len(params.Schema) == 0 {
		return nil, invalid("schema: give a JSON Schema that marks the fields to render")
	}
	schema, err := template.ParseSchema(params.Schema)
	if err != nil {
		return nil, fail(protocol.BadTemplate, err)
	}
	options := template.Options{Strict: params.Strict}
	if params.Secrets != 0 {
		resolve := s.secretResolver(params.Secrets)
		options.Secret = func(name string) (string, error) { return resolve(ctx, name) }
	}
	applied, err := schema.Apply(untyped(params.Config), untyped(params.Context), options)
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case err != nil:
		return nil, fail(protocol.BadTemplate, err)
	}
	return json.Marshal(applied)
}

// untyped decodes any value, and keeps each number as it was written.
func untyped(text protocol.Value) (value any) {
	_ = decode(text, &value) // the bridge has checked it
	return value
}
