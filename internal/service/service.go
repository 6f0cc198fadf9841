// Package service runs the program under whatever supervises it: a terminal, an init system, or the
// Windows service manager.
package service

import (
	"context"
	"io"
	"os"
	"os/signal"
	"syscall"
)

// Program is the whole of the program. It should return its exit code soon after ctx ends, and write
// errors and logs to stderr, one line in each write.
type Program func(ctx context.Context, stderr io.Writer) int

// Run runs the program until it returns, and asks it to stop when the system does.
func Run(program Program) int { return run(program) }

func runInForeground(program Program) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal kills
	return program(ctx, os.Stderr)
}
