package toolschema

import (
	"maps"
	"slices"
	"strconv"
	"strings"
)

const (
	unknown = "unknown"
	// maxNesting is the depth of schemas beyond which a type is unknown.
	maxNesting = 32
	// maxRendered bounds the schemas that are rendered for one document.
	maxRendered = 20_000
)

// Types renders schemas as TypeScript, and gathers the aliases that their references need. Its zero value
// is ready for use.
type Types struct {
	aliases strings.Builder
	taken   map[string]int
}

// Aliases gives the declarations of the types that methods have named.
func (t *Types) Aliases() string { return t.aliases.String() }

// Method gives the signature of a tool, for a line that starts with indent. Either schema may be nil.
func (t *Types) Method(indent, name string, input, output []byte) string {
	args, optional := t.render(indent, name, input)
	result, _ := t.render(indent, name, output)
	if optional {
		return Key(name) + "(args?: " + args + "): Promise<" + result + ">;"
	}
	return Key(name) + "(args: " + args + "): Promise<" + result + ">;"
}

// render also reports whether the schema plainly allows an empty object.
func (t *Types) render(indent, tool string, schema []byte) (text string, optional bool) {
	root, err := read(schema)
	if err != nil {
		return unknown, true
	}
	d := document{Types: t, root: root, tool: tool, names: map[string]string{}}
	text = d.typeOf(root, indent, nil, 0)
	return text, text == unknown || object(root)["type"] == "object" && len(list(object(root)["required"])) == 0
}

// A document is one schema, within which references are followed.
type document struct {
	*Types
	root     any
	tool     string
	names    map[string]string // aliases, by reference
	rendered int
}

// typeOf renders a schema. open holds the references that led here through no object or array: an alias
// that came back to one of those would be circular.
func (d *document) typeOf(node any, indent string, open []string, depth int) string {
	schema := object(node)
	d.rendered++
	if node == false {
		return "never"
	} else if schema == nil || depth > maxNesting || d.rendered > maxRendered {
		return unknown
	}
	var parts []string
	if ref, ok := schema["$ref"].(string); ok {
		parts = append(parts, d.alias(ref, open, depth))
	}
	parts = append(parts, d.own(schema, indent, depth))
	for _, keyword := range []string{"anyOf", "oneOf", "allOf"} {
		var members []string
		for _, member := range list(schema[keyword]) {
			members = append(members, d.typeOf(member, indent, open, depth+1))
		}
		if keyword == "allOf" {
			parts = append(parts, members...)
		} else {
			parts = append(parts, union(members))
		}
	}
	parts = slices.DeleteFunc(parts, func(part string) bool { return part == unknown })
	if len(parts) > 1 {
		for i := range parts {
			parts[i] = "(" + parts[i] + ")"
		}
	}
	if len(parts) == 0 {
		return unknown
	}
	text := strings.Join(parts, " & ")
	if schema["nullable"] == true {
		text += " | null"
	}
	return text
}

func union(members []string) string {
	if len(members) == 0 || slices.Contains(members, unknown) {
		return unknown
	}
	return strings.Join(slices.Compact(members), " | ")
}

// own renders what a schema says by itself.
func (d *document) own(schema map[string]any, indent string, depth int) string {
	var members []string
	values, types := list(schema["enum"]), list(schema["type"])
	if value, ok := schema["const"]; ok {
		values = []any{value}
	}
	for _, value := range values {
		members = append(members, literal(value))
	}
	switch name, ok := schema["type"].(string); {
	case len(values) > 0:
		return union(members)
	case ok:
		types = []any{name}
	case types == nil && schema["properties"] != nil:
		types = []any{"object"}
	case types == nil && schema["items"] != nil:
		types = []any{"array"}
	}
	for _, name := range types {
		switch name {
		case "string", "number", "boolean", "null":
			members = append(members, name.(string))
		case "integer":
			members = append(members, "number")
		case "array":
			members = append(members, d.array(schema, indent, depth+1))
		case "object":
			members = append(members, d.object(schema, indent, depth+1))
		default:
			return unknown
		}
	}
	return union(members)
}

func (d *document) array(schema map[string]any, indent string, depth int) string {
	first, rest := list(schema["prefixItems"]), schema["items"]
	if tuple := list(rest); tuple != nil { // draft 7's form
		first, rest = tuple, schema["additionalItems"]
	}
	others := d.typeOf(rest, indent, nil, depth)
	if IsIdentifier(others) {
		others += "[]"
	} else {
		others = "Array<" + others + ">"
	}
	if len(first) == 0 {
		return others
	}
	var elements []string
	for _, element := range first {
		elements = append(elements, d.typeOf(element, indent, nil, depth))
	}
	if rest != false && schema["maxItems"] != float64(len(first)) {
		elements = append(elements, "..."+others)
	}
	return "[" + strings.Join(elements, ", ") + "]"
}

func (d *document) object(schema map[string]any, indent string, depth int) string {
	properties, extra := object(schema["properties"]), schema["additionalProperties"]
	if schema["patternProperties"] != nil {
		extra = true
	}
	switch {
	case len(properties) == 1 && properties[BytesKey] != nil:
		return "Uint8Array"
	case len(properties) == 0 && extra == false:
		return "{}"
	case len(properties) == 0:
		return "{ [key: string]: " + d.typeOf(extra, indent, nil, depth) + " }"
	}
	rank := map[string]int{} // below zero for those that are required, which come first and in their order
	for i, name := range list(schema["required"]) {
		if name, ok := name.(string); ok {
			rank[name] = i - len(list(schema["required"]))
		}
	}
	names := slices.Sorted(maps.Keys(properties))
	slices.SortStableFunc(names, func(a, b string) int { return rank[a] - rank[b] })

	inner := indent + "  "
	var short []string
	var long strings.Builder
	add := func(comment, member string) {
		short = append(short, member)
		long.WriteString(comment + inner + member + ";\n")
	}
	for _, name := range names {
		colon := "?: "
		if rank[name] < 0 {
			colon = ": "
		}
		add(describe(inner, properties[name]), Key(name)+colon+d.typeOf(properties[name], inner, nil, depth))
	}
	if extra != nil && extra != false {
		add("", "[key: string]: unknown") // it must hold for the named members too
	}
	if strings.Count(long.String(), "\n") == len(short) && long.Len() < 100 {
		return "{ " + strings.Join(short, "; ") + " }"
	}
	return "{\n" + long.String() + indent + "}"
}

// describe gives the comment for a schema: its description, and the rules that its type cannot state.
func describe(indent string, node any) string {
	schema := object(node)
	description, _ := schema["description"].(string)
	texts := []string{description}
	for keyword := range strings.FieldsSeq("default format pattern minimum maximum minLength maxLength minItems maxItems") {
		if value, ok := schema[keyword]; ok {
			texts = append(texts, "@"+keyword+" "+literal(value))
		}
	}
	return Comment(indent, texts...)
}

// alias gives the name of the type that ref points at, and declares that the first time.
func (d *document) alias(ref string, open []string, depth int) string {
	target, found := follow(d.root, ref)
	if !found || slices.Contains(open, ref) {
		return unknown
	}
	if name, ok := d.names[ref]; ok {
		return name
	}
	// With an underscore between two words, the name is no keyword and no standard type.
	name := word(d.tool) + "_" + word(ref[strings.LastIndex(ref, "/")+1:])
	if d.taken == nil {
		d.taken = map[string]int{}
	}
	d.taken[name]++
	if d.taken[name] > 1 {
		name += "_" + strconv.Itoa(d.taken[name])
	}
	d.names[ref] = name
	text := d.typeOf(target, "", append(slices.Clip(open), ref), depth+1)
	d.aliases.WriteString(describe("", target) + "type " + name + " = " + text + ";\n")
	return name
}

// word gives the letters and digits of text, as an identifier in camel case.
func word(text string) string {
	var out string
	for piece := range strings.FieldsFuncSeq(text[:min(len(text), 64)], func(r rune) bool { return r == '_' || notInIdentifier(r) }) {
		out += strings.ToUpper(piece[:1]) + piece[1:]
	}
	if !IsIdentifier(out) {
		return "Type" + out
	}
	return out
}

// Type gives the type of one schema, for a line that starts with indent. Its aliases are named after owner.
func (t *Types) Type(indent, owner string, schema []byte) string {
	text, _ := t.render(indent, owner, schema)
	return text
}
