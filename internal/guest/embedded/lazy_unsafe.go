//go:build (linux || darwin || windows) && (amd64 || arm64)

package embedded

import (
	"strings"
	"unsafe"

	"modernc.org/libc"
	qjs "modernc.org/libquickjs"
)

// A lazyProperty gets its value when it is first read. Every boot defines about a hundred, which Go does much
// sooner than JavaScript.
type lazyProperty struct {
	target, load value
	file, name   string
	atom         qjs.TJSAtom
}

var lazyProperties []lazyProperty

// defineLazily is the member of Natives of that name.
func (e *engine) defineLazily(target, options value) value {
	names, load := e.get(options, "names"), e.get(options, "load")
	defer e.free(names)
	p := lazyProperty{target: qjs.XDupValue(e.tls, e.ctx, target), load: load}
	if lazyProperties == nil {
		lazyProperties = make([]lazyProperty, 0, 128)
	}
	for word := range strings.FieldsSeq(e.string(names)) {
		if file, ok := strings.CutSuffix(word, ":"); ok {
			p.file = file
			continue
		}
		p.name = word
		e.withC(word, func(name uintptr) value {
			p.atom = qjs.XJS_NewAtomLen(e.tls, e.ctx, name, uint64(len(word)))
			access := qjs.XJS_NewCFunction2(e.tls, e.ctx, address(accessLazily), name, 0, qjs.EJS_CFUNC_generic_magic, int32(len(lazyProperties)))
			qjs.XJS_DefinePropertyGetSet(e.tls, e.ctx, target, p.atom, access, qjs.XDupValue(e.tls, e.ctx, access), qjs.MJS_PROP_CONFIGURABLE)
			return undefined
		})
		lazyProperties = append(lazyProperties, p)
	}
	return undefined
}

// accessLazily is both the getter and the setter of a lazyProperty, and makes it an ordinary one.
func accessLazily(_ *libc.TLS, _ uintptr, this value, argc int32, argv uintptr, index int32) value {
	e, p := current, lazyProperties[index]
	define := func(object, v value, flags int32) bool {
		flags |= qjs.MJS_PROP_CONFIGURABLE | qjs.MJS_PROP_WRITABLE
		return qjs.XJS_DefinePropertyValue(e.tls, e.ctx, object, p.atom, qjs.XDupValue(e.tls, e.ctx, v), flags) >= 0
	}
	if argc == 0 {
		loaded := e.call(p.load, e.newString(p.file), e.newString(p.name))
		if !isException(loaded) {
			define(p.target, loaded, 0) // a frozen target keeps its getter
		}
		return loaded
	}
	var flags int32
	if pointer(this) != pointer(p.target) { // an heir gets a property of its own
		flags = qjs.MJS_PROP_ENUMERABLE
	}
	if !define(this, *at[value](argv), flags) {
		return exception
	}
	return undefined
}

// call calls a function, and takes over the references to its arguments.
func (e *engine) call(f, a, b value) value {
	defer e.free(a)
	defer e.free(b)
	argv := libc.Xmalloc(e.tls, uint64(2*unsafe.Sizeof(a))) // the function may use scratch
	if argv == 0 {
		e.outOfMemory()
	}
	defer libc.Xfree(e.tls, argv)
	*at[[2]value](argv) = [2]value{a, b}
	return qjs.XJS_Call(e.tls, e.ctx, f, undefined, 2, argv)
}
