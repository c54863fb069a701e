package drafts

import (
	"fmt"
	"io"
)

// holder is what the lock's file says. It is one line of a fixed length, so that a single write in place changes it,
// even on a full disk.
type holder struct {
	pid       int
	running   bool   // the holder is a sandbox's host
	start     int64  // of the last run, in nanoseconds
	unsettled bool   // that run's bases are not yet recorded
	crashed   bool   // the machine went down during some run
	boot      string // the kernel's id at the start of the last run
}

const holderSize = 128

func readHolder(file io.ReaderAt) (h holder) {
	line := make([]byte, holderSize)
	if _, err := file.ReadAt(line, 0); err == nil {
		// What cannot be read stays zero, and then no base is taken for known.
		_, _ = fmt.Sscan(string(line), &h.pid, &h.running, &h.start, &h.unsettled, &h.crashed, &h.boot)
	}
	return h
}

func (h holder) write(file io.WriterAt) error {
	line := fmt.Sprintln(h.pid, h.running, h.start, h.unsettled, h.crashed, h.boot)
	_, err := file.WriteAt(fmt.Appendf(nil, "%-*s", holderSize, line), 0)
	return err
}
