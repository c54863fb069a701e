package policy

import (
	"slices"

	"github.com/hutch-sandbox/hutch/internal/egress/netrule"
)

// Secret names a value that is put into requests to Hosts, and that the guest never sees. The value
// itself is no part of a policy.
type Secret struct {
	Name string `json:"name"`
	// Hosts are all that may get the value. Each gets it in request headers.
	Hosts []string `json:"hosts"`

	// Query, Form and JSON name those of Hosts that also get it in a URL's query, in a URL-encoded body, and in a
	// JSON body. Allow these only for a host that does not store what it is sent: a guest that can post the value as
	// a comment or a file's name has given it away.
	Query []string `json:"query,omitzero"`
	Form  []string `json:"form,omitzero"`
	JSON  []string `json:"json,omitzero"`
}

// secretPlace is one of a Secret's lists of hosts for a place other than headers.
type secretPlace struct {
	key   string
	hosts *[]string
}

func (s *Secret) places() []secretPlace {
	return []secretPlace{{"query", &s.Query}, {"form", &s.Form}, {"json", &s.JSON}}
}

// amongHosts gives a test of whether some destination matches both a rule and one of the secret's hosts.
func (s *Secret) amongHosts() func(rule string) bool {
	hosts, _ := netrule.ParseList(s.Hosts) // with a bad one, nothing is among them
	return func(text string) bool {
		rule, err := netrule.Parse(text)
		return err == nil && slices.ContainsFunc(hosts, rule.Overlaps)
	}
}
