package protocol

import "encoding/json"

// Render replaces each {{ expression }} in a text by its value.
const Render Method[RenderParams, Text] = "template.render"

// RenderParams are a template and its values.
type RenderParams struct {
	Text    string `json:"text"`
	Context Value  `json:"context,omitempty"`
	// Strict makes a missing path an error, unless it goes straight into the default filter.
	Strict bool `json:"strict,omitempty"`
}

// Apply gives a copy of a configuration, with the fields that a schema marks rendered, and their secrets resolved.
const Apply Method[ApplyParams, Value] = "template.apply"

// ApplyParams are a configuration and its values.
type ApplyParams struct {
	// Schema is a JSON Schema with the marks x-templatable, x-secret and x-secret-env.
	Schema  json.RawMessage `json:"schema"`
	Config  Value           `json:"config"`
	Context Value           `json:"context,omitempty"`
	// Strict makes a missing path an error, unless it goes straight into the default filter.
	Strict bool `json:"strict,omitempty"`
	// Secrets gives the value of ${{ secrets.NAME }}. Null means that there is none.
	Secrets Func[SecretQuestion, *string] `json:"secrets,omitempty"`
}
