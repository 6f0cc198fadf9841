//go:build unix

package contain

import (
	"os"
	"strconv"
	"sync"

	"golang.org/x/sys/unix"
)

// isInheritable reports whether a descriptor is open, and stays open in a new program.
func isInheritable(fd int) bool {
	flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0)
	return err == nil && flags&unix.FD_CLOEXEC == 0
}

// borrowed keeps the results of fileOf from the garbage collector, which would close their descriptors.
var borrowed = struct {
	sync.Mutex
	files map[int]*os.File
}{files: map[int]*os.File{}}

// fileOf returns a File that is never closed. A duplicate would not do, because to close it would release the locks that
// this process has on the file.
func fileOf(fd int) *os.File {
	borrowed.Lock()
	defer borrowed.Unlock()
	if borrowed.files[fd] == nil {
		borrowed.files[fd] = os.NewFile(uintptr(fd), "inherited")
	}
	return borrowed.files[fd]
}

// LetGo puts /dev/null in the place of each inherited descriptor that unwanted selects. The other end of a pipe then
// notices when the command closes its copy. After a failure, a descriptor only stays open for longer.
func LetGo(unwanted func(fd int) bool) {
	null, err := unix.Open(os.DevNull, unix.O_RDWR|unix.O_CLOEXEC, 0)
	if err != nil {
		return
	}
	defer unix.Close(null)
	fds := []int{0, 1, 2}
	if dir, err := os.Open("/dev/fd"); err == nil {
		names, _ := dir.Readdirnames(0)
		_ = dir.Close()
		for _, name := range names {
			if fd, _ := strconv.Atoi(name); fd > 2 {
				fds = append(fds, fd)
			}
		}
	}
	for _, fd := range fds {
		if isInheritable(fd) && unwanted(fd) {
			_ = unix.Dup2(null, fd)
		}
	}
}
