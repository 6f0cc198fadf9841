// Package records keeps one record for each process identity: its first parent, how the process ended,
// its CPU time, and the details that were read of it. It knows nothing of orphans or watched trees.
package records

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"time"

	"github.com/proctreeexporter/proctree_exporter/internal/proc/fact"
	"github.com/proctreeexporter/proctree_exporter/internal/proc/forest"
	"github.com/proctreeexporter/proctree_exporter/internal/proc/system"
	"github.com/proctreeexporter/proctree_exporter/snapshot"
)

// Host reads what a census leaves out. No method may block past its context.
type Host interface {
	InspectUpTo(ctx context.Context, ids []snapshot.Identity, want snapshot.Field, limit int) []snapshot.Details
	Probe(ctx context.Context, pid int, expect snapshot.Identity) (snapshot.Result, error)
}

// Coverage says which exits an event source will report.
type Coverage interface {
	Covers(id snapshot.Identity) bool
}

// Table holds the records. It is not safe for concurrent use.
type Table struct {
	traits   *system.Traits
	host     Host
	coverage Coverage // nil without an event source

	// records has one entry for each row of the last census. spare is the slice for the next one.
	records, spare []*Record
	// unlisted holds the records that have no row: those from events and from the state file, and
	// those whose exit event is still to come.
	unlisted map[snapshot.Identity]*Record

	// previous is the time of the census before the one that is being tracked.
	previous time.Time
	rereads  rereadQueue
	// eventsLost says that some events since that census will never come.
	eventsLost bool
}

// New returns an empty Table.
func New(traits *system.Traits, host Host) *Table {
	return &Table{traits: traits, host: host, unlisted: map[snapshot.Identity]*Record{}}
}

// Expect says that Observe will get the exit of each process that the coverage names.
func (t *Table) Expect(coverage Coverage) { t.coverage = coverage }

// Covers reports whether an event will say how the process ends.
func (t *Table) Covers(id snapshot.Identity) bool {
	return t.coverage != nil && t.coverage.Covers(id)
}

// Census is one census with the record of each row. It is the input of every later phase, and is valid
// until the next Update.
type Census struct {
	*snapshot.Census
	*forest.Forest
	// Records has the record of each row.
	Records []*Record
	// Changed lists the rows that are new, or that may have run another program or changed their details.
	Changed []int
	// Parentless lists the live rows that were seen under a parent which has since ended.
	Parentless []int
	// Parents lists the live rows that have children, apart from pid 1 and the kernel's own.
	Parents []int
	// Halted lists the live rows that are blocked, stopped or exiting, apart from the kernel's own.
	Halted  []int
	Zombies []Zombie
	// OwnersOf gives selectors the owners of a process. It is nil unless a selector asks for them.
	OwnersOf func(*Record) (names []string, final bool)

	table *Table
	// lacksUsage says that the usage of some live row is not in the census, or is from an earlier one.
	lacksUsage bool
}

// Zombie is a process that waits to be reaped.
type Zombie struct {
	Row int
	// It exited between these times. LastAlive is its start if it was never seen alive, and zero if that is unknown too.
	LastAlive, Since time.Time
}

// Update takes the next census, and does not change it.
func (t *Table) Update(ctx context.Context, census *snapshot.Census, links *forest.Forest) *Census {
	t.pairRecords(census)
	t.forgetUnlisted(ctx, census)
	c := &Census{Census: census, Forest: links, Records: t.records, table: t}
	t.rereads.begin()
	for row := range c.Records {
		c.track(row)
	}
	t.previous, t.eventsLost = census.Time, false
	return c
}

// pairRecords gives each row its record, in one pass over two lists that are sorted by pid.
func (t *Table) pairRecords(census *snapshot.Census) {
	old := t.records
	records := slices.Grow(t.spare[:0], len(census.Processes))
	for row := range census.Processes {
		process := &census.Processes[row]
		id := snapshot.Identity{PID: process.PID, Start: process.Start}
		var r *Record
		for ; len(old) > 0 && old[0].id.PID <= id.PID; old = old[1:] {
			// A row that could not be read proves no change, so its pid keeps the record that it had.
			if old[0].id == id || old[0].id.PID == id.PID && !process.Known.Has(snapshot.FieldIdentity) {
				r = old[0]
			} else {
				t.unlist(old[0])
			}
		}
		if r == nil {
			r = cmp.Or(t.unlisted[id], newRecord(id))
			if r.life == Overdue {
				r.life = Running
			}
			delete(t.unlisted, id)
		}
		r.row, r.wasListed = int32(row), true
		records = append(records, r)
	}
	for _, r := range old {
		t.unlist(r)
	}
	clear(t.records)
	t.records, t.spare = records, t.records
}

func (t *Table) unlist(r *Record) {
	r.row = forest.None
	t.unlisted[r.id] = r
}

// forgetUnlisted drops the records of the processes that this census proves to be gone.
func (t *Table) forgetUnlisted(ctx context.Context, census *snapshot.Census) {
	for id, r := range t.unlisted {
		if row, listed := census.Index(id.PID); listed && !census.Processes[row].Known.Has(snapshot.FieldIdentity) {
			continue
		}
		switch {
		case census.HidePID && r.wasListed && r.life != Exited && !t.provenGone(ctx, id):
			continue // it may only have become hidden
		case r.life == Running && !t.Covers(id):
			r.life = Vanished
		case r.life == Running && !t.eventsLost:
			r.life = Overdue // it ended during this census, so its event comes before the next one
			continue
		case r.life < Exited:
			r.life = Unreported
		}
		t.forget(r)
	}
	if len(t.unlisted) == 0 {
		t.unlisted = map[snapshot.Identity]*Record{} // a Go map never shrinks, so a large one is replaced
	}
}

func (t *Table) provenGone(ctx context.Context, id snapshot.Identity) bool {
	res, err := t.host.Probe(ctx, id.PID, id)
	return err == nil && res.Verdict == snapshot.VerdictGone
}

// forget drops a record. Its descendants may still point to it, and through it to its ancestors. A chain of
// ended processes is cut where Ancestors would stop anyway, so that it cannot grow without end.
func (t *Table) forget(r *Record) {
	delete(t.unlisted, r.id)
	r.forgotten, r.details = true, nil
	for depth := 1; r != nil && r.forgotten; depth, r = depth+1, r.parent.Record {
		if depth == MaxAncestors {
			r.parent.Record = nil
		}
	}
}

// Find returns the record of an identity, or nil.
func (t *Table) Find(id snapshot.Identity) *Record {
	if r := t.unlisted[id]; r != nil {
		return r
	}
	i, found := slices.BinarySearchFunc(t.records, id.PID, func(r *Record, pid int) int { return r.id.PID - pid })
	if found && t.records[i].id == id {
		return t.records[i]
	}
	return nil
}

// Records yields the record of each row of the last census, and then, by pid, those of the processes that
// were listed before and may only be hidden now.
func (t *Table) Records() iter.Seq[*Record] {
	var hidden []*Record
	for _, r := range t.unlisted {
		if r.wasListed && r.life == Running {
			hidden = append(hidden, r)
		}
	}
	slices.SortFunc(hidden, func(a, b *Record) int { return a.id.PID - b.id.PID })
	return func(yield func(*Record) bool) {
		for _, list := range [][]*Record{t.records, hidden} {
			for _, r := range list {
				if !yield(r) {
					return
				}
			}
		}
	}
}

// Unlisted counts the records that have no row in the last census.
func (t *Table) Unlisted() int { return len(t.unlisted) }

// track brings the record of one row up to date.
func (c *Census) track(row int) {
	process, r := &c.Processes[row], c.Records[row]
	r.cpu.spent, r.changed = CPUTime{}, false
	if !process.Known.Has(snapshot.FieldTopology) {
		return
	}
	c.expireDetails(r, process)
	if c.table.eventsLost {
		c.doubtEvents(r, process)
	}
	if r.due {
		r.due, r.changed = false, true
		c.Changed = append(c.Changed, row)
	}
	r.last.update(process)
	r.cpu.update(process)

	switch process.State {
	case snapshot.Alive:
		r.lastAlive, r.hangup.ignores = c.Time.UnixNano(), fact.Of(process.IgnoresHangup)
		c.trackParent(row)
		if r.parent.Lost {
			c.Parentless = append(c.Parentless, row)
		}
		if len(c.Children(row)) > 0 && !process.Kernel && process.PID != 1 {
			c.Parents = append(c.Parents, row)
		}
		if a := process.Activity; (a == snapshot.ActivityBlocked || a == snapshot.ActivityStopped || a == snapshot.ActivityExiting) && !process.Kernel {
			c.Halted = append(c.Halted, row)
		}
		c.lacksUsage = c.lacksUsage || lacksUsage(process)
	case snapshot.Zombie:
		c.trackZombie(row)
	}
}

// Age returns how long the process of a row has existed, or 0 if the row could not be read.
func (c *Census) Age(row int) time.Duration {
	if !c.Processes[row].Known.Has(snapshot.FieldIdentity) {
		return 0
	}
	return c.Time.Sub(c.Processes[row].StartTime)
}
