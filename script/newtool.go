package script

import (
	"context"
	"encoding/json"
	"fmt"
	"reflect"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/hutch-sandbox/hutch/internal/guest/toolschema"
)

// NewTool makes a tool of a function, with the schemas of its types. A struct's fields are named by their
// json tags and described by their jsonschema tags, and are required unless omitempty or omitzero. Unknown
// fields are refused.
//
// It panics if In has no schema, as a recursive type or a channel has none: fill in a [Tool] for those. If
// Out has none, the result is declared as unknown.
func NewTool[In, Out any](namespace, name, description string, effect Effect, call func(context.Context, In) (Out, error)) Tool {
	input, err := schemaFor[In]()
	if err != nil {
		panic(fmt.Sprintf("script.NewTool: %s.%s: %v", namespace, name, err))
	}
	output, _ := schemaFor[Out]()
	return Tool{
		Namespace: namespace, Name: name, Description: description, Effect: effect, Input: input, Output: output,
		Call: func(ctx context.Context, args json.RawMessage) (any, error) {
			var in In
			if err := json.Unmarshal(args, &in); err != nil {
				return nil, refusal(codeInvalid, "%s.%s: %v", namespace, name, err)
			}
			return call(ctx, in)
		},
	}
}

func schemaFor[T any]() (json.RawMessage, error) {
	schema, err := jsonschema.For[T](&jsonschema.ForOptions{TypeSchemas: map[reflect.Type]*jsonschema.Schema{
		reflect.TypeFor[json.RawMessage](): {},
		reflect.TypeFor[json.Number]():     {Type: "number"},
		reflect.TypeFor[[]byte]():          {Types: []string{"null", "string"}, ContentEncoding: "base64"},
		reflect.TypeFor[Bytes](): {
			Type: "object", Required: []string{toolschema.BytesKey},
			Properties: map[string]*jsonschema.Schema{toolschema.BytesKey: {Type: "string"}},
		},
	}})
	if err != nil {
		return nil, err
	}
	return json.Marshal(schema)
}
