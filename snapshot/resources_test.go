package snapshot

import (
	"reflect"
	"syscall"
	"testing"
	"time"
)

func expectResources(t *testing.T, r *Reader, id Identity, want Resources) {
	t.Helper()
	want.Extras = &noExtras
	if got := r.Resources(t.Context(), []Identity{id}, 0)[0]; got != want {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func TestNTResourcesComeFromTheTable(t *testing.T) {
	o := &ntObject{pid: 2000, created: ntTestBoot + 9, threads: [][2]uint32{{5, 6}, {2, 0}, {5, 5}}, refused: ^ntRights(0)}
	k, r := newNTScript(t, o)
	k.damage = func(table []byte) {
		ntLittle.PutUint32(table[16:], 7)
		ntLittle.PutUint32(table[96:], 120)
		ntLittle.PutUint64(table[120:], 2<<40)
		ntLittle.PutUint32(table[128:], 1007)
		ntLittle.PutUint64(table[232:], 11)
		ntLittle.PutUint64(table[240:], 13)
	}
	expectResources(t, r, Identity{PID: 2000, Start: o.created}, Resources{
		Known:    FigureThreads | FigureCPU | FigureMemory | FigureFaults | FigureIO | FigureStates | FigureDescriptors,
		Usage:    Usage{Threads: 3, ResidentBytes: 5 << 30, UserTime: 3 * time.Second, SystemTime: 500},
		Counters: Counters{ReadBytes: 11, WriteBytes: 13, MinorFaults: 1000, MajorFaults: 7}, VirtualBytes: 2 << 40, Descriptors: 120,
		ThreadStates: [...]int32{ThreadRunning: 1, ThreadSleeping: 1, ThreadOther: 1},
	})
	expectResources(t, r, Identity{PID: 2000, Start: o.created + 1}, Resources{Gone: true})
	k.fail["system"] = syscall.Errno(8)
	expectResources(t, r, Identity{PID: 2000, Start: o.created}, Resources{Reason: ReasonUnreadable})
}

func TestNTExtrasComeFromTheTable(t *testing.T) {
	o := &ntObject{pid: 2000, created: ntTestBoot + 9}
	k, r := newNTScript(t, o)
	k.damage = func(table []byte) {
		for offset := 112; offset < 256; offset += 8 { // each figure is its own offset
			ntLittle.PutUint64(table[offset:], uint64(offset))
		}
		ntLittle.PutUint64(table[8:], 8)
	}
	const extras = FigurePeaks | FigureTransfers | FigureCommit | FigureOtherIO | FigurePrivateResident
	got := r.Resources(t.Context(), []Identity{{PID: 2000, Start: o.created}}, extras|FigureProportional)[0]
	want := &Extras{
		PeakVirtualBytes: 112, PeakResidentBytes: 136, CommittedBytes: 184, PeakCommittedBytes: 192, PrivateBytes: 200, PrivateResidentBytes: 8,
		Reads: Transfers{208, 232}, Writes: Transfers{216, 240}, OtherIO: Transfers{224, 248},
	}
	if !got.Known.Has(extras) || got.Known.Has(FigureProportional) || !reflect.DeepEqual(got.Extras, want) {
		t.Errorf("got %b and %+v, want %+v", got.Known, got.Extras, want)
	}
}

func TestMacResources(t *testing.T) {
	onMac(t, func(t *testing.T, k *macKernel) {
		p := macProcess{
			resident: 5 << 30, virtual: 2 << 40, user: 24_000_000, threads: 11, running: 2, faults: 1007, pageIns: 7, read: 11, written: 13,
			descriptors: map[int]macDescriptor{},
		}
		for fd := range 300 { // more than the first buffer holds
			p.descriptors[fd] = macDescriptor{}
		}
		id, r := k.add(600, p), k.reader()
		expectResources(t, r, id, Resources{
			Known:    FigureThreads | FigureCPU | FigureMemory | FigureFaults | FigureIO | FigureStates | FigureDescriptors,
			Usage:    Usage{Threads: 11, ResidentBytes: 5 << 30, UserTime: time.Second},
			Counters: Counters{ReadBytes: 11, WriteBytes: 13, MinorFaults: 1000, MajorFaults: 7}, VirtualBytes: 2 << 40, Descriptors: 300,
			ThreadStates: [5]int32{ThreadRunning: 2, ThreadSleeping: 9},
		})
		expectResources(t, r, k.add(601, macProcess{foreign: true}), Resources{Reason: ReasonDenied})

		k.before("record 600", func() { k.add(600, macProcess{start: macStart + 1}) })
		expectResources(t, r, id, Resources{Gone: true})
	})
}
