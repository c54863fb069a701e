package plugin

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/hutch-sandbox/hutch/internal/guest/toolschema"
	"github.com/hutch-sandbox/hutch/internal/result/advice"
	"github.com/hutch-sandbox/hutch/internal/sidecar/pluginlink"
)

// A linkedMethod is that of an application in another language, which has schemas in place of Go's types.
type linkedMethod struct {
	*pluginlink.Func
	validators []*toolschema.Validator // by argument; nil for one without a schema
}

// link completes m, whose Func is f.
func (m *method) link(f *pluginlink.Func) error {
	m.linked = &linkedMethod{Func: f, validators: make([]*toolschema.Validator, len(f.Params))}
	if len(f.Params) > maxArgs {
		return fmt.Errorf("it takes more than %d arguments; pass an object", maxArgs)
	}
	for i, param := range f.Params {
		if !isIdentifier(param.Name) || slices.Contains(m.Params, param.Name) {
			return fmt.Errorf("its argument %.80q needs a name of its own that is an identifier, such as fileName", param.Name)
		}
		m.Params = append(m.Params, param.Name)
		if !param.Optional {
			m.required = i + 1
		}
		if param.Schema == nil {
			continue
		}
		if f.ChecksInput {
			m.linked.validators[i] = toolschema.CompileLenient(param.Schema)
			continue
		}
		validator, err := toolschema.Compile(param.Schema)
		if err != nil {
			return fmt.Errorf("the schema of %s cannot be enforced: %w; if the method checks its own arguments, set its %v", param.Name, err, advice.ChecksInput)
		}
		m.linked.validators[i] = validator
	}
	return nil
}

func (m *method) invokeLinked(ctx context.Context, args []json.RawMessage) (any, error) {
	params := m.linked.Params
	switch {
	case len(args) > maxArgs:
		return nil, failure(Invalid, "api.%s was given more than %d arguments; pass an array", m.Name, maxArgs)
	case params != nil && len(args) > len(params):
		return nil, failure(Invalid, "%s was given %d arguments", m.usage(), len(args))
	case len(args) < m.required:
		return nil, failure(Invalid, "%s: %s is missing", m.usage(), m.Params[len(args)])
	}
	for i, validator := range m.linked.validators {
		if validator == nil || i >= len(args) || params[i].Optional && string(args[i]) == "null" {
			continue
		}
		value, err := toolschema.Parse(args[i])
		if err == nil {
			err = validator.Check(value)
		}
		if err != nil {
			return nil, failure(Invalid, "%s: %s: %.500s", m.usage(), m.Params[i], err)
		}
	}
	return m.linked.Call(ctx, args)
}

// linkedSignature is signature for a linked method.
func (m *method) linkedSignature(types *toolschema.Types, indent string) (params []string, result string) {
	if m.linked.Params == nil {
		params = []string{"...args: any[]"}
	}
	for i, param := range m.linked.Params {
		colon, declared := ": ", types.Type(indent, m.Name, param.Schema)
		if i >= m.required {
			colon = "?: "
		} else if param.Optional {
			declared += " | undefined"
		}
		params = append(params, param.Name+colon+declared)
	}
	if m.linked.Result == nil {
		return params, "any"
	}
	return params, types.Type(indent, m.Name, m.linked.Result)
}
