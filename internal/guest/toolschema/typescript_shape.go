package toolschema

import (
	"slices"
	"strings"
)

// This file renders arrays and objects.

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
	elements := d.typesOf(first, indent, nil, depth)
	for i := range elements {
		if least, ok := schema["minItems"].(float64); ok && float64(i) >= least {
			elements[i] = "(" + elements[i] + ")?"
		}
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
	if names := d.namesAllowed(schema); len(properties) == 0 && len(names) > 0 && extra != false {
		properties = map[string]any{}
		for _, name := range names {
			properties[name] = extra
		}
		extra = false
	}
	required := d.required(schema)
	switch {
	case len(properties) == 1 && properties[BytesKey] != nil:
		return "Uint8Array"
	case len(properties) == 0 && extra == false:
		return "{}"
	case len(properties) == 0:
		return "{ [key: string]: " + d.typeOf(extra, indent, nil, depth) + " }"
	}
	rank := map[string]int{} // below zero for those that are required, which come first and in their order
	names := sortedNames(properties)
	for i, name := range required {
		if _, listed := properties[name]; !listed && rank[name] == 0 {
			names = append(names, name)
		}
		rank[name] = i - len(required)
	}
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

// namesAllowed gives the only names that an object may have, if its propertyNames lists them. zod and pydantic write
// a record with an enum for its keys so.
func (d *document) namesAllowed(schema map[string]any) (names []string) {
	for _, part := range d.related(schema["propertyNames"], "allOf") {
		for _, value := range list(part["enum"]) {
			name, ok := value.(string)
			if !ok {
				return nil
			}
			names = append(names, name)
		}
	}
	return names
}

// required gives the names that an object must have.
func (d *document) required(schema map[string]any) (names []string) {
	for _, name := range slices.Concat(list(schema["required"]), flaggedAsRequired(schema["properties"])) {
		name, ok := name.(string)
		if ok && (!d.lenient || !d.isSupplied(object(schema["properties"])[name])) {
			names = append(names, name)
		}
	}
	return names
}
