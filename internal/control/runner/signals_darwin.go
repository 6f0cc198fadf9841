package runner

import (
	"context"
	"syscall"
)

func stopSelf(by syscall.Signal) { _ = syscall.Kill(syscall.Getpid(), by) }

// listen calls work, and meanwhile receives signals. macOS has no call that tells their sender.
func (r *run) listen(_ context.Context, work func()) {
	go r.receiveCaught()
	work()
}
