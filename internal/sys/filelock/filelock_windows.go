package filelock

import "golang.org/x/sys/windows"

// far is the byte that is locked. Locks bar reading here, so it lies beyond the end of any file.
func far() *windows.Overlapped { return &windows.Overlapped{OffsetHigh: 1 << 30} }

func try(handle uintptr) error {
	err := windows.LockFileEx(windows.Handle(handle), windows.LOCKFILE_EXCLUSIVE_LOCK|windows.LOCKFILE_FAIL_IMMEDIATELY, 0, 1, 0, far())
	if err == windows.ERROR_LOCK_VIOLATION {
		return ErrHeld
	}
	return err
}

func release(handle uintptr) { _ = windows.UnlockFileEx(windows.Handle(handle), 0, 1, 0, far()) }
