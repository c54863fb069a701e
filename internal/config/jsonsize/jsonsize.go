// Package jsonsize tells that a value is too large before it is encoded. encoding/json cannot be stopped
// at a limit, and takes several times the text's size in memory.
package jsonsize

import (
	"encoding/base64"
	"encoding/json"
	"reflect"
	"slices"
	"strconv"
	"unicode/utf8"
)

// maxDepth ends the count in what may be a cycle, which is for the encoder to report.
const maxDepth = 500

// AtLeast gives a number of bytes that value's JSON is sure to have. It stops counting once that is above
// limit. It calls no method of the value, so a type that encodes itself counts as one byte, except for
// json.RawMessage and the types in binary, which are byte slices that travel in base64.
func AtLeast(value any, limit int, binary ...reflect.Type) int {
	c := counter{limit: limit, binary: binary}
	c.decoded(value, 0)
	return c.size
}

type counter struct {
	size, limit int
	binary      []reflect.Type
	tooDeep     bool
}

func (c *counter) done() bool { return c.size > c.limit || c.tooDeep }

// decoded counts any value, and spares those that JSON decodes to the cost of reflection.
func (c *counter) decoded(value any, depth int) {
	c.tooDeep = c.tooDeep || depth > maxDepth
	switch value := value.(type) {
	case string:
		c.text(value)
	case []any:
		c.size += len("[]") + max(len(value)-1, 0)
		for i := 0; i < len(value) && !c.done(); i++ {
			c.decoded(value[i], depth+1)
		}
	case map[string]any:
		c.size += len("{") + len(":,")*len(value)
		for key, member := range value {
			if c.done() {
				return
			}
			c.text(key)
			c.decoded(member, depth+1)
		}
	default:
		c.value(reflect.ValueOf(value), depth)
	}
}

func (c *counter) value(v reflect.Value, depth int) {
	c.tooDeep = c.tooDeep || depth > maxDepth
	if !v.IsValid() {
		c.size++ // null, or whatever a nil pointer's method gives
		return
	}
	switch t := v.Type(); {
	case t == reflect.TypeFor[json.RawMessage]():
		c.raw(v.Bytes())
	case t == reflect.TypeFor[json.Number]():
		c.size += v.Len()
	case slices.Contains(c.binary, t):
		c.size += base64.StdEncoding.EncodedLen(v.Len())
	case encodesItself(t):
		c.size++
	default:
		c.plain(v, depth)
	}
}

// plain counts a value that is encoded by its kind.
func (c *counter) plain(v reflect.Value, depth int) {
	switch v.Kind() {
	case reflect.String:
		c.text(v.String())
	case reflect.Bool:
		c.size += len("true")
	case reflect.Int, reflect.Int8, reflect.Int16, reflect.Int32, reflect.Int64:
		c.size += len(strconv.AppendInt(make([]byte, 0, 20), v.Int(), 10))
	case reflect.Interface:
		c.decoded(v.Interface(), depth+1)
	case reflect.Pointer:
		c.value(v.Elem(), depth+1)
	case reflect.Slice, reflect.Array:
		c.list(v, depth)
	case reflect.Map:
		c.size += len("{") + len(":,")*v.Len()
		for member := v.MapRange(); !c.done() && member.Next(); {
			if key := member.Key(); key.Kind() == reflect.String && !encodesItself(key.Type()) {
				c.text(key.String())
			}
			c.value(member.Value(), depth+1)
		}
	case reflect.Struct:
		c.object(v, depth)
	default:
		c.size++
	}
}

func (c *counter) list(v reflect.Value, depth int) {
	if element := v.Type().Elem(); v.Kind() == reflect.Slice && element.Kind() == reflect.Uint8 && !encodesItself(element) {
		c.size += len(`""`) + base64.StdEncoding.EncodedLen(v.Len())
		return
	}
	c.size += len("[]") + max(v.Len()-1, 0)
	for i := 0; i < v.Len() && !c.done(); i++ {
		c.value(v.Index(i), depth+1)
	}
}

func (c *counter) object(v reflect.Value, depth int) {
	c.size += len("{")
	for _, f := range fieldsOf(v.Type()) {
		member, err := v.FieldByIndexErr(f.index)
		if err != nil || f.omitted(member) || c.done() {
			continue
		}
		c.size += len(`"":,`) + len(f.name)
		c.value(member, depth+1)
	}
}

// text counts a string with its escapes, which can make it six times as long.
func (c *counter) text(s string) {
	c.size += len(`""`) + len(s)
	for i := 0; i < len(s) && c.size <= c.limit; i++ {
		switch b := s[i]; {
		case b >= utf8.RuneSelf:
			_, width := utf8.DecodeRuneInString(s[i:])
			if width == 1 {
				c.size += len(`\ufffd`) - 1
			}
			i += width - 1
		case b >= ' ' && b != '"' && b != '\\':
		case b >= ' ' || b == '\b' || b == '\t' || b == '\n' || b == '\f' || b == '\r':
			c.size++
		default:
			c.size += len(`\u0000`) - 1
		}
	}
}

// raw counts JSON text without the white space that the encoder drops.
func (c *counter) raw(text []byte) {
	inString := false
	for i := 0; i < len(text) && c.size <= c.limit; i++ {
		switch b := text[i]; {
		case b == '"':
			inString = !inString
		case b == '\\':
			c.size++
			i++
		case b <= ' ' && !inString:
			continue
		}
		c.size++
	}
}
