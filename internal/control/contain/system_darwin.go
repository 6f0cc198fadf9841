package contain

import (
	"cmp"
	"context"
	"os"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/proctreeexporter/proctree_exporter/internal/host/guardian"
)

const exact = false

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

func prepare(l *guardian.Launch, w *will) error {
	w.Variable = newVariable()
	if l.Sys.Setsid || (l.Sys.Setpgid || l.Sys.Foreground) && l.Sys.Pgid == 0 {
		w.Group, w.Sole = 0, true
	}
	l.Env = append(l.Env, w.Variable+"=1")
	return nil
}

// enclose begins to follow the tree. The caller and the guardian each do so, because either may have to end the tree.
func (t *Tree) enclose(w will, born guardian.Birth) {
	reader := t.newFollower(w.Variable, cmp.Or(w.Group, born.Command), born.Guardian)
	isEmpty := func() bool {
		found, err := t.listOnce(context.Background(), reader)
		return err == nil && len(found.Rows) == 0 && found.Doubt == "" && !found.unsettled
	}
	go func() {
		if t.poll(t.Released, isEmpty) {
			close(t.Empty)
			t.release()
		}
	}()
}

// encloseSelf follows nothing between two calls of List, so it relies on the environment.
func (t *Tree) encloseSelf(context.Context, Reader) error {
	variable := newVariable()
	t.newFollower(variable, unix.Getpgrp(), os.Getpid())
	return os.Setenv(variable, "1")
}

// newFollower sets the enclosure, and returns its reader. The reader of macOS holds nothing that must be closed.
func (t *Tree) newFollower(variable string, group, parent int) Reader {
	f := &follower{
		variable: variable, group: group, parent: parent, timeout: t.Timeout,
		arguments: func(pid int) ([]byte, error) { return unix.SysctlRaw("kern.procargs2", pid) },
	}
	reader, _, err := t.OpenReader()
	if err == nil {
		err = f.begin(context.Background(), reader, t.Sole)
	}
	t.enclosure, t.Uncontained = f, err
	return reader
}
