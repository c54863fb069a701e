// Package guest starts a language runtime as a guest, and runs a script in it.
// It starts no process itself: [Describe] says what process to start, and
// [Connect] takes the host's end of a socket whose other end that process has as
// descriptor 3.
//
// A process says nothing of any one run, so a booted guest can wait in a pool.
// Source, context and environment values travel only on the bridge. The
// script's console is the process's stdout and stderr. Limits on time, CPU and
// memory are the caller's to enforce, by killing the process.
//
// The embedded and shell guests are the host's own binary, entered from a
// package initialiser (see package reexec), so importing this package is enough.
// QuickJS and esbuild run only in such a process. Node, Bun and Deno borrow one
// when a script needs compiling; see [Config.StartCompiler].
package guest

import (
	_ "github.com/hutch-sandbox/hutch/internal/guest/compile"  // serves the embedded guest
	_ "github.com/hutch-sandbox/hutch/internal/guest/embedded" // becomes the embedded guest when asked
	_ "github.com/hutch-sandbox/hutch/internal/guest/shell"    // becomes the shell guest when asked
)
