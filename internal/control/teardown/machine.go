package teardown

import (
	"context"
	"time"

	"github.com/proctreeexporter/proctree_exporter/internal/proc/forest"
	"github.com/proctreeexporter/proctree_exporter/internal/proc/system"
	"github.com/proctreeexporter/proctree_exporter/snapshot"
)

// machine is what every part of a teardown uses to read processes and to act on them. It never changes.
type machine struct {
	reader  Reader
	control control
	traits  *system.Traits
	timeout time.Duration
}

// bound returns the context for one step. The context has a time-out and ignores the cancellation of ctx, so an
// interruption takes effect only between steps.
func (m machine) bound(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), m.timeout)
}

func (m machine) confirm(ctx context.Context, id snapshot.Identity) error {
	ctx, cancel := m.bound(ctx)
	defer cancel()
	return confirm(ctx, m.reader, id)
}

func (m machine) inspect(ctx context.Context, ids []snapshot.Identity, want snapshot.Field) []snapshot.Details {
	ctx, cancel := m.bound(ctx)
	defer cancel()
	return m.reader.InspectUpTo(ctx, ids, want, 0)
}

// censuses takes the censuses of a teardown.
type censuses struct {
	machine
	// first is the census in which the roots were chosen, and last is the newest successful census.
	first, last *snapshot.Census
	// err and cost are the error and the duration of the last attempt.
	err  error
	cost time.Duration
}

// take takes a census, and reports whether the census succeeded.
func (c *censuses) take(ctx context.Context) bool {
	ctx, cancel := c.bound(ctx)
	defer cancel()
	began := time.Now()
	census, err := c.control.Census(ctx)
	c.err, c.cost = err, time.Since(began)
	if err != nil {
		return false
	}
	if c.first == nil {
		c.first = census
	}
	c.last = census
	return true
}

// ancestorsOf returns the rows, in the first census, of the ancestors of some processes.
func (c *censuses) ancestorsOf(ids []snapshot.Identity) map[int]bool {
	links, found := forest.New(c.first, c.traits), map[int]bool{}
	for _, id := range ids {
		if row, listed := c.first.Index(id.PID); listed && c.first.Processes[row].Identity() == id {
			for row = links.Parent(row); row != forest.None && !found[row]; row = links.Parent(row) {
				found[row] = true
			}
		}
	}
	return found
}

// ownAncestors returns the pids of the caller and its ancestors.
func (c *censuses) ownAncestors() map[int]bool {
	links, found := forest.New(c.first, c.traits), map[int]bool{}
	for pid := c.first.Self; pid != 0 && !found[pid]; {
		found[pid] = true
		switch row, listed := c.first.Index(pid); {
		case !listed || !c.first.Processes[row].Known.Has(snapshot.FieldTopology):
			pid = c.control.hiddenParent(pid)
		case links.Parent(row) == forest.None && c.traits.KeepsParentPID:
			pid = 0 // its parent has exited, and the parent's pid may have been reused
		default:
			pid = c.first.Processes[row].PPID
		}
	}
	return found
}
