// Package contain starts a command so that every process that it starts can be listed and ended, even one that detaches.
// It is the mechanism under package tree and the run command.
//
// On Linux and macOS a guardian starts the command. The guardian is a second instance of the calling program. On Windows
// the command is in a job object.
package contain

import (
	"context"
	"errors"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/proctreeexporter/proctree_exporter/internal/control/teardown"
	"github.com/proctreeexporter/proctree_exporter/internal/proc/defaults"
	"github.com/proctreeexporter/proctree_exporter/internal/proc/fact"
	"github.com/proctreeexporter/proctree_exporter/internal/proc/outcome"
	"github.com/proctreeexporter/proctree_exporter/snapshot"
)

// listAttempts is the most censuses that List takes while the tree keeps changing.
const listAttempts = 10

var errNotTracked = errors.New("the tree is no longer tracked, because it was released or its guardian was killed")

// Options say how to read and end a tree.
type Options struct {
	// EndWithCaller ends the tree if the calling process ends before it has called Release.
	EndWithCaller bool
	// Handover, if not empty, makes the guardian leave that job to the rest of its program. See HandedOver.
	Handover []byte
	// Meanwhile, if set, is called while the guardian starts, and before the command does.
	Meanwhile func() `json:"-"`
	// Sole says that the caller starts no other process. macOS can then tell whose an orphan is more often.
	Sole bool
	// Grace is the time between asking and force.
	Grace time.Duration
	// Timeout bounds each read.
	Timeout time.Duration
	Source  snapshot.Source
	ProcFS  string
}

// Defaults returns the options for a caller that has no flags.
func Defaults() Options {
	return Options{Grace: defaults.Grace, Timeout: defaults.Timeout, ProcFS: defaults.ProcFS, Source: defaults.QuickestToOpen(snapshot.SourceAuto)}
}

// Tree is a command and its descendants. It is safe for concurrent use.
type Tree struct {
	Options
	// Process is the command's own process.
	Process *os.Process
	// Uncontained says why the system does not track the descendants, or is nil.
	Uncontained error
	// Exited is closed when the command has ended. Empty is closed when all the members have ended. Released is closed
	// when the tree is no longer tracked, because it is empty or for another reason.
	Exited, Empty, Released chan struct{}
	// Stopped gets the signal each time that the command is stopped, unless an earlier signal is still unread.
	Stopped chan syscall.Signal

	exit    snapshot.Exit
	exitErr error
	// mutex guards enclosure.
	mutex     sync.Mutex
	enclosure enclosure
	release   func()
}

func newTree(opts Options) *Tree {
	return &Tree{
		Options: opts, Stopped: make(chan syscall.Signal, 1),
		Exited: make(chan struct{}), Empty: make(chan struct{}), Released: make(chan struct{}),
	}
}

// Closed reports whether one of the channels of a Tree is closed.
func Closed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// Exit waits until the command has ended, and returns how. The error says that this cannot be known.
func (t *Tree) Exit() (snapshot.Exit, error) {
	<-t.Exited
	return t.exit, t.exitErr
}

// Exact reports whether the system itself tracks the descendants, so that no descendant can be missed.
func (t *Tree) Exact() bool { return exact && t.Uncontained == nil }

// KillCommand kills the command alone, unless the command has ended and its pid may have been reused.
func (t *Tree) KillCommand() {
	if !Closed(t.Exited) {
		_ = t.Process.Kill()
	}
}

// Release stops tracking the tree, and leaves its members running.
func (t *Tree) Release() {
	t.release()
	<-t.Released
}

// List finds the members that are alive. It repeats the census while the census may have missed a member.
func (t *Tree) List(ctx context.Context, reader Reader) (l Listing, err error) {
	for attempt := 1; !Closed(t.Empty); attempt++ {
		l, err = t.listOnce(ctx, reader)
		if Closed(t.Empty) {
			break
		}
		if err != nil || !l.unsettled || attempt == listAttempts {
			return l, err
		}
		select {
		case <-t.Empty:
		case <-time.After(time.Duration(attempt*attempt) * time.Millisecond):
		}
	}
	return Listing{}, nil
}

func (t *Tree) listOnce(ctx context.Context, reader Reader) (Listing, error) {
	if t.Uncontained != nil {
		return Listing{}, t.Uncontained
	}
	ctx, cancel := context.WithTimeout(ctx, t.Timeout)
	defer cancel()
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if Closed(t.Released) {
		return Listing{}, errNotTracked
	}
	return t.enclosure.list(ctx, reader)
}

// Describe adds to some members the facts that a census lacks, and returns the members.
func (t *Tree) Describe(ctx context.Context, reader Reader, members []outcome.Member, cmdline bool) []outcome.Member {
	ctx, cancel := context.WithTimeout(ctx, t.Timeout)
	defer cancel()
	pointers := make([]*outcome.Member, len(members))
	for i := range members {
		pointers[i] = &members[i]
	}
	outcome.Describe(ctx, reader, pointers, cmdline)
	return members
}

// End carries out a plan for some members, and for the members that appear meanwhile. If the plan has a Claim, it says
// which of those new members may be ended.
func (t *Tree) End(ctx context.Context, reader Reader, plan teardown.Plan) *outcome.Stop {
	mayEnd := plan.Claim
	plan.Claim = func(p *snapshot.Process) fact.Answer {
		t.mutex.Lock()
		defer t.mutex.Unlock()
		switch {
		case t.Uncontained != nil || Closed(t.Released):
			return fact.No
		case mayEnd != nil:
			return min(t.enclosure.claim(p), mayEnd(p))
		default:
			return t.enclosure.claim(p)
		}
	}
	if mayEnd == nil {
		plan.Owns = func(pid int) bool { return t.Uncontained == nil && !Closed(t.Released) && t.enclosure.owns(pid) }
	}
	whole := t.Exact() && len(plan.Spared) == 0 && t.Process != nil
	if whole {
		plan.Remaining = func() bool { return !Closed(t.Released) }
	}
	plan.Grace, plan.Timeout, plan.ProcFS = t.Grace, t.Timeout, t.ProcFS
	result := teardown.End(ctx, reader, plan)
	switch {
	case Closed(t.Empty) && t.Exact():
		result.Problems = result.Problems[:0] // the system has proved that nothing is left
	case Closed(t.Released) && !Closed(t.Empty):
		result.Problems = append(result.Problems, errNotTracked.Error())
	case whole && result.Succeeded():
		result.Problems = append(result.Problems, outcome.UnlistedDescendant)
	}
	return result
}

// EndAll is End for every member. If the members cannot be listed, it ends at least the processes that are under the command.
func (t *Tree) EndAll(ctx context.Context, reader Reader, plan teardown.Plan) *outcome.Stop {
	l, err := t.List(ctx, reader)
	if Closed(t.Empty) {
		return &outcome.Stop{}
	}
	plan.Roots = append(outcome.Identities(l.Members()), t.Command(ctx, reader)...)
	result := t.End(ctx, reader, plan)
	if err != nil {
		result.Add(outcome.Remarks{Problems: []string{err.Error()}})
	} else if l.Doubt != "" && !t.Exact() {
		result.Add(outcome.Remarks{Problems: []string{l.Doubt}})
	}
	return result
}

// Command returns the identity of the command, or nothing if the command has ended.
func (t *Tree) Command(ctx context.Context, reader Reader) []snapshot.Identity {
	if t.Process == nil {
		return nil
	}
	found, err := reader.Probe(context.WithoutCancel(ctx), t.Process.Pid, snapshot.Identity{})
	// If the command still exists after the probe, its pid was not reused.
	if err != nil || found.Verdict != snapshot.VerdictAlive || Closed(t.Exited) && t.exitErr == nil ||
		errors.Is(t.Process.Signal(syscall.Signal(0)), os.ErrProcessDone) {
		return nil
	}
	return []snapshot.Identity{found.Identity}
}
