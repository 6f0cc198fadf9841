package snapshot

import (
	"context"
	"errors"
	"syscall"
	"time"
)

// Notes of EVFILT_PROC, from sys/event.h.
const (
	xnuNoteExit       = 0x80000000
	xnuNoteExitStatus = 0x04000000 // for the parent, and for whoever may kill the process
)

// xnuWatchSlice is how long a kqueue can outlast the wait that it serves: nothing interrupts kevent.
const xnuWatchSlice = 50 * time.Millisecond

func (s *xnu) probe(ctx context.Context, pid int) Result {
	rows, _ := s.readRows(ctx, []int{pid}) // on an error the row says "timeout"
	if len(rows) == 0 {
		return Result{Verdict: VerdictGone}
	}
	return resultOf(&rows[0])
}

func (s *xnu) wait(ctx context.Context, alive Result) Result {
	id := alive.Identity
	// The last look comes after ctx is done. The guard still bounds it.
	look := func() Result { return s.probe(context.WithoutCancel(ctx), id.PID).expecting(id) }

	// The watch has its own thread, since setting it waits for an exec just as a read does.
	ended := make(chan Result, 1)
	go func() { ended <- s.watch(ctx, id.PID, look) }()
	select {
	case res := <-ended:
		return res
	case <-ctx.Done():
		return look()
	}
}

func (s *xnu) watch(ctx context.Context, pid int, look func() Result) Result {
	queue, err := s.kernel.watch(pid, xnuNoteExit|xnuNoteExitStatus)
	if errors.Is(err, syscall.EACCES) {
		queue, err = s.kernel.watch(pid, xnuNoteExit)
	}
	if err != nil { // ESRCH proves nothing: a process that has begun to exit cannot be watched
		return pollUntilEnded(ctx, look)
	}
	defer queue.close()
	// The pid may have changed hands before the watch. If it has not by now, the watch is the right one.
	if res := look(); res.Verdict != VerdictAlive {
		return res
	}
	for ctx.Err() == nil {
		notes, status, err := queue.next(xnuWatchSlice)
		if err != nil && !errors.Is(err, syscall.EINTR) {
			break
		}
		if notes&xnuNoteExit != 0 {
			return xnuEnded(look(), notes, uint32(status))
		}
	}
	return pollUntilEnded(ctx, look)
}

// xnuEnded gives the verdict on a process whose exit was reported, from a look that was taken since.
func xnuEnded(seen Result, notes, status uint32) Result {
	res := Result{Verdict: VerdictGone, Exit: seen.Exit}
	// The report comes just before the record turns to zombie.
	if seen.Verdict == VerdictZombie || seen.Verdict == VerdictAlive {
		res.Verdict = VerdictZombie
	}
	if notes&xnuNoteExitStatus != 0 {
		res.Exit = new(exitFromWaitStatus(status))
	}
	return res
}
