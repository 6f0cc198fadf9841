//go:build unix

package contain

import (
	"context"
	"encoding/gob"
	"errors"
	"os"
	"os/signal"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/proctreeexporter/proctree_exporter/internal/control/teardown"
	"github.com/proctreeexporter/proctree_exporter/internal/host/kernel"
	"github.com/proctreeexporter/proctree_exporter/snapshot"
)

// A guardian does its work here, before the main function of its program and the packages that import this one can start.
func init() {
	if len(os.Args) == 0 || os.Args[0] != guardianName {
		return
	}
	if len(os.Args) != 2 { // see leaveOwnGroup
		os.Exit(0)
	}
	fd, err := strconv.Atoi(os.Args[1])
	// Anyone can start a program under this name, so a guardian must not lend the privileges of its program's file.
	if err != nil || os.Getuid() != os.Geteuid() || os.Getgid() != os.Getegid() || dropFilePrivileges() != nil {
		os.Exit(1)
	}
	guard(fd)
}

var handedOver *Tree

// HandedOver returns a tree only in a guardian whose caller has died, if the tree has a Handover. Such a guardian goes on
// to the main function of its program, which must then end the tree and exit.
func HandedOver() *Tree { return handedOver }

// guard starts the command, and returns only to hand the tree over.
func guard(fd int) {
	unix.CloseOnExec(fd)
	socket := os.NewFile(uintptr(fd), "caller")
	send, receive := gob.NewEncoder(socket), gob.NewDecoder(socket)
	var l launch
	if receive.Decode(&l) != nil {
		os.Exit(1)
	}
	t := newTree(l.Options)
	t.release = func() {} // the guardian exits by itself
	enclose := t.prepareEnclosure(&l)
	born := l.start(fd)
	_ = send.Encode(born) // if the caller has died, the next read says so
	if born.Failure != 0 {
		os.Exit(0)
	}

	var released bool
	err := receive.Decode(&released)
	t.Process = &os.Process{Pid: born.Command} // os.FindProcess would fork, and that child would be taken for a member
	enclose(born)
	go reap(born, func(c change) {
		t.note(c)
		if _ = send.Encode(c); c.Empty {
			syscall.Exit(0)
		}
	})
	if err == nil {
		err = receive.Decode(&released)
	}
	switch {
	case err == nil || !l.EndWithCaller:
	case len(l.Handover) > 0:
		handedOver = t
		return
	default:
		if reader, _, err := t.OpenReader(); err == nil {
			t.EndAll(context.Background(), reader, teardown.Plan{})
		} else {
			_ = t.Process.Kill()
		}
	}
	syscall.Exit(0) // os.Exit would wait for a second under the race detector
}

// start starts the command with the descriptors below socket, and then cuts this process off from the caller's
// session, streams and working directory.
func (l *launch) start(socket int) (born birth) {
	// A signal that is meant for the command must not end the guardian. The command would inherit an ignored signal.
	unread := make(chan os.Signal, 1)
	for _, s := range []os.Signal{syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGABRT, syscall.SIGTERM} {
		if !signal.Ignored(s) {
			signal.Notify(unread, s)
		}
	}
	born.Guardian, born.Uncontained = becomeReaper(l.ProcFS)

	attr := &syscall.ProcAttr{Dir: l.Dir, Env: l.Env, Sys: l.Sys}
	if attr.Sys == nil {
		attr.Sys = &syscall.SysProcAttr{}
	}
	if l.Group != 0 && !attr.Sys.Setsid && !attr.Sys.Setpgid && !attr.Sys.Foreground {
		attr.Sys.Setpgid, attr.Sys.Pgid = true, l.Group
	}
	for fd := range socket {
		if attr.Files = append(attr.Files, uintptr(fd)); !isInheritable(fd) {
			attr.Files[fd] = ^uintptr(0) // closed
		}
	}
	var err error
	if born.Command, err = syscall.ForkExec(l.Path, l.Args, attr); err != nil {
		born.Failure = syscall.EINVAL
		errors.As(err, &born.Failure)
		return born
	}

	// A parent in another group of the same session would change how the terminal treats the command's group.
	if l.Group != 0 {
		leaveOwnGroup()
	}
	_, _ = unix.Setsid()
	_ = os.Chdir("/")
	LetGo(func(int) bool { return true })
	return born
}

// leaveOwnGroup makes setsid possible, which the leader of a process group may not call. The guardian cannot use the
// caller's group for that, because a SIGKILL to that group in the same moment would leave the tree with no guardian.
// So it joins the group of a process that exists only for this purpose.
func leaveOwnGroup() {
	self, _ := executable()
	pid, err := syscall.ForkExec(self, []string{guardianName}, &syscall.ProcAttr{Sys: &syscall.SysProcAttr{Setpgid: true}})
	if err == nil {
		_ = unix.Kill(pid, unix.SIGKILL)
		_ = unix.Setpgid(0, pid)
		_, _ = unix.Wait4(pid, nil, 0, nil)
	}
}

// reap collects every child that ends, including the adopted children, and reports each change.
func reap(born birth, report func(change)) {
	for command := born.Command; ; {
		var status unix.WaitStatus
		pid, err := unix.Wait4(-1, &status, unix.WUNTRACED|waitForAll, nil)
		switch {
		case errors.Is(err, unix.EINTR):
		case err != nil:
			if exact && born.Uncontained == 0 {
				report(change{Empty: true})
			}
			return
		case pid != command:
		case status.Exited() || status.Signaled():
			command = 0 // the pid may be reused
			report(change{Exited: true, Exit: snapshot.Exit(kernel.DecodeWaitStatus(uint32(status)))})
		default:
			report(change{StoppedBy: syscall.Signal(status >> 8 & 0xff)})
		}
	}
}
