package snapshot

import (
	"context"
	"errors"
	"strings"
	"syscall"
	"testing"
)

const ntTestLongAgo = ntTestNow - 60*ntTestSecond

// ntEachZombiePass runs a test with NtGetNextProcess, without it, and with it failing halfway.
func ntEachZombiePass(t *testing.T, test func(t *testing.T, k *ntScript, r *Reader, worker *ntObject)) {
	for name, failing := range map[string]string{"walk": "nothing", "no walk": "next", "broken walk": "next on 8"} {
		t.Run(name, func(t *testing.T) {
			worker := &ntObject{pid: 40, ppid: 8, name: "worker.exe", created: ntTestBoot + 7, exitCode: 259}
			k, r := newNTScript(t, &ntObject{pid: 8}, worker)
			k.fail[failing] = syscall.Errno(1450)
			ntCensus(t, r)
			test(t, k, r, worker)
		})
	}
}

func TestNTZombieKeepsItsNameAndParentUntilItIsReleased(t *testing.T) {
	ntEachZombiePass(t, func(t *testing.T, k *ntScript, r *Reader, worker *ntObject) {
		worker.exited = ntTestNow - 3*ntTestSecond + 1
		if counts := ntCensus(t, r).Counts(); counts != (Counts{Alive: 2}) {
			t.Errorf("within the grace: %+v", counts)
		}

		worker.exited--
		want := Process{
			PID: 40, PPID: 8, Name: "worker.exe", Start: worker.created, StartTime: ntTime(worker.created),
			State: Zombie, Exit: Exit{Code: 259}, Known: FieldIdentity | FieldTopology | FieldExit,
		}
		for range 2 {
			if c := ntCensus(t, r); ntRowOf(c, 40) != want || c.Counts() != (Counts{Alive: 2, Zombie: 1}) || k.openHandles() != 0 {
				t.Errorf("census = %+v, with %d handles open", c, k.openHandles())
			}
		}

		k.remove(worker)
		if counts := ntCensus(t, r).Counts(); counts != (Counts{Alive: 2}) {
			t.Errorf("once released: %+v", counts)
		}
		if traces := r.backend.(*ntquery).traces; len(traces) != 2 {
			t.Errorf("still remembered: %+v", traces)
		}
	})
}

func TestNTZombieInheritsNothingFromItsPID(t *testing.T) {
	ntEachZombiePass(t, func(t *testing.T, _ *ntScript, r *Reader, worker *ntObject) {
		*worker = ntObject{pid: 40, ppid: 12, name: "other.exe", created: ntTestBoot + 99, exited: ntTestLongAgo}
		if p := ntRowOf(ntCensus(t, r), 40); p.State != Zombie || p.Name != "other.exe" || p.PPID != 12 || p.Start != worker.created {
			t.Errorf("row = %+v", p)
		}
	})
}

func TestNTProcessYoungerThanTheTableIsNoZombie(t *testing.T) {
	ntEachZombiePass(t, func(t *testing.T, k *ntScript, r *Reader, worker *ntObject) {
		k.remove(worker)
		k.before = func(call string) {
			if call == "next" {
				k.objects = append(k.objects, &ntObject{pid: 40, created: ntTestNow})
			}
		}
		if counts := ntCensus(t, r).Counts(); counts != (Counts{Alive: 2}) {
			t.Errorf("counts = %+v", counts)
		}
	})
}

func TestNTProcessThatExitsDuringACensusHasOneRow(t *testing.T) {
	ntEachZombiePass(t, func(t *testing.T, k *ntScript, r *Reader, worker *ntObject) {
		k.before = func(call string) {
			if call == "next" {
				worker.exited = ntTestLongAgo
			}
		}
		if counts := ntCensus(t, r).Counts(); counts != (Counts{Alive: 3}) {
			t.Errorf("counts = %+v", counts)
		}
	})
}

func TestNTZombieOutlastsTheClockBeingSetBack(t *testing.T) {
	ntEachZombiePass(t, func(t *testing.T, _ *ntScript, r *Reader, worker *ntObject) {
		worker.exited = ntTestNow + 3600*ntTestSecond
		if p := ntRowOf(ntCensus(t, r), 40); p.State != Zombie {
			t.Errorf("row = %+v", p)
		}
	})
}

func TestNTZombieIsFoundAfterACensusThatMissedIt(t *testing.T) {
	ntEachZombiePass(t, func(t *testing.T, k *ntScript, r *Reader, worker *ntObject) {
		worker.exited, worker.refused = ntTestLongAgo, 0x1000
		if counts := ntCensus(t, r).Counts(); counts != (Counts{Alive: 2}) {
			t.Errorf("while it may not be opened: %+v", counts)
		}

		worker.refused = 0
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		k.before = func(string) { cancel() }
		k.calls()
		if _, err := r.Census(ctx); !errors.Is(err, context.Canceled) || strings.Contains(k.calls(), "query") {
			t.Errorf("a census that ran out of time went on, or gave %v", err)
		}

		if p := ntRowOf(ntCensus(t, r), 40); p.State != Zombie || p.Name != "worker.exe" {
			t.Errorf("row = %+v", p)
		}
	})
}

func TestNTOnlyTheWalkFindsAZombieNeverSeenAlive(t *testing.T) {
	k, r := newNTScript(t, &ntObject{pid: 40, ppid: 8, name: "early.exe", created: ntTestBoot + 7, exited: ntTestLongAgo})
	k.fail["next"] = ntErrNotImplemented
	if counts := ntCensus(t, r).Counts(); counts != (Counts{Alive: 1}) {
		t.Errorf("without the walk: %+v", counts)
	}
	clear(k.fail)
	for _, nameReads := range []int{1, 0} {
		p := ntRowOf(ntCensus(t, r), 40)
		if calls := k.calls(); p.State != Zombie || p.Name != "early.exe" || p.PPID != 8 || strings.Count(calls, "query 27") != nameReads {
			t.Errorf("row = %+v after %s", p, calls)
		}
	}
}
