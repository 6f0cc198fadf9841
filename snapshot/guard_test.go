package snapshot

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// doubles reads twice the pid, after a pause that depends on the pid.
func doubles(ctx context.Context, g *guard, pids []int, pause func(pid int)) ([]int, []bool, error) {
	return readGuarded(ctx, g, pids, func() func(int, *int) {
		return func(i int, result *int) {
			pause(pids[i])
			*result = 2 * pids[i]
		}
	})
}

func TestGuardWaitsForASlowReadButNotForAStuckOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var g guard
		var tries atomic.Int32
		release := make(chan struct{})
		pause := func(pid int) {
			switch pid {
			case 2:
				time.Sleep(patience / 2)
			case 3, 5:
				tries.Add(1)
				<-release
			}
		}
		var first []int
		for range 3 {
			got, answered, err := doubles(t.Context(), &g, []int{1, 2, 3, 4, 5}, pause)
			if err != nil || !slices.Equal(got, []int{2, 4, 0, 8, 0}) || !slices.Equal(answered, []bool{true, true, false, true, false}) {
				t.Errorf("got %v, answered %v, %v", got, answered, err)
			}
			if first == nil {
				first = got
			}
		}
		if tries.Load() != 2 {
			t.Errorf("%d reads were started on two stuck pids", tries.Load())
		}

		close(release)
		synctest.Wait()
		if first[2] != 0 {
			t.Error("a late read wrote into results that were handed over")
		}
		if got, _, _ := doubles(t.Context(), &g, []int{3, 5}, pause); !slices.Equal(got, []int{6, 10}) || g.lost != 0 {
			t.Errorf("after the reads came back: %v, with %d lost", got, g.lost)
		}
	})
}

func TestGuardAnswersWithinTheDeadline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
		defer cancel()
		got, _, err := doubles(ctx, &guard{}, []int{1, 2}, func(pid int) {
			if pid == 1 {
				<-t.Context().Done()
			}
		})
		if err != nil || ctx.Err() != nil || got[1] != 4 {
			t.Errorf("got %v, %v; deadline: %v", got, err, ctx.Err())
		}
	})
}

func TestGuardLosesABoundedNumberOfThreads(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pids := make([]int, 2*maxStuck)
		for i := range pids {
			pids[i] = i + 1
		}
		var tries atomic.Int32
		_, _, err := doubles(t.Context(), &guard{}, pids, func(int) {
			tries.Add(1)
			<-t.Context().Done()
		})
		if !errors.Is(err, context.DeadlineExceeded) || tries.Load() != maxStuck {
			t.Errorf("%d reads, then %v", tries.Load(), err)
		}
	})
}
