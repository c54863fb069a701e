package sidecar

import (
	"errors"
	"os"
)

// pipes is a stream with a file for each direction.
type pipes struct{ in, out *os.File }

func (p pipes) Read(data []byte) (int, error)  { return p.in.Read(data) }
func (p pipes) Write(data []byte) (int, error) { return p.out.Write(data) }
func (p pipes) Close() error                   { return errors.Join(p.in.Close(), p.out.Close()) }
