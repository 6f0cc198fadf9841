package snapshot

import (
	"context"
	"slices"
)

// resources reads the process table again, which needs no right on any process.
func (s *ntquery) resources(_ context.Context, ids []Identity, extras Figure) []Resources {
	// A process that is not in the table has exited. It may still be a zombie, which has no resources.
	all := slices.Repeat([]Resources{{Gone: true}}, len(ids))
	err := s.visitTable(func(p Process, record []byte) {
		switch i, wanted := findIdentity(ids, p.Identity(), 0); {
		case p.State == Unverifiable && i < len(ids) && ids[i].PID == p.PID:
			all[i] = Resources{Reason: ReasonUnreadable}
		case wanted:
			all[i] = ntResources(&p, record)
			if has := extras & ntExtraFigures; has != 0 {
				if ntUint64(record, ntRowPrivateResident) == 0 { // Wine does not fill it in
					has &^= FigurePrivateResident
				}
				all[i].Known |= has
				all[i].Extras = ntExtras(record)
			}
		}
	})
	if err != nil {
		return allMissing(len(ids), ReasonUnreadable)
	}
	return all
}

func ntResources(p *Process, record []byte) Resources {
	faults, hardFaults := ntUint32(record, ntRowFaults), ntUint32(record, ntRowHardFaults)
	r := Resources{
		Known: FigureThreads | FigureCPU | FigureMemory | FigureFaults | FigureIO | FigureStates | FigureDescriptors,
		Usage: p.Usage, VirtualBytes: ntUint64(record, ntRowVirtualSize), Descriptors: uint64(ntUint32(record, ntRowHandles)),
		Counters: Counters{
			ReadBytes: ntUint64(record, ntRowReadBytes), WriteBytes: ntUint64(record, ntRowWriteBytes),
			MinorFaults: uint64(faults - min(faults, hardFaults)), MajorFaults: uint64(hardFaults),
		},
	}
	for thread := range slices.Chunk(record[ntRowSize:][:p.Threads*ntThreadSize], ntThreadSize) {
		switch ntThreadActivity(ntUint32(thread, ntThreadState), ntUint32(thread, ntThreadWaitReason)) {
		case ActivityRunning:
			r.ThreadStates[ThreadRunning]++
		case ActivitySleeping:
			r.ThreadStates[ThreadSleeping]++
		case ActivityBlocked:
			r.ThreadStates[ThreadBlocked]++
		default:
			r.ThreadStates[ThreadOther]++
		}
	}
	return r
}

const ntExtraFigures = FigurePeaks | FigureTransfers | FigureCommit | FigureOtherIO | FigurePrivateResident

func ntExtras(record []byte) *Extras {
	at := func(offset int) uint64 { return ntUint64(record, offset) }
	return &Extras{
		PeakResidentBytes: at(ntRowPeakWorkingSet), PeakVirtualBytes: at(ntRowPeakVirtualSize), PrivateResidentBytes: at(ntRowPrivateResident),
		CommittedBytes: at(ntRowCommit), PeakCommittedBytes: at(ntRowPeakCommit), PrivateBytes: at(ntRowPrivateBytes),
		Reads:   Transfers{Operations: at(ntRowReads), Bytes: at(ntRowReadBytes)},
		Writes:  Transfers{Operations: at(ntRowWrites), Bytes: at(ntRowWriteBytes)},
		OtherIO: Transfers{Operations: at(ntRowOtherIO), Bytes: at(ntRowOtherIOBytes)},
	}
}
