// Package postpone is imported, for its effect, by a program that uses the libraries for registries and zstd only
// to pull and load images. See package lateinit.
package postpone

import "github.com/hutch-sandbox/hutch/internal/reexec/lateinit"

func init() { lateinit.Postpone() }
