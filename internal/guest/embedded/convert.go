//go:build (linux || darwin || windows) && (amd64 || arm64)

package embedded

import (
	"cmp"
	"iter"
	"math"
	"reflect"
	"strings"

	qjs "modernc.org/libquickjs"

	"github.com/hutch-sandbox/hutch/internal/guest/builtin"
)

// maxElements bounds an array that is given to Go. A sparse one costs JavaScript nothing, whatever its length.
const maxElements = 1 << 24

// views holds the binary arguments of a call. Their memory is looked at only when all the others have been
// converted, since a getter could free it.
type views []struct {
	from value
	to   reflect.Value
}

func (all views) open(e *engine) {
	for _, v := range all {
		if data := e.view(v.from); data != nil {
			v.to.SetBytes(data)
		} else {
			v.to.SetBytes([]byte{})
		}
	}
}

func (all *views) release(e *engine) {
	for _, v := range *all {
		e.free(v.from)
	}
}

// toGo converts a value as package builtin says.
func (e *engine) toGo(from value, to reflect.Value, binary *views) error {
	switch {
	case isException(from):
		return errPending
	case from.Ftag == qjs.EJS_TAG_UNDEFINED || from.Ftag == qjs.EJS_TAG_NULL:
		return nil
	case to.CanInt(), to.CanUint():
		return setInteger(to, e.number(from))
	}
	switch to.Kind() {
	case reflect.Bool:
		to.SetBool(qjs.XJS_ToBool(e.tls, e.ctx, from) > 0)
	case reflect.Float64:
		to.SetFloat(e.number(from))
	case reflect.String:
		to.SetString(e.string(from))
	case reflect.Slice:
		if to.Type().Elem().Kind() != reflect.Uint8 {
			return e.toSlice(from, to, binary)
		}
		if !e.isBinary(from) {
			return builtin.Errorf("TypeError", "The argument must be an ArrayBuffer or a view of one")
		}
		*binary = append(*binary, views{{qjs.XDupValue(e.tls, e.ctx, from), to}}...)
	case reflect.Struct:
		for name, field := range fields(to, false) {
			if err := e.takeToGo(e.get(from, name), field, binary); err != nil {
				return err
			}
		}
	default:
		held := e.held(from)
		if !held.IsValid() || !held.Type().AssignableTo(to.Type()) {
			return builtin.Errorf("TypeError", "Illegal invocation")
		}
		to.Set(held)
	}
	return nil
}

// takeToGo is toGo, and takes over the reference to from.
func (e *engine) takeToGo(from value, to reflect.Value, binary *views) error {
	defer e.free(from)
	return e.toGo(from, to, binary)
}

func (e *engine) toSlice(from value, to reflect.Value, binary *views) error {
	var length int
	if err := e.takeToGo(e.get(from, "length"), reflect.ValueOf(&length).Elem(), binary); err != nil {
		return err
	}
	if length < 0 || length > maxElements {
		return builtin.Errorf("RangeError", "An array may have at most %d elements here", maxElements)
	}
	to.Set(reflect.MakeSlice(to.Type(), length, length))
	for i := range length {
		if err := e.takeToGo(qjs.XJS_GetPropertyUint32(e.tls, e.ctx, from, uint32(i)), to.Index(i), binary); err != nil {
			return err
		}
	}
	return nil
}

func setInteger(to reflect.Value, n float64) error {
	switch exact := math.Abs(n) <= 1<<53; {
	case exact && to.CanInt() && !to.OverflowInt(int64(n)):
		to.SetInt(int64(n))
	case exact && to.CanUint() && n >= 0 && !to.OverflowUint(uint64(n)):
		to.SetUint(uint64(n))
	default:
		return builtin.Errorf("RangeError", "%v is out of range", n)
	}
	return nil
}

// fromGo converts a value as package builtin says.
func (e *engine) fromGo(from reflect.Value) value {
	switch {
	case from.CanInt():
		return e.newNumber(float64(from.Int()))
	case from.CanUint():
		return e.newNumber(float64(from.Uint()))
	}
	switch from.Kind() {
	case reflect.Bool:
		return e.newBool(from.Bool())
	case reflect.Float64:
		return e.newNumber(from.Float())
	case reflect.String:
		return e.newString(from.String())
	case reflect.Slice:
		if from.Type().Elem().Kind() == reflect.Uint8 {
			return e.newBytes(from.Bytes())
		}
		array := qjs.XJS_NewArray(e.tls, e.ctx)
		for i := range from.Len() {
			qjs.XJS_DefinePropertyValueUint32(e.tls, e.ctx, array, uint32(i), e.fromGo(from.Index(i)), qjs.MJS_PROP_C_W_E)
		}
		return array
	case reflect.Struct:
		object := qjs.XJS_NewObject(e.tls, e.ctx)
		for name, field := range fields(from, true) {
			e.set(object, name, e.fromGo(field))
		}
		return object
	}
	if from.IsNil() {
		return undefined
	}
	return e.newHandle(reflect.ValueOf(from.Interface()))
}

// fields yields a struct's exported fields by their names in JavaScript.
func fields(v reflect.Value, omitEmpty bool) iter.Seq2[string, reflect.Value] {
	return func(yield func(string, reflect.Value) bool) {
		for _, field := range reflect.VisibleFields(v.Type()) {
			name, option, _ := strings.Cut(field.Tag.Get("json"), ",")
			value := v.FieldByIndex(field.Index)
			if !field.IsExported() || field.Anonymous || omitEmpty && option == "omitempty" && value.IsZero() {
				continue
			}
			if !yield(cmp.Or(name, field.Name), value) {
				return
			}
		}
	}
}
