package policy

import (
	"bytes"
	"encoding/json"
	"fmt"
	"time"

	"github.com/hutch-sandbox/hutch/internal/config/units"
)

// String prints s as a policy file spells it: 256MiB, or unlimited.
func (s Size) String() string { return units.FormatSize(int64(s)) }

// MarshalJSON writes s as a string such as "256MiB", and the zero Size, which is unset, as null.
func (s Size) MarshalJSON() ([]byte, error) {
	if s == 0 {
		return []byte("null"), nil
	}
	return json.Marshal(s.String())
}

// UnmarshalJSON reads a number of bytes, or a string such as "512M" or "unlimited".
func (s *Size) UnmarshalJSON(data []byte) error {
	return unmarshalQuantity(data, (*int64)(s), units.ParseSize)
}

type duration time.Duration

func (d duration) MarshalJSON() ([]byte, error) {
	return json.Marshal(units.FormatDuration(time.Duration(d)))
}

func (d *duration) UnmarshalJSON(data []byte) error {
	return unmarshalQuantity(data, (*time.Duration)(d), units.ParseDuration)
}

type count int

func (c count) MarshalJSON() ([]byte, error) {
	if c == Unlimited {
		return json.Marshal("unlimited")
	}
	return json.Marshal(int(c))
}

func (c *count) UnmarshalJSON(data []byte) error {
	return unmarshalQuantity(data, (*int)(c), units.ParseCount)
}

func unmarshalQuantity[T any](data []byte, into *T, parse func(string) (T, error)) error {
	text := string(data)
	if text == "null" {
		return nil
	}
	if bytes.HasPrefix(data, []byte(`"`)) {
		if err := json.Unmarshal(data, &text); err != nil {
			return err
		}
	}
	v, err := parse(text)
	if err == nil {
		*into = v
	}
	return err
}

type limitsJSON struct {
	Time      duration `json:"time,omitempty"`
	CPU       duration `json:"cpu,omitempty"`
	Memory    Size     `json:"memory,omitempty"`
	Processes count    `json:"processes,omitempty"`
	OpenFiles count    `json:"openFiles,omitempty"`
	FileSize  Size     `json:"fileSize,omitempty"`
	Scratch   Size     `json:"scratch,omitempty"`
	Output    Size     `json:"output,omitempty"`
}

func (l Limits) wire() limitsJSON {
	return limitsJSON{
		Time: duration(l.Time), CPU: duration(l.CPU), Memory: l.Memory, Processes: count(l.Processes),
		OpenFiles: count(l.OpenFiles), FileSize: l.FileSize, Scratch: l.Scratch, Output: l.Output,
	}
}

// MarshalJSON writes l with the keys and units of a policy file. Zero fields are left out.
func (l Limits) MarshalJSON() ([]byte, error) { return json.Marshal(l.wire()) }

// UnmarshalJSON reads the keys and units of a policy file. An unknown key is an error, and an absent
// one leaves its field as it is.
func (l *Limits) UnmarshalJSON(data []byte) error {
	w := l.wire()
	dec := json.NewDecoder(bytes.NewReader(data))
	dec.DisallowUnknownFields()
	if err := dec.Decode(&w); err != nil {
		return fmt.Errorf("limits: %w", err)
	}
	*l = Limits{
		Time: time.Duration(w.Time), CPU: time.Duration(w.CPU), Memory: w.Memory, Processes: int(w.Processes),
		OpenFiles: int(w.OpenFiles), FileSize: w.FileSize, Scratch: w.Scratch, Output: w.Output,
	}
	return nil
}

// MarshalJSON writes p with the keys and units of a policy file. A nil list is written as [], so a
// decoded copy that is given to [Policy.Narrow] asks for nothing where p would inherit. A secret's
// Query, Form and JSON are the exception: they are left out if nil.
func (p Policy) MarshalJSON() ([]byte, error) {
	type plain Policy
	for _, list := range []*[]string{
		&p.Files.Read, &p.Files.Write, &p.Files.Hide, &p.Network.Allow, &p.Network.Deny, &p.Env.Pass,
	} {
		*list = orEmpty(*list)
	}
	if p.Env.Set == nil {
		p.Env.Set = map[string]string{}
	}
	secrets := make([]Secret, len(p.Secrets))
	for i, s := range p.Secrets {
		s.Hosts = orEmpty(s.Hosts)
		secrets[i] = s
	}
	p.Secrets = secrets
	return json.Marshal(plain(p))
}

func orEmpty(list []string) []string {
	if list == nil {
		return []string{}
	}
	return list
}
