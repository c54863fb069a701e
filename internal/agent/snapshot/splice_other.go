//go:build !linux

package snapshot

import "io"

// pipe would move bytes without copying them, which only Linux can.
type pipe struct{}

func (*pipe) toConn(io.Writer, io.Reader, int64) (int64, error) { return 0, nil }
func (*pipe) close()                                            {}
