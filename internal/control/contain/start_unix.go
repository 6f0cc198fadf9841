//go:build unix

package contain

import (
	"encoding/gob"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// Start changes cmd so that it starts a guardian, which then starts the command. So cmd.Process is the guardian. After
// Released is closed, the caller must call cmd.Wait.
func Start(cmd *exec.Cmd, opts Options) (*Tree, error) {
	t := newTree(opts)
	l := launch{Options: opts, Path: cmd.Path, Dir: cmd.Dir, Args: cmd.Args, Env: cmd.Environ(), Sys: cmd.SysProcAttr, Group: unix.Getpgrp()}
	if len(l.Args) == 0 {
		l.Args = []string{l.Path}
	}
	if err := l.prepare(cmd); err != nil {
		return nil, err
	}
	enclose := t.prepareEnclosure(&l)
	socket, err := startGuardian(cmd, l.Group != 0)
	if err != nil {
		return nil, err
	}

	send, receive := gob.NewEncoder(socket), gob.NewDecoder(socket)
	var born birth
	if err = send.Encode(l); err == nil {
		err = receive.Decode(&born)
	}
	if err != nil || born.Failure != 0 {
		_ = socket.Close()
		return nil, l.failure(born.Failure, errors.Join(err, cmd.Wait()))
	}
	t.Process, _ = os.FindProcess(born.Command) // never fails on Unix
	_ = send.Encode(false)                      // follow notices if the guardian is gone
	t.release = sync.OnceFunc(func() { _ = send.Encode(true) })
	enclose(born)
	go t.follow(socket, receive)
	return t, nil
}

// failure returns the error that os/exec would, if the command could not start.
func (l *launch) failure(errno syscall.Errno, guardianErr error) error {
	if errno == 0 {
		return fmt.Errorf("the guardian ended before it had started the command: %w", guardianErr)
	}
	if _, err := os.Stat(l.Dir); l.Dir != "" && err != nil {
		return &fs.PathError{Op: "chdir", Path: l.Dir, Err: errno}
	}
	return &fs.PathError{Op: "fork/exec", Path: l.Path, Err: errno}
}

// follow reads the guardian's messages until the guardian exits.
func (t *Tree) follow(socket *os.File, receive *gob.Decoder) {
	for {
		var c change
		if receive.Decode(&c) != nil {
			break
		}
		t.note(c)
	}
	if !Closed(t.Exited) {
		t.exitErr = errNotTracked
		close(t.Exited)
	}
	_ = socket.Close() // nobody is at the other end
	close(t.Released)
}

// startGuardian returns the caller's end of the socket. With ownGroup, the guardian leads a new process group.
func startGuardian(cmd *exec.Cmd, ownGroup bool) (*os.File, error) {
	self, err := executable()
	if err != nil {
		return nil, fmt.Errorf("cannot find this program's file, to start it as the guardian: %w", err)
	}
	ends, err := socketPair()
	if err != nil {
		return nil, os.NewSyscallError("socketpair", err)
	}
	_ = unix.SetNonblock(ends[0], true) // a blocking read would only cost a thread
	ours, theirs := os.NewFile(uintptr(ends[0]), "guardian"), os.NewFile(uintptr(ends[1]), "caller")
	defer theirs.Close()

	// The socket must not replace a descriptor that the command is to inherit, such as the jobserver pipe of make.
	files := slices.Clone(cmd.ExtraFiles)
	for isInheritable(3 + len(files)) {
		files = append(files, fileOf(3+len(files)))
	}
	cmd.Path, cmd.Args, cmd.ExtraFiles = self, []string{guardianName, strconv.Itoa(3 + len(files))}, append(files, theirs)
	cmd.Dir, cmd.Env, cmd.SysProcAttr = "", nil, &syscall.SysProcAttr{Setpgid: ownGroup}
	if err := cmd.Start(); err != nil {
		_ = ours.Close()
		return nil, err
	}
	return ours, nil
}

// findTerminal turns the caller's descriptor in Ctty into the guardian's. With Setctty, Ctty is the command's already.
func (l *launch) findTerminal(cmd *exec.Cmd) error {
	if l.Sys == nil || !l.Sys.Foreground {
		return nil
	}
	stdin, _ := cmd.Stdin.(*os.File)
	stdout, _ := cmd.Stdout.(*os.File)
	stderr, _ := cmd.Stderr.(*os.File)
	sys, files := *l.Sys, append([]*os.File{stdin, stdout, stderr}, cmd.ExtraFiles...)
	sys.Ctty = slices.IndexFunc(files, func(f *os.File) bool { return f != nil && int(f.Fd()) == l.Sys.Ctty })
	if l.Sys = &sys; sys.Ctty < 0 {
		return errors.New("with SysProcAttr.Foreground, Ctty must be one of the command's streams or ExtraFiles")
	}
	return nil
}
