package guestfs

import "encoding/json"

// The bounds of one answer. A container's agent is within its guest's reach, so the caller holds it to them too: each
// "{}" would take fifty times its size.
const (
	entriesPerPage  = 1000
	eventsPerAnswer = 256
	// MaxLine bounds one line of a [Watch], in bytes.
	MaxLine = 4 << 20
)

// UnmarshalJSON drops what a page cannot have.
func (p *Page) UnmarshalJSON(data []byte) error {
	var bounded struct {
		Entries [entriesPerPage]*Entry
		Next    []byte
	}
	err := json.Unmarshal(data, &bounded)
	*p = Page{present(bounded.Entries[:]), bounded.Next}
	return err
}

// UnmarshalJSON drops what one answer cannot have.
func (c *Changes) UnmarshalJSON(data []byte) error {
	var bounded struct {
		Events [eventsPerAnswer]*Event
		Error  string
	}
	err := json.Unmarshal(data, &bounded)
	*c = Changes{present(bounded.Events[:]), bounded.Error}
	return err
}

func present[T any](places []*T) []T {
	values := []T{}
	for _, value := range places {
		if value != nil {
			values = append(values, *value)
		}
	}
	return values
}
