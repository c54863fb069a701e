//go:build linux

package jail

import (
	"sync/atomic"

	"github.com/hutch-sandbox/hutch/internal/plan"
)

// ahead delivers the Builder that [HeadStart] is making.
var ahead atomic.Pointer[chan *Builder]

// HeadStart makes, in the background, the next [NewBuilder]'s result and the part of its first sandbox
// that no policy has a say in: init, its namespaces and its cgroup.
func HeadStart() {
	ready := make(chan *Builder, 1)
	ahead.Store(&ready)
	go func() {
		b := newBuilder()
		j := b.newJail()
		j.shape = plan.Shape{Namespaces: true, Cgroup: b.cgroups != nil}
		err := j.startInit()
		if err == nil && j.shape.Cgroup && j.group == nil {
			err = j.makeGroup()
		}
		if err == nil {
			b.begun.Store(j)
		} else {
			j.Close() // the build will meet the same error, and report it
		}
		ready <- b
	}()
}

// NewBuilder makes a Builder, and starts removing what killed hosts have left.
func NewBuilder() *Builder {
	if ready := ahead.Swap(nil); ready != nil {
		return <-*ready
	}
	return newBuilder()
}

// UndoHeadStart closes the Builder of [HeadStart] if nobody took it.
func UndoHeadStart() {
	if ready := ahead.Swap(nil); ready != nil {
		(<-*ready).Close()
	}
}

// jailFor gives the jail that was begun ahead if it suits shape, and otherwise an empty one.
func (b *Builder) jailFor(shape plan.Shape) *Jail {
	j := b.begun.Swap(nil)
	if j != nil && j.shape.Namespaces == shape.Namespaces && j.shape.Cgroup == shape.Cgroup {
		return j
	}
	if j != nil {
		j.Close()
	}
	return b.newJail()
}
