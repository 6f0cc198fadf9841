package snapshot

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// Source is a way of taking a census.
type Source string

// The sources. Linux has two, which give the same rows. Each other system has one.
const (
	SourceAuto    Source = "auto"
	SourceProcfs  Source = "procfs"
	SourceBPF     Source = "bpf"
	SourceNTQuery Source = "ntquery"
	SourceSysctl  Source = "sysctl"
)

// Options configure a Reader. The zero value reads this host in the cheapest way that works.
type Options struct {
	// Source is SourceAuto if empty. A source that is asked for by name and cannot work is an error.
	Source Source
	// ProcFS is where procfs is mounted on Linux; /proc if empty.
	ProcFS string
	// OnFallback, if set, is called with the reason why SourceAuto could not use a cheaper source.
	OnFallback func(error)
	// CgroupRoot is where the caller's cgroup namespace begins in the host's hierarchy. If it is set, the Cgroup of
	// [Details] is a path from the host's root.
	CgroupRoot string
	// ReuseRows lets the procfs source keep the row of a sleeping process that has not run since the last census, which
	// costs far less than reading it. Every pid is still listed and checked, and its state and parent are exact. After
	// the kernel has reclaimed memory, every row is read. Any other change to a process that sleeps can take 5 minutes
	// to show. The BPF source still reads every row, and only marks the rows of such processes as Rested.
	ReuseRows bool
}

// ErrSelfMissing is the error of a census that should list the caller and does not.
// Nothing in such a census can be trusted.
var ErrSelfMissing = errors.New("the process list lacks the reader's own process")

// backend is the system-specific part of a Reader. Its methods may be called concurrently.
type backend interface {
	source() Source
	// census may leave rows unsorted and Time unset. It sets Self if the caller should be listed.
	census(ctx context.Context) (*Census, error)
	// inspect answers for each identity, in order.
	inspect(ctx context.Context, ids []Identity, req request) []Details
	// resources answers for each identity, in order. The identities must be sorted by pid.
	resources(ctx context.Context, ids []Identity, extras Figure) []Resources
	// probe returns the verdict on the process that has the pid now. The pid is positive.
	probe(ctx context.Context, pid int) Result
	// wait blocks until the process that a probe found alive has ended or ctx is done, and returns a new verdict.
	wait(ctx context.Context, alive Result) Result
	bootID() (string, error)
	close() error
}

// Reader reads the processes of one host. It is safe for concurrent use. Use the same Reader for many calls: it remembers
// the reads that never returned, and starts no second read of those processes.
type Reader struct {
	backend backend
}

// Open checks that the source works, and returns a Reader for it.
func Open(opts Options) (*Reader, error) {
	if opts.Source == "" {
		opts.Source = SourceAuto
	}
	b, err := openBackend(opts)
	if err != nil {
		return nil, err
	}
	return &Reader{backend: b}, nil
}

func errNoSuchSource(s Source, system string) error {
	return fmt.Errorf("there is no census source %q on %s", s, system)
}

// Close releases what the source holds.
func (r *Reader) Close() error { return r.backend.close() }

// Source returns the source in use, which is never SourceAuto.
func (r *Reader) Source() Source { return r.backend.source() }

// BootID names the current boot. Identities from different boots must not be compared.
func (r *Reader) BootID() (string, error) { return r.backend.bootID() }

// Census lists every process. A process that cannot be read gets an unverifiable row.
// An error means that the list as a whole could not be read before ctx was done.
func (r *Reader) Census(ctx context.Context) (*Census, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	c, err := r.backend.census(ctx)
	if err != nil {
		return nil, err
	}
	c.finish(time.Now())
	if _, listed := c.Index(c.Self); c.Self != 0 && !listed {
		return nil, ErrSelfMissing
	}
	return c, nil
}

// Inspect reads the wanted facts of each process, and answers in the same order. A fact that is denied, slow or unknown to
// this system is left out of Known, and does not affect the results for other processes.
func (r *Reader) Inspect(ctx context.Context, ids []Identity, want Field) []Details {
	return r.InspectUpTo(ctx, ids, want, 0)
}

// InspectUpTo is Inspect with a bound on memory. It keeps at most limit bytes of each command line, and
// sets CommandLineCut for one that is longer. A limit of 0 keeps all.
func (r *Reader) InspectUpTo(ctx context.Context, ids []Identity, want Field, limit int) []Details {
	if len(ids) == 0 {
		return nil
	}
	if want&(descriptorFields|FieldSockets) == 0 {
		return r.backend.inspect(ctx, ids, request{want: want, limit: max(limit, 0)})
	}
	all := r.backend.inspect(ctx, ids, request{want: want&^FieldSockets | descriptorFields, limit: max(limit, 0), ports: want.Has(FieldPorts)})
	for i := range all {
		all[i].sumUpDescriptors(want)
	}
	return all
}
