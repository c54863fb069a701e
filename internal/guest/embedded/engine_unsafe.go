//go:build (linux || darwin || windows) && (amd64 || arm64)

package embedded

import (
	"errors"
	"math"
	"runtime"
	"slices"
	"unsafe"

	"modernc.org/libc"
	qjs "modernc.org/libquickjs"
)

// A value is a reference-counted JavaScript value. A function that returns one
// gives its caller a reference; arguments are only borrowed.
type value = qjs.TJSValue

var (
	undefined = value{Ftag: qjs.EJS_TAG_UNDEFINED}
	exception = value{Ftag: qjs.EJS_TAG_EXCEPTION}
)

func isException(v value) bool { return v.Ftag == qjs.EJS_TAG_EXCEPTION }

// A native is a Go function that JavaScript can call with up to two arguments.
type native struct {
	name string
	call func(a, b value) value
}

// An engine is the process's one QuickJS runtime. It is never freed.
type engine struct {
	tls     *libc.TLS
	rt, ctx uintptr
	scratch uintptr // C memory for out-parameters and arguments

	functions   []native
	outOfMemory func() // called when the heap is full; must not return
	allocator   qjs.TJSMallocFunctions

	rejected   map[uintptr]rejection // the rejected promises that have no handler, by address
	rejections int

	builtins
}

type rejection struct {
	promise value
	order   int
}

// current lets the engine's callbacks, which can't be closures, find it.
var current *engine

// newEngine starts QuickJS with at most heap bytes, if that isn't zero, and
// with a stack of so many slots.
func newEngine(heap, slots uint64) *engine {
	e := &engine{tls: libc.NewTLS(), rejected: map[uintptr]rejection{}}
	current = e
	e.scratch = libc.Xmalloc(e.tls, 64)
	e.rt = qjs.XJS_NewRuntime(e.tls)
	e.ctx = qjs.XJS_NewContext(e.tls, e.rt)
	qjs.XJS_SetMaxStackSize(e.tls, e.rt, slots)
	qjs.XJS_SetHostPromiseRejectionTracker(e.tls, e.rt, address(trackRejection), 0)
	if heap > 0 {
		qjs.XJS_SetMemoryLimit(e.tls, e.rt, heap)
	}
	// QuickJS throws when an allocation fails, but has no memory left to say
	// why, and a script could catch it. So the failure is met at its source.
	allocator := &at[qjs.TJSRuntime](e.rt).Fmalloc_ctx.Fmf
	e.allocator = *allocator
	allocator.Fjs_malloc, allocator.Fjs_realloc = address(checkedMalloc), address(checkedRealloc)
	return e
}

// at views C memory, which Go's collector neither moves nor frees.
func at[T any](p uintptr) *T { return *(**T)(unsafe.Pointer(&p)) }

// address returns a top-level function as the translated C code calls it.
func address[F any](f F) uintptr { return *(*uintptr)(unsafe.Pointer(&f)) }

// function is the inverse of address.
func function[F any](p uintptr) F { return *(*F)(unsafe.Pointer(&p)) }

// pointer returns the address of the object that v refers to.
func pointer(v value) uintptr { return *(*uintptr)(unsafe.Pointer(&v)) }

func checkedMalloc(tls *libc.TLS, state uintptr, size uint64) uintptr {
	p := function[func(*libc.TLS, uintptr, uint64) uintptr](current.allocator.Fjs_malloc)(tls, state, size)
	if p == 0 && size > 0 {
		current.outOfMemory()
	}
	return p
}

func checkedRealloc(tls *libc.TLS, state, old uintptr, size uint64) uintptr {
	p := function[func(*libc.TLS, uintptr, uintptr, uint64) uintptr](current.allocator.Fjs_realloc)(tls, state, old, size)
	if p == 0 && size > 0 {
		current.outOfMemory()
	}
	return p
}

func trackRejection(tls *libc.TLS, ctx uintptr, promise, _ value, handled int32, _ uintptr) {
	e, key := current, pointer(promise)
	if r, known := e.rejected[key]; handled != 0 && known {
		delete(e.rejected, key)
		e.free(r.promise)
	} else if handled == 0 && !known {
		e.rejections++
		e.rejected[key] = rejection{qjs.XDupValue(tls, ctx, promise), e.rejections}
	}
}

func callNative(_ *libc.TLS, _ uintptr, _ value, _ int32, argv uintptr, index int32) value {
	args := at[[2]value](argv) // QuickJS pads them to the function's length
	return current.functions[index].call(args[0], args[1])
}

// withC calls f with a copy of s in C memory that ends in NUL.
func (e *engine) withC(s string, f func(p uintptr) value) value {
	p, err := libc.CString(s)
	if err != nil {
		e.outOfMemory()
	}
	defer libc.Xfree(e.tls, p)
	return f(p)
}

func (e *engine) free(v value) { qjs.XFreeValue(e.tls, e.ctx, v) }

func (e *engine) newString(s string) value {
	return e.withC(s, func(p uintptr) value { return qjs.XJS_NewStringLen(e.tls, e.ctx, p, uint64(len(s))) })
}

func (e *engine) newBool(b bool) value {
	v := value{Ftag: qjs.EJS_TAG_BOOL}
	*(*bool)(unsafe.Pointer(&v)) = b
	return v
}

func (e *engine) newNumber(n float64) value {
	if small := int32(n); float64(small) == n && (small != 0 || !math.Signbit(n)) {
		return qjs.XNewInt32(e.tls, e.ctx, small) // which the engine is much quicker with
	}
	v := value{Ftag: qjs.EJS_TAG_FLOAT64}
	*(*float64)(unsafe.Pointer(&v)) = n
	return v
}

// newBuffer returns an ArrayBuffer with a copy of data.
func (e *engine) newBuffer(data string) value {
	return e.withC(data, func(p uintptr) value { return qjs.XJS_NewArrayBufferCopy(e.tls, e.ctx, p, uint64(len(data))) })
}

// string converts v. A lone surrogate comes out as three bytes that aren't UTF-8.
func (e *engine) string(v value) string {
	p := qjs.XJS_ToCStringLen2(e.tls, e.ctx, e.scratch, v, 0)
	if p == 0 {
		e.dropException()
		return ""
	}
	defer qjs.XJS_FreeCString(e.tls, e.ctx, p)
	return string(unsafe.Slice(at[byte](p), *at[uint64](e.scratch)))
}

func (e *engine) number(v value) float64 {
	if qjs.XJS_ToFloat64(e.tls, e.ctx, e.scratch, v) < 0 {
		e.dropException()
		return math.NaN()
	}
	return *at[float64](e.scratch)
}

// bytes views an ArrayBuffer's memory, until JavaScript next runs.
func (e *engine) bytes(buffer value) []byte {
	p := qjs.XJS_GetArrayBuffer(e.tls, e.ctx, e.scratch, buffer)
	if p == 0 {
		e.dropException()
		return nil
	}
	return unsafe.Slice(at[byte](p), *at[uint64](e.scratch))
}

func (e *engine) dropException() { e.free(qjs.XJS_GetException(e.tls, e.ctx)) }

func (e *engine) get(object value, name string) value {
	return e.withC(name, func(p uintptr) value { return qjs.XJS_GetPropertyStr(e.tls, e.ctx, object, p) })
}

// set gives an object a property, and takes over the reference to v. It runs no setter.
func (e *engine) set(object value, name string, v value) {
	e.defineAs(object, name, v, qjs.MJS_PROP_C_W_E)
}

// define is set, for a property that is not enumerable.
func (e *engine) define(object value, name string, v value) {
	e.defineAs(object, name, v, qjs.MJS_PROP_CONFIGURABLE|qjs.MJS_PROP_WRITABLE)
}

func (e *engine) defineAs(object value, name string, v value, flags int32) {
	e.withC(name, func(p uintptr) value {
		qjs.XJS_DefinePropertyValueStr(e.tls, e.ctx, object, p, v, flags)
		return undefined
	})
}

// newFunction returns a function that calls the Go function at an address, with at least so many arguments and an index.
func (e *engine) newFunction(call uintptr, name string, arguments, index int) value {
	return e.withC(name, func(p uintptr) value {
		return qjs.XJS_NewCFunction2(e.tls, e.ctx, call, p, int32(arguments), qjs.EJS_CFUNC_generic_magic, int32(index))
	})
}

// caught takes the pending exception.
func (e *engine) caught() error {
	thrown := qjs.XJS_GetException(e.tls, e.ctx)
	defer e.free(thrown)
	return errors.New(e.string(thrown))
}

func (e *engine) eval(code, file string, flags int32) value {
	return e.withC(code, func(c uintptr) value {
		return e.withC(file, func(f uintptr) value { return qjs.XJS_Eval(e.tls, e.ctx, c, uint64(len(code)), f, flags) })
	})
}

func (e *engine) evalScript(code, file string) value {
	return e.eval(code, file, qjs.MJS_EVAL_TYPE_GLOBAL)
}

// bytecode compiles a script, without keeping its source.
func (e *engine) bytecode(code, file string) ([]byte, error) {
	qjs.XJS_SetStripInfo(e.tls, e.rt, qjs.MJS_STRIP_SOURCE)
	defer qjs.XJS_SetStripInfo(e.tls, e.rt, 0)
	script := e.eval(code, file, qjs.MJS_EVAL_TYPE_GLOBAL|qjs.MJS_EVAL_FLAG_COMPILE_ONLY)
	if isException(script) {
		return nil, e.caught()
	}
	defer e.free(script)
	return e.appendBytecode(nil, script)
}

// appendBytecode adds the bytecode of a script that has been compiled to data, and leaves room for a little more.
func (e *engine) appendBytecode(data []byte, script value) ([]byte, error) {
	p := qjs.XJS_WriteObject(e.tls, e.ctx, e.scratch, script, qjs.MJS_WRITE_OBJ_BYTECODE)
	if p == 0 {
		return nil, e.caught()
	}
	defer qjs.Xjs_free(e.tls, e.ctx, p)
	bytecode := unsafe.Slice(at[byte](p), *at[uint64](e.scratch))
	return append(slices.Grow(data, len(bytecode)+64), bytecode...), nil
}

// evalBytecode runs what bytecode gave. QuickJS doesn't verify it.
func (e *engine) evalBytecode(code []byte) value {
	var pinner runtime.Pinner // the engine copies what it keeps
	defer pinner.Unpin()
	start := unsafe.SliceData(code)
	pinner.Pin(start)
	script := qjs.XJS_ReadObject(e.tls, e.ctx, uintptr(unsafe.Pointer(start)), uint64(len(code)), qjs.MJS_READ_OBJ_BYTECODE)
	if isException(script) {
		return script
	}
	return qjs.XJS_EvalFunction(e.tls, e.ctx, script)
}

// evalModule starts a module that imports nothing. It returns an object with
// the module's namespace, and the promise of its end; or undefined, having run
// nothing, if the code doesn't parse.
func (e *engine) evalModule(code, file string) value {
	module := e.eval(code, file, qjs.MJS_EVAL_TYPE_MODULE|qjs.MJS_EVAL_FLAG_COMPILE_ONLY)
	if isException(module) {
		e.dropException()
		return undefined
	}
	done := qjs.XJS_EvalFunction(e.tls, e.ctx, module)
	if isException(done) {
		return done
	}
	started := qjs.XJS_NewObject(e.tls, e.ctx)
	e.set(started, "done", done)
	e.set(started, "exports", qjs.XJS_GetModuleNamespace(e.tls, e.ctx, pointer(module)))
	return started
}

// start calls main with an object that holds natives, and returns what it threw.
func (e *engine) start(main value, natives []native) error {
	e.functions = natives
	object := qjs.XJS_NewObject(e.tls, e.ctx)
	for i, n := range natives {
		e.set(object, n.name, e.newFunction(address(callNative), n.name, 2, i))
	}
	argv := libc.Xmalloc(e.tls, uint64(unsafe.Sizeof(object)))
	*at[value](argv) = object
	qjs.XJS_Call(e.tls, e.ctx, main, undefined, 1, argv)
	return e.caught()
}
