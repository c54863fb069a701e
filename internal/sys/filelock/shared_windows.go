package filelock

import "golang.org/x/sys/windows"

func tryShared(handle uintptr) error {
	err := windows.LockFileEx(windows.Handle(handle), windows.LOCKFILE_FAIL_IMMEDIATELY, 0, 1, 0, far())
	if err == windows.ERROR_LOCK_VIOLATION {
		return ErrHeld
	}
	return err
}
