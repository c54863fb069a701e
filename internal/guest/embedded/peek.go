//go:build (linux || darwin || windows) && (amd64 || arm64)

package embedded

import qjs "modernc.org/libquickjs"

// peek tells what the language hides and util.inspect shows: that a value is a proxy, or how a promise stands.
func (e *engine) peek(v, _ value) value {
	switch qjs.XJS_GetClassID(e.tls, v) {
	case qjs.EJS_CLASS_PROXY:
		return e.newString("proxy")
	case qjs.EJS_CLASS_PROMISE:
		promise := qjs.XJS_NewObject(e.tls, e.ctx)
		state := qjs.XJS_PromiseState(e.tls, e.ctx, v)
		e.set(promise, "pending", e.newBool(state == qjs.EJS_PROMISE_PENDING))
		e.set(promise, "rejected", e.newBool(state == qjs.EJS_PROMISE_REJECTED))
		e.set(promise, "result", qjs.XJS_PromiseResult(e.tls, e.ctx, v))
		return promise
	}
	return undefined
}

// callerFile names the file whose code called the calling function, perhaps by way of the engine's own functions.
func (e *engine) callerFile(_, _ value) value {
	const nearest, furthest = 2, 10 // level 0 is this function, and 1 the one that asks
	for level := int32(nearest); level <= furthest; level++ {
		if file := qjs.XJS_GetScriptOrModuleName(e.tls, e.ctx, level); file != qjs.MJS_ATOM_NULL {
			defer qjs.XJS_FreeAtom(e.tls, e.ctx, file)
			return qjs.XJS_AtomToString(e.tls, e.ctx, file)
		}
	}
	return e.newString("")
}
