package toolschema

import (
	"math"
	"strings"
)

// A plain is a schema with only the keywords that most tools use. It accepts values several times faster
// than the validator does. It never has the last word against one: the validator then says what is wrong.
type plain struct {
	types            kind
	properties       map[string]*plain
	required         []string
	extra, items     *plain // nil allows anything
	minimum, maximum float64
}

// A kind is a set of JSON's types, with a bit for each.
type kind uint8

const (
	kindNull kind = 1 << iota
	kindBoolean
	kindString
	kindArray
	kindObject
	kindInteger
	kindNumber
	anyKind = kindNumber<<1 - 1
)

func kindNamed(name any) kind {
	for i, known := range []string{"null", "boolean", "string", "array", "object", "integer", "number"} {
		if name == known {
			return 1 << i
		}
	}
	return 0
}

// simplify gives node as a plain. One that is not plain accepts nothing.
func simplify(node any) *plain {
	p := &plain{types: anyKind, minimum: math.Inf(-1), maximum: math.Inf(1)}
	ok := node == true || object(node) != nil
	for keyword, operand := range object(node) {
		if !ok {
			break
		}
		switch keyword {
		case "type":
			p.types = kindNamed(operand)
			for _, name := range list(operand) {
				p.types |= kindNamed(name)
			}
		case "properties":
			p.properties = map[string]*plain{}
			for name, each := range object(operand) {
				p.properties[name] = simplify(each)
			}
		case "required":
			for _, name := range list(operand) {
				text, _ := name.(string)
				p.required = append(p.required, text)
			}
		case "additionalProperties":
			p.extra = simplify(operand)
		case "items":
			p.items = simplify(operand)
		case "minimum":
			p.minimum, ok = operand.(float64)
		case "maximum":
			p.maximum, ok = operand.(float64)
		default:
			ok = strings.Contains(" $schema title description default ", " "+keyword+" ")
		}
	}
	if !ok {
		return &plain{}
	}
	return p
}

func (p *plain) accepts(value any) bool {
	if p == nil {
		return true
	}
	switch value := value.(type) {
	case nil:
		return p.types&kindNull != 0
	case bool:
		return p.types&kindBoolean != 0
	case string:
		return p.types&kindString != 0
	case float64:
		typed := p.types&kindNumber != 0 || p.types&kindInteger != 0 && value == math.Trunc(value)
		return typed && p.minimum <= value && value <= p.maximum
	case []any:
		for _, element := range value {
			if !p.items.accepts(element) {
				return false
			}
		}
		return p.types&kindArray != 0
	case map[string]any:
		for _, name := range p.required {
			if _, present := value[name]; !present {
				return false
			}
		}
		for name, member := range value {
			schema, named := p.properties[name]
			if !named {
				schema = p.extra
			}
			if !schema.accepts(member) {
				return false
			}
		}
		return p.types&kindObject != 0
	}
	return false
}
