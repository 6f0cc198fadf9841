//go:build unix

package contain

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/proctreeexporter/proctree_exporter/internal/host/guardian"
	"github.com/proctreeexporter/proctree_exporter/internal/host/kernel"
	"github.com/proctreeexporter/proctree_exporter/snapshot"
)

// Start changes cmd so that it starts a guardian, which then starts the command. So cmd.Process is the guardian. After
// Released is closed, the caller must call cmd.Wait.
func Start(cmd *exec.Cmd, opts Options) (*Tree, error) {
	w := will{Options: opts, Group: unix.Getpgrp()}
	l, err := launchOf(cmd, &w)
	if err != nil {
		return nil, err
	}
	socket, err := startGuardian(cmd, l)
	if err != nil {
		return nil, err
	}
	if w.Meanwhile != nil {
		w.Meanwhile()
	}
	if w.EndWithCaller {
		text, _ := json.Marshal(w) // cannot fail for these types
		l.Will = string(text)
	}
	l.Guardian = cmd.Process.Pid
	var born guardian.Birth
	if err = guardian.Send(socket, l); err == nil {
		err = guardian.Receive(socket, &born)
	}
	if err != nil || born.Failure != 0 {
		_ = socket.Close()
		return nil, failure(l, born.Failure, errors.Join(err, cmd.Wait()))
	}

	t := newTree(w.Options)
	t.Process, _ = os.FindProcess(born.Command)       // never fails on Unix
	goOn := func() { _, _ = socket.Write([]byte{0}) } // follow notices if the guardian is gone
	goOn()
	t.release = sync.OnceFunc(goOn)
	t.enclose(w, born)
	go t.follow(socket)
	return t, nil
}

func launchOf(cmd *exec.Cmd, w *will) (l *guardian.Launch, err error) {
	l = &guardian.Launch{Path: cmd.Path, Dir: cmd.Dir, Args: cmd.Args, Env: cmd.Environ(), Group: w.Group, ProcFS: w.ProcFS}
	if slices.ContainsFunc(cmd.Env, func(v string) bool { return strings.Contains(v, "\x00") }) { // Environ drops such a variable
		return nil, errors.New("exec: environment variable contains NUL")
	}
	if len(l.Args) == 0 {
		l.Args = []string{l.Path}
	}
	if cmd.SysProcAttr != nil {
		l.Sys = *cmd.SysProcAttr
	}
	if l.Sys.Foreground { // Ctty is then one of the caller's descriptors, and must become the guardian's
		stdin, _ := cmd.Stdin.(*os.File)
		stdout, _ := cmd.Stdout.(*os.File)
		stderr, _ := cmd.Stderr.(*os.File)
		files := append([]*os.File{stdin, stdout, stderr}, cmd.ExtraFiles...)
		if l.Sys.Ctty = slices.IndexFunc(files, func(f *os.File) bool { return f != nil && int(f.Fd()) == l.Sys.Ctty }); l.Sys.Ctty < 0 {
			return nil, errors.New("with SysProcAttr.Foreground, Ctty must be one of the command's streams or ExtraFiles")
		}
	}
	if l.Executable, err = executable(); err != nil {
		return nil, fmt.Errorf("cannot find this program's file, to start it as the guardian: %w", err)
	}
	return l, prepare(l, w)
}

// failure returns the error that os/exec would, if the command could not start.
func failure(l *guardian.Launch, errno syscall.Errno, guardianErr error) error {
	if errno == 0 {
		return fmt.Errorf("the guardian could not start the command: %w", guardianErr)
	}
	return &fs.PathError{Op: "fork/exec", Path: l.Path, Err: errno}
}

// follow reads the guardian's messages until the guardian exits.
func (t *Tree) follow(socket *os.File) {
	for c := (guardian.Change{}); guardian.Receive(socket, &c) == nil; {
		switch {
		case c.Empty:
			close(t.Empty)
		case c.Status.Exited() || c.Status.Signaled():
			t.exit = snapshot.Exit(kernel.DecodeWaitStatus(uint32(c.Status)))
			close(t.Exited)
		case len(t.Stopped) == 0:
			t.Stopped <- syscall.Signal(c.Status >> 8 & 0xff)
		}
	}
	if !Closed(t.Exited) {
		t.exitErr = errNotTracked
		close(t.Exited)
	}
	_ = socket.Close() // nobody is at the other end
	close(t.Released)
}

// startGuardian returns the caller's end of the socket. The guardian starts in a process group of its own, unless the
// command could not rejoin the caller's, which has no id in this pid namespace.
func startGuardian(cmd *exec.Cmd, l *guardian.Launch) (*os.File, error) {
	ends, err := socketPair()
	if err != nil {
		return nil, os.NewSyscallError("socketpair", err)
	}
	_ = unix.SetNonblock(ends[0], true) // a blocking read would only cost a thread
	ours, theirs := os.NewFile(uintptr(ends[0]), "guardian"), os.NewFile(uintptr(ends[1]), "caller")
	defer theirs.Close()

	// The socket must not replace a descriptor that the command is to inherit, such as the jobserver pipe of make.
	files := slices.Clone(cmd.ExtraFiles)
	for guardian.IsInheritable(3 + len(files)) {
		files = append(files, fileOf(3+len(files)))
	}
	cmd.Path, cmd.Args, cmd.Dir = l.Executable, []string{guardian.Name}, ""
	cmd.Env = append(os.Environ(), fmt.Sprint(guardian.Variable, "=", 3+len(files)))
	cmd.ExtraFiles, cmd.SysProcAttr = slices.Concat(files, []*os.File{theirs}), &syscall.SysProcAttr{Setpgid: l.Group != 0}
	if err := cmd.Start(); err != nil {
		_ = ours.Close()
		return nil, err
	}
	return ours, nil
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
