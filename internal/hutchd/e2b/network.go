package e2b

import (
	"encoding/json"
	"net/http"
	"regexp"
	"slices"

	"github.com/hutch-sandbox/hutch/internal/egress/netrule"
	"github.com/hutch-sandbox/hutch/internal/hutchd/store"
)

const (
	allTraffic = "0.0.0.0/0"
	maxRules   = 1024
)

// destinations say where a sandbox may connect to. All that the ceiling allows is open unless it is denied.
type destinations struct {
	AllowOut []string `json:"allowOut,omitempty"`
	DenyOut  []string `json:"denyOut,omitempty"`

	Rules       json.RawMessage `json:"rules,omitempty"`
	EgressProxy json.RawMessage `json:"egressProxy,omitempty"`
	DNSServers  json.RawMessage `json:"dnsServers,omitempty"`
}

// egress is what can be changed while a sandbox runs.
type egress struct {
	destinations
	Internet *bool `json:"allow_internet_access,omitempty"`
}

// network is what a sandbox is made with.
type network struct {
	destinations
	AllowPublicTraffic bool     `json:"allowPublicTraffic"`
	MaskRequestHost    string   `json:"maskRequestHost,omitempty"`
	HTTPSPorts         []uint16 `json:"httpsPorts,omitempty"`
}

var validMask = regexp.MustCompile(`^([\w.:\[\]-]|\$\{PORT\}){0,255}$`)

func (n network) previews() (store.Previews, error) {
	if !validMask.MatchString(n.MaskRequestHost) {
		return store.Previews{}, refuse(http.StatusBadRequest, "maskRequestHost must be a host, such as localhost:${PORT}")
	} else if len(n.HTTPSPorts) > maxRules {
		return store.Previews{}, refuse(http.StatusBadRequest, "httpsPorts has more than %d ports", maxRules)
	}
	return store.Previews{Public: n.AllowPublicTraffic, Host: n.MaskRequestHost, HTTPSPorts: n.HTTPSPorts}, nil
}

// rules translates. There an allowed destination wins over a denied one, and here a denied one does.
func (c *call) rules(e egress) (rules store.Network, err error) {
	switch {
	case isGiven(e.Rules):
		return rules, refuse(http.StatusNotImplemented, "hutchd changes no requests by network.rules; its operator can have a secret put in them with --secret")
	case isGiven(e.EgressProxy):
		return rules, refuse(http.StatusNotImplemented, "a sandbox has no egressProxy of its own; its operator can give hutchd one with HTTPS_PROXY")
	case isGiven(e.DNSServers):
		return rules, refuse(http.StatusNotImplemented, "a sandbox has no dnsServers: hutchd answers for the names that it may reach")
	case len(e.AllowOut)+len(e.DenyOut) > maxRules:
		return rules, refuse(http.StatusBadRequest, "allowOut and denyOut have more than %d entries", maxRules)
	}
	if rules.Asked, err = json.Marshal(e); err != nil || slices.Contains(e.AllowOut, allTraffic) {
		return rules, err
	}
	allowed, err := netrule.ParseList(e.AllowOut)
	if err != nil {
		return rules, refuse(http.StatusBadRequest, "allowOut: %v", err)
	}
	closed := isFalse(e.Internet) || slices.Contains(e.DenyOut, allTraffic)
	for _, text := range e.DenyOut {
		denied, err := netrule.Parse(text)
		switch {
		case text == allTraffic:
		case err != nil:
			return rules, refuse(http.StatusBadRequest, "denyOut: %v", err)
		case closed, slices.ContainsFunc(allowed, func(rule netrule.Rule) bool { return rule.Covers(denied) }):
		case slices.ContainsFunc(allowed, denied.Overlaps):
			return rules, refuse(http.StatusNotImplemented, "hutchd cannot allow a part of %s and deny the rest; deny %s and list all that is allowed", text, allTraffic)
		default:
			rules.Deny = append(rules.Deny, text)
		}
	}
	if closed {
		rules.Allow = append([]string{}, e.AllowOut...)
	}
	return rules, c.sandboxes.CheckAllowed(c.tenant, e.AllowOut)
}

func (c *call) setNetwork() (any, error) {
	var in egress
	if err := c.decode(&in); err != nil {
		return nil, err
	}
	rules, err := c.rules(in)
	if err != nil {
		return nil, err
	}
	return nil, c.sandboxes.SetNetwork(c.Context(), c.sandbox.ID, rules)
}
