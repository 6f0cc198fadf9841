package contain

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	exact = true
	// waitForAll includes the children that send no SIGCHLD when they end.
	waitForAll = unix.WALL
)

// executable prefers the link in procfs, which still works after the program's file was replaced or deleted.
func executable() (string, error) {
	const link = "/proc/self/exe"
	if _, err := os.Lstat(link); err == nil {
		return link, nil
	}
	return exec.LookPath(os.Args[0])
}

func socketPair() ([2]int, error) {
	return unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
}

// prepare refuses the attributes that tie a command to its direct parent.
func (l *launch) prepare(cmd *exec.Cmd) error {
	if l.Sys != nil && (l.Sys.Ptrace || l.Sys.PidFD != nil || l.Sys.UseCgroupFD) {
		return errors.New("a contained command cannot have Ptrace, PidFD or UseCgroupFD in its SysProcAttr")
	}
	// The kernel sends Pdeathsig when the guardian dies, and the caller's own death is what was meant.
	l.EndWithCaller = l.EndWithCaller || l.Sys != nil && l.Sys.Pdeathsig != 0
	return l.findTerminal(cmd)
}

// prepareEnclosure returns the function to call when the command has started.
func (t *Tree) prepareEnclosure(*launch) func(birth) {
	return func(born birth) {
		t.enclosure = &subreaper{procFS: t.ProcFS, pid: born.Guardian}
		if born.Uncontained != 0 {
			t.Uncontained = fmt.Errorf("the guardian cannot become a subreaper: %w", born.Uncontained)
		}
	}
}

// becomeReaper makes this process adopt its orphaned descendants. It returns the pid of this process in procFS, or 0.
func becomeReaper(procFS string) (pid int, failure syscall.Errno) {
	_ = os.WriteFile("/proc/self/comm", []byte(guardianName), 0) // or its name would be "exe"
	errors.As(unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0), &failure)
	self, _ := os.Readlink(procFS + "/self")
	pid, _ = strconv.Atoi(self)
	return pid, failure
}

// dropFilePrivileges gives up the capabilities that came from the program's file. It does so for the calling thread,
// which is the thread that starts the command.
func dropFilePrivileges() error {
	const atSecure = 23
	if vector, _ := unix.Auxv(); !slices.Contains(vector, [2]uintptr{atSecure, 1}) || os.Getuid() == 0 {
		return nil
	}
	var none [2]unix.CapUserData
	return unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &none[0])
}
