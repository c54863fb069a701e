// Package text converts between text and bytes, for the embedded runtime.
package text
