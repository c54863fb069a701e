// Package compress compresses and decompresses, for the embedded runtime.
package compress
