package jobobject

import (
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

// A Job holds processes and all that they start. They die when it is closed, as it is when its owner dies.
type Job struct{ handle, port windows.Handle }

// New makes a job without limits.
func New() (*Job, error) {
	handle, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return nil, fmt.Errorf("make a Job Object: %w", err)
	}
	j := &Job{handle: handle}
	if err := j.set(windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION{}); err != nil {
		j.Close()
		return nil, err
	}
	return j, nil
}

func (j *Job) set(info windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION) error {
	// Without the second, a crash would wait for a click on a dialog.
	info.BasicLimitInformation.LimitFlags |= windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | windows.JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION
	return set(j, windows.JobObjectExtendedLimitInformation, &info)
}

// set and query pin info, since package windows takes its address as a number.
func set[T any](j *Job, class uint32, info *T) error {
	var pinner runtime.Pinner
	pinner.Pin(info)
	defer pinner.Unpin()
	if _, err := windows.SetInformationJobObject(j.handle, class, uintptr(unsafe.Pointer(info)), uint32(unsafe.Sizeof(*info))); err != nil {
		return fmt.Errorf("set up a Job Object: %w", err)
	}
	return nil
}

func query[T any](j *Job, class int32, info *T) error {
	var pinner runtime.Pinner
	pinner.Pin(info)
	defer pinner.Unpin()
	return windows.QueryInformationJobObject(j.handle, class, uintptr(unsafe.Pointer(info)), uint32(unsafe.Sizeof(*info)), nil)
}

// Limit sets the committed bytes and the number of processes, once. Below 1 means no limit.
func (j *Job) Limit(memory int64, processes int) (err error) {
	var info windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	if memory > 0 {
		info.BasicLimitInformation.LimitFlags |= windows.JOB_OBJECT_LIMIT_JOB_MEMORY
		info.JobMemoryLimit = uintptr(min(uint64(memory), uint64(^uintptr(0))))
	}
	if processes > 0 {
		info.BasicLimitInformation.LimitFlags |= windows.JOB_OBJECT_LIMIT_ACTIVE_PROCESS
		info.BasicLimitInformation.ActiveProcessLimit = uint32(processes)
	}
	if j.port, err = windows.CreateIoCompletionPort(windows.InvalidHandle, 0, 0, 1); err != nil {
		return fmt.Errorf("make a completion port: %w", err)
	}
	association := struct { // JOBOBJECT_ASSOCIATE_COMPLETION_PORT
		key  uintptr
		port windows.Handle
	}{port: j.port}
	return errors.Join(j.set(info), set(j, windows.JobObjectAssociateCompletionPortInformation, &association))
}

// Single allows the job one process. A job around it hears of a refusal.
func (j *Job) Single() error {
	var info windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	info.BasicLimitInformation.LimitFlags, info.BasicLimitInformation.ActiveProcessLimit = windows.JOB_OBJECT_LIMIT_ACTIVE_PROCESS, 1
	return j.set(info)
}

// Refusals says which limits have refused something since the last call.
func (j *Job) Refusals() (memory, processes bool) {
	const activeProcessLimit, jobMemoryLimit = 3, 10 // JOB_OBJECT_MSG_*
	for range 1 << 16 {                              // every start and exit is a message too
		var message uint32
		var key, pid uintptr // the number of a process comes in place of a pointer
		if windows.GetQueuedCompletionStatus(j.port, &message, &key, (**windows.Overlapped)(unsafe.Pointer(&pid)), 0) != nil {
			break
		}
		memory, processes = memory || message == jobMemoryLimit, processes || message == activeProcessLimit
	}
	return memory, processes
}

// Usage is what the processes of a job, and of the jobs within it, have used.
type Usage struct {
	CPU        time.Duration
	PeakMemory int64
	Active     int // processes
}

// Usage reads the job's accounts.
func (j *Job) Usage() (Usage, error) {
	var accounts struct { // JOBOBJECT_BASIC_ACCOUNTING_INFORMATION
		user, kernel, periodUser, periodKernel int64 // in units of 100 ns
		faults, total, active, terminated      uint32
	}
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	err := errors.Join(query(j, windows.JobObjectBasicAccountingInformation, &accounts), query(j, windows.JobObjectExtendedLimitInformation, &limits))
	return Usage{time.Duration(accounts.user+accounts.kernel) * 100, int64(limits.PeakJobMemoryUsed), int(accounts.active)}, err
}

// Kill ends every process with that exit code. It does not wait.
func (j *Job) Kill(code uint32) { _ = windows.TerminateJobObject(j.handle, code) }

// Close kills what is left, and releases the job.
func (j *Job) Close() {
	_ = windows.CloseHandle(j.handle)
	if j.port != 0 {
		_ = windows.CloseHandle(j.port)
	}
}

// Start starts cmd in jobs, each within the one before. It runs no instruction until it is in all of them.
// A batch file gets its arguments as text, or is refused.
func Start(cmd *exec.Cmd, jobs ...*Job) error {
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = new(syscall.SysProcAttr)
	}
	if isBatch(cmd.Path) {
		if err := throughShell(cmd); err != nil {
			return err
		}
	}
	cmd.SysProcAttr.CreationFlags |= windows.CREATE_SUSPENDED
	if _, err := windows.GetConsoleCP(); err != nil { // with no console to share, it would open a window
		cmd.SysProcAttr.CreationFlags |= windows.CREATE_NO_WINDOW
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	var failure error
	err := cmd.Process.WithHandle(func(process uintptr) {
		for _, j := range jobs {
			if failure == nil {
				failure = windows.AssignProcessToJobObject(j.handle, windows.Handle(process))
			}
		}
	})
	if err = errors.Join(err, failure); err == nil {
		err = resume(uint32(cmd.Process.Pid))
	}
	if err != nil {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		return fmt.Errorf("put the process in its job: %w", err)
	}
	return nil
}

// throughShell has the system's own cmd.exe run a batch file.
func throughShell(cmd *exec.Cmd) error {
	line, err := batchLine(filepath.Clean(cmd.Path), cmd.Args[1:])
	if err != nil {
		return err
	}
	system, err := windows.GetSystemDirectory()
	cmd.Path, cmd.SysProcAttr.CmdLine = filepath.Join(system, "cmd.exe"), line
	return err
}

// resume lets a suspended process run. Package os has closed the handle of its thread.
func resume(pid uint32) error {
	snapshot, err := windows.CreateToolhelp32Snapshot(windows.TH32CS_SNAPTHREAD, 0)
	if err != nil {
		return err
	}
	defer func() { _ = windows.CloseHandle(snapshot) }()
	resumed := errors.New("the process has no thread")
	entry := windows.ThreadEntry32{Size: uint32(unsafe.Sizeof(windows.ThreadEntry32{}))}
	for err = windows.Thread32First(snapshot, &entry); err == nil; err = windows.Thread32Next(snapshot, &entry) {
		if entry.OwnerProcessID != pid {
			continue
		}
		if thread, err := windows.OpenThread(windows.THREAD_SUSPEND_RESUME, false, entry.ThreadID); err == nil {
			if _, err := windows.ResumeThread(thread); err == nil {
				resumed = nil
			}
			_ = windows.CloseHandle(thread)
		}
	}
	return resumed
}
