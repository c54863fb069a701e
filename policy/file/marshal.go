package file

import (
	"bytes"
	"cmp"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/hutch-sandbox/hutch/internal/config/glob"
	"github.com/hutch-sandbox/hutch/internal/config/units"
	"github.com/hutch-sandbox/hutch/policy"
)

// Marshal writes a valid policy as YAML. Zero fields and nil lists are left out, and braces that would
// start a template are escaped. If p's paths are clean and absolute, and exist, loading the result over
// a zero policy gives p again, patterns included.
func Marshal(p policy.Policy) ([]byte, error) {
	if err := p.Validate(); err != nil {
		return nil, err
	}
	l := p.Limits
	root := mappingNode(
		entry{"onUnavailable", setNode(p.OnUnavailable, func(f policy.Fallback) string { return string(f) })},
		entry{"limits", mappingNode(
			entry{"time", setNode(l.Time, units.FormatDuration)},
			entry{"cpu", setNode(l.CPU, units.FormatDuration)},
			entry{"memory", setNode(l.Memory, policy.Size.String)},
			entry{"processes", setNode(l.Processes, units.FormatCount)},
			entry{"openFiles", setNode(l.OpenFiles, units.FormatCount)},
			entry{"fileSize", setNode(l.FileSize, policy.Size.String)},
			entry{"scratch", setNode(l.Scratch, policy.Size.String)},
			entry{"output", setNode(l.Output, policy.Size.String)},
		)},
		entry{"files", mappingNode(
			entry{"read", listNode(p.Files.Read, pathNode)},
			entry{"write", listNode(p.Files.Write, pathNode)},
			entry{"hide", listNode(p.Files.Hide, hiddenNode)},
			entry{"home", homeNode(p.Files.Home)},
		)},
		entry{"network", mappingNode(
			entry{"allow", listNode(p.Network.Allow, templatedNode)},
			entry{"deny", listNode(p.Network.Deny, templatedNode)},
		)},
		entry{"env", mappingNode(
			entry{"pass", listNode(p.Env.Pass, textNode)},
			entry{"set", variablesNode(p.Env.Set)},
		)},
		entry{"secrets", listNode(p.Secrets, func(s policy.Secret) *yaml.Node {
			return mappingNode(
				entry{"name", textNode(s.Name)},
				entry{"hosts", listNode(s.Hosts, templatedNode)},
				entry{"query", listNode(s.Query, templatedNode)},
				entry{"form", listNode(s.Form, templatedNode)},
				entry{"json", listNode(s.JSON, templatedNode)},
			)
		})},
		entry{"user", mappingNode(
			entry{"uid", setNode(p.User.UID, strconv.Itoa)},
			entry{"gid", setNode(p.User.GID, strconv.Itoa)},
		)},
	)
	root = cmp.Or(root, &yaml.Node{Kind: yaml.MappingNode})
	if holdsBinary(root) {
		return nil, errors.New("a path or value is not UTF-8, which a policy file cannot hold")
	}
	var out bytes.Buffer
	enc := yaml.NewEncoder(&out)
	enc.SetIndent(2)
	if err := cmp.Or(enc.Encode(root), enc.Close()); err != nil {
		return nil, err
	}
	if out.Len() > maxFile {
		return nil, errTooLarge()
	}
	return out.Bytes(), nil
}

// entry is left out of its mapping when value is nil.
type entry struct {
	key   string
	value *yaml.Node
}

// mappingNode returns nil when no entry is left.
func mappingNode(entries ...entry) *yaml.Node {
	n := &yaml.Node{Kind: yaml.MappingNode}
	for _, e := range entries {
		if e.value != nil {
			n.Content = append(n.Content, textNode(e.key), e.value)
		}
	}
	if len(n.Content) == 0 {
		return nil
	}
	return n
}

func variablesNode(set map[string]string) *yaml.Node {
	if set == nil {
		return nil
	}
	n := &yaml.Node{Kind: yaml.MappingNode}
	for _, name := range slices.Sorted(maps.Keys(set)) {
		n.Content = append(n.Content, textNode(name), templatedNode(set[name]))
	}
	return n
}

func listNode[T any](items []T, node func(T) *yaml.Node) *yaml.Node {
	if items == nil {
		return nil
	}
	n := &yaml.Node{Kind: yaml.SequenceNode}
	for _, item := range items {
		n.Content = append(n.Content, node(item))
	}
	return n
}

// setNode returns nil for a zero value.
func setNode[T comparable](v T, format func(T) string) *yaml.Node {
	if v == *new(T) {
		return nil
	}
	return &yaml.Node{Kind: yaml.ScalarNode, Value: format(v)}
}

func pathNode(path string) *yaml.Node {
	if strings.HasPrefix(path, "~") {
		path = "./" + path
	}
	return templatedNode(path)
}

func hiddenNode(entry string) *yaml.Node {
	if glob.Floats(entry) {
		return templatedNode(entry)
	}
	return pathNode(entry)
}

func homeNode(path string) *yaml.Node {
	if path == "" {
		return nil
	}
	return pathNode(path)
}

func templatedNode(s string) *yaml.Node {
	return textNode(strings.ReplaceAll(s, "{{", `{{ '{{' }}`))
}

// textNode keeps a value on one line, where white space and line endings survive any editor.
func textNode(s string) *yaml.Node {
	n := &yaml.Node{Kind: yaml.ScalarNode, Tag: stringTag, Value: s}
	if s == "<<" || strings.ContainsFunc(s, func(c rune) bool { return !unicode.IsPrint(c) || c == '\'' }) {
		n.Style = yaml.DoubleQuotedStyle
	}
	return n
}

func holdsBinary(n *yaml.Node) bool {
	return !utf8.ValidString(n.Value) || slices.ContainsFunc(n.Content, holdsBinary)
}
