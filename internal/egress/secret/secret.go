// Package secret lets a guest use a credential that it never sees. The guest holds a placeholder; a
// [Vault] terminates its HTTP connections to the credential's hosts, puts the value into request
// headers, or the queries and bodies that may have it, and takes it out of responses.
//
// Scrubbing stops echoes: the value as it is, or escaped for JSON, URLs or HTML, or in base64. It cannot
// stop a host that hands the value back in pieces or in some other form, so a secret is only as safe as
// its hosts.
package secret

import (
	"cmp"
	"crypto/rand"
	"crypto/x509"
	"encoding/base64"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unicode"

	"github.com/hutch-sandbox/hutch/internal/egress/inspect"
	"github.com/hutch-sandbox/hutch/internal/egress/netrule"
)

// Limits on the secrets of one [Vault].
const (
	MaxSecrets = 64
	MinValue   = 4 // bytes; scrubbing a shorter value would mangle ordinary responses
	MaxValue   = 16 << 10
	// MaxRequests is the most requests that are relayed at once. Each holds memory of the host.
	MaxRequests = 1024
)

// DefaultLifetime is how long the certificate authority is valid unless told otherwise.
const DefaultLifetime = 7 * 24 * time.Hour

const (
	placeholderPrefix = "hutch_"
	minPlaceholder    = 12
)

// Secret is a value, and the hosts that may be sent it. A host with no port gets it over TLS on any port.
// Plain HTTP gets it only if the host names that one port, and never on port 443.
type Secret struct {
	Name  string // of the guest's environment variable
	Value Value
	Hosts netrule.List
	// Those of Hosts that match these get it in that place too, and not only in headers.
	Query, Form, JSON netrule.List
}

// Value is the text of a secret. It hides itself from fmt and from encoders.
type Value string

// Format implements [fmt.Formatter].
func (Value) Format(f fmt.State, _ rune) { _, _ = f.Write([]byte("[secret]")) }

// MarshalText implements [encoding.TextMarshaler].
func (Value) MarshalText() ([]byte, error) { return []byte("[secret]"), nil }

type entry struct {
	Secret
	placeholder string
}

// A Vault holds the secrets of one sandbox. It is safe for concurrent use.
type Vault struct {
	entries  []entry
	echoes   []echo
	ca       *authority
	requests atomic.Int32
	held     atomic.Int64 // bytes of bodies
	certFile string
	roots    func() (*x509.CertPool, error)
}

// New checks the secrets, and makes their placeholders and a certificate authority that is valid for
// lifetime. certFile, the host's SSL_CERT_FILE, may name roots to trust beside the system's.
func New(secrets []Secret, lifetime time.Duration, certFile string) (*Vault, error) {
	if len(secrets) > MaxSecrets {
		return nil, fmt.Errorf("%d secrets are more than the limit of %d", len(secrets), MaxSecrets)
	}
	v := &Vault{certFile: certFile}
	for _, s := range secrets {
		if problem := v.problem(s); problem != "" {
			return nil, fmt.Errorf("secret %q %s", s.Name, problem)
		}
		e := entry{s, newPlaceholder(len(s.Value))}
		v.entries = append(v.entries, e)
		v.echoes = append(v.echoes, echoesOf(string(s.Value), e.placeholder)...)
	}
	slices.SortStableFunc(v.echoes, func(a, b echo) int { return len(b.text) - len(a.text) })
	v.roots = sync.OnceValues(func() (*x509.CertPool, error) { return Roots(certFile) })
	var err error
	if v.ca, err = newAuthority(cmp.Or(lifetime, DefaultLifetime)); err != nil {
		return nil, fmt.Errorf("make a certificate authority for secrets: %w", err)
	}
	return v, nil
}

func (v *Vault) problem(s Secret) string {
	switch {
	case s.Name == "" || strings.ContainsAny(s.Name, "=\x00"):
		return "needs a name that an environment variable can have"
	case slices.ContainsFunc(v.entries, func(e entry) bool { return e.Name == s.Name }):
		return "is given twice; list all of its hosts in one place"
	case len(s.Value) < MinValue || len(s.Value) > MaxValue:
		return fmt.Sprintf("needs a value of %d to %d bytes", MinValue, MaxValue)
	case strings.ContainsFunc(string(s.Value), unicode.IsControl):
		return "holds a newline or another control character, which an HTTP header cannot carry"
	case strings.TrimSpace(string(s.Value)) != string(s.Value):
		return "begins or ends with a space, which an HTTP header would lose"
	case len(s.Hosts) == 0 || slices.ContainsFunc(s.Hosts, func(r netrule.Rule) bool { return r.Kind() == netrule.Any }):
		return "must name its hosts, as in NAME@api.example.com"
	}
	return ""
}

// newPlaceholder matches the value's length where it can, so that swapping one for the other keeps
// Content-Length and the framing of binary protocols true.
func newPlaceholder(size int) string {
	size = max(size, minPlaceholder)
	text := placeholderPrefix
	for len(text) < size {
		text += strings.ToLower(rand.Text())
	}
	return text[:size]
}

// Site is the server at the far end of a connection.
type Site struct {
	Name string     // canonical; empty if the guest connected to an address
	Addr netip.Addr // valid if the guest connected to an address
	Port uint16
}

// Host gives the name, or else the address.
func (s Site) Host() string {
	if s.Name != "" {
		return s.Name
	}
	return s.Addr.String()
}

func (s Site) String() string {
	if s.Port == 0 {
		return s.Host()
	}
	return net.JoinHostPort(s.Host(), strconv.Itoa(int(s.Port)))
}

// Is reports whether host, as a client spelled it, means the site itself.
func (s Site) Is(host string) bool {
	if addr, err := netip.ParseAddr(host); err == nil {
		return addr.Unmap() == s.Addr
	}
	name, err := netrule.CanonicalName(host)
	return err == nil && (name == s.Name || name == "localhost" && s.Addr.IsLoopback())
}

func (s Site) matches(r netrule.Rule) bool {
	if s.Addr.IsValid() {
		return r.MatchPort(s.Port) && r.MatchAddr(s.Addr)
	}
	return r.MatchPort(s.Port) && r.MatchName(s.Name)
}

func (e entry) goesTo(s Site, over inspect.Protocol) bool {
	return slices.ContainsFunc(e.Hosts, func(r netrule.Rule) bool {
		first, last := r.Ports()
		return s.matches(r) && (over == inspect.TLS || first == last && first != 443)
	})
}

// Wants reports whether some secret may be sent to the site over a protocol.
func (v *Vault) Wants(s Site, over inspect.Protocol) bool {
	return slices.ContainsFunc(v.entries, func(e entry) bool { return e.goesTo(s, over) })
}

// Withheld returns the name of a secret whose placeholder is in a header's value, and which the site
// would get over TLS but does not get over plain HTTP. It is empty if there is none.
func (v *Vault) Withheld(s Site, header string) string {
	if credentials, ok := basic(header); ok {
		header = credentials
	}
	for _, e := range v.entries {
		if strings.Contains(header, e.placeholder) && e.goesTo(s, inspect.TLS) && !e.goesTo(s, inspect.HTTP1) {
			return e.Name
		}
	}
	return ""
}

// entriesFor gives the secrets that the site may get, and what swaps their placeholders in a header.
func (v *Vault) entriesFor(s Site, over inspect.Protocol) (entries []entry, swapper *strings.Replacer) {
	var pairs []string
	for _, e := range v.entries {
		if e.goesTo(s, over) {
			entries, pairs = append(entries, e), append(pairs, e.placeholder, string(e.Value))
		}
	}
	return entries, strings.NewReplacer(pairs...)
}

const basicScheme = "Basic "

// basic decodes the value of an Authorization header of the Basic scheme.
func basic(header string) (credentials string, ok bool) {
	if len(header) < len(basicScheme) || !strings.EqualFold(header[:len(basicScheme)], basicScheme) {
		return "", false
	}
	plain, err := base64.RawStdEncoding.DecodeString(strings.Trim(header[len(basicScheme):], " ="))
	return string(plain), err == nil
}
