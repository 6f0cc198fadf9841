package snapshot

import (
	"cmp"
	"context"
	"slices"
	"time"
)

// Resources is the resource usage of one process. Known says which figures were read.
type Resources struct {
	Known Figure
	// Gone says that the process is proven to have ended.
	Gone bool
	// Reason says why a figure is missing. It is ReasonNone if the process or the system has no such figure.
	Reason Reason

	Usage
	Counters
	// ThreadStates counts the threads of the process by state. A zombie has one, in the state ThreadZombie.
	ThreadStates [ThreadOther + 1]int32
	// VirtualBytes is the size of the address space, and SwappedBytes the part that is in swap.
	VirtualBytes, SwappedBytes uint64
	// Descriptors counts the open descriptors, or on Windows the handles. DescriptorLimit is the soft limit on descriptors.
	Descriptors, DescriptorLimit uint64
	// ReapMark changes when the process reaps a child. Linux then adds that child's I/O to the I/O of the process.
	ReapMark uint64
	// Extras is never nil in the result of [Reader.Resources]. The results that have none of its figures share one zero value,
	// which the caller must not change.
	*Extras
}

// Counters are what a process or a thread has done, apart from using the CPU.
type Counters struct {
	// ReadBytes and WriteBytes count storage I/O. On Windows they count all reads and writes, of pipes too.
	ReadBytes, WriteBytes    uint64
	MinorFaults, MajorFaults uint64
	// Procfs leaves out the context switches of threads that have ended, so these two can fall.
	VoluntarySwitches, ForcedSwitches uint64
}

// Extras are the figures that are costly, or that only one system has.
type Extras struct {
	// ProportionalBytes and ProportionalSwappedBytes divide each shared page among the processes that have it.
	ProportionalBytes, ProportionalSwappedBytes uint64
	ThreadList                                  []Thread
	// PeakResidentBytes and PeakVirtualBytes are the highest values that the process has reached.
	// On Linux an exec resets them.
	PeakResidentBytes, PeakVirtualBytes uint64
	// CommittedBytes is the memory that Windows has committed to the process, in RAM or in the page file.
	// PrivateBytes is the memory that no other process can share.
	CommittedBytes, PeakCommittedBytes, PrivateBytes uint64
	// PrivateResidentBytes is the private working set of Windows: the part of PrivateBytes that is in RAM.
	PrivateResidentBytes uint64
	// Reads and Writes count all such calls, also those on a pipe or a cached file. On Linux they include the calls of the
	// children that the process has reaped. OtherIO counts the remaining I/O calls, such as those that control a device.
	Reads, Writes, OtherIO Transfers
}

var noExtras Extras

// Transfers counts the I/O calls of one kind, and the bytes that they moved.
type Transfers struct{ Operations, Bytes uint64 }

// Thread is one thread of a process. Known says which of its Counters were read.
type Thread struct {
	ID   int
	Name string
	// WaitChannel is the kernel function in which the thread sleeps.
	// It is empty if the thread runs, or the function is not known.
	WaitChannel          string
	UserTime, SystemTime time.Duration
	Counters
	Known Figure
}

// ThreadState is the state of one thread.
type ThreadState uint8

// The states of a thread.
const (
	ThreadRunning ThreadState = iota
	ThreadSleeping
	ThreadBlocked // in an uninterruptible wait
	ThreadZombie
	ThreadOther // stopped, or an idle kernel thread
)

// Figure is a set of the figures of [Resources].
type Figure uint32

// The figures.
const (
	FigureThreads  Figure = 1 << iota
	FigureCPU             // UserTime, SystemTime
	FigureMemory          // ResidentBytes, VirtualBytes
	FigureSwap            // Linux
	FigureFaults          // MinorFaults, MajorFaults
	FigureIO              // ReadBytes, WriteBytes
	FigureSwitches        // Linux: VoluntarySwitches, ForcedSwitches
	FigureStates
	FigureDescriptors
	FigureDescriptorLimit // Linux

	// The figures of [Extras]. They are read only on request.

	FigureProportional // Linux
	FigureThreadList   // Linux
	FigurePeaks        // Linux and Windows: PeakResidentBytes, PeakVirtualBytes
	FigureTransfers    // Linux and Windows: Reads, Writes
	FigureCommit       // Windows: CommittedBytes, PeakCommittedBytes, PrivateBytes
	FigureOtherIO      // Windows

	FigurePrivateResident // Windows
)

// Has reports whether f holds every figure of want.
func (f Figure) Has(want Figure) bool { return f&want == want }

// Failed reports whether a figure is missing for a transient reason, so that another try may work.
func (r *Resources) Failed() bool { return r.Reason.MayPass() }

// Resources reads the resources of each process, with those of the [Extras] that are asked for. The identities
// must be sorted by pid, as in a census, and the answers are in the same order.
func (r *Reader) Resources(ctx context.Context, ids []Identity, extras Figure) []Resources {
	if len(ids) == 0 {
		return nil
	}
	all := r.backend.resources(ctx, ids, extras)
	for i := range all {
		all[i].Extras = cmp.Or(all[i].Extras, &noExtras)
	}
	return all
}

// resourcesOfEach reads each process through a guard. newRead makes the read function of one thread.
func resourcesOfEach(ctx context.Context, g *guard, ids []Identity, newRead func() func(Identity, *Resources)) []Resources {
	// The error is not needed: a read that was not tried is not marked as answered.
	all, answered, _ := readGuarded(ctx, g, pidsOf(ids), func() func(int, *Resources) {
		read := newRead()
		return func(i int, r *Resources) { read(ids[i], r) }
	})
	for i, ok := range answered {
		if !ok {
			all[i].Reason = ReasonTimeout
		}
	}
	return all
}

// allMissing returns the results for n processes of which nothing could be read.
func allMissing(n int, why Reason) []Resources { return slices.Repeat([]Resources{{Reason: why}}, n) }

// findIdentity returns the position of an identity in a list that is sorted by pid. It checks the position guess first.
func findIdentity(ids []Identity, id Identity, guess int) (int, bool) {
	if guess >= len(ids) || ids[guess].PID != id.PID {
		guess, _ = slices.BinarySearchFunc(ids, id.PID, func(a Identity, pid int) int { return a.PID - pid })
	}
	return guess, guess < len(ids) && ids[guess] == id
}
