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
