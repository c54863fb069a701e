//go:build linux

package host

import (
	"context"
	"sync/atomic"
)

// ahead delivers the Host that [HeadStart] is making.
var ahead atomic.Pointer[chan *Host]

// begun is the outcome of a call of StartInit that was made ahead.
type begun struct {
	kind     *InitKind
	inCgroup bool
	init     *Init
	err      error
}

// HeadStart makes, in the background, the next [New]'s result and its first init.
func HeadStart(kind *InitKind) {
	ready := make(chan *Host, 1)
	ahead.Store(&ready)
	go func() {
		h := discover()
		first := &begun{kind: kind, inCgroup: h.cgroups != nil}
		first.init, first.err = h.StartInit(context.Background(), kind, first.inCgroup)
		h.begun.Store(first)
		ready <- h
	}()
}

// UndoHeadStart closes the Host of [HeadStart] if nobody took it.
func UndoHeadStart() {
	if h := takeAhead(); h != nil {
		h.Close()
	}
}

func takeAhead() *Host {
	if ready := ahead.Swap(nil); ready != nil {
		return <-*ready
	}
	return nil
}

func (b *begun) discard() {
	if b != nil && b.init != nil {
		b.init.Remove()
	}
}
