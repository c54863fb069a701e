// Package embedded is the guest that needs nothing installed: QuickJS, with the
// few functions of the system's that js/embedded.cjs builds a runtime from.
//
// Its initialiser takes over a process that was started as this guest. In any
// other process it does nothing. Whoever imports it must import package compile.
//
// It calls the engine, modernc.org/libquickjs, directly. The wrapper around that
// hides what a guest must have: unhandled rejections, file names for evaluated
// code, and allocations that fail.
package embedded
