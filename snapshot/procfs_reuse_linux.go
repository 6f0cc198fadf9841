package snapshot

import (
	"context"
	"os"
	"slices"
	"strings"
	"sync"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// maxRowAge is the longest that a row is reused.
const maxRowAge = 5 * time.Minute

// keptRows is the last census, with the entries that show whether each row is still valid. A process whose CPU clock has not
// changed has not run. So the process has not exited, called exec, or changed its own attributes.
//
// The clock has two gaps. It moves only when a woken process leaves its CPU, or at its first tick there. And a virtual machine
// that waits for its CPUs can count a run as no time: on an overloaded KVM guest, the clock missed 28 of 116,868 signals to
// stop or continue, and none of 58,434 exits. maxRowAge bounds that error.
type keptRows struct {
	mu    sync.Mutex
	units linuxUnits
	taken time.Time
	// reclaims is the result of reclaimCounters, taken before the rows were read.
	reclaims string
	// rows has the row for each entry, and was read after it. It is zero for a process that was omitted.
	entries []entry
	rows    []Process
}

// cpuClock returns the nanoseconds for which a process has run, or 0. It needs no privilege, and never blocks.
func cpuClock(pid int) int64 {
	const scheduled = 2 // CPUCLOCK_SCHED
	var t unix.Timespec
	if _, _, errno := unix.RawSyscall(unix.SYS_CLOCK_GETTIME, uintptr(^pid<<3|scheduled), uintptr(unsafe.Pointer(&t)), 0); errno != 0 {
		return 0
	}
	return t.Nano()
}

// hasFineCPUClocks reports whether a CPU clock shows even the briefest run. In some sandboxes it counts ticks.
func hasFineCPUClocks() bool {
	moved := 0
	for last, try := cpuClock(0), 0; try < 8; try++ {
		if now := cpuClock(0); now > last {
			moved, last = moved+1, now
		}
	}
	return moved > 4
}

// hasSteadyClock reports whether the kernel still uses the processor's counter as its clock source.
// After a fallback to another timer, the scheduler's clock sometimes does not advance.
// A process can then even exit with no change in its CPU clock.
func hasSteadyClock() bool {
	name, _ := os.ReadFile("/sys/devices/system/clocksource/clocksource0/current_clocksource")
	return !slices.Contains([]string{"hpet\n", "acpi_pm\n", "pit\n", "jiffies\n", "refined-jiffies\n"}, string(name))
}

// reclaimCounters returns the lines of vmstat that change when the kernel takes memory back, which it also takes from a
// process that does not run.
func (s *procfs) reclaimCounters() (lines string) {
	vmstat, _ := os.ReadFile(s.root + "/vmstat")
	for line := range strings.Lines(string(vmstat)) {
		if strings.HasPrefix(line, "pgscan_") || strings.HasPrefix(line, "pgsteal_") || strings.Contains(line, "swpout ") {
			lines += line
		}
	}
	return lines
}

// readChangedRows is like readRows, but reads only the rows that may have changed. The caller must hold s.kept.mu.
func (s *procfs) readChangedRows(ctx context.Context, m procMount, entries []entry) ([]Process, error) {
	kept, now, reclaims := s.kept, time.Now(), s.reclaimCounters()
	stepped := kept.units != m.linuxUnits // the wall clock was set, which changes every StartTime
	if stepped || !hasSteadyClock() {
		kept.entries = nil
	}
	rows, rested := make([]Process, len(entries)), make([]bool, len(entries))
	var due []int
	old := 0
	for i, e := range entries {
		for old < len(kept.entries) && kept.entries[old].pid < e.pid {
			old++
		}
		rested[i] = old < len(kept.entries) && kept.entries[old] == e && e.clock != 0 && mayRest(&kept.rows[old], kept.taken, now)
		if rested[i] && reclaims == kept.reclaims {
			rows[i] = kept.rows[old]
			rows[i].Reused = true
		} else {
			due = append(due, i)
		}
	}
	if err := s.readInto(ctx, m, entries, due, rows); err != nil {
		return nil, err
	}
	if err := s.readInto(ctx, m, entries, kept.mayHaveLostParent(entries, rows), rows); err != nil {
		return nil, err
	}
	for i := range rows {
		rows[i].Rested = rested[i]
	}
	kept.units, kept.taken, kept.reclaims = m.linuxUnits, now, reclaims
	kept.entries, kept.rows = entries, append(kept.rows[:0], rows...)
	return rows, nil
}

// readInto reads the rows at some positions.
func (s *procfs) readInto(ctx context.Context, m procMount, entries []entry, positions []int, rows []Process) error {
	if len(positions) == 0 {
		return nil
	}
	pids := make([]int, len(positions))
	for i, position := range positions {
		pids[i] = entries[position].pid
	}
	return s.readRowsInto(ctx, m, pids, func(i int) *Process { return &rows[positions[i]] })
}

// mayRest reports whether a process whose clock has not moved between two censuses counts as rested.
func mayRest(p *Process, last, now time.Time) bool {
	// A process in any other activity can change its activity without running, or is about to run.
	if p.State != Zombie && p.Activity != ActivitySleeping {
		return false
	}
	// Each row expires once in each maxRowAge, at an offset that depends on its pid, so that the rows do
	// not all expire at once.
	offset := int64(p.PID%1000) * int64(maxRowAge/1000)
	return (last.UnixNano()+offset)/int64(maxRowAge) == (now.UnixNano()+offset)/int64(maxRowAge)
}

// mayHaveLostParent lists the reused rows whose parent is not proven to be the same live process as before.
func (k *keptRows) mayHaveLostParent(entries []entry, rows []Process) (positions []int) {
	rowOf := func(entries []entry, rows []Process, pid int) *Process {
		if i, listed := slices.BinarySearchFunc(entries, pid, func(e entry, pid int) int { return e.pid - pid }); listed {
			return &rows[i]
		}
		return &Process{}
	}
	var parent *Process
	ppid, same := 0, false // the result of the last search; the next row often has the same parent
	for i := range rows {
		p := &rows[i]
		if !p.Reused || p.PPID == 0 { // if a parent outside the namespace ends, the new parent is outside too
			continue
		}
		if p.PPID != ppid {
			ppid, parent = p.PPID, rowOf(entries, rows, p.PPID)
			same = parent.State == Alive && parent.Activity != ActivityExiting && parent.Identity() == rowOf(k.entries, k.rows, ppid).Identity()
		}
		if !same || parent.Start > p.Start {
			positions = append(positions, i)
		}
	}
	return positions
}
