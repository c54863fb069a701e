// Package crypto does cryptography, for the embedded runtime.
package crypto
