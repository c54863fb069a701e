package policy

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hutch-sandbox/hutch/internal/config/envrule"
	"github.com/hutch-sandbox/hutch/internal/config/units"
	"github.com/hutch-sandbox/hutch/internal/egress/netrule"
)

const (
	maxEntries  = 4096
	maxPath     = 4095               // PATH_MAX without its NUL
	maxVariable = 128<<10 - 1        // the kernel's cap on one NAME=VALUE
	maxID       = math.MaxUint32 - 1 // the kernel reads -1 as "leave unchanged"
	maxTasks    = 1 << 22            // PID_MAX_LIMIT

	// These two leave room to add and scale limits without overflow.
	maxSize = 1 << 50
	maxTime = 10 * 365 * 24 * time.Hour
)

// fieldError is a fault in one field, which is named as in a policy file: "files.read[2]".
type fieldError struct {
	field string
	err   error
}

func (e *fieldError) Error() string { return e.field + ": " + e.err.Error() }
func (e *fieldError) Unwrap() error { return e.err }

// Field lets the file loader find the line.
func (e *fieldError) Field() string { return e.field }

func invalid(field, format string, args ...any) error {
	return &fieldError{field, fmt.Errorf(format, args...)}
}

// Validate returns the first fault in p, naming the field as a policy file spells it. Zero fields are
// valid. It does not look at the host, so a path that does not exist passes.
func (p Policy) Validate() error {
	if f := p.OnUnavailable; f != "" && f != Fail && f != Degrade {
		return invalid("onUnavailable", "%.40q is neither %s nor %s", string(f), Fail, Degrade)
	}
	return cmp.Or(
		p.Limits.validate(),
		checkList("files.read", p.Files.Read, checkPath),
		checkList("files.write", p.Files.Write, checkPath),
		checkList("files.hide", p.Files.Hide, checkPath),
		checkPath("files.home", cmp.Or(p.Files.Home, "unset")),
		checkList("network.allow", p.Network.Allow, checkRule),
		checkList("network.deny", p.Network.Deny, checkRule),
		checkList("env.pass", p.Env.Pass, checkName),
		checkVariables(p.Env.Set),
		p.validateSecrets(),
		checkID("user.uid", p.User.UID),
		checkID("user.gid", p.User.GID),
	)
}

func (l Limits) validate() error {
	return cmp.Or(
		checkRange("limits.time", l.Time, time.Millisecond, maxTime, units.FormatDuration),
		checkRange("limits.cpu", l.CPU, time.Millisecond, maxTime, units.FormatDuration),
		checkRange("limits.memory", l.Memory, MiB, maxSize, Size.String),
		checkRange("limits.processes", l.Processes, 1, maxTasks, units.FormatCount),
		checkRange("limits.openFiles", l.OpenFiles, 8, 1<<30, units.FormatCount),
		checkRange("limits.fileSize", l.FileSize, 1, maxSize, Size.String),
		checkRange("limits.scratch", l.Scratch, 4*KiB, maxSize, Size.String),
		checkRange("limits.output", l.Output, 1, maxSize, Size.String),
	)
}

func checkRange[T ~int | ~int64](field string, v, least, most T, format func(T) string) error {
	if v == 0 || v == Unlimited || least <= v && v <= most {
		return nil
	}
	return invalid(field, "%s is out of range; give %s to %s, or unlimited", format(v), format(least), format(most))
}

func checkID(field string, id int) error {
	if id < 0 || int64(id) > maxID {
		return invalid(field, "%d is out of range; give 1 to %d", id, int64(maxID))
	}
	return nil
}

func checkLength(field string, n int) error {
	if n > maxEntries {
		return invalid(field, "%d entries are more than the limit of %d", n, maxEntries)
	}
	return nil
}

func checkList[T any](field string, list []T, check func(field string, item T) error) error {
	err := checkLength(field, len(list))
	for i := 0; err == nil && i < len(list); i++ {
		err = check(field+"["+strconv.Itoa(i)+"]", list[i])
	}
	return err
}

func checkPath(field, path string) error {
	switch {
	case path == "":
		return invalid(field, "the path is empty")
	case strings.Contains(path, "\x00"):
		return invalid(field, "the path holds a NUL byte")
	case len(path) > maxPath:
		return invalid(field, "the path is longer than %d bytes", maxPath)
	}
	return nil
}

func checkRule(field, rule string) error {
	if _, err := netrule.Parse(rule); err != nil {
		return &fieldError{field, err}
	}
	return nil
}

func checkName(field, name string) error {
	if envrule.ValidName(name) {
		return nil
	}
	if name == "" {
		return invalid(field, "the name is missing")
	}
	if before, _, ok := strings.Cut(name, "="); ok {
		name = before + "=..." // what follows may be a secret
	}
	return invalid(field, "%.40q is not a variable name; use letters, digits and _, with no digit first", name)
}

func checkVariables(set map[string]string) error {
	if err := checkLength("env.set", len(set)); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(set)) {
		if err := checkName("env.set", name); err != nil {
			return err
		}
		switch value := set[name]; {
		case strings.Contains(value, "\x00"):
			return invalid("env.set."+name, "the value holds a NUL byte")
		case len(name)+len("=")+len(value) > maxVariable:
			return invalid("env.set."+name, "the name and value must be shorter than 128KiB together")
		}
	}
	return nil
}

func (p Policy) validateSecrets() error {
	seen := map[string]bool{}
	return checkList("secrets", p.Secrets, func(field string, s Secret) error {
		if err := checkName(field+".name", s.Name); err != nil {
			return err
		}
		_, set := p.Env.Set[s.Name]
		switch {
		case seen[s.Name]:
			return invalid(field+".name", "%s is listed twice; give all its hosts in one entry", s.Name)
		case envrule.Dangerous(s.Name):
			return invalid(field+".name", "%s is read by a loader or runtime; choose another name", s.Name)
		case set || slices.Contains(p.Env.Pass, s.Name):
			return invalid(field+".name", "%s is also in env, where the guest can read it; remove it there", s.Name)
		case len(s.Hosts) == 0:
			return invalid(field+".hosts", "name at least one host that may receive %s", s.Name)
		}
		seen[s.Name] = true
		return cmp.Or(checkList(field+".hosts", s.Hosts, checkSecretHost), checkPlaces(field, s))
	})
}

func checkPlaces(field string, s Secret) (err error) {
	among := s.amongHosts()
	for _, place := range s.places() {
		err = cmp.Or(err, checkList(field+"."+place.key, *place.hosts, func(field, host string) error {
			if err := checkSecretHost(field, host); err != nil || among(host) {
				return err
			}
			rule, _ := netrule.Parse(host)
			return invalid(field, "%s is not among the hosts of %s; list it under hosts too", rule, s.Name)
		}))
	}
	return err
}

func checkSecretHost(field, host string) error {
	rule, err := netrule.Parse(host)
	if err != nil {
		return &fieldError{field, err}
	}
	if rule.Kind() == netrule.Any {
		return invalid(field, "%q would let the guest send the secret anywhere; name the hosts", rule.String())
	}
	return nil
}
