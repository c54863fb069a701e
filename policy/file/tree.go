package file

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/hutch-sandbox/hutch/internal/config/textfile"
)

// The tags of yaml.Node, which stands for JSON values too.
const (
	nullTag   = "!!null"
	boolTag   = "!!bool"
	intTag    = "!!int"
	floatTag  = "!!float"
	stringTag = "!!str"
	timeTag   = "!!timestamp"
	mergeTag  = "!!merge"
	listTag   = "!!seq"
	mapTag    = "!!map"
)

// parseTree reads text in the syntax that its extension or its first character shows.
func parseTree(text []byte, ext string) (*yaml.Node, error) {
	ext = strings.ToLower(ext)
	start := bytes.TrimSpace(text)
	switch {
	case len(start) == 0: // more often a failed write than a wish for the defaults
		return nil, errors.New("the file is empty; write {} for a policy that changes nothing")
	case bytes.HasPrefix(start, []byte("```")):
		before, _, _ := bytes.Cut(text, []byte("`"))
		return nil, textfile.Errorf(1+bytes.Count(before, []byte("\n")), "remove the ``` lines around the policy")
	}
	namedJSON := ext == ".json" || ext == ".jsonc"
	if !namedJSON && !bytes.HasPrefix(start, []byte("{")) && !bytes.HasPrefix(start, []byte("/")) {
		return parseYAML(text)
	}
	root, jsonErr := parseJSON(text)
	if jsonErr == nil || namedJSON {
		return root, jsonErr
	}
	root, err := parseYAML(text)
	if err != nil && ext != ".yaml" && ext != ".yml" {
		err = jsonErr
	}
	return root, err
}

func parseYAML(text []byte) (*yaml.Node, error) {
	text, err := mendYAML(text)
	if err != nil {
		return nil, err
	}
	root := &yaml.Node{Kind: yaml.ScalarNode, Tag: nullTag, Line: 1}
	for dec := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var doc yaml.Node
		switch err := dec.Decode(&doc); {
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return nil, explainYAML(err, text)
		case len(doc.Content) == 0 || doc.Content[0].ShortTag() == nullTag:
		case root.ShortTag() != nullTag:
			return nil, textfile.Errorf(doc.Line, "a second document starts here; a file holds one policy")
		default:
			root = doc.Content[0]
		}
	}
}

// mendYAML deals with what is invisible in an editor. The parser refuses some lines that hold only
// tabs, and would take no-break spaces for a part of a key or value.
func mendYAML(text []byte) ([]byte, error) {
	var out []byte
	number, inBlock := 0, false
	for line := range bytes.Lines(text) {
		number++
		content := bytes.TrimLeft(line, " \t")
		switch empty := len(bytes.TrimSpace(content)) == 0; {
		case inBlock:
		case empty:
			line = []byte("\n")
		case content[0] == '#':
			line = content
		case spacedWithNoBreak(string(content)):
			return nil, textfile.Errorf(number, "the line is laid out with no-break spaces; replace them with ordinary ones")
		default:
			// After the start of a | or > block, white space may be data.
			inBlock = startsBlock(string(line))
		}
		out = append(out, line...)
	}
	return out, nil
}

// spacedWithNoBreak looks at the indentation, and just after a key or a dash.
func spacedWithNoBreak(content string) bool {
	_, value, _ := strings.Cut(content, ":")
	return strings.HasPrefix(strings.TrimLeft(content, "- "), "\u00a0") || strings.HasPrefix(value, "\u00a0")
}

func startsBlock(line string) bool {
	for word := range strings.FieldsSeq(line) {
		if sign := strings.TrimRight(word, "+-123456789"); sign == "|" || sign == ">" {
			return true
		}
	}
	return false
}

// explainYAML adds the cure to the parser's message, for the slips that policies invite.
func explainYAML(err error, text []byte) error {
	message := strings.TrimPrefix(err.Error(), "yaml: ")
	line := 1 // the parser names no line when it is the first
	if rest, ok := strings.CutPrefix(message, "line "); ok {
		var number string
		number, message, _ = strings.Cut(rest, ": ")
		line, _ = strconv.Atoi(number)
	} else if rest, ok := strings.CutPrefix(message, "unknown anchor '"); ok {
		name, _, _ := strings.Cut(rest, "'")
		before, _, _ := bytes.Cut(text, []byte("*"+name))
		line += bytes.Count(before, []byte("\n"))
		message += "; if it is a pattern, put quotes around it"
	}
	// The line that the parser names is often where the enclosing block starts, so look on from there.
	number := 0
	for source := range strings.Lines(string(text)) {
		number++
		if number >= line {
			if cure := slip(source); cure != "" {
				return textfile.Errorf(number, "not valid YAML: %s", cure)
			}
		}
	}
	return textfile.Errorf(line, "not valid YAML: %.200s", message)
}

// isAlias says whether what follows a * could be the name of an anchor.
func isAlias(after string) bool {
	name := after[:strings.IndexAny(after+"\n", " ,]}\r\n")]
	return name != "" && !strings.ContainsAny(name, ".:/*?[~")
}

// slip returns the cure for a line that is sure to be wrong, or "".
func slip(line string) string {
	content := strings.TrimLeft(line, " ")
	if strings.HasPrefix(content, "\t") {
		return "indent with spaces, not tabs"
	}
	if strings.HasPrefix(content, "#") {
		return ""
	}
	// Only what comes before a quote or a comment is sure to be bare.
	if end := strings.IndexAny(content, `"'#`); end >= 0 {
		content = content[:end]
	}
	for _, before := range [...]string{"- ", ": ", "[", ", "} {
		if strings.Contains(content, before+"{{") {
			return "put quotes around a value that starts with {{"
		}
		if _, after, ok := strings.Cut(content, before+"*"); ok && !isAlias(after) {
			return "put quotes around a value that starts with *"
		}
	}
	if strings.Contains(content, "]*") || strings.Contains(content, "].") {
		return "put quotes around a pattern that holds brackets"
	}
	if strings.Contains(content, "]:") {
		return "put quotes around an address in brackets"
	}
	return ""
}

func parseJSON(text []byte) (*yaml.Node, error) {
	text, err := textfile.JSON(text)
	if err != nil {
		return nil, err
	}
	r := jsonReader{text: text, dec: json.NewDecoder(bytes.NewReader(text)), line: 1}
	r.dec.UseNumber()
	return r.node(0)
}

// jsonReader builds the tree itself: the YAML parser differs from JSON on tabs, escapes and long keys.
type jsonReader struct {
	text   []byte
	dec    *json.Decoder
	offset int64
	line   int // at offset
}

func (r *jsonReader) node(depth int) (*yaml.Node, error) {
	token, err := r.dec.Token()
	r.line += bytes.Count(r.text[r.offset:r.dec.InputOffset()], []byte("\n"))
	r.offset = r.dec.InputOffset()
	switch {
	case err != nil:
		return nil, textfile.Errorf(r.line, "not valid JSON: %w", err)
	case depth > maxDepth:
		return nil, textfile.Errorf(r.line, "the file is nested more than %d deep", maxDepth)
	}
	n := &yaml.Node{Kind: yaml.ScalarNode, Line: r.line, Value: fmt.Sprint(token)}
	switch token := token.(type) {
	case nil:
		n.Tag, n.Value = nullTag, "null"
	case bool:
		n.Tag = boolTag
	case json.Number:
		n.Tag = floatTag
	case string:
		n.Tag = stringTag
	case json.Delim:
		n.Kind, n.Tag, n.Value = yaml.SequenceNode, listTag, ""
		if token == '{' {
			n.Kind, n.Tag = yaml.MappingNode, mapTag
		}
		for r.dec.More() {
			child, err := r.node(depth + 1)
			if err != nil {
				return nil, err
			}
			n.Content = append(n.Content, child)
		}
		_, err = r.dec.Token()
	}
	return n, err
}
