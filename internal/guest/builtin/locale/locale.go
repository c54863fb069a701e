// Package locale formats numbers and lists, and compares strings, by locale, for the embedded runtime.
package locale
