package tree

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"time"

	"github.com/proctreeexporter/proctree_exporter/internal/control/contain"
	"github.com/proctreeexporter/proctree_exporter/internal/control/teardown"
	"github.com/proctreeexporter/proctree_exporter/internal/proc/fact"
	"github.com/proctreeexporter/proctree_exporter/internal/proc/outcome"
	"github.com/proctreeexporter/proctree_exporter/snapshot"
)

// ErrIncomplete says that a tree may have more members than were found.
var ErrIncomplete = errors.New("the tree may have more members")

// Member is a process of a tree, as it was when it was found. A fact that could not be read is zero.
type Member struct {
	Identity  snapshot.Identity
	PID, PPID int
	// Program is the name of the process, and for an interpreter the name of its script too, as in "node server.js".
	Program string
	// CommandLine is at most the first 4 KiB. It may hold secrets.
	CommandLine   string
	Directory     string
	Ports         []Port
	StartTime     time.Time
	ResidentBytes uint64
	// Ended says that Stop has proved that the process is gone. Killed says that this took force.
	Ended, Killed bool
}

// Port is a listening TCP socket, or a UDP socket that has no peer.
type Port struct {
	Protocol string // "tcp" or "udp"
	Address  netip.AddrPort
}

// String returns the program and the pid. It never has an argument of the command line.
func (m Member) String() string { return fmt.Sprintf("%q (pid %d)", m.Program, m.PID) }

// Members lists the members that are alive, each parent before its children. If the error is [ErrIncomplete], the
// members that were found are returned too.
func (t *Tree) Members(ctx context.Context) ([]Member, error) {
	reader, opened, err := t.contained.OpenReader()
	if err != nil {
		return nil, err
	}
	defer opened.Close()
	listing, err := t.contained.List(ctx, reader)
	if err != nil {
		return nil, err
	}
	if listing.Doubt != "" {
		err = fmt.Errorf("%w: %s", ErrIncomplete, listing.Doubt)
	}
	return membersOf(t.contained.Describe(ctx, reader, listing.Members(), true)), err
}

// Stop ends every member, and returns the members that it found. It sends SIGTERM, and after the grace period SIGKILL. On
// Windows it closes the members' windows, and terminates the members after the grace period, or at once if none has a
// window. The error is nil only if all the members are proven gone. The output is then complete, as after [Tree.Wait].
//
// If ctx ends, the grace period ends, the members are killed, and Stop waits at most one more second for the output.
func (t *Tree) Stop(ctx context.Context) ([]Member, error) {
	members, err := t.end(ctx)
	finished := make(chan struct{})
	go func() {
		_ = t.streams.finish(t.waitDelay) // Wait returns an error of the output
		close(finished)
	}()
	select {
	case <-finished:
	case <-ctx.Done():
		select {
		case <-finished:
		case <-time.After(time.Second): // a writer of the caller is blocked
		}
	}
	return members, err
}

func (t *Tree) end(ctx context.Context) ([]Member, error) {
	if contain.Closed(t.contained.Empty) {
		return nil, nil
	}
	reader, opened, err := t.contained.OpenReader()
	if err != nil {
		t.contained.KillCommand()
		return nil, err
	}
	defer opened.Close()
	return resultOf(t.contained.EndAll(context.WithoutCancel(ctx), reader, teardown.Plan{Cmdline: true, EndOfGrace: ctx.Done()}))
}

// Stop ends a process that the caller did not start, with all its descendants, as [Tree.Stop] does. It refuses pid 1, the
// kernel's processes, and the caller and its ancestors.
//
// A process that has lost its parent is no longer under the root, and is not ended. The error is [ErrIncomplete] if such
// a process is still in the process group or the session of the root, or on Windows names the root as its parent.
func Stop(ctx context.Context, root snapshot.Identity, opts Options) ([]Member, error) {
	if root.PID <= 0 {
		return nil, snapshot.ErrInvalidPID
	}
	o := opts.internal()
	reader, opened, err := o.OpenReader()
	if err != nil {
		return nil, err
	}
	defer opened.Close()
	return resultOf(teardown.End(context.WithoutCancel(ctx), reader, teardown.Plan{
		Roots: []snapshot.Identity{root}, Named: true, TraceForks: true, Cmdline: true,
		Grace: o.Grace, EndOfGrace: ctx.Done(), Timeout: o.Timeout, ProcFS: o.ProcFS,
	}))
}

func resultOf(result *outcome.Stop) ([]Member, error) {
	members := membersOf(result.Processes)
	var errs []error
	for i, m := range result.Processes {
		if !m.Outcome.Over() {
			errs = append(errs, fmt.Errorf("%v was not ended: %s", members[i], m.Explanation()))
		}
	}
	for _, problem := range result.Problems {
		errs = append(errs, fmt.Errorf("%w: %s", ErrIncomplete, problem))
	}
	return members, errors.Join(errs...)
}

func membersOf(found []outcome.Member) (members []Member) {
	for _, f := range found {
		m := Member{
			Identity: f.Identity, PID: f.PID, PPID: fact.OrZero(f.PPID), Program: fact.OrZero(f.Program), CommandLine: f.Cmdline, Directory: f.Directory,
			StartTime: fact.OrZero(f.Started), ResidentBytes: fact.OrZero(f.ResidentBytes), Ended: f.Outcome.Over(), Killed: f.Outcome == outcome.Killed,
		}
		for _, p := range f.Ports {
			m.Ports = append(m.Ports, Port{Protocol: p.Protocol, Address: netip.AddrPortFrom(p.Address, p.Port)})
		}
		members = append(members, m)
	}
	return members
}
