//go:build unix

package guardian

import (
	"strconv"
	"syscall"
)

// IsInheritable reports whether a descriptor is open, and stays open in a new program.
func IsInheritable(fd int) bool {
	flags, _, errno := syscall.Syscall(syscall.SYS_FCNTL, uintptr(fd), syscall.F_GETFD, 0)
	return errno == 0 && flags&syscall.FD_CLOEXEC == 0
}

// LetGo puts /dev/null in the place of each inherited descriptor that unwanted selects. The other end of a pipe then
// notices when the command closes its copy. After a failure, a descriptor only stays open for longer.
func LetGo(unwanted func(fd int) bool) {
	null, err := syscall.Open("/dev/null", syscall.O_RDWR|syscall.O_CLOEXEC, 0)
	if err != nil {
		return
	}
	defer syscall.Close(null)
	for _, name := range descriptorNames() {
		if fd, _ := strconv.Atoi(name); IsInheritable(fd) && unwanted(fd) {
			_ = duplicate(null, fd)
		}
	}
}

func descriptorNames() (names []string) {
	dir, err := syscall.Open("/dev/fd", syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return []string{"0", "1", "2"}
	}
	defer syscall.Close(dir)
	for entries := make([]byte, 4096); ; {
		n, _ := syscall.ReadDirent(dir, entries)
		if n <= 0 {
			return names
		}
		_, _, names = syscall.ParseDirent(entries[:n], -1, names)
	}
}
