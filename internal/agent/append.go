//go:build linux

package agent

import (
	"context"
	"crypto/sha256"
	"net/http"
	"slices"
	"time"

	"github.com/hutch-sandbox/hutch/remote/wire"
)

const (
	// appendHold is how long an unfinished append keeps others out after its latest request.
	appendHold = 10 * time.Second
	// An input remembers maxAppends, so that a repeat writes nothing. Once its command has ended nothing can be
	// written, and it keeps only enough to answer those who were cut short.
	maxAppends, maxEndedAppends = 4096, 64
)

// appending is one run of bytes for the end of an input, which may take many requests. The input's lock guards it.
type appending struct {
	id        digest
	at, taken int64 // at means nothing until a byte is taken
	aborted   bool
}

// appendPart is one request of an append.
type appendPart struct {
	offset     int64 // within the append
	data       []byte
	more, last bool // other parts follow; the input ends after this one
}

func serveAppend(e *exec, r *http.Request, q *query, body []byte) (any, *refusal) {
	part := appendPart{offset: q.count("offset", 0), data: body, more: q.Get("more") == "true", last: q.Get("close") == "true"}
	if q.fault != nil {
		return nil, q.fault
	} else if q.Get("append") == "" {
		return nil, refuse(http.StatusBadRequest, "append is required: a name that no other append to this exec has")
	}
	ctx, cancel := context.WithTimeout(r.Context(), inputWait)
	defer cancel()
	if q.Get("abort") == "true" {
		return e.input.abort(ctx, q.Get("append"))
	}
	return e.input.append(ctx, q.Get("append"), part)
}

// append takes as much of part as the command reads before ctx's deadline, without the bytes that it took before.
func (in *input) append(ctx context.Context, name string, part appendPart) (wire.Appended, *refusal) {
	in.mu.Lock()
	defer in.mu.Unlock()
	this, end := in.appending(name), part.offset+int64(len(part.data))
	repeated := func() bool { return len(part.data) > 0 && end <= this.taken && (!part.last || in.ended) }
	switch {
	case !in.await(ctx, func() bool { return this.aborted || repeated() || in.free(this) }):
		return wire.Appended{}, inputBusy
	case repeated():
		return in.progress(this), nil
	case this.aborted:
		return wire.Appended{}, refuse(http.StatusConflict, "this append was aborted after %d bytes", this.taken)
	case part.offset > this.taken:
		return wire.Appended{}, refuse(http.StatusConflict, "the append has %d bytes so far, so offset %d would leave a hole", this.taken, part.offset)
	case this.taken == 0:
		this.at = in.taken
	case this.at+this.taken != in.taken:
		return wire.Appended{}, refuse(http.StatusConflict, "this append paused after %d bytes, and other input has followed them", this.taken)
	}
	in.holder = this
	n, refused := in.feed(ctx, after(part.data, this.taken-part.offset), part.last)
	this.taken += n
	in.heldUntil = time.Now().Add(appendHold)
	if refused != nil || this.aborted || this.taken == 0 || this.taken >= end && !part.more {
		in.holder = nil
		in.wake()
	}
	return in.progress(this), refused
}

// abort ends an append where it is, so that the count it gives is final, whatever is still on its way.
func (in *input) abort(ctx context.Context, name string) (wire.Appended, *refusal) {
	in.mu.Lock()
	defer in.mu.Unlock()
	this := in.appending(name)
	this.aborted = true
	if in.holder == this {
		_ = in.host.SetWriteDeadline(time.Now())
		if !in.writing { // or else the write lets go as it returns
			in.holder = nil
		}
	}
	in.wake()
	if !in.await(ctx, func() bool { return in.holder != this }) {
		return wire.Appended{}, inputBusy
	}
	return in.progress(this), nil
}

// appendOnce takes data that has neither an offset nor a name. Its sender may not look at counts, so anything
// short of all is a refusal.
func (in *input) appendOnce(ctx context.Context, data []byte, last bool) (wire.Offset, *refusal) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if !in.await(ctx, func() bool { return in.free(nil) }) {
		return wire.Offset{}, inputBusy
	}
	in.holder = nil
	n, refused := in.feed(ctx, data, last)
	switch {
	case refused != nil || n == int64(len(data)):
	case n == 0:
		refused = inputBusy
	default:
		refused = refuse(http.StatusConflict, "the command has read only %d of these %d bytes; send the rest with offset=%d", n, len(data), in.taken)
	}
	return wire.Offset{Offset: in.taken}, refused
}

// appending finds the append of that name, or begins it.
func (in *input) appending(name string) *appending {
	id := digest(sha256.Sum256([]byte(name)))
	if in.holder != nil && in.holder.id == id {
		return in.holder
	}
	for _, known := range slices.Backward(in.appends) {
		if known.id == id {
			return known
		}
	}
	fresh := &appending{id: id}
	in.appends = append(in.appends, fresh)
	if len(in.appends) > 2*maxAppends {
		in.forgetAppends(maxAppends)
	}
	return fresh
}

func (in *input) forgetAppends(keep int) {
	in.appends = slices.Clone(in.appends[max(0, len(in.appends)-keep):])
}

func (in *input) progress(of *appending) wire.Appended {
	if of.taken == 0 {
		return wire.Appended{At: in.taken}
	}
	return wire.Appended{At: of.at, Taken: of.taken}
}
