package sidecar

import (
	"errors"
	"io"
	"os"

	"golang.org/x/sys/windows"
)

// TakeStdio makes this process's stdin and stdout the way to its client. Nothing else can then write to them or
// inherit them: stdin becomes the null device, and stdout is stderr.
func TakeStdio() (io.ReadWriteCloser, error) {
	null, err := os.Open(os.DevNull)
	if err != nil {
		return nil, err
	}
	taken := streamOver(os.Stdin, os.Stdout)
	os.Stdin, os.Stdout = null, os.Stderr
	return taken, errors.Join(
		windows.SetHandleInformation(windows.Stdin, windows.HANDLE_FLAG_INHERIT, 0),
		windows.SetHandleInformation(windows.Stdout, windows.HANDLE_FLAG_INHERIT, 0),
		windows.SetStdHandle(windows.STD_INPUT_HANDLE, windows.Handle(null.Fd())),
		windows.SetStdHandle(windows.STD_OUTPUT_HANDLE, windows.Stderr),
	)
}

func streamOver(in, out *os.File) io.ReadWriteCloser { return pipes{in, out} }
