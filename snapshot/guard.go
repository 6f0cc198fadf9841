package snapshot

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"
)

const (
	// patience is the longest that a batch waits for slow reads once all the others are done.
	patience = 500 * time.Millisecond
	// handoff is how long one read may block the queue before a new worker continues with the remaining pids.
	handoff = 20 * time.Millisecond
	// maxStuck limits the threads of one guard that are blocked in reads that never return.
	maxStuck = 1024
)

var errTooManyStuck = fmt.Errorf("%d reads have not returned: %w", maxStuck, context.DeadlineExceeded)

// guard runs reads that the kernel may never answer. Such a read cannot be cancelled, so the guard leaves the thread
// blocked, and starts no other read of that pid until the blocked read returns.
type guard struct {
	// patience, if not 0, replaces the usual patience.
	patience time.Duration

	mu sync.Mutex
	// stuck counts, by pid, the reads that blocked a queue and have not returned. lost is their total.
	stuck map[int]int
	lost  int
}

// stuckReads counts the reads that have not returned.
func (g *guard) stuckReads() int {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.lost
}

// worker is one thread of a batch.
type worker struct {
	pid   int // the pid that is being read, or 0
	stuck bool
}

// batch is one run of reads through a guard. The guard's lock protects its fields.
type batch[T any] struct {
	*guard
	pids     []int
	resultOf func(i int) *T
	answered []bool
	// newRead makes the read function of one worker, so that each has its own buffers.
	newRead func() func(i int, result *T)

	next    int     // the index of the first pid that no worker has taken
	pending int     // reads that have started and not returned
	current *worker // the only worker that may take more pids
	drained chan struct{}
	closed  bool
}

// readGuarded reads each pid, and reports which reads were answered in time. The error says that
// some were not even tried.
func readGuarded[T any](ctx context.Context, g *guard, pids []int, newRead func() func(i int, result *T)) ([]T, []bool, error) {
	results := make([]T, len(pids))
	answered, err := readGuardedInto(ctx, g, pids, func(i int) *T { return &results[i] }, newRead)
	return results, answered, err
}

// readGuardedInto is readGuarded for a caller that has a place for each result.
func readGuardedInto[T any](ctx context.Context, g *guard, pids []int, resultOf func(i int) *T, newRead func() func(i int, result *T)) ([]bool, error) {
	b := &batch[T]{guard: g, pids: pids, resultOf: resultOf, newRead: newRead, answered: make([]bool, len(pids)), drained: make(chan struct{})}
	err := b.supervise(ctx)

	g.mu.Lock()
	defer g.mu.Unlock()
	b.closed = true
	b.markStuck()
	if b.next == len(pids) {
		err = nil
	}
	return b.answered, err
}

// supervise replaces the worker whenever it stalls, until every read has returned or timed out.
func (b *batch[T]) supervise(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	wait := cmp.Or(b.patience, patience)
	if deadline, ok := ctx.Deadline(); ok {
		wait = min(wait, time.Until(deadline)/4)
	}
	tick := time.NewTicker(handoff)
	defer tick.Stop()

	var giveUp <-chan time.Time
	for position := 0; ; {
		b.mu.Lock()
		var err error
		switch {
		case b.next == len(b.pids) && b.current != nil:
			if giveUp == nil {
				giveUp = time.After(wait)
			}
		case b.next == position:
			err = b.replaceWorker()
		}
		position = b.next
		b.mu.Unlock()
		if err != nil {
			return err
		}

		select {
		case <-tick.C:
		case <-b.drained:
			return nil
		case <-giveUp:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (b *batch[T]) replaceWorker() error {
	b.markStuck()
	if b.lost >= maxStuck {
		return errTooManyStuck
	}
	b.current = &worker{}
	go b.work(b.current)
	return nil
}

// markStuck marks the pid that the current worker is reading, if any, so that no other read of that pid starts.
func (b *batch[T]) markStuck() {
	w := b.current
	if w == nil || w.pid == 0 || w.stuck {
		return
	}
	if b.stuck == nil {
		b.stuck = map[int]int{}
	}
	w.stuck = true
	b.stuck[w.pid]++
	b.lost++
}

func (b *batch[T]) work(w *worker) {
	read := b.newRead()
	var result, zero T

	b.mu.Lock()
	defer b.mu.Unlock()
	for !b.closed && b.current == w && b.next < len(b.pids) {
		i := b.next
		b.next++
		if b.stuck[b.pids[i]] > 0 {
			continue
		}
		w.pid, result = b.pids[i], zero
		b.pending++
		b.mu.Unlock()
		read(i, &result)
		b.mu.Lock()
		b.pending--
		b.release(w)
		if !b.closed { // after the batch is closed, the results belong to the caller
			*b.resultOf(i), b.answered[i] = result, true
		}
	}
	if !b.closed && b.next == len(b.pids) && b.pending == 0 {
		b.closed = true
		close(b.drained)
	}
}

// release notes that the worker's read has returned.
func (g *guard) release(w *worker) {
	if w.stuck {
		g.lost--
		if g.stuck[w.pid]--; g.stuck[w.pid] == 0 {
			delete(g.stuck, w.pid)
		}
	}
	*w = worker{}
}
