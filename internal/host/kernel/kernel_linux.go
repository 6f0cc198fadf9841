package kernel

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

// BootTime measures the moment of boot on the wall clock. The kernel's own files are not good enough:
// btime is in whole seconds, and LXC fakes uptime.
func BootTime() time.Time {
	var uptime unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_BOOTTIME, &uptime) // fails only for an unknown clock
	return time.Now().Round(0).Add(-time.Duration(uptime.Nano()))
}

// HasCapability reports whether the calling thread has a capability in its effective set.
func HasCapability(capability int) bool {
	var sets [2]unix.CapUserData
	err := unix.Capget(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &sets[0])
	return err == nil && sets[capability/32].Effective&(1<<(capability%32)) != 0
}

// Self is how the caller appears in a mounted procfs.
type Self struct {
	// PID is the caller's pid in the mount, or 0 if it has none there.
	PID int
	// Foreign says that the mount belongs to another pid namespace.
	// System calls such as kill and pidfd_open would then apply the mount's pids to other processes.
	Foreign bool
}

// ownMount is the device of a procfs that was found to be of the caller's own pid namespace, or 0.
var ownMount atomic.Uint64

// FindSelf looks for the caller in the procfs that is mounted at root. A scrape asks many times, so the usual answer
// is remembered. It stands while the mount has the same device, and its link "self" has the caller's pid.
func FindSelf(root string) (Self, error) {
	var mount unix.Stat_t
	link, _ := os.Readlink(root + "/self")
	if unix.Stat(root, &mount) == nil && mount.Dev == ownMount.Load() && link == strconv.Itoa(os.Getpid()) {
		return Self{PID: os.Getpid()}, nil
	}
	self, err := readSelf(root)
	if err == nil && !self.Foreign {
		ownMount.Store(mount.Dev)
	}
	return self, err
}

func readSelf(root string) (Self, error) {
	status, err := os.ReadFile(root + "/self/status")
	if errors.Is(err, fs.ErrNotExist) {
		// The link always exists, but it leads nowhere for a caller outside the mount's namespace.
		if _, err := os.Lstat(root + "/self"); err != nil {
			return Self{}, fmt.Errorf("%s is not the root of a procfs", root)
		}
		return Self{Foreign: true}, nil
	}
	if err != nil {
		return Self{}, err
	}
	pid, err := strconv.Atoi(strings.Join(StatusValues(string(status), "Tgid"), ""))
	if err != nil {
		return Self{}, fmt.Errorf("%s/self/status has no pid: %w", root, err)
	}
	// The caller can have the same pid in two namespaces by chance. NSpid then lists it twice.
	return Self{PID: pid, Foreign: pid != os.Getpid() || len(StatusValues(string(status), "NSpid")) > 1}, nil
}

// PidfdExit returns the exit status of a reaped process, or nil. Linux keeps the status for a pidfd since 6.15.
func PidfdExit(fd int) *Exit {
	info := unix.PidfdInfo{Mask: unix.PIDFD_INFO_EXIT}
	if unix.IoctlPidfdInfo(fd, &info) != nil || info.Mask&unix.PIDFD_INFO_EXIT == 0 {
		return nil
	}
	return new(DecodeWaitStatus(uint32(info.Exit_code)))
}
