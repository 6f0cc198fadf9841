package stage

import (
	"bytes"
	"fmt"
	"os"
	"testing"

	"golang.org/x/sys/unix"
)

// NeedRoot skips the test unless it is the machine's own root, and not a user namespace's.
func NeedRoot(t testing.TB) {
	t.Helper()
	uids, err := os.ReadFile("/proc/self/uid_map")
	if os.Geteuid() != 0 || err == nil && !bytes.Contains(uids, []byte("4294967295")) {
		Skip(t, "needs root")
	}
}

// NeedHostPIDs skips the test unless it is in the host's pid namespace, which has the kernel's threads.
func NeedHostPIDs(t testing.TB) {
	t.Helper()
	if link, _ := os.Readlink("/proc/self/ns/pid"); link != "pid:[4026531836]" { // a constant of the kernel
		Skip(t, "needs the host's pid namespace")
	}
}

// NeedLinux skips the test on a kernel that is older than a version.
func NeedLinux(t testing.TB, major, minor int) {
	t.Helper()
	if LinuxBefore(major, minor) {
		Skip(t, fmt.Sprintf("needs Linux %d.%d", major, minor))
	}
}

// LinuxBefore reports whether the running kernel is older than a version.
func LinuxBefore(major, minor int) bool {
	var name unix.Utsname
	var running [2]int
	_ = unix.Uname(&name) // a failure leaves version 0
	_, _ = fmt.Sscanf(unix.ByteSliceToString(name.Release[:]), "%d.%d", &running[0], &running[1])
	return running[0] < major || running[0] == major && running[1] < minor
}
