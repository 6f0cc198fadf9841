//go:build unix

package runner

import (
	"context"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/proctreeexporter/proctree_exporter/snapshot"
)

// forwarded are the signals that one process may send to another, and that can be caught. The signals of job control keep
// their default action, so that this process stops and continues with its process group.
var forwarded = []syscall.Signal{
	syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGABRT, syscall.SIGUSR1, syscall.SIGUSR2, syscall.SIGALRM,
	syscall.SIGTERM, syscall.SIGWINCH,
}

// ignoredAtStart lists the signals that were ignored when this process started, as under nohup. The Go runtime reports
// that only for SIGHUP and SIGINT.
var ignoredAtStart = slices.DeleteFunc([]os.Signal{syscall.SIGHUP, syscall.SIGINT}, func(s os.Signal) bool { return !signal.Ignored(s) })

func wasIgnored(s os.Signal) bool { return slices.Contains(ignoredAtStart, s) }

func (a arrival) cancels() bool {
	return (a.signal == syscall.SIGINT || a.signal == syscall.SIGTERM || a.signal == syscall.SIGHUP) && !wasIgnored(a.signal)
}

var caught = make(chan os.Signal, 64)

// catch leaves out the ignored signals, so that the command inherits them as ignored.
func catch(signals []syscall.Signal) {
	for _, s := range signals {
		if !wasIgnored(s) {
			signal.Notify(caught, s)
		}
	}
}

// receiveCaught takes the signals from os/signal, which does not tell the sender. So in the foreground, a signal that a key
// can send is taken for that key.
func (r *run) receiveCaught() {
	for c := range caught {
		s, _ := c.(syscall.Signal)
		r.arrive(arrival{signal: s, fromTerminal: isKey(s) && inForeground()})
	}
}

// isKey reports whether a terminal sends the signal to its foreground process group for a key, or for a change of size.
func isKey(s syscall.Signal) bool {
	return s == syscall.SIGINT || s == syscall.SIGQUIT || s == syscall.SIGWINCH
}

// send signals the command, unless the terminal has already done so.
func (r *run) send(a arrival) {
	if group, _ := unix.Getpgid(r.tree.Process.Pid); !a.fromTerminal || group != unix.Getpgrp() {
		_ = r.tree.Process.Signal(a.signal) // this can fail if the command has changed to another user
	}
}

// passCancelOn reports whether the command now has the signal that cancelled it.
func (r *run) passCancelOn() bool {
	if r.cancel.signal != 0 {
		r.passOn(r.cancel)
	}
	return r.cancel.signal != 0
}

// stopToo stops this process if the command has stopped alone in the foreground. The shell would otherwise never take the
// terminal back. The command's state is read again, because the whole job may have stopped, and may have been continued since.
func (r *run) stopToo(ctx context.Context, by syscall.Signal) {
	group, _ := unix.Getpgid(r.tree.Process.Pid)
	if unix.Getpgrp() != os.Getpid() || leadsSession() || foreground(0) != group || r.open() != nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, r.Timeout)
	defer cancel()
	census, err := r.reader.Census(ctx)
	if err != nil {
		return
	}
	if row, listed := census.Index(r.tree.Process.Pid); !listed || census.Processes[row].Activity != snapshot.ActivityStopped {
		return
	}
	stopSelf(by)
	if group != unix.Getpgrp() { // the command had taken the terminal for its own group, as an interactive shell does
		if inForeground() {
			foreground(group)
		}
		_ = unix.Kill(-group, syscall.SIGCONT)
	}
}

// PassInterruptOn ends this process with SIGINT, if Ctrl-C has ended the command. A shell would continue its script if
// this process only exited with code 130.
func (r Result) PassInterruptOn() {
	if r.Exit.Signal == int32(syscall.SIGINT) && !wasIgnored(syscall.SIGINT) && inForeground() {
		signal.Reset(syscall.SIGINT)
		_ = unix.Kill(os.Getpid(), syscall.SIGINT)
		time.Sleep(time.Second) // another thread may get the signal
	}
}

func leadsSession() bool {
	session, _ := unix.Getsid(0)
	return session == os.Getpid()
}

func inForeground() bool { return foreground(0) == unix.Getpgrp() }

// foreground returns the foreground process group of the terminal, or -2 if there is none. If next is not 0, that group
// then becomes the foreground.
func foreground(next int) int {
	const none = -2 // no call gives this id, even when it fails
	terminal, err := unix.Open("/dev/tty", unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return none
	}
	defer unix.Close(terminal)
	group, err := unix.IoctlGetInt(terminal, unix.TIOCGPGRP)
	if err != nil {
		return none
	}
	if next != 0 {
		_ = unix.IoctlSetPointerInt(terminal, unix.TIOCSPGRP, next)
	}
	return int(int32(group))
}
