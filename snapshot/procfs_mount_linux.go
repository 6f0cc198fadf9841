package snapshot

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// initialPIDNamespace is the link of the host's pid namespace. Its number is fixed (PROC_PID_INIT_INO).
const initialPIDNamespace = "pid:[4026531836]"

// procMount is what a mounted procfs shows to this process. It is read anew for each census, since a
// mount can be changed or covered at any time.
type procMount struct {
	linuxUnits
	// self is this process's pid in the mount, or 0 if it has none there.
	self int
	// foreign says that the mount is of another pid namespace, so that kill and pidfd_open would
	// take its pids to mean other processes.
	foreign bool
	hidePID bool
}

func (s *procfs) mount() (procMount, error) {
	var info unix.Statfs_t
	if err := unix.Statfs(s.root, &info); err != nil {
		return procMount{}, &fs.PathError{Op: "open procfs", Path: s.root, Err: err}
	}
	if info.Type != unix.PROC_SUPER_MAGIC {
		return procMount{}, fmt.Errorf("%s is not a procfs", s.root)
	}
	m := procMount{linuxUnits: s.units(), foreign: true, hidePID: s.hidesProcesses()}

	status, err := os.ReadFile(s.root + "/self/status")
	if errors.Is(err, fs.ErrNotExist) {
		// The link leads nowhere for a reader outside the mount's namespace, but it is always there.
		if _, err := os.Lstat(s.root + "/self"); err != nil {
			return procMount{}, fmt.Errorf("%s is not the root of a procfs", s.root)
		}
		return m, nil
	}
	if err != nil {
		return procMount{}, err
	}
	if m.self, err = strconv.Atoi(strings.Join(statusValues(string(status), "Tgid"), "")); err != nil {
		return procMount{}, fmt.Errorf("%s/self/status has no pid: %w", s.root, err)
	}
	m.foreign = m.self != os.Getpid() || len(statusValues(string(status), "NSpid")) > 1
	return m, nil
}

// units measures the moment of boot. The kernel's btime and uptime files would not do: one is in whole
// seconds, and LXC fakes the other.
func (s *procfs) units() linuxUnits {
	var uptime unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_BOOTTIME, &uptime) // fails only for an unknown clock
	measured := time.Now().Round(0).Add(-time.Duration(uptime.Nano()))

	s.mu.Lock()
	defer s.mu.Unlock()
	s.boot = steadyBoot(s.boot, measured)
	return linuxUnits{boot: s.boot, pageSize: uint64(os.Getpagesize())}
}

// hidesProcesses reports whether hidepid keeps any process off the list.
func (s *procfs) hidesProcesses() bool {
	if errors.Is(unix.Access(s.root+"/1", unix.F_OK), unix.ENOENT) {
		return true // every pid namespace has a pid 1
	}
	if mayTraceAll() {
		return false
	}
	var root unix.Stat_t
	if unix.Stat(s.root, &root) != nil {
		return false
	}
	mountinfo, err := os.Open(s.root + "/self/mountinfo")
	if err != nil {
		return false
	}
	defer mountinfo.Close()
	options, err := mountOptions(mountinfo, fmt.Sprintf("%d:%d", unix.Major(root.Dev), unix.Minor(root.Dev)))
	groups, _ := os.Getgroups()
	return err == nil && hidesProcesses(options, append(groups, os.Getegid()))
}

func mayTraceAll() bool {
	var sets [2]unix.CapUserData
	err := unix.Capget(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &sets[0])
	return err == nil && sets[0].Effective&(1<<unix.CAP_SYS_PTRACE) != 0
}

// describe adds to a census what is true of the mount as a whole.
func (s *procfs) describe(c *Census, m procMount) {
	c.Self, c.HidePID = m.self, m.hidePID
	if m.foreign {
		// Only the host's namespace has kernel threads, and the first of them is pid 2.
		if i, listed := c.Index(2); listed {
			c.PIDNamespace = c.Processes[i].State != Unverifiable && !c.Processes[i].Kernel
		} else {
			c.PIDNamespace = !m.hidePID
		}
		return // pid_max would be that of the reader's namespace, whichever mount it is read through
	}
	link, err := os.Readlink(s.root + "/self/ns/pid")
	c.PIDNamespace = err == nil && link != initialPIDNamespace
	// Each thread takes a pid, so the lower of the two limits is the one that is hit.
	for _, name := range []string{"pid_max", "threads-max"} {
		text, _ := os.ReadFile(s.root + "/sys/kernel/" + name)
		if limit, err := strconv.Atoi(strings.TrimSpace(string(text))); err == nil && (c.PIDLimit == 0 || limit < c.PIDLimit) {
			c.PIDLimit = limit
		}
	}
}

func (s *procfs) bootID() (string, error) {
	id, err := os.ReadFile(s.root + "/sys/kernel/random/boot_id")
	return strings.TrimSpace(string(id)), err
}
