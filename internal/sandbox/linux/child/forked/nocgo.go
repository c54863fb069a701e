//go:build linux && !cgo

package forked

const hasCgo = false
