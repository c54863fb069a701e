package sidecar

import (
	"bytes"
	"encoding/json"
	"errors"
	"strings"
)

// decode reads what a client sent. It refuses unknown fields: a misspelt option must not leave a sandbox more open
// than its author thinks.
func decode(text json.RawMessage, into any) error {
	if len(text) == 0 {
		return nil
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	decoder.UseNumber()
	if err := decoder.Decode(into); err != nil {
		return errors.New(strings.TrimPrefix(err.Error(), "json: "))
	}
	return nil
}
