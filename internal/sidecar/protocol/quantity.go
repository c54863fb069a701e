package protocol

import (
	"encoding/json"
	"time"

	"github.com/hutch-sandbox/hutch/internal/config/units"
)

// Duration is a time with its unit, as in a policy file: "250ms", "2s", "1h30m" or "unlimited".
type Duration time.Duration

// UnmarshalJSON implements [json.Unmarshaler].
func (d *Duration) UnmarshalJSON(data []byte) error {
	var text string
	if json.Unmarshal(data, &text) != nil {
		text = string(data) // a number of seconds
	}
	if string(data) == "null" {
		return nil
	}
	parsed, err := units.ParseDuration(text)
	*d = Duration(parsed)
	return err
}

// MarshalJSON implements [json.Marshaler].
func (d Duration) MarshalJSON() ([]byte, error) {
	return json.Marshal(units.FormatDuration(time.Duration(d)))
}
