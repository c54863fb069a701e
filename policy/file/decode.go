package file

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"
	"go.yaml.in/yaml/v3"

	"github.com/hutch-sandbox/hutch/internal/config/textfile"
	"github.com/hutch-sandbox/hutch/policy"
)

// nodeCost is what a node counts for towards maxExpanded, beside its text.
const nodeCost = 16

type decoder struct {
	dir      string // empty, or ending in a separator
	vars     map[string]any
	lines    map[string]int // by field, as in "files.read[2]"
	expanded int
}

// reader stores the value of one field.
type reader func(n *yaml.Node, field string) error

type key struct {
	name string
	read reader
}

// fieldError reports a fault in the value n.
func fieldError(n *yaml.Node, field string, format string, args ...any) error {
	return textfile.Errorf(n.Line, "%s: %w", cmp.Or(field, "the policy"), fmt.Errorf(format, args...))
}

func wrongType(n *yaml.Node, field, want string) error {
	var found string
	switch tag := n.ShortTag(); {
	case n.Kind == yaml.MappingNode && len(n.Content) > 0 && n.Content[0].Kind == yaml.MappingNode:
		return fieldError(n, field, "put quotes around a value that starts with {{")
	case !strings.HasPrefix(tag, "!!"):
		found = fmt.Sprintf("the tag %.40s", tag)
	case n.Kind == yaml.MappingNode:
		found = "a mapping"
	case n.Kind == yaml.SequenceNode:
		found = "a list"
	case tag == nullTag:
		found = "no value"
	case tag == boolTag:
		found = "a boolean"
	case tag == intTag || tag == floatTag:
		found = "a number"
	case tag == stringTag:
		found = "text"
	default:
		found = fmt.Sprintf("a %.40s value", tag)
	}
	return fieldError(n, field, "expected %s, found %s", want, found)
}

func isScalar(n *yaml.Node, tags ...string) bool {
	return n.Kind == yaml.ScalarNode && slices.Contains(tags, n.ShortTag())
}

// resolve follows an alias. Every node that is read passes here, which is what caps their expansion.
func (d *decoder) resolve(n *yaml.Node) (*yaml.Node, error) {
	line := n.Line
	if n.Kind == yaml.AliasNode {
		n = n.Alias
	}
	return n, d.spend(line, nodeCost+len(n.Value))
}

func (d *decoder) spend(line, bytes int) error {
	d.expanded += bytes
	if d.expanded > maxExpanded {
		return textfile.Errorf(line, "aliases and templates expand the file to more than %s", policy.Size(maxExpanded))
	}
	return nil
}

// lineOf finds the field that an error of Validate names, or else the nearest that holds it.
func (d *decoder) lineOf(err error) int {
	var named interface{ Field() string }
	if !errors.As(err, &named) {
		return 0
	}
	field := named.Field()
	for d.lines[field] == 0 && strings.ContainsAny(field, ".[") {
		field = field[:strings.LastIndexAny(field, ".[")]
	}
	return d.lines[field]
}

type pair struct{ key, value *yaml.Node }

// pairs lists a mapping with its aliases and merge keys resolved. A key with no value is an empty mapping.
func (d *decoder) pairs(n *yaml.Node, field string, depth int) ([]pair, error) {
	switch {
	case isScalar(n, nullTag):
		return nil, nil
	case n.Kind != yaml.MappingNode || n.ShortTag() != mapTag:
		return nil, wrongType(n, field, "a mapping of keys to values")
	case depth > maxDepth:
		return nil, fieldError(n, field, "merge keys are nested more than %d deep", maxDepth)
	}
	var own, merged []pair
	seen := map[string]int{}
	for i := 0; i+1 < len(n.Content); i += 2 {
		k, errKey := d.resolve(n.Content[i])
		v, errValue := d.resolve(n.Content[i+1])
		switch err := cmp.Or(errKey, errValue); {
		case err != nil:
			return nil, err
		case k.Kind != yaml.ScalarNode:
			return nil, wrongType(k, field, "a name as the key")
		case seen[k.Value] > 0:
			return nil, fieldError(k, field, "the key %.40q is already on line %d", k.Value, seen[k.Value])
		case k.ShortTag() == mergeTag:
			more, err := d.merge(v, field, depth+1)
			if err != nil {
				return nil, err
			}
			merged = more
		default:
			own = append(own, pair{k, v})
		}
		seen[k.Value] = k.Line
	}
	for _, p := range merged {
		if seen[p.key.Value] == 0 {
			own, seen[p.key.Value] = append(own, p), p.key.Line
		}
	}
	return own, nil
}

// merge lists what follows "<<": one mapping, or a list of them.
func (d *decoder) merge(n *yaml.Node, field string, depth int) ([]pair, error) {
	if n.Kind != yaml.SequenceNode {
		return d.pairs(n, field, depth)
	}
	var all []pair
	for _, item := range n.Content {
		item, err := d.resolve(item)
		if err != nil {
			return nil, err
		}
		more, err := d.pairs(item, field, depth)
		if err != nil {
			return nil, err
		}
		all = append(all, more...)
	}
	return all, nil
}

// mapping reads a mapping that may have only the given keys.
func (d *decoder) mapping(keys ...key) reader {
	return func(n *yaml.Node, field string) error {
		pairs, err := d.pairs(n, field, 0)
		for _, p := range pairs {
			i := slices.IndexFunc(keys, func(k key) bool { return k.name == p.key.Value })
			if i < 0 {
				return fieldError(p.key, field, "unknown key %.40q; %s", p.key.Value, suggest(p.key.Value, keys))
			}
			inner := strings.TrimPrefix(field+"."+keys[i].name, ".")
			d.lines[inner] = p.key.Line
			if err := keys[i].read(p.value, inner); err != nil {
				return err
			}
		}
		return err
	}
}

// suggest names the place of a key that is at the wrong level, or else the nearest of keys.
func suggest(unknown string, keys []key) string {
	unknown = unknown[:min(len(unknown), 64)]
	if home := homeOf(unknown); home != "" {
		return "it belongs " + home
	}
	var names []string
	for _, k := range keys {
		if k.name != "$schema" {
			names = append(names, k.name)
		}
	}
	distance := func(name string) int {
		a, b := strings.ToLower(unknown), strings.ToLower(name)
		if strings.Contains(a, b) || strings.HasPrefix(b, a) { // "timeout", "maxMemory", "net"
			return max(len(a)-len(b), len(b)-len(a)) - 100
		}
		return levenshtein.ComputeDistance(a, b)
	}
	nearest := slices.MinFunc(names, func(a, b string) int { return distance(a) - distance(b) })
	return fmt.Sprintf("did you mean %q? The keys here are %s", nearest, strings.Join(names, ", "))
}

// list reads a list, which replaces *into. A key with no value is an empty list.
func list[T any](d *decoder, into *[]T, item func(*T) reader) reader {
	return func(n *yaml.Node, field string) error {
		if !isScalar(n, nullTag) && (n.Kind != yaml.SequenceNode || n.ShortTag() != listTag) {
			return wrongType(n, field, "a list, as in [a, b]")
		}
		out := make([]T, len(n.Content))
		for i, child := range n.Content {
			inner := field + "[" + strconv.Itoa(i) + "]"
			d.lines[inner] = child.Line
			child, err := d.resolve(child)
			if err == nil {
				err = item(&out[i])(child, inner)
			}
			if err != nil {
				return err
			}
		}
		*into = out
		return nil
	}
}
