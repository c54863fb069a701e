//go:build (linux || darwin || windows) && (amd64 || arm64)

package embedded

import (
	"errors"
	"fmt"
	"reflect"
	"unsafe"

	"modernc.org/libc"
	qjs "modernc.org/libquickjs"

	"github.com/hutch-sandbox/hutch/internal/guest/builtin"
)

// builtins is what an engine holds of package builtin.
type builtins struct {
	sets        map[string]value
	bound       []reflect.Value
	handleClass qjs.TJSClassID
	handles     map[uintptr]reflect.Value
	lastHandle  uintptr
}

// builtin returns an object with a set of package builtin's functions.
func (e *engine) builtin(name string) value {
	if object, known := e.sets[name]; known {
		return qjs.XDupValue(e.tls, e.ctx, object)
	}
	functions, err := builtin.Find(name)
	if err != nil {
		return e.throw(err)
	}
	object := qjs.XJS_NewObject(e.tls, e.ctx)
	for name, f := range functions {
		bound := reflect.ValueOf(f)
		e.set(object, name, e.newFunction(address(callBuiltin), name, bound.Type().NumIn(), len(e.bound)))
		e.bound = append(e.bound, bound)
	}
	if e.sets == nil {
		e.sets = map[string]value{}
	}
	e.sets[name] = qjs.XDupValue(e.tls, e.ctx, object)
	return object
}

func callBuiltin(_ *libc.TLS, _ uintptr, _ value, _ int32, argv uintptr, index int32) (result value) {
	e := current
	defer func() {
		if p := recover(); p != nil {
			result = e.throw(fmt.Errorf("%v", p))
		}
	}()
	f := e.bound[index]
	in := make([]reflect.Value, f.Type().NumIn())
	var views views
	defer views.release(e)
	for i := range in {
		in[i] = reflect.New(f.Type().In(i)).Elem()
		if err := e.toGo(*at[value](argv + uintptr(i)*unsafe.Sizeof(undefined)), in[i], &views); err != nil {
			return e.throw(err)
		}
	}
	views.open(e)

	out := f.Call(in)
	if last := len(out) - 1; last >= 0 && out[last].Type() == reflect.TypeFor[error]() {
		if !out[last].IsNil() {
			return e.throw(out[last].Interface().(error))
		}
		out = out[:last]
	}
	if len(out) == 0 {
		return undefined
	}
	return e.fromGo(out[0])
}

// errPending stands for an exception that JavaScript has already thrown.
var errPending = errors.New("an exception is pending")

// throw makes err the pending exception.
func (e *engine) throw(err error) value {
	if errors.Is(err, errPending) {
		return exception
	}
	described, ok := errors.AsType[*builtin.Error](err)
	if !ok {
		described = &builtin.Error{}
	}
	thrown := e.newError(described.Name)
	e.define(thrown, "message", e.newString(err.Error()))
	if described.Code != "" {
		e.set(thrown, "code", e.newString(described.Code))
	}
	return qjs.XJS_Throw(e.tls, e.ctx, thrown)
}

func (e *engine) newError(name string) value {
	throwers := map[string]func(*libc.TLS, uintptr, uintptr, uintptr) value{
		"TypeError": qjs.XJS_ThrowTypeError, "RangeError": qjs.XJS_ThrowRangeError, "SyntaxError": qjs.XJS_ThrowSyntaxError,
	}
	if throw, ok := throwers[name]; ok { // the one way to the class that a script can't replace
		e.withC("", func(format uintptr) value { return throw(e.tls, e.ctx, format, 0) })
		return qjs.XJS_GetException(e.tls, e.ctx)
	}
	thrown := qjs.XJS_NewError(e.tls, e.ctx)
	if name != "" {
		e.define(thrown, "name", e.newString(name))
	}
	return thrown
}

// newHandle returns an object that keeps v for as long as it lives.
func (e *engine) newHandle(v reflect.Value) value {
	if e.handles == nil {
		e.handles = map[uintptr]reflect.Value{}
		*at[qjs.TJSClassID](e.scratch) = 0
		e.handleClass = qjs.XJS_NewClassID(e.tls, e.scratch)
		e.withC("Handle", func(name uintptr) value {
			*at[qjs.TJSClassDef](e.scratch) = qjs.TJSClassDef{Fclass_name: name, Ffinalizer: address(dropHandle)}
			qjs.XJS_NewClass(e.tls, e.rt, e.handleClass, e.scratch)
			return undefined
		})
	}
	e.lastHandle++
	e.handles[e.lastHandle] = v
	handle := qjs.XJS_NewObjectClass(e.tls, e.ctx, int32(e.handleClass))
	qjs.XJS_SetOpaque(e.tls, handle, e.lastHandle)
	return handle
}

func dropHandle(tls *libc.TLS, _ uintptr, handle value) {
	delete(current.handles, qjs.XJS_GetOpaque(tls, handle, current.handleClass))
}

// held returns what a handle keeps, and the zero Value for anything else.
func (e *engine) held(handle value) reflect.Value {
	if e.handles == nil {
		return reflect.Value{}
	}
	return e.handles[qjs.XJS_GetOpaque(e.tls, handle, e.handleClass)]
}

// view returns the memory of an ArrayBuffer or of a view of one, until JavaScript next runs. It runs none itself.
// What is detached or out of bounds has no bytes.
func (e *engine) view(v value) []byte {
	if qjs.XJS_GetClassID(e.tls, v) < qjs.EJS_CLASS_UINT8C_ARRAY {
		return e.bytes(v)
	}
	typed := at[qjs.TJSTypedArray](*(*uintptr)(unsafe.Pointer(&at[qjs.TJSObject](pointer(v)).Fu)))
	buffer := value{Ftag: qjs.EJS_TAG_OBJECT}
	*(*uintptr)(unsafe.Pointer(&buffer)) = typed.Fbuffer
	all, start := e.bytes(buffer), int(typed.Foffset)
	end := start + int(typed.Flength)
	if typed.Ftrack_rab != 0 {
		end = len(all)
	}
	if start > end || end > len(all) {
		return nil
	}
	return all[start:end:end]
}

func (e *engine) isBinary(v value) bool {
	class := qjs.XJS_GetClassID(e.tls, v)
	return class >= qjs.EJS_CLASS_ARRAY_BUFFER && class <= qjs.EJS_CLASS_DATAVIEW
}

// newBytes returns a Uint8Array with a copy of data.
func (e *engine) newBytes(data []byte) value {
	buffer := qjs.XJS_NewArrayBufferCopy(e.tls, e.ctx, 0, uint64(len(data))) // of zeros
	if isException(buffer) {
		return buffer
	}
	defer e.free(buffer)
	copy(e.bytes(buffer), data)
	*at[[3]value](e.scratch) = [3]value{buffer, undefined, undefined}
	return qjs.XJS_NewTypedArray(e.tls, e.ctx, 3, e.scratch, qjs.EJS_TYPED_ARRAY_UINT8)
}
