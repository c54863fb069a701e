//go:build linux

package child

import "slices"

// Reserve makes room for so many more calls and bytes of data. Growing in steps would copy a large program
// several times over.
func (p *Program) Reserve(calls, data int) {
	p.ops, p.data = slices.Grow(p.ops, calls), slices.Grow(p.data, data)
}
