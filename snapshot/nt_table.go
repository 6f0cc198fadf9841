package snapshot

import (
	"encoding/binary"
	"fmt"
	"math"
	"strings"
	"unicode/utf16"
	"unsafe"
)

// The 64-bit layout of SYSTEM_PROCESS_INFORMATION, of the thread records that follow each one, and
// of UNICODE_STRING.
const (
	ntRowNext            = 0
	ntRowThreads         = 4
	ntRowPrivateResident = 8
	ntRowHardFaults      = 16
	ntRowCreated         = 32
	ntRowUserTime        = 40
	ntRowKernelTime      = 48
	ntRowName            = 56
	ntRowPID             = 80
	ntRowPPID            = 88
	ntRowHandles         = 96
	ntRowSession         = 100
	ntRowPeakVirtualSize = 112
	ntRowVirtualSize     = 120
	ntRowFaults          = 128
	ntRowPeakWorkingSet  = 136
	ntRowWorkingSet      = 144
	ntRowCommit          = 184
	ntRowPeakCommit      = 192
	ntRowPrivateBytes    = 200
	ntRowReads           = 208
	ntRowWrites          = 216
	ntRowOtherIO         = 224
	ntRowReadBytes       = 232
	ntRowWriteBytes      = 240
	ntRowOtherIOBytes    = 248
	ntRowSize            = 256

	ntThreadState      = 68
	ntThreadWaitReason = 72
	ntThreadSize       = 80

	ntStringAddress = 8
	ntStringSize    = 16
)

const (
	ntIdlePID   = 0
	ntSystemPID = 4
)

func ntUint32(b []byte, at int) uint32 { return binary.LittleEndian.Uint32(b[at:]) }
func ntUint64(b []byte, at int) uint64 { return binary.LittleEndian.Uint64(b[at:]) }

// ntAnswer is a buffer that the kernel has filled. The strings in it are given by their address.
type ntAnswer struct {
	bytes   []byte
	address uint64
}

// ntAnswerIn needs a buffer on the heap, because a buffer on the stack can move.
// A buffer that is passed to an ntKernel method escapes to the heap.
func ntAnswerIn(buf []byte) ntAnswer {
	return ntAnswer{buf, uint64(uintptr(unsafe.Pointer(unsafe.SliceData(buf))))}
}

// text copies out the UNICODE_STRING at an offset, unless it points outside the answer.
func (a ntAnswer) text(at int) (string, bool) {
	size := uint64(binary.LittleEndian.Uint16(a.bytes[at:]))
	if size == 0 {
		return "", true
	}
	from, limit := ntUint64(a.bytes, at+ntStringAddress)-a.address, uint64(len(a.bytes))
	if from > limit || size > limit-from {
		return "", false
	}
	return ntText(a.bytes[from : from+size]), true
}

// ntText decodes UTF-16 as far as the first NUL, because a program sees no text after a NUL.
func ntText(b []byte) string {
	units := make([]uint16, 0, 64)
	for ; len(b) >= 2 && b[0]|b[1] != 0; b = b[2:] {
		units = append(units, binary.LittleEndian.Uint16(b))
	}
	return string(utf16.Decode(units))
}

// visit decodes the process table in the kernel's order. An invalid offset to the next record is an error, because the
// later records cannot be found. The sequence numbers are not valid until checkSequences has checked them.
func (a ntAnswer) visit(boot uint64, visit func(p Process, record []byte)) error {
	for at, n := 0, 0; ; n++ {
		record := a.bytes[at:]
		if len(record) < ntRowSize {
			return fmt.Errorf("the process table ends inside record %d", n)
		}
		next := uint64(ntUint32(record, ntRowNext))
		if next != 0 && (next < ntRowSize || next > uint64(len(record))) || ntUint64(record, ntRowPID) > math.MaxInt32 {
			return fmt.Errorf("the process table makes no sense at record %d", n)
		}
		if next != 0 {
			record = record[:next]
		}
		visit(a.row(at, record, boot), record)
		if next == 0 {
			return nil
		}
		at += int(next)
	}
}

func (a ntAnswer) row(at int, record []byte, boot uint64) Process {
	p := Process{PID: int(ntUint64(record, ntRowPID))}
	name, named := a.text(at + ntRowName)
	count, threads := uint64(ntUint32(record, ntRowThreads)), record[ntRowSize:]
	if !named || count*ntThreadSize > uint64(len(threads)) {
		p.Reason = ReasonUnreadable
		return p
	}

	p.State, p.Activity = Alive, ntActivity(threads[:count*ntThreadSize])
	p.Known = FieldIdentity | FieldTopology | FieldSession | FieldUsage
	p.Start = ntStart(ntUint64(record, ntRowCreated), boot)
	p.StartTime = ntTime(p.Start)
	p.PPID, p.Name = int(ntUint32(record, ntRowPPID)), name
	p.Session = int(ntUint32(record, ntRowSession))
	p.Usage = Usage{
		Threads:       int(count),
		ResidentBytes: ntUint64(record, ntRowWorkingSet),
		UserTime:      ntDuration(ntUint64(record, ntRowUserTime)),
		SystemTime:    ntDuration(ntUint64(record, ntRowKernelTime)),
	}
	p.setSequence(a.sequenceIn(record, at, ntRowSize+count*ntThreadSize))
	// The children of System that have no executable file are Registry, Memory Compression and Secure System.
	p.Kernel = p.PID == ntIdlePID || p.PID == ntSystemPID || p.PPID == ntSystemPID && !strings.Contains(name, ".")
	if p.PID == ntIdlePID { // the idle process has no name, and its threads run only when the CPU is idle
		p.Name, p.Activity = "System Idle Process", ActivitySleeping
	}
	return p
}

// ntStart returns the boot time for a process that has no creation time, so that pid 0 has an identity.
func ntStart(created, boot uint64) uint64 {
	if created == 0 {
		return boot
	}
	return created
}

// ntActivity is the activity of the busiest thread, so a process is stopped only if all its threads are stopped.
func ntActivity(threads []byte) Activity {
	var seen [ActivityLeaderless + 1]bool
	for ; len(threads) > 0; threads = threads[ntThreadSize:] {
		seen[ntThreadActivity(ntUint32(threads, ntThreadState), ntUint32(threads, ntThreadWaitReason))] = true
	}
	for _, a := range [...]Activity{ActivityRunning, ActivityBlocked, ActivitySleeping, ActivityStopped, ActivityExiting} {
		if seen[a] {
			return a
		}
	}
	return ActivityUnknown
}

// ntThreadActivity reads a KTHREAD_STATE and a KWAIT_REASON.
func ntThreadActivity(state, reason uint32) Activity {
	switch state {
	case 1, 2, 3, 7: // Ready, Running, Standby, DeferredReady
		return ActivityRunning
	case 4: // Terminated
		return ActivityExiting
	case 6, 9: // Transition, WaitingForProcessInSwap: ready, but paged out
		return ActivityBlocked
	case 5: // Waiting
		switch reason {
		case 2, 9: // PageIn, WrPageIn
			return ActivityBlocked
		case 5, 12: // Suspended, WrSuspended
			return ActivityStopped
		}
		return ActivitySleeping
	}
	return ActivityUnknown
}
