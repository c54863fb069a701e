package netrule

import (
	"errors"
	"fmt"
	"net/netip"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/idna"
)

const (
	// MaxLength is the longest text of a rule, in bytes. It leaves room for a pasted URL.
	MaxLength = 2048
	// MaxRules is the most rules in a list.
	MaxRules = 4096

	maxName   = 253
	maxLabel  = 63
	localhost = "localhost"

	forms = "write HOST, HOST:PORT or HOST:FIRST-LAST, such as example.com:443, *.example.org, " +
		"10.1.0.0/16:5432, [2001:db8::1]:8000-8100, or * for any public address"
)

// Parse reads a rule in any of the forms that the package comment lists. Letter case, a trailing dot,
// international names and IPv4-mapped addresses are brought to one spelling.
func Parse(text string) (Rule, error) {
	if len(text) > MaxLength {
		return Rule{}, fmt.Errorf("network rule is longer than %d bytes; %s", MaxLength, forms)
	}
	r, err := parse(strings.TrimSpace(text))
	if err != nil {
		if at := strings.LastIndexByte(text, '@'); at >= 0 {
			text = "..." + text[at:] // a pasted URL may hold a password
		}
		return Rule{}, fmt.Errorf("network rule %q: %w; %s", text, err, forms)
	}
	return r, nil
}

// ParseList parses up to [MaxRules] rules, and stops at the first bad one.
func ParseList(texts []string) (List, error) {
	if len(texts) > MaxRules {
		return nil, fmt.Errorf("%d network rules are more than the limit of %d", len(texts), MaxRules)
	}
	var list List
	for _, text := range texts {
		r, err := Parse(text)
		if err != nil {
			return nil, err
		}
		list = append(list, r)
	}
	return list, nil
}

func parse(text string) (Rule, error) {
	scheme, rest, isURL := strings.Cut(text, "://")
	if isURL {
		if end := strings.IndexAny(rest, `/\?#`); end >= 0 {
			rest = rest[:end]
		}
		text = rest[strings.LastIndexByte(rest, '@')+1:]
	}
	host, ports, hasPorts, err := split(text)
	if err != nil {
		return Rule{}, err
	}
	r, err := parseHost(host)
	switch {
	case err != nil:
	case hasPorts:
		r.first, r.last, err = parsePorts(ports)
	case isURL:
		r.first, err = schemePort(scheme)
		r.last = r.first
	default:
		r.first, r.last = 1, maxPort
	}
	return r, err
}

// split parts a host from its ports. The colons of an IPv6 address end at a bracket or a slash.
func split(text string) (host, ports string, hasPorts bool, err error) {
	if inner, ok := strings.CutPrefix(text, "["); ok {
		addr, rest, closed := strings.Cut(inner, "]")
		bits, ports, hasPorts := strings.Cut(rest, ":")
		if !closed || !strings.Contains(addr, ":") || bits != "" && bits[0] != '/' {
			return "", "", false, errors.New("brackets go around an IPv6 address")
		}
		return addr + bits, ports, hasPorts, nil
	}
	if addr, rest, ok := strings.Cut(text, "/"); ok {
		bits, ports, hasPorts := strings.Cut(rest, ":")
		return addr + "/" + bits, ports, hasPorts, nil
	}
	if strings.Count(text, ":") > 1 {
		return text, "", false, nil
	}
	host, ports, hasPorts = strings.Cut(text, ":")
	return host, ports, hasPorts, nil
}

func parseHost(host string) (Rule, error) {
	if host == "*" {
		return Rule{kind: Any}, nil
	}
	if strings.Contains(host, "%") {
		return Rule{}, errors.New("a host takes no % zone or escape")
	}
	if addr, err := netip.ParseAddr(host); err == nil {
		return addressRule(netip.PrefixFrom(addr, addr.BitLen())), nil
	}
	if before, _, ok := strings.Cut(host, "/"); ok {
		if _, err := netip.ParseAddr(before); err != nil {
			return Rule{}, errors.New("a rule names a host, not a path")
		}
		prefix, err := netip.ParsePrefix(host)
		if err != nil {
			return Rule{}, errors.New("the prefix length is not valid")
		}
		return addressRule(prefix), nil
	}
	if strings.Contains(host, ":") {
		return Rule{}, errors.New("not a valid IPv6 address")
	}
	host, wild := strings.CutPrefix(host, "*.")
	switch {
	case strings.Contains(host, "*"):
		return Rule{}, errors.New(`a wildcard stands alone or as a leading "*."`)
	case strings.HasPrefix(host, "."):
		return Rule{}, errors.New(`subdomains are written with a leading "*."`)
	}
	name, err := CanonicalName(host)
	switch {
	case err != nil:
		return Rule{}, err
	case wild:
		return Rule{kind: Suffix, name: name}, nil
	case name == localhost:
		return Rule{kind: Localhost, name: name}, nil
	}
	return Rule{kind: Name, name: name}, nil
}

func addressRule(p netip.Prefix) Rule {
	if p = p.Masked(); p.Addr().Is4In6() {
		p = netip.PrefixFrom(p.Addr().Unmap(), p.Bits()-96)
	}
	return Rule{kind: Address, prefix: p}
}

func parsePorts(text string) (first, last uint16, err error) {
	if text == "*" {
		return 1, maxPort, nil
	}
	from, to, isRange := strings.Cut(text, "-")
	if !isRange {
		to = from
	}
	lo, errLo := strconv.ParseUint(from, 10, 16)
	hi, errHi := strconv.ParseUint(to, 10, 16)
	switch {
	case errLo != nil || errHi != nil || lo == 0:
		return 0, 0, errors.New("a port is a number from 1 to 65535")
	case lo > hi:
		return 0, 0, errors.New("a range of ports starts with the lower one")
	}
	return uint16(lo), uint16(hi), nil
}

func schemePort(scheme string) (uint16, error) {
	// In "git+https", the last part is the transport.
	switch strings.ToLower(scheme[strings.LastIndexByte(scheme, '+')+1:]) {
	case "https", "wss":
		return 443, nil
	case "http", "ws":
		return 80, nil
	case "ssh", "sftp":
		return 22, nil
	case "git":
		return 9418, nil
	case "postgres", "postgresql":
		return 5432, nil
	case "mysql":
		return 3306, nil
	case "redis", "rediss":
		return 6379, nil
	case "mongodb":
		return 27017, nil
	}
	return 0, errors.New("a URL of this scheme needs a port")
}

// CanonicalName returns a host name in lower-case ASCII with no trailing dot. It refuses anything that
// a resolver might read as an address, such as "127.1" or "0x7f000001".
func CanonicalName(name string) (string, error) {
	if len(name) > MaxLength {
		return "", errors.New("the name is too long")
	}
	if strings.ContainsFunc(name, func(r rune) bool { return r >= utf8.RuneSelf }) {
		ascii, err := idna.Lookup.ToASCII(name)
		if err != nil || !utf8.ValidString(name) {
			return "", errors.New("not a valid international name")
		}
		name = ascii
	}
	name = strings.ToLower(strings.TrimSuffix(name, "."))
	switch {
	case name == "":
		return "", errors.New("the host is missing")
	case len(name) > maxName:
		return "", errors.New("the name is too long")
	}
	var label string
	for label = range strings.SplitSeq(name, ".") {
		if label == "" || len(label) > maxLabel {
			return "", errors.New("each part of a name has 1 to 63 characters")
		}
		for _, c := range label {
			if (c < 'a' || c > 'z') && (c < '0' || c > '9') && c != '-' && c != '_' {
				return "", fmt.Errorf("a name cannot hold %q", c)
			}
		}
	}
	digits := "0123456789"
	if hex, ok := strings.CutPrefix(label, "0x"); ok {
		label, digits = hex, "0123456789abcdef"
	}
	if strings.Trim(label, digits) == "" {
		return "", errors.New("an IPv4 address is four decimal numbers from 0 to 255")
	}
	return name, nil
}
