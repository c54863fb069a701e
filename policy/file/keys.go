package file

import (
	"math"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/hutch-sandbox/hutch/internal/config/envrule"
	"github.com/hutch-sandbox/hutch/internal/config/units"
	"github.com/hutch-sandbox/hutch/policy"
	"github.com/hutch-sandbox/hutch/template"
)

// section is a top-level key that holds keys of its own.
type section struct {
	name string
	keys []key
}

// sections and [decoder.policy] are the file format. policy.schema.json says the same to editors.
func (d *decoder) sections(p *policy.Policy) []section {
	l := &p.Limits
	return []section{
		{"limits", []key{
			{"time", quantity(&l.Time, units.ParseDuration)},
			{"cpu", quantity(&l.CPU, units.ParseDuration)},
			{"memory", quantity((*int64)(&l.Memory), units.ParseSize)},
			{"processes", quantity(&l.Processes, units.ParseCount)},
			{"openFiles", quantity(&l.OpenFiles, units.ParseCount)},
			{"fileSize", quantity((*int64)(&l.FileSize), units.ParseSize)},
			{"scratch", quantity((*int64)(&l.Scratch), units.ParseSize)},
			{"output", quantity((*int64)(&l.Output), units.ParseSize)},
		}},
		{"files", []key{
			{"read", list(d, &p.Files.Read, d.path)},
			{"write", list(d, &p.Files.Write, d.path)},
			{"hide", list(d, &p.Files.Hide, d.hidden)},
			{"home", d.futurePath(&p.Files.Home)},
		}},
		{"network", []key{
			{"allow", list(d, &p.Network.Allow, d.templated)},
			{"deny", list(d, &p.Network.Deny, d.templated)},
		}},
		{"env", []key{
			{"pass", list(d, &p.Env.Pass, text)},
			{"set", d.variables(&p.Env.Set)},
		}},
		{"user", []key{{"uid", id(&p.User.UID)}, {"gid", id(&p.User.GID)}}},
	}
}

func (d *decoder) policy(p *policy.Policy) reader {
	keys := []key{{"$schema", text(new(string))}, {"onUnavailable", fallback(&p.OnUnavailable)}}
	for _, s := range d.sections(p) {
		keys = append(keys, key{s.name, d.mapping(s.keys...)})
	}
	return d.mapping(append(keys, key{"secrets", list(d, &p.Secrets, d.secret)})...)
}

func (d *decoder) secret(s *policy.Secret) reader {
	return d.mapping(
		key{"name", text(&s.Name)}, key{"hosts", list(d, &s.Hosts, d.templated)},
		key{"query", d.place(&s.Query)}, key{"form", d.place(&s.Form)}, key{"json", d.place(&s.JSON)},
	)
}

// place reads the hosts that get a secret in some place. People try `query: true`.
func (d *decoder) place(into *[]string) reader {
	return func(n *yaml.Node, field string) error {
		if isScalar(n, boolTag) {
			return wrongType(n, field, "a list of the hosts that get the secret there, as in [api.example.com]")
		}
		return list(d, into, d.templated)(n, field)
	}
}

// homeOf says where a key of this name is valid, or returns "".
func homeOf(name string) string {
	top := name == "onUnavailable" || name == "secrets"
	for _, s := range new(decoder).sections(new(policy.Policy)) {
		top = top || name == s.name
		for _, k := range s.keys {
			if name == k.name || name == s.name+"."+k.name {
				return "under " + s.name + ", as " + s.name + ": {" + k.name + ": ...}"
			}
		}
	}
	if top {
		return "at the top level"
	}
	return ""
}

func text(into *string) reader {
	return func(n *yaml.Node, field string) error {
		if !isScalar(n, stringTag, timeTag) {
			return wrongType(n, field, "text in quotes")
		}
		*into = n.Value
		return nil
	}
}

func fallback(into *policy.Fallback) reader {
	return func(n *yaml.Node, field string) error {
		if !isScalar(n, stringTag) || n.Value == "" {
			return wrongType(n, field, "fail or degrade")
		}
		*into = policy.Fallback(n.Value)
		return nil
	}
}

func quantity[T any](into *T, parse func(string) (T, error)) reader {
	return func(n *yaml.Node, field string) (err error) {
		if !isScalar(n, stringTag, intTag, floatTag) {
			return wrongType(n, field, "an amount, or unlimited")
		}
		s := n.Value
		if isScalar(n, floatTag) && strings.ContainsAny(s, "eE") { // programs write 1e+09
			if f, err := strconv.ParseFloat(s, 64); err == nil {
				s = strconv.FormatFloat(f, 'f', -1, 64)
			}
		}
		if *into, err = parse(s); err != nil {
			return fieldError(n, field, "%w", err)
		}
		return nil
	}
}

func id(into *int) reader {
	return func(n *yaml.Node, field string) error {
		if !isScalar(n, stringTag, intTag, floatTag) {
			return wrongType(n, field, "a number such as 65534")
		}
		switch f, err := strconv.ParseFloat(n.Value, 64); {
		case err == nil && f == 0:
			return fieldError(n, field, "0 is root, and a workload never runs as root")
		case err != nil || f != math.Trunc(f) || f < 0 || f >= math.MaxUint32:
			return fieldError(n, field, "%.40q is not a whole number from 1 to 4294967294", n.Value)
		default:
			*into = int(f)
			return nil
		}
	}
}

// variables lays a mapping over *into, name by name.
func (d *decoder) variables(into *map[string]string) reader {
	return func(n *yaml.Node, field string) error {
		pairs, err := d.pairs(n, field, 0)
		if *into == nil {
			*into = map[string]string{}
		}
		for _, p := range pairs {
			if !envrule.ValidName(p.key.Value) {
				return fieldError(p.key, field, "a variable's name has letters, digits and _, with no digit first")
			}
			inner := field + "." + p.key.Value
			d.lines[inner] = p.key.Line
			value := p.value.Value // as typed, so 1.10 and 0755 keep their zeros
			if !isScalar(p.value, boolTag, intTag, floatTag) {
				if err := d.templated(&value)(p.value, inner); err != nil {
					return err
				}
			}
			(*into)[p.key.Value] = value
		}
		return err
	}
}

// templated reads text and renders it. The tree is already built, so a variable cannot add to it.
func (d *decoder) templated(into *string) reader {
	return func(n *yaml.Node, field string) (err error) {
		if err := text(into)(n, field); err != nil {
			return err
		}
		if strings.Contains(strings.Join(strings.Fields(n.Value), ""), "${{secrets.") {
			return fieldError(n, field, "a policy never holds a secret's value; list its name and hosts under secrets")
		}
		if *into, err = template.Render(n.Value, d.vars, template.Options{Strict: true}); err != nil {
			return fieldError(n, field, "in the template, %w", err)
		}
		return d.spend(n.Line, len(*into))
	}
}
