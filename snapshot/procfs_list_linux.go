package snapshot

import (
	"bytes"
	"encoding/binary"
	"io/fs"
	"os"
	"strconv"
	"unsafe"

	"golang.org/x/sys/unix"
)

// The layout of struct linux_dirent64.
const (
	direntInode  = unsafe.Offsetof(unix.Dirent{}.Ino)
	direntLength = unsafe.Offsetof(unix.Dirent{}.Reclen)
	direntName   = unsafe.Offsetof(unix.Dirent{}.Name)
)

// entry is the directory of one process. A new process with the same pid gets another inode number.
type entry struct {
	pid   int
	inode uint64
	clock int64 // its CPU clock, or 0 if that was not read
}

// entries lists the processes in the mount, which the kernel gives in ascending order. A CPU clock is cheapest to read
// here, while the kernel's data on the process is still in the processor's cache.
func (s *procfs) entries(withClocks bool) ([]entry, error) {
	dir, err := os.Open(s.root)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	entries := make([]entry, 0, withRoom(int(s.lastCount.Load())))
	err = eachNumberedEntry(int(dir.Fd()), make([]byte, 4<<10), func(name []byte, inode uint64) bool {
		if pid, err := strconv.Atoi(string(name)); err == nil {
			e := entry{pid: pid, inode: inode}
			if withClocks {
				e.clock = cpuClock(pid)
			}
			entries = append(entries, e)
		}
		return true
	})
	if err != nil {
		return nil, &fs.PathError{Op: "list", Path: s.root, Err: err}
	}
	s.lastCount.Store(int64(len(entries)))
	return entries, nil
}

// eachNumberedEntry visits the entries of an open directory whose names start with a digit, until visit returns false.
func eachNumberedEntry(dir int, buf []byte, visit func(name []byte, inode uint64) bool) error {
	for {
		n, err := uninterrupted(func() (int, error) { return unix.Getdents(dir, buf) })
		if err != nil || n == 0 {
			return err
		}
		for rest := buf[:n]; len(rest) > 0; rest = rest[binary.NativeEndian.Uint16(rest[direntLength:]):] {
			name, _, _ := bytes.Cut(rest[direntName:], []byte{0})
			if name[0] >= '0' && name[0] <= '9' && !visit(name, binary.NativeEndian.Uint64(rest[direntInode:])) {
				return nil
			}
		}
	}
}

// withRoom returns a capacity a little above the length of the last list, so that the new list is usually allocated once.
func withRoom(last int) int { return last + last/32 + 64 }

func (s *procfs) list() ([]int, error) {
	entries, err := s.entries(false)
	return pidsOfEntries(entries), err
}

func pidsOfEntries(entries []entry) []int {
	pids := make([]int, len(entries))
	for i, e := range entries {
		pids[i] = e.pid
	}
	return pids
}
