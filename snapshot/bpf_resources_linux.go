package snapshot

import (
	"context"
	"errors"
	"os"

	"github.com/proctreeexporter/proctree_exporter/internal/host/bpf"
)

// resources reads the figures through BPF, which needs no right on the processes. The extras come from procfs, apart
// from the list of threads.
func (s *bpfSource) resources(ctx context.Context, ids []Identity, extras Figure) []Resources {
	all, pids, pageSize, next := make([]Resources, len(ids)), pidsOf(ids), uint64(os.Getpagesize()), 0
	err := s.iterator.Measure(ctx, pids, func(r *bpf.Resources) {
		if i, wanted := findIdentity(ids, Identity{PID: int(r.PID), Start: r.Start}, next); wanted && r.Threads > 0 {
			all[i].setFromBPF(r, pageSize)
			next = i + 1
		}
	})
	if err == nil && extras.Has(FigureThreadList) {
		err = s.iterator.MeasureThreads(ctx, pids, func(t *bpf.Thread) {
			if i, wanted := findIdentity(ids, Identity{PID: int(t.PID), Start: t.Start}, next); wanted && all[i].Known != 0 {
				all[i].addThreadFromBPF(t)
				next = i
			}
		})
	}
	switch {
	case errors.Is(err, errors.ErrUnsupported):
		return s.procfs.resources(ctx, ids, extras)
	case ctx.Err() != nil:
		return allMissing(len(ids), ReasonTimeout)
	case err != nil:
		return allMissing(len(ids), ReasonUnreadable)
	}

	// A process that the pass did not visit is gone, or this kernel's iterator leaves it out.
	missed, missedIDs := withFigures(all, ids, false)
	if more := extras &^ FigureThreadList; more != 0 {
		visited, visitedIDs := withFigures(all, ids, true)
		for i, read := range s.extrasAlone(ctx, visitedIDs, more) {
			visited[i].addExtras(&read, more)
		}
	}
	if len(missed) > 0 {
		for i, read := range s.procfs.resources(ctx, missedIDs, extras) {
			*missed[i] = read
		}
	}
	return all
}

// withFigures picks the results that have some figure, or those that have none.
func withFigures(all []Resources, ids []Identity, some bool) (picked []*Resources, pickedIDs []Identity) {
	for i := range all {
		if (all[i].Known != 0) == some {
			picked, pickedIDs = append(picked, &all[i]), append(pickedIDs, ids[i])
		}
	}
	return picked, pickedIDs
}

// addExtras takes the wanted extras from another read, and keeps its own list of threads.
func (r *Resources) addExtras(read *Resources, wanted Figure) {
	if got := read.Known & wanted; got != 0 {
		if r.Known.Has(FigureThreadList) {
			read.ThreadList = r.ThreadList
		}
		r.Extras, r.Known = read.Extras, r.Known|got
	}
	if !r.Known.Has(wanted) {
		r.Reason.note(read.Reason)
	}
}

func (r *Resources) addThreadFromBPF(from *bpf.Thread) {
	if !r.Known.Has(FigureThreadList) {
		r.Extras, r.Known = &Extras{}, r.Known|FigureThreadList
	}
	thread := Thread{
		ID: int(from.ID), Name: string(from.Name()), WaitChannel: string(from.WaitChannel()), Known: FigureCPU | FigureFaults | FigureSwitches,
		Counters: Counters{from.ReadBytes, from.WriteBytes, from.MinorFaults, from.MajorFaults, from.VoluntarySwitches, from.ForcedSwitches},
	}
	thread.UserTime, thread.SystemTime = from.CPU.Divide()
	if from.HasIO {
		thread.Known |= FigureIO
	}
	r.ThreadList = append(r.ThreadList, thread)
}

func (r *Resources) setFromBPF(from *bpf.Resources, pageSize uint64) {
	r.Known, r.Threads = FigureThreads, int(from.Threads)
	if !from.LeaderLeft {
		r.ResidentBytes, r.VirtualBytes, r.SwappedBytes = from.ResidentPages*pageSize, from.VirtualPages*pageSize, from.SwappedPages*pageSize
		r.Descriptors, r.DescriptorLimit = uint64(from.Descriptors), from.DescriptorLimit
		r.Known |= FigureMemory | FigureSwap | FigureDescriptors | FigureDescriptorLimit
	}
	if from.Torn {
		r.Reason = ReasonUnreadable
		return
	}
	r.UserTime, r.SystemTime = from.CPU.Divide()
	r.Counters = Counters{from.ReadBytes, from.WriteBytes, from.MinorFaults, from.MajorFaults, from.VoluntarySwitches, from.ForcedSwitches}
	r.ThreadStates, r.ReapMark = from.ThreadStates, from.ReapedFaults
	r.Known |= FigureCPU | FigureFaults | FigureSwitches | FigureStates
	if from.HasIO {
		r.Known |= FigureIO
	}
}
