package snapshot

import (
	"errors"
	"sync"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

// The build fails if the constants in the portable files differ from those of the system. So it fails for 32-bit Windows.
func _() {
	var (
		same       [1]struct{}
		row        windows.SYSTEM_PROCESS_INFORMATION
		basics     windows.PROCESS_BASIC_INFORMATION
		peb        windows.PEB
		parameters windows.RTL_USER_PROCESS_PARAMETERS
	)
	_ = same[ntRowNext-unsafe.Offsetof(row.NextEntryOffset)]
	_ = same[ntRowThreads-unsafe.Offsetof(row.NumberOfThreads)]
	_ = same[ntRowCreated-unsafe.Offsetof(row.CreateTime)]
	_ = same[ntRowUserTime-unsafe.Offsetof(row.UserTime)]
	_ = same[ntRowKernelTime-unsafe.Offsetof(row.KernelTime)]
	_ = same[ntRowName-unsafe.Offsetof(row.ImageName)]
	_ = same[ntRowPID-unsafe.Offsetof(row.UniqueProcessID)]
	_ = same[ntRowPPID-unsafe.Offsetof(row.InheritedFromUniqueProcessID)]
	_ = same[ntRowSession-unsafe.Offsetof(row.SessionID)]
	_ = same[ntRowWorkingSet-unsafe.Offsetof(row.WorkingSetSize)]
	_ = same[ntRowPrivateResident-unsafe.Offsetof(row.WorkingSetPrivateSize)]
	_ = same[ntRowHardFaults-unsafe.Offsetof(row.HardFaultCount)]
	_ = same[ntRowHandles-unsafe.Offsetof(row.HandleCount)]
	_ = same[ntRowVirtualSize-unsafe.Offsetof(row.VirtualSize)]
	_ = same[ntRowFaults-unsafe.Offsetof(row.PageFaultCount)]
	_ = same[ntRowReadBytes-unsafe.Offsetof(row.ReadTransferCount)]
	_ = same[ntRowWriteBytes-unsafe.Offsetof(row.WriteTransferCount)]
	_ = same[ntRowOtherIOBytes-unsafe.Offsetof(row.OtherTransferCount)]
	_ = same[ntRowReads-unsafe.Offsetof(row.ReadOperationCount)]
	_ = same[ntRowWrites-unsafe.Offsetof(row.WriteOperationCount)]
	_ = same[ntRowOtherIO-unsafe.Offsetof(row.OtherOperationCount)]
	_ = same[ntRowPeakVirtualSize-unsafe.Offsetof(row.PeakVirtualSize)]
	_ = same[ntRowPeakWorkingSet-unsafe.Offsetof(row.PeakWorkingSetSize)]
	_ = same[ntRowCommit-unsafe.Offsetof(row.PagefileUsage)]
	_ = same[ntRowPeakCommit-unsafe.Offsetof(row.PeakPagefileUsage)]
	_ = same[ntRowPrivateBytes-unsafe.Offsetof(row.PrivatePageCount)]
	_ = same[ntRowSize-unsafe.Sizeof(row)]
	_ = same[ntStringAddress-unsafe.Offsetof(row.ImageName.Buffer)]
	_ = same[ntStringSize-unsafe.Sizeof(row.ImageName)]
	_ = same[ntBasicExitCode-unsafe.Offsetof(basics.ExitStatus)]
	_ = same[ntBasicPEB-unsafe.Offsetof(basics.PebBaseAddress)]
	_ = same[ntBasicPID-unsafe.Offsetof(basics.UniqueProcessId)]
	_ = same[ntBasicPPID-unsafe.Offsetof(basics.InheritedFromUniqueProcessId)]
	_ = same[ntBasicSize-unsafe.Sizeof(basics)]
	_ = same[ntPEBParameters-unsafe.Offsetof(peb.ProcessParameters)]
	_ = same[ntParametersCommandLine-unsafe.Offsetof(parameters.CommandLine)]
	_ = same[ntParametersDirectory-unsafe.Offsetof(parameters.CurrentDirectory)]

	_ = same[ntRightReadMemory-windows.PROCESS_VM_READ]
	_ = same[ntRightCopyHandles-windows.PROCESS_DUP_HANDLE]
	_ = same[ntRightListThreads-windows.PROCESS_QUERY_INFORMATION]
	_ = same[ntRightQueryThread-windows.THREAD_QUERY_LIMITED_INFORMATION]
	_ = same[ntSystemHandles-windows.SystemExtendedHandleInformation]
	_ = same[ntRightQuery-windows.PROCESS_QUERY_LIMITED_INFORMATION]
	_ = same[ntRightWait-windows.SYNCHRONIZE]
	_ = same[ntProcessImageName-windows.ProcessImageFileName]
	_ = same[ntProcessImage-windows.ProcessImageInformation]
	_ = same[ntProcessCommandLine-windows.ProcessCommandLineInformation]
	_ = same[ntProcessTelemetry-windows.ProcessTelemetryIdInformation]
	_ = same[ntProcessSequence-windows.ProcessSequenceNumber]
	_ = same[ntProcessWow64-windows.ProcessWow64Information]
	_ = same[ntIPv4-windows.AF_INET]
	_ = same[ntIPv6-windows.AF_INET6]
	_ = same[ntErrSmallBuffer-windows.ERROR_INSUFFICIENT_BUFFER]
	_ = same[ntStillActive-windows.STATUS_PENDING]
	_ = same[ntErrBadLength-windows.ERROR_BAD_LENGTH]
	_ = same[ntErrNoMoreItems-windows.ERROR_NO_MORE_ITEMS]
}

// ntCalls is the real kernel.
type ntCalls struct{}

var (
	procNtGetNextProcess = windows.NewLazySystemDLL("ntdll.dll").NewProc("NtGetNextProcess")
	findNtGetNextProcess = sync.OnceValue(procNtGetNextProcess.Find)
	procNtGetNextThread  = windows.NewLazySystemDLL("ntdll.dll").NewProc("NtGetNextThread")
	findNtGetNextThread  = sync.OnceValue(procNtGetNextThread.Find)

	procGetProcessIDOfThread = windows.NewLazySystemDLL("kernel32.dll").NewProc("GetProcessIdOfThread")

	iphlpapi        = windows.NewLazySystemDLL("iphlpapi.dll")
	procSocketTable = map[string]*windows.LazyProc{"tcp": iphlpapi.NewProc("GetExtendedTcpTable"), "udp": iphlpapi.NewProc("GetExtendedUdpTable")}
)

// win32Error turns an NTSTATUS into the code that the Win32 calls give for the same failure.
func win32Error(err error) error {
	if status, ok := errors.AsType[windows.NTStatus](err); ok {
		return status.Errno()
	}
	return err
}

func (ntCalls) querySystem(class ntClass, buf []byte) (int, error) {
	var size uint32
	err := windows.NtQuerySystemInformation(int32(class), unsafe.Pointer(&buf[0]), uint32(len(buf)), &size)
	return int(size), win32Error(err)
}

func (ntCalls) queryProcess(h ntHandle, class ntClass, buf []byte) error {
	return win32Error(windows.NtQueryInformationProcess(windows.Handle(h), int32(class), unsafe.Pointer(&buf[0]), uint32(len(buf)), nil))
}

func (ntCalls) openProcess(pid int, rights ntRights) (ntHandle, error) {
	h, err := windows.OpenProcess(uint32(rights), false, uint32(pid))
	return ntHandle(h), err
}

func (ntCalls) nextProcess(h ntHandle, rights ntRights) (ntHandle, error) {
	if err := findNtGetNextProcess(); err != nil {
		return 0, err
	}
	var next ntHandle
	result, _, _ := procNtGetNextProcess.Call(uintptr(h), uintptr(rights), 0, 0, uintptr(unsafe.Pointer(&next)))
	if status := windows.NTStatus(result); status != windows.STATUS_SUCCESS {
		return 0, status.Errno()
	}
	return next, nil
}

func (ntCalls) nextThread(process, thread ntHandle, rights ntRights) (ntHandle, error) {
	if err := findNtGetNextThread(); err != nil {
		return 0, err
	}
	var next ntHandle
	result, _, _ := procNtGetNextThread.Call(uintptr(process), uintptr(thread), uintptr(rights), 0, 0, uintptr(unsafe.Pointer(&next)))
	if status := windows.NTStatus(result); status != windows.STATUS_SUCCESS {
		return 0, status.Errno()
	}
	return next, nil
}

func (ntCalls) copyHandle(owner, h ntHandle, rights ntRights) (ntHandle, error) {
	var own windows.Handle
	err := windows.DuplicateHandle(windows.Handle(owner), windows.Handle(h), windows.CurrentProcess(), &own, uint32(rights), false, 0)
	return ntHandle(own), err
}

func (ntCalls) processOfThread(thread ntHandle) (int, error) {
	pid, _, err := procGetProcessIDOfThread.Call(uintptr(thread))
	if uint32(pid) == 0 {
		return 0, err
	}
	return int(uint32(pid)), nil
}

func (ntCalls) closeHandle(h ntHandle) {
	_ = windows.CloseHandle(windows.Handle(h)) // fails only for a handle that is not open
}

func (ntCalls) waitProcess(h ntHandle, limit time.Duration) (uint32, error) {
	return windows.WaitForSingleObject(windows.Handle(h), uint32(limit.Milliseconds()))
}

func (ntCalls) readMemory(h ntHandle, address uint64, buf []byte) error {
	return windows.ReadProcessMemory(windows.Handle(h), uintptr(address), unsafe.SliceData(buf), uintptr(len(buf)), nil)
}

func (ntCalls) executable(h ntHandle, buf []byte) (string, error) {
	units := uint32(min(len(buf)/2, windows.MAX_LONG_PATH-1)) // the size in bytes must fit in 16 bits
	if err := windows.QueryFullProcessImageName(windows.Handle(h), 0, (*uint16)(unsafe.Pointer(&buf[0])), &units); err != nil {
		return "", err
	}
	return ntText(buf[:2*units]), nil
}

func (ntCalls) user(h ntHandle) (string, error) {
	var token windows.Token
	if err := windows.OpenProcessToken(windows.Handle(h), windows.TOKEN_QUERY, &token); err != nil {
		return "", err
	}
	defer token.Close()
	owner, err := token.GetTokenUser()
	if err != nil {
		return "", err
	}
	return owner.User.Sid.String(), nil
}

func (ntCalls) splitCommandLine(line string) ([]string, error) {
	return windows.DecomposeCommandLine(line)
}

func (ntCalls) socketTable(protocol string, family uint32, class ntClass, buf []byte) (int, error) {
	proc, size := procSocketTable[protocol], uint32(len(buf))
	if err := proc.Find(); err != nil {
		return 0, err
	}
	const unsorted, reserved = 0, 0
	result, _, _ := proc.Call(uintptr(unsafe.Pointer(&buf[0])), uintptr(unsafe.Pointer(&size)), unsorted, uintptr(family), uintptr(class), reserved)
	if code := uint32(result); code != 0 {
		return int(size), windows.Errno(code)
	}
	return int(size), nil
}

func (ntCalls) fullPath(path string) (string, error) { return windows.FullPath(path) }

func (ntCalls) finalPath(path string) (string, error) {
	name, err := windows.UTF16PtrFromString(path)
	if err != nil {
		return "", err
	}
	// A handle that has no access to the contents is in the way of no other. A folder needs the backup flag.
	const shareAll = windows.FILE_SHARE_READ | windows.FILE_SHARE_WRITE | windows.FILE_SHARE_DELETE
	h, err := windows.CreateFile(name, 0, shareAll, nil, windows.OPEN_EXISTING, windows.FILE_FLAG_BACKUP_SEMANTICS, 0)
	if err != nil {
		return "", err
	}
	defer ntCalls{}.closeHandle(ntHandle(h))
	final := make([]uint16, windows.MAX_LONG_PATH)
	_, err = windows.GetFinalPathNameByHandle(h, &final[0], uint32(len(final)), 0)
	return ntPlainPath(windows.UTF16ToString(final)), err
}
