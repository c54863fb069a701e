// Package portable is the part of the conformance suite that runs on Linux, macOS and Windows alike. Its
// guest is its own test binary, so it needs no other program but hutch.
package portable
