package guardian

import (
	"strconv"
	"syscall"
	"unsafe"
)

const (
	adoptsOrphans = true
	// waitForAll includes the children that send no SIGCHLD when they end.
	waitForAll = syscall.WALL
)

func duplicate(from, to int) error { return syscall.Dup3(from, to, 0) }

func codeSystemAttributes(c *coder, sys *syscall.SysProcAttr) {
	numbers(c, &sys.Cloneflags, &sys.Unshareflags)
	list(c, &sys.AmbientCaps, func(capability *uintptr) { numbers(c, capability) })
	idMap := func(m *syscall.SysProcIDMap) { numbers(c, &m.ContainerID, &m.HostID, &m.Size) }
	list(c, &sys.UidMappings, idMap)
	list(c, &sys.GidMappings, idMap)
	c.flags(&sys.GidMappingsEnableSetgroups)
}

// outliveSignals keeps the signals that are meant for the command from ending the guardian. The command does not inherit
// this. The Go runtime believes that it still handles these signals, so it gives them their default action after a fork.
func outliveSignals(signals ...syscall.Signal) {
	const sigIgn, maskSize = 1, 8
	action := [4]uintptr{sigIgn} // the kernel's struct sigaction begins with the handler
	for _, s := range signals {
		_, _, _ = syscall.RawSyscall6(syscall.SYS_RT_SIGACTION, uintptr(s), uintptr(unsafe.Pointer(&action)), 0, maskSize, 0, 0)
	}
}

// becomeReaper makes this process adopt its orphaned descendants. It returns the pid of this process in procFS, or 0.
func becomeReaper(procFS string) (pid int, failure syscall.Errno) {
	const setChildSubreaper = 36
	name := []byte(Name + "\x00") // or the name would be "exe"
	_, _, _ = syscall.RawSyscall(syscall.SYS_PRCTL, syscall.PR_SET_NAME, uintptr(unsafe.Pointer(&name[0])), 0)
	_, _, failure = syscall.RawSyscall(syscall.SYS_PRCTL, setChildSubreaper, 1, 0)
	link := make([]byte, 32)
	n, _ := syscall.Readlink(procFS+"/self", link)
	pid, _ = strconv.Atoi(string(link[:max(n, 0)]))
	return pid, failure
}

// hideMemory keeps the command from reading the caller's environment in the guardian. Only a process that is not hidden
// can give its child the maps of a user namespace, so for such a command the returned function does it.
func hideMemory(sys *syscall.SysProcAttr) (afterStart func()) {
	hide := func() { _, _, _ = syscall.RawSyscall(syscall.SYS_PRCTL, syscall.PR_SET_DUMPABLE, 0, 0) }
	if sys.UidMappings == nil && sys.GidMappings == nil {
		hide()
	}
	return hide
}

// dropFilePrivileges keeps only the capabilities that the guardian has inherited, which are the ambient ones or those
// of root. It acts on the calling thread, which is the thread that starts the command.
func dropFilePrivileges() error {
	const version3, ambient, isSet = 0x20080522, 47, 1
	header := [2]uint32{version3}
	var sets [2]struct{ effective, permitted, inheritable uint32 }
	_, _, errno := syscall.RawSyscall(syscall.SYS_CAPGET, uintptr(unsafe.Pointer(&header)), uintptr(unsafe.Pointer(&sets)), 0)
	if errno != 0 {
		return errno
	}
	if syscall.Getuid() == 0 || sets[0].permitted|sets[1].permitted == 0 {
		return nil
	}
	for capability := range uintptr(64) {
		if has, _, _ := syscall.RawSyscall6(syscall.SYS_PRCTL, ambient, isSet, capability, 0, 0, 0); has != 1 {
			sets[capability/32].effective &^= 1 << (capability % 32)
			sets[capability/32].permitted &^= 1 << (capability % 32)
		}
	}
	if _, _, errno = syscall.RawSyscall(syscall.SYS_CAPSET, uintptr(unsafe.Pointer(&header)), uintptr(unsafe.Pointer(&sets)), 0); errno != 0 {
		return errno
	}
	return nil
}
