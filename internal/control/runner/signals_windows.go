package runner

import (
	"context"
	"os"
	"os/signal"
	"syscall"
)

// listen calls work, and meanwhile receives the console's control events, and the end of ctx, which is a stop of the service.
func (r *run) listen(ctx context.Context, work func()) {
	caught := make(chan os.Signal, 1)
	signal.Notify(caught, os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, func() { caught <- syscall.SIGTERM })
	go func() {
		for c := range caught {
			s, _ := c.(syscall.Signal)
			r.arrive(arrival{signal: s, fromTerminal: c == os.Interrupt})
		}
	}()
	work()
}

func (arrival) cancels() bool { return true }

// The command shares the console, so it gets each event itself. Windows does not stop a process.

func (*run) send(arrival)                            {}
func (*run) passCancelOn() bool                      { return false }
func (*run) stopToo(context.Context, syscall.Signal) {}

// PassInterruptOn does nothing, because the shell gets Ctrl-C itself and does not check how its child ended.
func (Result) PassInterruptOn() {}
