package probe

import (
	"strconv"
	"syscall"
	"unsafe"
)

// Try makes the attempt in this process.
func (a Attempt) Try() error {
	switch a.Action {
	case Read:
		return open(a.Target, syscall.O_RDONLY)
	case Spawn:
		return crowd(a.Target)
	case Commit:
		size, _ := strconv.Atoi(a.Target)
		return commit(uintptr(size))
	case Privileged:
		return privileged()
	}
	return syscall.EWINDOWS
}

// crowd makes processes that never run.
func crowd(program string) error {
	const suspended, detached = 0x4, 0x8
	name, err := syscall.UTF16PtrFromString(program)
	for i := 0; err == nil && i < Crowd; i++ {
		var made syscall.ProcessInformation
		startup := syscall.StartupInfo{Cb: uint32(unsafe.Sizeof(syscall.StartupInfo{}))}
		if err = syscall.CreateProcess(name, nil, nil, nil, false, suspended|detached, nil, nil, &startup, &made); err == nil {
			defer func() {
				_ = syscall.TerminateProcess(made.Process, 1)
				_, _ = syscall.CloseHandle(made.Thread), syscall.CloseHandle(made.Process)
			}()
		}
	}
	return err
}

func commit(size uintptr) error {
	const commitAndReserve, release = 0x3000, 0x8000
	kernel := syscall.NewLazyDLL("kernel32.dll") // package syscall loads this one only from System32
	address, _, err := kernel.NewProc("VirtualAlloc").Call(0, size, commitAndReserve, syscall.PAGE_READWRITE)
	if address == 0 {
		return err
	}
	_, _, _ = kernel.NewProc("VirtualFree").Call(address, 0, release)
	return nil
}

func privileged() error {
	token, err := syscall.OpenCurrentProcessToken()
	if err != nil {
		return nil // what cannot be checked is not counted as refused
	}
	defer func() { _ = token.Close() }()
	var list [256]uint32 // TOKEN_PRIVILEGES, which starts with a count
	var size uint32
	if syscall.GetTokenInformation(token, syscall.TokenPrivileges, (*byte)(unsafe.Pointer(&list)), uint32(unsafe.Sizeof(list)), &size) == nil && list[0] <= 1 {
		return syscall.ERROR_PRIVILEGE_NOT_HELD
	}
	return nil
}
