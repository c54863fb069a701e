package testenv

import "os"

// Mkfifo makes a directory, which is the only file here that is not a regular one.
func Mkfifo(name string) error { return os.Mkdir(name, 0o755) }
