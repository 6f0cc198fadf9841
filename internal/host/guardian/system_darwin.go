package guardian

import (
	"os"
	"os/signal"
	"syscall"
)

const (
	adoptsOrphans = false
	waitForAll    = 0
)

func duplicate(from, to int) error { return syscall.Dup2(from, to) }

func codeSystemAttributes(*coder, *syscall.SysProcAttr) {}

// outliveSignals keeps the signals that are meant for the command from ending the guardian. It catches them, because the
// command would inherit an ignored signal.
func outliveSignals(signals ...syscall.Signal) {
	unread := make(chan os.Signal, 1)
	for _, s := range signals {
		if !signal.Ignored(s) {
			signal.Notify(unread, s)
		}
	}
}

// becomeReaper only returns the pid of this process, because macOS has no subreapers.
func becomeReaper(string) (pid int, failure syscall.Errno) { return os.Getpid(), 0 }

func dropFilePrivileges() error { return nil }

func hideMemory(*syscall.SysProcAttr) (afterStart func()) { return func() {} }
