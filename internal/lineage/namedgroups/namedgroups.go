// Package namedgroups sorts processes into the groups of a process_names list, and adds up what each group holds
// and has spent. It names a process (name.go), reads it (count.go), and follows it between censuses (events.go).
package namedgroups

import (
	"context"
	"slices"
	"time"

	"github.com/proctreeexporter/proctree_exporter/internal/config"
	"github.com/proctreeexporter/proctree_exporter/internal/lineage/owner"
	"github.com/proctreeexporter/proctree_exporter/internal/lineage/records"
	"github.com/proctreeexporter/proctree_exporter/internal/proc/forest"
	"github.com/proctreeexporter/proctree_exporter/internal/proc/system"
	"github.com/proctreeexporter/proctree_exporter/snapshot"
)

// Host reads the figures of processes. No method may block past its context.
type Host interface {
	owner.Directory
	Resources(ctx context.Context, ids []snapshot.Identity, extras snapshot.Figure) []snapshot.Resources
}

// Options say how groups are made.
type Options struct {
	// Children puts a process that no item matches in the group of its parent.
	Children bool
	// Threads and Smaps ask for the costly figures. WaitChannels asks for that part of Threads alone.
	Threads, WaitChannels, Smaps bool
	// RemoveEmpty removes a group as soon as it has no process.
	RemoveEmpty bool
	// Max is how many groups there can be, besides "(other)". Groups with a fixed name always have room.
	Max int
	// Batch, if set, is how many processes have their figures read at one time, which bounds the memory of a census.
	Batch int
}

// Defaults are the Options of an exporter with no flags.
var Defaults = Options{Children: true, Max: 1000}

// Grouper remembers the group of each process, and the counters of each group. It is not safe for concurrent use.
type Grouper struct {
	traits *system.Traits
	host   Host
	opts   Options
	items  []config.Group
	// since is the first census, or the last before the items changed. What a process had spent by then does not
	// count when it joins a group. latest is the last census.
	since, latest time.Time
	// seesForks says that events report every process.
	seesForks bool

	// listed has the member of each row of the last census. spare is the slice for the next one.
	listed, spare []*member
	// unlisted holds the members that have no row, and whose exit may still be reported.
	unlisted map[*records.Record]*member
	// waiting lists the members that have I/O which is not counted yet.
	waiting []*member
	debts   []debt
	groups  registry
	errors  Errors
}

// member is what this package keeps of any process, whether it is in a group or not.
type member struct {
	record *records.Record
	// parent is the one that would reap it, as of the last census.
	parent *member
	naming
	reading
}

// New returns a Grouper with no items. It does nothing until it has some.
func New(traits *system.Traits, host Host, opts Options) *Grouper {
	return &Grouper{traits: traits, host: host, opts: opts}
}

// Configure takes a new list. If it differs, all processes are named again. A group whose name is still in use
// keeps its counters.
func (g *Grouper) Configure(items []config.Group) {
	switch {
	case config.SameGroups(items, g.items):
		return
	case len(items) == 0 || len(g.items) == 0:
		*g = Grouper{traits: g.traits, host: g.host, opts: g.opts, unlisted: map[*records.Record]*member{}, groups: newRegistry(g.opts)}
	}
	g.items, g.since = items, g.latest
	for _, m := range g.listed {
		m.naming = naming{}
	}
	for _, m := range g.unlisted {
		m.naming = naming{}
	}
	g.groups.configure(g.fixedNames())
}

// Result is the groups after one census. It never changes.
type Result struct {
	Groups []Group
	Errors
}

// Errors counts, over all censuses, the reads of a process that gave less than was asked for.
type Errors struct {
	// Failed is for a reason that may pass, and Denied for lack of privilege.
	Failed, Denied uint64
	// DeniedFigures holds each figure that some read was denied.
	DeniedFigures snapshot.Figure
}

// Update takes the next census. It returns nil if there are no items.
func (g *Grouper) Update(ctx context.Context, c *records.Census, owners *owner.Owners) *Result {
	if len(g.items) == 0 {
		return nil
	}
	g.latest = c.Time
	if g.since.IsZero() {
		g.since = c.Time
	}
	g.pairMembers(c)
	g.nameMembers(ctx, c, owners)
	g.placeMembers()
	g.readMembers(ctx, c)
	g.settleIO()
	allNamed := true
	for row, m := range g.listed {
		allNamed = allNamed && (m.tried || c.Processes[row].Reason == snapshot.ReasonDenied)
		m.parent = nil
		if c.Parent(row) != forest.None {
			m.parent = g.listed[c.Parent(row)]
		}
		if m.group != nil {
			m.group.hold(&c.Processes[row], m, g.opts.Threads)
		}
	}
	return &Result{Groups: g.groups.finish(c.Time, allNamed), Errors: g.errors}
}

// pairMembers gives each row its member, in one pass over two lists that are sorted by pid.
func (g *Grouper) pairMembers(c *records.Census) {
	old, members := g.listed, slices.Grow(g.spare[:0], len(c.Records))
	for row, r := range c.Records {
		var m *member
		for ; len(old) > 0 && old[0].record.Identity().PID <= r.Identity().PID; old = old[1:] {
			if old[0].record == r {
				m = old[0]
			} else {
				g.unlisted[old[0].record] = old[0]
			}
		}
		if m == nil {
			m = g.unlisted[r]
			if m == nil {
				m = &member{record: r}
				m.exitCounted = g.seesForks && c.Processes[row].State == snapshot.Zombie
			}
			delete(g.unlisted, r)
		}
		members = append(members, m)
	}
	for _, m := range old {
		g.unlisted[m.record] = m
	}
	clear(g.listed)
	g.listed, g.spare = members, g.listed

	for r, m := range g.unlisted {
		if r.Life() != records.Running { // or else it is only hidden
			g.reaped(m)
		}
		if r.Forgotten() {
			delete(g.unlisted, r)
		}
	}
	if len(g.unlisted) == 0 {
		g.unlisted = map[*records.Record]*member{} // a Go map never shrinks
	}
}

// memberOf returns the member of a record between two censuses, or nil.
func (g *Grouper) memberOf(r *records.Record) *member {
	if r == nil {
		return nil
	}
	if row := r.Row(); row != forest.None && row < len(g.listed) && g.listed[row].record == r {
		return g.listed[row]
	}
	return g.unlisted[r]
}
