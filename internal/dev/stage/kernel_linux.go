package stage

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// Spawn starts a program with its output on the null device, and holds nothing of it. It is for use
// inside InNamespace, whose end is what ends the program.
func Spawn(t testing.TB, program string, args ...string) int {
	t.Helper()
	if os.Getpid() != 1 {
		t.Fatal("Spawn is for a private pid namespace")
	}
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	Must(t, err)
	defer null.Close()
	pid, err := syscall.ForkExec(Tool(t, program), append([]string{program}, args...),
		&syscall.ProcAttr{Env: os.Environ(), Files: []uintptr{null.Fd(), null.Fd(), null.Fd()}})
	Must(t, err)
	return pid
}

// Crowd spawns n idle processes named sleep.
func Crowd(t testing.TB, n int) []int {
	t.Helper()
	pids := make([]int, n)
	for i := range pids {
		pids[i] = Spawn(t, "sleep", "900")
	}
	return pids
}

// Reap kills a child of the test and collects it.
func Reap(t testing.TB, pid int) {
	t.Helper()
	Must(t, unix.Kill(pid, unix.SIGKILL))
	_, err := unix.Wait4(pid, nil, 0, nil)
	Must(t, err)
}

// Reuse spawns a program under a pid that has just been freed.
func Reuse(t testing.TB, pid int, program string, args ...string) {
	t.Helper()
	time.Sleep(20 * time.Millisecond) // start times are in ticks of 10 ms, and must differ
	Until(t, "the pid is reused", func() bool {
		if err := os.WriteFile("/proc/sys/kernel/ns_last_pid", []byte(strconv.Itoa(pid-1)), 0); err != nil {
			Skip(t, "needs to choose the next pid: "+err.Error())
		}
		got := Spawn(t, program, args...)
		if got != pid {
			Reap(t, got)
		}
		return got == pid
	})
}

// AwaitState waits until the kernel shows a state letter for the process.
func AwaitState(t testing.TB, pid int, letter byte) {
	t.Helper()
	Until(t, fmt.Sprintf("pid %d is in state %c", pid, letter), func() bool {
		stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
		return len(stat) > 0 && stat[bytes.LastIndexByte(stat, ')')+2] == letter
	})
}

// Jam makes every open of a file block, by mounting a FIFO over it, until release is called. Use it
// inside InNamespace.
func Jam(t testing.TB, path string) (release func()) {
	t.Helper()
	fifo := filepath.Join(t.TempDir(), "jam")
	Must(t, unix.Mkfifo(fifo, 0o666))
	if err := unix.Mount(fifo, path, "", unix.MS_BIND, ""); err != nil {
		Skip(t, "needs to mount over "+path+": "+err.Error())
	}
	return func() {
		Must(t, unix.Unmount(path, unix.MNT_DETACH))
		writer, err := os.OpenFile(fifo, os.O_RDWR, 0)
		Must(t, err)
		Must(t, writer.Close())
	}
}

// Entries counts what a directory holds, such as /proc/N/fd or /proc/N/task.
func Entries(t testing.TB, dir string) int {
	t.Helper()
	entries, err := os.ReadDir(dir)
	Must(t, err)
	return len(entries)
}

// TellsExitStatus reports whether the system tells a waiter how a reaped process ended.
func TellsExitStatus() bool { return !LinuxBefore(6, 15) }

// DiskDir returns a temporary directory in which writes count as storage I/O, which those to tmpfs do not.
func DiskDir(t testing.TB) string {
	t.Helper()
	dir, err := os.MkdirTemp("/var/tmp", "stage") //nolint:usetesting // t.TempDir may be in memory
	Must(t, err)
	t.Cleanup(func() { Must(t, os.RemoveAll(dir)) })
	return dir
}

// AwaitPidfile waits until a file holds a pid.
func AwaitPidfile(t testing.TB, path string) (pid int) {
	t.Helper()
	Until(t, path+" holds a pid", func() bool {
		text, _ := os.ReadFile(path)
		_, err := fmt.Sscan(string(text), &pid)
		return err == nil
	})
	return pid
}
