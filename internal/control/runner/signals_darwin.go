package runner

import "syscall"

func moreForwarded() []syscall.Signal { return nil }

// listen only calls work, because macOS has no call that tells the sender of a signal.
func (*run) listen(work func()) { work() }
