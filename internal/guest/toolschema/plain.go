package toolschema

import (
	"math"
	"slices"
)

// plainlyValid is a shortcut past the validator for the keywords that most tools use. The validator's
// reflection costs 5 µs for one integer argument, a seventh of the host's work on a call. The shortcut never
// refuses a value: false means that the validator must decide.
func plainlyValid(schema, value any) bool {
	keywords := object(schema)
	for keyword, operand := range keywords {
		ok := true
		switch keyword {
		case "$schema", "title", "description", "default":
		case "type":
			ok = hasType(value, operand) || slices.ContainsFunc(list(operand), func(name any) bool { return hasType(value, name) })
		case "minimum", "maximum":
			n, isNumber := value.(float64)
			limit, _ := operand.(float64)
			ok = !isNumber || keyword == "minimum" && n >= limit || keyword == "maximum" && n <= limit
		case "items":
			ok = !slices.ContainsFunc(list(value), func(element any) bool { return !plainlyValid(operand, element) })
		case "required":
			members := object(value)
			for _, name := range list(operand) {
				text, _ := name.(string)
				_, present := members[text]
				ok = ok && (present || members == nil)
			}
		case "properties", "additionalProperties": // below
		default:
			ok = false
		}
		if !ok {
			return false
		}
	}
	for name, member := range object(value) {
		inner, applies := object(keywords["properties"])[name]
		if !applies {
			inner, applies = keywords["additionalProperties"]
		}
		if applies && !plainlyValid(inner, member) {
			return false
		}
	}
	return keywords != nil || schema == true
}

func hasType(value, name any) bool {
	switch value := value.(type) {
	case bool:
		return name == "boolean"
	case string:
		return name == "string"
	case float64:
		return name == "number" || name == "integer" && value == math.Trunc(value)
	case []any:
		return name == "array"
	case map[string]any:
		return name == "object"
	}
	return name == "null"
}
