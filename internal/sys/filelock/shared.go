package filelock

import "os"

// TryShared locks file against [Try] and [Wait] without waiting. Any number of open files may share such a lock.
func TryShared(file *os.File) error { return tryShared(file.Fd()) }
