package snapshot_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/proctreeexporter/proctree_exporter/internal/dev/stage"
	"github.com/proctreeexporter/proctree_exporter/snapshot"
)

// runs is how long a process has run in all, and how often.
type runs struct{ nanoseconds, count int }

func runsOf(rows []snapshot.Process) map[snapshot.Identity]runs {
	all := map[snapshot.Identity]runs{}
	for _, p := range rows {
		var r runs
		text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/schedstat", p.PID))
		if _, err := fmt.Sscan(string(text), &r.nanoseconds, new(int), &r.count); err == nil {
			all[p.Identity()] = r
		}
	}
	return all
}

// readerPair is a Reader that reads every row, and one that may reuse rows.
type readerPair struct {
	full, reusing *snapshot.Reader
	runs          map[snapshot.Identity]runs
}

func openReusing(t *testing.T) *snapshot.Reader {
	return open(t, snapshot.Options{Source: snapshot.SourceProcfs, ReuseRows: true})
}

// stillCensus returns the census of each Reader, of a moment at which nothing moved.
func (r *readerPair) stillCensus(t *testing.T) (want, got []snapshot.Process) {
	others := func(reader *snapshot.Reader) []snapshot.Process {
		rows := slices.DeleteFunc(take(t, reader).Processes, func(p snapshot.Process) bool { return p.PID == os.Getpid() })
		for i := range rows {
			rows[i].StartTime = time.Time{} // each Reader measures the moment of boot
		}
		return rows
	}
	stage.Until(t, "nothing moves", func() bool {
		want = others(r.full)
		before := r.runs
		r.runs = runsOf(want)
		for id, now := range r.runs {
			// On a virtual machine that waits for its CPU, the kernel can count a run as no time. No Reader can see that one.
			if last := before[id]; now.nanoseconds == last.nanoseconds && now.count > last.count {
				r.reusing = openReusing(t)
			}
		}
		got = others(r.reusing)
		return slices.Equal(want, others(r.full)) && maps.Equal(r.runs, runsOf(want)) &&
			!slices.ContainsFunc(want, func(p snapshot.Process) bool { return p.Activity == snapshot.ActivityRunning })
	})
	return want, got
}

// disturb signals a process, or gives its pid to another.
func disturb(t *testing.T, p *snapshot.Process, action int) {
	switch {
	case action < 4:
		_ = unix.Kill(p.PID, []unix.Signal{unix.SIGKILL, unix.SIGSTOP, unix.SIGCONT, unix.SIGUSR1}[action]) // its parent may have reaped it
	case p.PPID == os.Getpid():
		stage.Reap(t, p.PID)
		stage.Reuse(t, p.PID, "sleep", "902")
	}
}

// A stale row would stay stale, so it shows however often stillCensus tries.
func TestReusedRowsEqualAFullCensus(t *testing.T) {
	stage.InNamespace(t, func(t *testing.T) {
		readers := readerPair{full: openProcfs(t), reusing: openReusing(t)}
		random, reused := rand.New(rand.NewPCG(15, 0)), 0
		// Each shell execs on SIGUSR1, and then reaps nothing. The middle one of the three can die alone.
		const family = `trap 'exec sleep 901' USR1; sh -c 'sleep 900 & sleep 900 & wait' & sleep 900 & wait`
		// While the kernel reclaims memory, no row is reused, and the test needs more rounds.
		for round := 0; round < 150 || reused < 1000 && round < 5000; round++ {
			want, got := readers.stillCensus(t)
			for i := range got {
				if got[i].Reused {
					reused++
				}
				got[i].Rested, got[i].Reused = false, false
				if len(got) != len(want) || got[i] != want[i] {
					t.Fatalf("round %d, with %d and %d rows:\nreusing %+v\nfull    %+v", round, len(got), len(want), got[i], want[min(i, len(want)-1)])
				}
			}

			if len(want) < 40 {
				stage.Spawn(t, "sh", "-c", family)
				continue
			}
			for _, i := range random.Perm(len(want))[:3] {
				disturb(t, &want[i], random.IntN(6))
			}
		}
		if reused < 1000 {
			t.Errorf("only %d rows were reused", reused)
		}
		if slices.ContainsFunc(take(t, readers.full).Processes, func(p snapshot.Process) bool { return p.Reused }) {
			t.Error("a plain Reader reused a row")
		}
	})
}

func TestOnlyAProcessThatHasNotRunIsRested(t *testing.T) {
	stage.InNamespace(t, func(t *testing.T) {
		openBPF(t)
		for _, source := range []snapshot.Source{snapshot.SourceProcfs, snapshot.SourceBPF} {
			r, pid := open(t, snapshot.Options{Source: source, ReuseRows: true}), stage.Spawn(t, "sleep", "900")
			stage.Until(t, "it has rested", func() bool { return row(t, take(t, r), pid).Rested })
			stage.Must(t, unix.Kill(pid, unix.SIGSTOP)) // far less than a tick, and no page fault
			stage.AwaitState(t, pid, 'T')
			stage.Must(t, unix.Kill(pid, unix.SIGCONT))
			stage.AwaitState(t, pid, 'S')
			if row(t, take(t, r), pid).Rested {
				t.Errorf("%s: it is rested, though it has run", source)
			}
		}
	})
}

func TestNoRowIsReusedOnceTheKernelDistrustsItsClock(t *testing.T) {
	stage.InNamespace(t, func(t *testing.T) {
		r, pid := openReusing(t), stage.Spawn(t, "sleep", "900")
		stage.Until(t, "its row is reused", func() bool { return row(t, take(t, r), pid).Reused })
		stage.Must(t, unix.Mount(stage.File(t, "source", "hpet\n"), "/sys/devices/system/clocksource/clocksource0/current_clocksource", "", unix.MS_BIND, ""))
		if row(t, take(t, r), pid).Reused {
			t.Error("its row is still reused")
		}
	})
}
