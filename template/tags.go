package template

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// Apply returns config with the fields tagged `template:"templatable"` rendered, and secrets resolved
// in the fields tagged `template:"secret"`. A tag covers every string at or beneath its field, through
// structs, pointers, interfaces, slices and the values of maps. Other fields keep their braces.
//
// config is never changed: what rendering alters is copied, and the rest is shared with the result.
// A field that falls under both tags is refused, even while it is empty. An error is an [*Error], which
// names the field as encoding/json would.
func Apply[T any](config T, context any, opts Options) (T, error) {
	w := tagWalker{
		renderer: renderer{opts: opts, context: context},
		checked:  map[markedType]bool{},
		pointers: map[markedPointer]reflect.Value{},
	}
	v := reflect.ValueOf(&config).Elem()
	out, err := w.root(v, place{})
	if err != nil {
		var zero T
		return zero, err
	}
	if out.IsValid() {
		v.Set(out)
	}
	return config, nil
}

// place is where a walk through configuration has got to.
type place struct {
	path  string
	depth int
	mark  mark
}

func (p place) member(name string) place {
	if p.path != "" {
		name = "." + name
	}
	return place{p.path + name, p.depth + 1, p.mark}
}

func (p place) element(index string) place {
	return place{p.path + "[" + index + "]", p.depth + 1, p.mark}
}

func (p place) check() error {
	if p.depth > maxDepth {
		return fieldErrorf(p.path, "the configuration is nested more than %d deep", maxDepth)
	}
	return p.mark.check(p.path)
}

type markedType struct {
	reflect.Type
	mark
}

type markedPointer struct {
	markedType
	address uintptr
}

// tagWalker's methods return the zero Value for a value that stays as it is.
type tagWalker struct {
	renderer
	checked  map[markedType]bool
	pointers map[markedPointer]reflect.Value
}

// root walks a value whose type has not been checked: the configuration, or what an interface holds.
func (w *tagWalker) root(v reflect.Value, at place) (reflect.Value, error) {
	if err := w.checkType(v.Type(), at); err != nil {
		return reflect.Value{}, err
	}
	return w.walk(v, at)
}

func (w *tagWalker) checkType(t reflect.Type, at place) error {
	if err := at.mark.check(at.path); err != nil || w.checked[markedType{t, at.mark}] {
		return err
	}
	w.checked[markedType{t, at.mark}] = true
	switch t.Kind() {
	case reflect.Pointer:
		return w.checkType(t.Elem(), at)
	case reflect.Slice, reflect.Array:
		return w.checkType(t.Elem(), at.element(""))
	case reflect.Map:
		return w.checkType(t.Elem(), at.member("*"))
	case reflect.Struct:
		fields, err := structFields(t, at)
		for i := 0; err == nil && i < len(fields); i++ {
			err = w.checkType(t.FieldByIndex(fields[i].index).Type, fields[i].place)
		}
		return err
	}
	return nil
}

type structField struct {
	index []int
	place
}

// structFields lists the fields that can be set, with those of embedded structs.
func structFields(t reflect.Type, at place) ([]structField, error) {
	var fields []structField
	for f := range t.Fields() {
		name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
		if name == "-" {
			name = ""
		}
		here := at.member(cmp.Or(name, f.Name))
		tag := f.Tag.Get("template")
		for word := range strings.FieldsFuncSeq(tag, func(c rune) bool { return c == ',' || c == ' ' }) {
			switch word {
			case "templatable":
				here.mark |= templatable
			case "secret":
				here.mark |= secret
			default:
				return nil, fieldErrorf(here.path, "the tag %q is neither templatable nor secret", word)
			}
		}
		switch {
		case f.Anonymous && f.Type.Kind() == reflect.Struct:
			if name == "" {
				here.path = at.path
			}
			inner, err := structFields(f.Type, here)
			if err != nil {
				return nil, err
			}
			for _, g := range inner {
				fields = append(fields, structField{slices.Concat(f.Index, g.index), g.place})
			}
		case tag != "" && !f.IsExported():
			return nil, fieldErrorf(here.path, "a tagged field must be exported")
		case tag != "" && !mayHoldText(f.Type):
			return nil, fieldErrorf(here.path, "a tagged field must hold strings, and %s does not", f.Type)
		case f.IsExported():
			fields = append(fields, structField{f.Index, here})
		}
	}
	return fields, nil
}

func mayHoldText(t reflect.Type) bool {
	for range maxDepth { // a type may be a slice of itself
		switch t.Kind() {
		case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
			t = t.Elem()
		default:
			return t.Kind() == reflect.String || t.Kind() == reflect.Struct || t.Kind() == reflect.Interface
		}
	}
	return false
}

func (w *tagWalker) walk(v reflect.Value, at place) (out reflect.Value, err error) {
	if err := at.check(); err != nil || !mayHoldText(v.Type()) {
		return out, err
	}
	switch v.Kind() {
	case reflect.String:
		s, err := w.field(at.path, v.String(), at.mark)
		if err != nil || s == v.String() {
			return out, err
		}
		return reflect.ValueOf(s).Convert(v.Type()), nil
	case reflect.Interface:
		if !v.IsNil() {
			return w.root(v.Elem(), at)
		}
	case reflect.Pointer:
		return w.walkPointer(v, at)
	case reflect.Map:
		return w.walkMap(v, at)
	case reflect.Slice, reflect.Array:
		for i := range v.Len() {
			item, err := w.walk(v.Index(i), at.element(string(number(i))))
			if err != nil {
				return out, err
			}
			if item.IsValid() {
				out = copyOnce(out, v)
				out.Index(i).Set(item)
			}
		}
	case reflect.Struct:
		return w.walkStruct(v, at)
	}
	return out, nil
}

func (w *tagWalker) walkStruct(v reflect.Value, at place) (out reflect.Value, err error) {
	fields, err := structFields(v.Type(), at)
	for _, f := range fields {
		item, err := w.walk(v.FieldByIndex(f.index), f.place)
		if err != nil {
			return out, err
		}
		if item.IsValid() {
			out = copyOnce(out, v)
			out.FieldByIndex(f.index).Set(item)
		}
	}
	return out, err
}

// walkPointer follows each pointer once. A pointer back to an enclosing value keeps its target.
func (w *tagWalker) walkPointer(v reflect.Value, at place) (reflect.Value, error) {
	key := markedPointer{markedType{v.Type(), at.mark}, v.Pointer()}
	out, seen := w.pointers[key]
	if seen || v.IsNil() {
		return out, nil
	}
	w.pointers[key] = out
	target, err := w.walk(v.Elem(), at)
	if err != nil || !target.IsValid() {
		return out, err
	}
	out = reflect.New(v.Type().Elem())
	out.Elem().Set(target)
	w.pointers[key] = out.Convert(v.Type())
	return w.pointers[key], nil
}

func (w *tagWalker) walkMap(v reflect.Value, at place) (out reflect.Value, err error) {
	type entry struct {
		name       string
		key, value reflect.Value
	}
	var entries []entry
	for key, value := range v.Seq2() {
		entries = append(entries, entry{fmt.Sprint(key), key, value})
	}
	// In order, so that the same fault is reported each time.
	slices.SortFunc(entries, func(a, b entry) int { return strings.Compare(a.name, b.name) })
	for _, e := range entries {
		item, err := w.walk(e.value, at.member(e.name))
		if err != nil {
			return out, err
		}
		if item.IsValid() {
			out = copyOnce(out, v)
			out.SetMapIndex(e.key, item)
		}
	}
	return out, nil
}

// copyOnce returns out if it is already a copy of v, and otherwise a shallow copy that can be set.
func copyOnce(out, v reflect.Value) reflect.Value {
	if out.IsValid() {
		return out
	}
	switch v.Kind() {
	case reflect.Slice:
		out = reflect.MakeSlice(v.Type(), v.Len(), v.Len())
		reflect.Copy(out, v)
	case reflect.Map:
		out = reflect.MakeMapWithSize(v.Type(), v.Len())
		for key, value := range v.Seq2() {
			out.SetMapIndex(key, value)
		}
	default:
		out = reflect.New(v.Type()).Elem()
		out.Set(v)
	}
	return out
}
