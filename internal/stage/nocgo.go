//go:build linux && !cgo

package stage

const hasCgo = false
