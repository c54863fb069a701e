// Package datetime formats dates and times by locale, for the embedded runtime.
//
// What differs among locales and among zones is in the text files of data, which data/README.md explains.
// A request that they don't cover is refused.
package datetime

import (
	"fmt"

	"github.com/hutch-sandbox/hutch/internal/guest/builtin"
)

// Functions gives the set "datetime".
func Functions() builtin.Functions {
	return builtin.Functions{
		"compile":  compile,
		"format":   (*formatter).format,
		"parts":    (*formatter).parts,
		"relative": relative,

		"localPeriod": localPeriod,
		"localName":   localName,
	}
}

// lacking reports something that Node has and the tables don't. JavaScript knows it by its code, and completes the sentence.
func lacking(format string, args ...any) error {
	return &builtin.Error{Name: "RangeError", Code: "LACKING", Message: fmt.Sprintf(format, args...)}
}
