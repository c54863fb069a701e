package images

import (
	"errors"
	"fmt"
	"net/netip"
	"strings"

	"github.com/hutch-sandbox/hutch/internal/result/advice"
)

const (
	hub      = "docker.io"
	official = "library/"

	digits    = "0123456789"
	lowerCase = "abcdefghijklmnopqrstuvwxyz"
	upperCase = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"

	maxName = 255
	maxTag  = 128
)

// Name is an image's name, with the parts that users may leave out.
type Name struct {
	Registry   string // as in docker.io or localhost:5000
	Repository string // as in library/python
	Tag        string // "" only beside a digest
	Digest     string // of a manifest, or ""
}

// ParseName reads a name by Docker's rules.
func ParseName(typed string) (Name, error) {
	name, err := parseName(typed)
	if err != nil {
		return Name{}, advice.Remarkf("", "%q is no name of an image: %w", advice.Clip(typed, 300), err).
			With(advice.Do("write one like python:3.13-slim or registry.example/team/app:1"))
	}
	return name, nil
}

func parseName(typed string) (Name, error) {
	rest, digest, pinned := strings.Cut(typed, "@")
	name := Name{Registry: hub, Digest: digest}
	if pinned && !IsDigest(digest) {
		return name, errors.New("a digest is sha256: and 64 hexadecimal digits")
	}
	if IsDigest(typed) || IsDigest(digestPrefix+typed) {
		return name, errors.New("it is an ID")
	}
	if colon := strings.LastIndexByte(rest, ':'); colon > strings.LastIndexByte(rest, '/') {
		rest, name.Tag = rest[:colon], rest[colon+1:]
		if !isTag(name.Tag) {
			return name, fmt.Errorf("a tag has 1 to %d letters, digits, dots, dashes and underscores, and starts with no dot or dash", maxTag)
		}
	} else if !pinned {
		name.Tag = "latest"
	}
	if first, after, ok := strings.Cut(rest, "/"); ok && namesRegistry(first) {
		if !isRegistry(first) {
			return name, errors.New("its registry is no host's name or address")
		}
		name.Registry, rest = first, after
	}
	if name.Registry == "index."+hub {
		name.Registry = hub
	}
	if name.Registry == hub && !strings.Contains(rest, "/") {
		rest = official + rest
	}
	name.Repository = rest
	if len(name.Registry) > maxName || len(rest) > maxName {
		return name, fmt.Errorf("it is longer than %d bytes", maxName)
	}
	for component := range strings.SplitSeq(rest, "/") {
		if !isComponent(component) {
			return name, errors.New("a repository has lower-case letters and digits, with dots, dashes, underscores or slashes between them")
		}
	}
	return name, nil
}

// podmanName gives what Podman and Buildah call an image that was built under a name with no registry. Whoever has loaded
// that image means it, and not a stranger's of the same name on Docker Hub.
func podmanName(typed string) (Name, bool) {
	if first, _, ok := strings.Cut(typed, "/"); ok && namesRegistry(first) {
		return Name{}, false
	}
	name, err := parseName("localhost/" + typed)
	return name, err == nil
}

// String gives the name in full, as the store has it. A digest says all, so a tag beside it is left out.
func (n Name) String() string {
	if n.Digest != "" {
		return n.Registry + "/" + n.Repository + "@" + n.Digest
	}
	return n.Registry + "/" + n.Repository + ":" + n.Tag
}

// Short gives the name as users type it.
func (n Name) Short() string {
	first, _, _ := strings.Cut(n.Repository, "/")
	if n.Registry != hub || namesRegistry(first) {
		return n.String()
	}
	short := strings.TrimPrefix(n.String(), hub+"/")
	if strings.Count(n.Repository, "/") == 1 {
		return strings.TrimPrefix(short, official)
	}
	return short
}

// Short gives a full name as users type it, and any other text as it is.
func Short(full string) string {
	name, err := parseName(full)
	if err != nil {
		return full
	}
	return name.Short()
}

func only(text, allowed string) bool { return text != "" && strings.Trim(text, allowed) == "" }

func isTag(tag string) bool {
	return len(tag) <= maxTag && only(tag, digits+lowerCase+upperCase+"_.-") && tag[0] != '.' && tag[0] != '-'
}

// namesRegistry says whether the first part of a name is meant as a host.
func namesRegistry(first string) bool {
	return first == "localhost" || strings.ContainsAny(first, ".:"+upperCase)
}

func isRegistry(host string) bool {
	if colon := strings.LastIndexByte(host, ':'); colon > strings.LastIndexByte(host, ']') {
		if !only(host[colon+1:], digits) {
			return false
		}
		host = host[:colon]
	}
	if strings.HasPrefix(host, "[") && strings.HasSuffix(host, "]") {
		address, err := netip.ParseAddr(host[1 : len(host)-1])
		return err == nil && address.Is6() && address.Zone() == ""
	}
	for label := range strings.SplitSeq(host, ".") {
		if !only(label, digits+lowerCase+upperCase+"-") || strings.Trim(label, "-") != label {
			return false
		}
	}
	return true
}

func isComponent(component string) bool {
	if component == "" || strings.Trim(component, "._-") != component {
		return false
	}
	isWord := func(c rune) bool { return strings.ContainsRune(digits+lowerCase, c) }
	for separator := range strings.FieldsFuncSeq(component, isWord) {
		if separator != "." && separator != "_" && separator != "__" && !only(separator, "-") {
			return false
		}
	}
	return true
}
