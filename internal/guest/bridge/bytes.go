package bridge

import (
	"encoding/base64"
	"encoding/json"
	"errors"
)

// Bytes is binary data. It travels as {"$bytes": "<base64>"}, which a JavaScript
// guest sees as a Uint8Array and a Python guest as bytes.
type Bytes []byte

// MarshalJSON implements [json.Marshaler].
func (b Bytes) MarshalJSON() ([]byte, error) {
	const prefix, suffix = `{"$bytes":"`, `"}`
	out := make([]byte, 0, len(prefix)+base64.StdEncoding.EncodedLen(len(b))+len(suffix))
	out = base64.StdEncoding.AppendEncode(append(out, prefix...), b)
	return append(out, suffix...), nil
}

// UnmarshalJSON implements [json.Unmarshaler].
func (b *Bytes) UnmarshalJSON(data []byte) error {
	if string(data) == "null" {
		return nil
	}
	var tagged struct {
		Bytes *[]byte `json:"$bytes"`
	}
	if json.Unmarshal(data, &tagged) != nil || tagged.Bytes == nil {
		return errors.New(`it must be binary: a Uint8Array, Python's bytes, or {"$bytes": "<base64>"} in JSON`)
	}
	*b = *tagged.Bytes
	return nil
}
