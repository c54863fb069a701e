package sidecar

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/agnivade/levenshtein"

	"github.com/hutch-sandbox/hutch/internal/guest/bridge"
	"github.com/hutch-sandbox/hutch/internal/sidecar/protocol"
	"github.com/hutch-sandbox/hutch/policy"
)

// decode lays text, which is valid JSON, over what into points to. A member that is null counts as absent.
//
// Unlike encoding/json it refuses a key that is unknown, repeated or in the wrong case, since a misspelt option must
// not leave a sandbox more open than its author thinks. Its errors are for a reader who knows no Go.
func decode(text json.RawMessage, into any) error { return decodeAt("", text, into) }

// decodeAt is decode for the option called field.
func decodeAt(field string, text json.RawMessage, into any) error {
	if text = bytes.TrimSpace(text); len(text) == 0 || isNull(text) {
		return nil
	}
	return decodeValue(field, text, reflect.ValueOf(into).Elem())
}

// A fieldError is a fault in one option.
type fieldError struct {
	field string // as in policy.files.read[2]
	err   error
}

func (e *fieldError) Error() string {
	if e.field == "" {
		return e.err.Error()
	}
	return e.field + ": " + e.err.Error()
}

func isNull(text []byte) bool { return string(text) == "null" }

// unlessNull reads JSON that is null as none, as the decoder reads every other field.
func unlessNull(text json.RawMessage) json.RawMessage {
	if isNull(text) {
		return nil
	}
	return text
}

// mismatch never shows the value, which may be a secret.
func mismatch(field, want string, text []byte) error {
	kinds := map[byte]string{'{': "an object", '[': "a list", '"': "a string", 't': "a boolean", 'f': "a boolean", 'n': "null"}
	return &fieldError{field, fmt.Errorf("expected %s, found %s", want, cmp.Or(kinds[text[0]], "a number"))}
}

func decodeValue(field string, text []byte, v reflect.Value) error {
	switch into := v.Addr().Interface().(type) {
	case *json.RawMessage:
		*into = text
		return nil
	case *[]byte:
		return decodeBytes(field, text, into)
	case *any:
		decoder := json.NewDecoder(bytes.NewReader(text))
		decoder.UseNumber()
		return decoder.Decode(into)
	case *policy.Limits:
		return decodeLimits(field, text, into)
	case *protocol.Name:
		if string(text) == `""` {
			return &fieldError{field, errors.New("the name is empty")}
		}
	case json.Unmarshaler:
		if err := into.UnmarshalJSON(text); err != nil {
			return &fieldError{field, err}
		}
		return nil
	}
	switch v.Kind() {
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		return decodeValue(field, text, v.Elem())
	case reflect.Struct:
		fields := fieldsOf(v.Type())
		return decodeObject(field, text, fields, func(name string, value []byte) error {
			member := v.FieldByIndex(fields[name])
			if isNull(value) && member.Type() != reflect.TypeFor[json.RawMessage]() {
				return nil
			}
			return decodeValue(within(field, name), value, member)
		})
	case reflect.Map:
		return decodeMap(field, text, v)
	case reflect.Slice:
		return decodeList(field, text, v)
	}
	return decodeScalar(field, text, v)
}

func within(field, name string) string {
	if field == "" {
		return name
	}
	return field + "." + name
}

// decodeObject passes on each member of an object whose keys must be among those of known.
func decodeObject[T any](field string, text []byte, known map[string]T, member func(name string, value []byte) error) error {
	if text[0] != '{' {
		return mismatch(field, "an object", text)
	}
	seen := make([]string, 0, 16)
	for name, value := range bridge.Members(text) {
		if _, ok := known[name]; !ok {
			return &fieldError{field, unknownKey(name, slices.Sorted(maps.Keys(known)))}
		}
		if slices.Contains(seen, name) {
			return &fieldError{within(field, name), errors.New("it is given twice")}
		}
		seen = append(seen, name)
		if err := member(name, value); err != nil {
			return err
		}
	}
	return nil
}

func unknownKey(name string, known []string) error {
	name = name[:min(len(name), 64)]
	for _, candidate := range known {
		typed, meant := strings.ToLower(name), strings.ToLower(candidate)
		if levenshtein.ComputeDistance(typed, meant) <= min(2, len(meant)/3) {
			return fmt.Errorf("unknown option %q; did you mean %q?", name, candidate)
		}
	}
	return fmt.Errorf("unknown option %q; the options here are %s", name, cmp.Or(strings.Join(known, ", "), "none"))
}

var structFields sync.Map // by type, what fieldsOf gave

// fieldsOf gives the place of each of a struct's keys, with those of the structs that it embeds.
func fieldsOf(t reflect.Type) map[string][]int {
	if known, ok := structFields.Load(t); ok {
		return known.(map[string][]int)
	}
	fields := map[string][]int{}
	for f := range t.Fields() {
		switch name, _, _ := strings.Cut(f.Tag.Get("json"), ","); {
		case f.Anonymous && name == "":
			for name, index := range fieldsOf(f.Type) {
				if fields[name] == nil {
					fields[name] = slices.Concat(f.Index, index)
				}
			}
		case f.IsExported() && name != "-":
			fields[cmp.Or(name, f.Name)] = f.Index
		}
	}
	structFields.Store(t, fields)
	return fields
}

// limitKeys has each key of a policy's limits.
var limitKeys = sync.OnceValue(func() map[string][]byte {
	every, _ := policy.Default().Limits.MarshalJSON()
	return maps.Collect(bridge.Members(every))
})

// decodeLimits has limits read one key at a time, since they match keys loosely and do not say which is at fault.
func decodeLimits(field string, text []byte, limits *policy.Limits) error {
	return decodeObject(field, text, limitKeys(), func(name string, value []byte) error {
		if bytes.ContainsAny(value[:1], "{[tf") {
			return mismatch(within(field, name), `an amount, or "unlimited"`, value)
		}
		if err := limits.UnmarshalJSON(fmt.Appendf(nil, "{%q:%s}", name, value)); err != nil {
			return &fieldError{within(field, name), errors.Unwrap(err)}
		}
		return nil
	})
}

func decodeMap(field string, text []byte, v reflect.Value) error {
	if text[0] != '{' {
		return mismatch(field, "an object", text)
	}
	if v.IsNil() {
		v.Set(reflect.MakeMap(v.Type()))
	}
	for name, value := range bridge.Members(text) {
		element := reflect.New(v.Type().Elem()).Elem()
		if err := decodeValue(within(field, name[:min(len(name), 64)]), value, element); err != nil {
			return err
		}
		v.SetMapIndex(reflect.ValueOf(name).Convert(v.Type().Key()), element)
	}
	return nil
}

func decodeList(field string, text []byte, v reflect.Value) error {
	if text[0] != '[' {
		return mismatch(field, "a list", text)
	}
	var elements []json.RawMessage
	if err := json.Unmarshal(text, &elements); err != nil {
		return err
	}
	v.Set(reflect.MakeSlice(v.Type(), len(elements), len(elements)))
	for i, element := range elements {
		if err := decodeValue(field+"["+strconv.Itoa(i)+"]", element, v.Index(i)); err != nil {
			return err
		}
	}
	return nil
}

func decodeBytes(field string, text []byte, into *[]byte) (err error) {
	if text[0] != '"' {
		return mismatch(field, "a string in base64", text)
	}
	encoded := text[1 : len(text)-1]
	if bytes.IndexByte(encoded, '\\') >= 0 { // some encoders escape a slash
		encoded = []byte(bridge.Text(text))
	}
	if *into, err = base64.StdEncoding.AppendDecode([]byte{}, encoded); err != nil {
		return &fieldError{field, err}
	}
	return nil
}

func decodeScalar(field string, text []byte, v reflect.Value) error {
	switch {
	case v.Kind() == reflect.String && text[0] == '"':
		v.SetString(bridge.Text(text))
	case v.Kind() == reflect.String:
		return mismatch(field, "a string", text)
	case v.Kind() == reflect.Bool && (text[0] == 't' || text[0] == 'f'):
		v.SetBool(text[0] == 't')
	case v.Kind() == reflect.Bool:
		return mismatch(field, "true or false", text)
	case bytes.ContainsAny(text[:1], `{["tfn`):
		return mismatch(field, "a number", text)
	case json.Unmarshal(text, v.Addr().Interface()) != nil:
		// Python writes a whole number that came from a division as 4.0.
		n, _ := strconv.ParseFloat(string(text), 64)
		if !v.CanInt() || n != math.Trunc(n) || math.Abs(n) > 1<<53 || v.OverflowInt(int64(n)) {
			return &fieldError{field, fmt.Errorf("%.40s is not a whole number, or is out of range", text)}
		}
		v.SetInt(int64(n))
	}
	return nil
}
