package jsonsize

import (
	"cmp"
	"encoding"
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"sync"
)

// encodesItself leaves a pointer to be judged by what it points to.
func encodesItself(t reflect.Type) bool {
	if t.Kind() == reflect.Interface {
		return marshals(t)
	}
	return (t.PkgPath() != "" || t.Kind() == reflect.Struct) && marshals(reflect.PointerTo(t)) // no other has methods
}

func marshals(t reflect.Type) bool {
	return t.Implements(reflect.TypeFor[json.Marshaler]()) || t.Implements(reflect.TypeFor[encoding.TextMarshaler]())
}

// field is a member of a struct's JSON.
type field struct {
	name     string
	index    []int
	optional bool
}

// omitted says whether the encoder may leave the field out.
func (f field) omitted(v reflect.Value) bool {
	if !f.optional {
		return false
	}
	switch v.Kind() {
	case reflect.Slice, reflect.Map, reflect.Array:
		return v.Len() == 0 || v.IsZero()
	default:
		return v.IsZero()
	}
}

var fields sync.Map // of []field, by reflect.Type

// fieldsOf gives the fields of a struct that are surely encoded. Where two have one name it gives neither,
// rather than repeat the encoder's rules for choosing.
func fieldsOf(t reflect.Type) []field {
	if known, ok := fields.Load(t); ok {
		return known.([]field)
	}
	all, named := flatten(t, nil, nil), map[string]int{}
	for _, f := range all {
		named[f.name]++
	}
	all = slices.DeleteFunc(all, func(f field) bool { return named[f.name] > 1 || f.index == nil })
	fields.Store(t, all)
	return all
}

// flatten lists the fields of t and of the structs that it embeds. One without an index only holds its name.
func flatten(t reflect.Type, index []int, within []reflect.Type) (all []field) {
	if slices.Contains(within, t) {
		return nil
	}
	for f := range t.Fields() {
		tag, inner := f.Tag.Get("json"), f.Type
		if inner.Kind() == reflect.Pointer {
			inner = inner.Elem()
		}
		name, options, _ := strings.Cut(tag, ",")
		embedded, at := f.Anonymous && inner.Kind() == reflect.Struct, slices.Concat(index, f.Index)
		switch {
		case tag == "-" || !f.IsExported() && !embedded:
		case strings.ContainsFunc(name, unusual): // the encoder may go by the tag, or pass it over
			all = append(all, field{name: name}, field{name: f.Name})
		case embedded && name == "":
			all = append(all, flatten(inner, at, append(within, t))...)
		default:
			if strings.Contains(options, "omitzero") && decidesOnZero(f.Type) {
				at = nil
			}
			all = append(all, field{cmp.Or(name, f.Name), at, strings.Contains(options, "omit")})
		}
	}
	return all
}

func unusual(r rune) bool { return r < ' ' || r > '~' || strings.ContainsRune("\"'`\\", r) }

func decidesOnZero(t reflect.Type) bool {
	zeroer := reflect.TypeFor[interface{ IsZero() bool }]()
	return t.Implements(zeroer) || reflect.PointerTo(t).Implements(zeroer)
}
