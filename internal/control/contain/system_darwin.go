package contain

import (
	"context"
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	exact      = false
	waitForAll = 0
)

func executable() (string, error) { return os.Executable() }

func socketPair() (ends [2]int, err error) {
	syscall.ForkLock.RLock() // no other child may inherit an end
	defer syscall.ForkLock.RUnlock()
	if ends, err = unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM, 0); err == nil {
		unix.CloseOnExec(ends[0])
		unix.CloseOnExec(ends[1])
	}
	return ends, err
}

func (l *launch) prepare(cmd *exec.Cmd) error {
	l.Variable = newVariable()
	l.Env = append(l.Env, l.Variable+"=1")
	return l.findTerminal(cmd)
}

// prepareEnclosure takes the census from before the start. It returns the function to call when the command has started.
// The caller and the guardian each follow the tree, because either may have to end it.
func (t *Tree) prepareEnclosure(l *launch) func(birth) {
	f, reader := t.newFollower(l.Variable, l.Group)
	return func(born birth) {
		f.parent = born.Guardian
		if t.Uncontained != nil || born.Guardian == os.Getpid() && !t.EndWithCaller {
			return
		}
		go func() {
			isEmpty := func() bool {
				found, err := t.listOnce(context.Background(), reader)
				return err == nil && len(found.Rows) == 0 && found.Doubt == ""
			}
			if t.poll(t.Released, isEmpty) {
				close(t.Empty)
				t.release()
			}
		}()
	}
}

// newFollower sets the enclosure. The reader of macOS holds nothing that must be closed.
func (t *Tree) newFollower(variable string, group int) (*follower, Reader) {
	f := &follower{
		variable: variable, group: group, timeout: t.Timeout,
		arguments: func(pid int) ([]byte, error) { return unix.SysctlRaw("kern.procargs2", pid) },
	}
	reader, _, err := t.OpenReader()
	if err == nil {
		err = f.begin(context.Background(), reader, t.Sole)
	}
	t.enclosure, t.Uncontained = f, err
	return f, reader
}

// becomeReaper only returns the pid of this process, because macOS has no subreapers.
func becomeReaper(string) (pid int, failure syscall.Errno) { return os.Getpid(), 0 }

func dropFilePrivileges() error { return nil }

// encloseSelf follows nothing between two calls of List, so it relies on the environment.
func (t *Tree) encloseSelf(_ context.Context, _ Reader) error {
	f, _ := t.newFollower(newVariable(), unix.Getpgrp())
	f.parent = os.Getpid()
	return os.Setenv(f.variable, "1")
}
