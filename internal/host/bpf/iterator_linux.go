package bpf

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"sync"
	"unsafe"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/btf"
	"github.com/cilium/ebpf/link"
	"golang.org/x/sys/unix"
)

//go:embed census_bpfel.o
var censusObject []byte

// Row is the kernel's data about one process: struct row in c/census.c.
type Row struct {
	Start                 uint64 // clock ticks
	CPU                   CPU
	Faults, ResidentPages uint64
	// PID is 0 for a process that was reaped while it was read.
	PID, PPID, Session, Group, Threads uint32
	Flags                              uint32
	State                              uint32 // the bits of its main thread's state and exit state
	Status                             uint32 // as wait gives it
	ExecCount                          uint32
	OnHangup, OnTerminate              Action
	// Torn says that the values of the threads could not be summed, so the times and faults are wrong.
	Torn             bool
	longName         bool // a name of longNameSize follows the row
	DirectoryDeleted bool
	_                [7]byte
	name             [16]byte
}

// Action is what a process does with a signal.
type Action uint8

// The actions other than the default.
const (
	Ignored Action = iota + 1
	Handled
)

const (
	rowSize      = int(unsafe.Sizeof(Row{}))
	longNameSize = 64
)

// buffer is larger than the most that the kernel returns in one read, on a system with 4 KiB pages.
type buffer [64 << 10]byte

var buffers = sync.Pool{New: func() any { return new(buffer) }}

// Iterator lists the processes of the caller's pid namespace. It is safe for concurrent use.
type Iterator struct {
	loaded *ebpf.Collection
	// resources and threads are nil before Linux 5.17.
	rows, details, channels, resources, threads *link.Iter
	// choosing is locked during a pass over chosen processes, because all the programs share one bitmap of chosen pids.
	choosing sync.Mutex
}

// OpenIterator loads the iterator.
func OpenIterator() (*Iterator, error) { return openIterator(btf.LoadKernelSpec) }

func openIterator(kernelTypes func() (*btf.Spec, error)) (*Iterator, error) {
	loaded, err := load(censusObject, kernelTypes)
	if err != nil {
		return nil, err
	}
	it := &Iterator{loaded: loaded}
	for name, l := range it.links() {
		if program := loaded.Programs[name]; program != nil {
			if *l, err = link.AttachIter(link.IterOptions{Program: program}); err != nil {
				return nil, errors.Join(fmt.Errorf("attaching the BPF task iterator: %w", err), it.Close())
			}
		}
	}
	return it, nil
}

// links returns the link of each program, by the program's name.
func (it *Iterator) links() map[string]**link.Iter {
	return map[string]**link.Iter{"census": &it.rows, "details": &it.details, "channels": &it.channels, "resources": &it.resources, "threads": &it.threads}
}

// Close unloads the iterator.
func (it *Iterator) Close() (err error) {
	for _, l := range it.links() {
		if *l != nil {
			err = errors.Join(err, (*l).Close())
		}
	}
	it.loaded.Close()
	return err
}

// Open starts one pass over the processes, whose output is not decoded.
func (it *Iterator) Open() (io.ReadCloser, error) { return it.rows.Open() }

// Walk visits each process in order of pid. A process whose threads are ending can be visited again, out of order.
// The row and the name are valid only during the visit.
func (it *Iterator) Walk(ctx context.Context, visit func(row *Row, name []byte)) error {
	return readPass(ctx, it.rows, func(data []byte) []byte {
		for len(data) >= rowSize {
			row := (*Row)(unsafe.Pointer(&data[0]))
			name, size := row.name[:], rowSize
			if row.longName {
				size += longNameSize
				if len(data) < size {
					break
				}
				name = data[rowSize:size]
			}
			visit(row, terminated(name))
			data = data[size:]
		}
		return data
	})
}

// chosenBits is the size of the bitmap of chosen pids.
const chosenBits = 1 << 16

// readChosen is readPass over the processes that have these pids, and perhaps some others.
func (it *Iterator) readChosen(ctx context.Context, iterator *link.Iter, pids []int, consume func([]byte) []byte) error {
	var chosen [chosenBits / 8]byte
	for _, pid := range pids {
		bit := uint(pid) % chosenBits
		chosen[bit/8] |= 1 << (bit % 8)
	}
	it.choosing.Lock()
	defer it.choosing.Unlock()
	if err := it.loaded.Variables["chosen"].Set(chosen[:]); err != nil {
		return err
	}
	return readPass(ctx, iterator, consume)
}

// readPass passes the output of one pass to consume.
// consume returns the bytes of an incomplete last row, and gets them again with the next data.
func readPass(ctx context.Context, iterator *link.Iter, consume func([]byte) []byte) error {
	pass, err := iterator.Open()
	if err != nil {
		return err
	}
	defer pass.Close()
	buf := buffers.Get().(*buffer)
	defer buffers.Put(buf)

	for kept := 0; ctx.Err() == nil; {
		switch n, err := pass.Read(buf[kept:]); {
		case err == nil:
			kept = copy(buf[:], consume(buf[:kept+n]))
		case errors.Is(err, io.EOF):
			return nil
		case !errors.Is(err, unix.EAGAIN): // the program gives EAGAIN for a process that changed while it was read
			return err
		}
	}
	return ctx.Err()
}
