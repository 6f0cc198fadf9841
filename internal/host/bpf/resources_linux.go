package bpf

import (
	"bytes"
	"context"
	"errors"
	"unsafe"

	"github.com/cilium/ebpf/link"
)

// Resources is the resource usage of a process: struct resources in c/resources.h.
type Resources struct {
	Start                                     uint64 // clock ticks
	CPU                                       CPU
	ReadBytes, WriteBytes                     uint64
	MinorFaults, MajorFaults                  uint64
	VoluntarySwitches, ForcedSwitches         uint64
	ReapedFaults                              uint64 // the minor faults of the children that it has reaped
	ResidentPages, VirtualPages, SwappedPages uint64
	DescriptorLimit                           uint64
	PID, Threads, Descriptors                 uint32
	// ThreadStates counts the threads that are running, sleeping, blocked, zombies, and in any other state.
	ThreadStates [5]int32
	// Torn says that the values of the threads could not be summed, so the times, the counters and the states are wrong.
	Torn bool
	// HasIO says that the kernel counts I/O.
	HasIO bool
	// LeaderLeft says that the main thread has ended, so the memory and descriptors of the process cannot be read.
	LeaderLeft bool
}

// Thread is the resource usage of a thread: struct thread in c/threads.h.
type Thread struct {
	Start                             uint64 // of its process, in clock ticks
	CPU                               CPU
	ReadBytes, WriteBytes             uint64
	MinorFaults, MajorFaults          uint64
	VoluntarySwitches, ForcedSwitches uint64
	PID, ID                           uint32
	name                              [16]byte
	channel                           [71]byte
	HasIO                             bool
}

// Name returns the name of the thread.
func (t *Thread) Name() []byte { return terminated(t.name[:]) }

// WaitChannel returns the kernel function in which the thread sleeps, if that is known.
func (t *Thread) WaitChannel() []byte {
	function, _, _ := bytes.Cut(terminated(t.channel[:]), []byte(" ")) // the name of a module may follow
	return function
}

// Measure visits the processes that have these pids, and perhaps some others, in one pass over all tasks.
// Before Linux 5.17 it returns errors.ErrUnsupported.
func (it *Iterator) Measure(ctx context.Context, pids []int, visit func(*Resources)) error {
	return readRecords(ctx, it, it.resources, pids, visit)
}

// MeasureThreads is Measure for each thread of those processes.
func (it *Iterator) MeasureThreads(ctx context.Context, pids []int, visit func(*Thread)) error {
	return readRecords(ctx, it, it.threads, pids, visit)
}

func readRecords[Record Resources | Thread](ctx context.Context, it *Iterator, program *link.Iter, pids []int, visit func(*Record)) error {
	if program == nil {
		return errors.ErrUnsupported
	}
	size := int(unsafe.Sizeof(*new(Record)))
	return it.readChosen(ctx, program, pids, func(data []byte) []byte {
		for ; len(data) >= size; data = data[size:] {
			visit((*Record)(unsafe.Pointer(&data[0])))
		}
		return data
	})
}
