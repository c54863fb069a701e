package plugin

import (
	_ "embed"
	"encoding/json"
	"reflect"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/hutch-sandbox/hutch/internal/guest/toolschema"
)

//go:embed preamble.d.ts
var preamble string

// Declarations gives a TypeScript declaration file for the authors of plugins. It exports Api, with the
// table's methods and those that every plugin has, and Hooks, the type of a plugin's default export. A Go
// type that is recursive, or has no JSON Schema, is declared as unknown.
func (a API) Declarations() (string, error) {
	methods, err := a.compile()
	if err != nil {
		return "", err
	}
	const indent = "  "
	var types toolschema.Types
	var out strings.Builder
	if !slices.ContainsFunc(methods, func(m *method) bool { return m.Name == contextName }) {
		out.WriteString(toolschema.Comment(indent, "What the application says of this call's occasion, or null."))
		out.WriteString(indent + "readonly " + contextName + ": any;\n")
	}
	for _, m := range methods {
		params, result := m.signature(&types, indent)
		needs := ""
		if m.Capability != "" {
			needs = `Needs "` + m.Capability + `": true in the manifest's permissions.`
		}
		out.WriteString(toolschema.Comment(indent, m.Doc, needs))
		out.WriteString(indent + m.Name + "(" + strings.Join(params, ", ") + "): Promise<" + result + ">;\n")
	}
	return strings.TrimSuffix(preamble, "}\n") + out.String() + "}\n" + types.Aliases(), nil
}

// signature gives the method's parameters and its result in TypeScript.
func (m *method) signature(types *toolschema.Types, indent string) (params []string, result string) {
	if m.linked != nil {
		return m.linkedSignature(types, indent)
	}
	for i, param := range m.params {
		colon := ": "
		if i >= m.required {
			colon, param = "?: ", param.Elem()
		}
		params = append(params, m.Params[i]+colon+types.Type(indent, m.Name, schemaOf(param)))
	}
	if m.result == nil {
		return params, "void"
	}
	return params, types.Type(indent, m.Name, schemaOf(m.result))
}

// schemaOf gives the JSON Schema of a type, or nil.
func schemaOf(t reflect.Type) []byte {
	schema, err := jsonschema.ForType(t, &jsonschema.ForOptions{TypeSchemas: map[reflect.Type]*jsonschema.Schema{
		reflect.TypeFor[Bytes]():           {Type: "object", Properties: map[string]*jsonschema.Schema{toolschema.BytesKey: {Type: "string"}}},
		reflect.TypeFor[[]byte]():          {Type: "string"},
		reflect.TypeFor[json.RawMessage](): {},
	}})
	if err != nil {
		return nil
	}
	if t.Kind() == reflect.Slice && schema.Items != nil { // invoke takes and gives no null for one
		schema.Type, schema.Types = "array", nil
	}
	text, _ := json.Marshal(schema)
	return text
}
