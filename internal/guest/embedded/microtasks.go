//go:build (linux || darwin || windows) && (amd64 || arm64)

package embedded

import (
	"modernc.org/libc"
	qjs "modernc.org/libquickjs"
)

func (e *engine) runMicrotasks(_, _ value) value {
	for {
		switch status := qjs.XJS_ExecutePendingJob(e.tls, e.rt, e.scratch); {
		case status < 0:
			return exception
		case status == 0:
			return undefined
		}
	}
}

// handledLate holds the promises that got a handler after they were reported to have none.
var handledLate []value

func trackLateHandlers(tls *libc.TLS, ctx uintptr, promise, reason value, handled int32, opaque uintptr) {
	if _, unreported := current.rejected[pointer(promise)]; handled != 0 && !unreported {
		handledLate = append(handledLate, qjs.XDupValue(tls, ctx, promise))
	}
	trackRejection(tls, ctx, promise, reason, handled, opaque)
}

// nextRejection is the member of Natives of that name.
func (e *engine) nextRejection(_, _ value) value {
	if len(handledLate) > 0 {
		promise := handledLate[0]
		handledLate = handledLate[1:]
		return e.newRejection(promise, e.newBool(true))
	}
	var oldest rejection
	for _, r := range e.rejected {
		if oldest.order == 0 || r.order < oldest.order {
			oldest = r
		}
	}
	if oldest.order == 0 {
		return undefined
	}
	delete(e.rejected, pointer(oldest.promise))
	qjs.XJS_SetHostPromiseRejectionTracker(e.tls, e.rt, address(trackLateHandlers), 0)
	return e.newRejection(oldest.promise, e.newBool(false))
}

// newRejection takes over the reference to promise.
func (e *engine) newRejection(promise, handled value) value {
	object := qjs.XJS_NewObject(e.tls, e.ctx)
	e.set(object, "reason", qjs.XJS_PromiseResult(e.tls, e.ctx, promise))
	e.set(object, "promise", promise)
	e.set(object, "handled", handled)
	return object
}
