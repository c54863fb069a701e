// Package datetime formats dates and times by locale, for the embedded runtime.
package datetime
