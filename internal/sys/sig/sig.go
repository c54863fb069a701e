// Package sig names the signals that package syscall lacks on Windows. There they keep Linux's numbers,
// and never arrive.
package sig
