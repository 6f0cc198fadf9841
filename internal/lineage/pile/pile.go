// Package pile counts the live processes of each owner and program, whether or not their parents live.
// It reads the owner and the program of a process once, and again only after an exec or a change of name.
package pile

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/proctreeexporter/proctree_exporter/internal/lineage/owner"
	"github.com/proctreeexporter/proctree_exporter/internal/lineage/records"
	"github.com/proctreeexporter/proctree_exporter/internal/lineage/summary"
	"github.com/proctreeexporter/proctree_exporter/internal/proc/fact"
	"github.com/proctreeexporter/proctree_exporter/internal/proc/match"
	"github.com/proctreeexporter/proctree_exporter/internal/proc/system"
	"github.com/proctreeexporter/proctree_exporter/snapshot"
)

// Smallest is the fewest processes that make a pile.
const Smallest = 10

// Key is the labels of a Pile.
type Key struct {
	Owner   owner.Owner
	Program string
}

// rest stands for all the piles for which the list has no room.
var rest = Key{owner.Owner{Kind: summary.Other, Name: summary.Other}, summary.Other}

// Pile is the live processes of one owner that run one program.
type Pile struct {
	Key
	Processes int
	Oldest    time.Time
	// ResidentBytes is too low if MemoryUnknown is set.
	ResidentBytes uint64
	MemoryUnknown bool
	// first is the Start of the oldest process.
	first uint64
}

// Host reads owners. No method may block past its context.
type Host interface {
	records.Host
	owner.Directory
}

// Counter remembers the pile of each process. It is not safe for concurrent use.
type Counter struct {
	host        Host
	maxPiles    int
	ownerFields snapshot.Field
	// members has one entry for each row of the last census. spare is the slice for the next census.
	members, spare []member
	// names counts the processes of each name. A process with a rare name is in no pile, so it is not read.
	names map[string]*nameCount
	piles map[Key]*Pile
}

type nameCount struct {
	name      string
	processes int
}

// member is what is remembered of one process.
type member struct {
	record *records.Record
	// name is nil if the process is not counted. pile is nil until the process is read.
	name *nameCount
	pile *Pile
	// lastExec is the record's LastExec when name was set.
	lastExec int64
	// final says that pile comes from reads that worked, so they are not repeated.
	final bool
}

// New returns a Counter that lists maxPiles piles, and folds the rest into one more.
func New(traits *system.Traits, host Host, maxPiles int) *Counter {
	return &Counter{host: host, maxPiles: maxPiles, ownerFields: match.OwnerFields(traits), names: map[string]*nameCount{}, piles: map[Key]*Pile{}}
}

// Count returns the largest piles of a census, the largest first. The list is never nil.
func (t *Counter) Count(ctx context.Context, c *records.Census, owners *owner.Owners) []Pile {
	t.pairMembers(c)
	t.countNames(c)
	t.read(ctx, c, owners, t.followOwners(c, owners))
	t.sum(c)
	return t.largest()
}

// pairMembers gives each row its member, in one pass over two lists that are sorted by pid.
func (t *Counter) pairMembers(c *records.Census) {
	old, members := t.members, slices.Grow(t.spare[:0], len(c.Records))
	for row, r := range c.Records {
		for len(old) > 0 && old[0].record != r && old[0].record.Row() < row { // the process has no row any more
			old = old[1:]
		}
		if len(old) > 0 && old[0].record == r {
			members, old = append(members, old[0]), old[1:]
		} else {
			members = append(members, member{record: r})
		}
	}
	clear(members[len(members):cap(members)])
	t.members, t.spare = members, t.members

	for _, row := range c.Changed {
		m := &members[row]
		if m.name != nil && (m.lastExec != m.record.LastExec() || m.name.name != summary.Name(m.record.Name())) {
			*m = member{record: m.record}
		}
	}
}

// countNames leaves out a process that has only just started, because its cgroup and its user may still change.
// A process whose row could not be read stays as it was.
func (t *Counter) countNames(c *records.Census) {
	for _, n := range t.names {
		n.processes = 0
	}
	for row := range t.members {
		m, p := &t.members[row], &c.Processes[row]
		switch {
		case p.State == snapshot.Zombie:
			*m = member{record: m.record}
		case m.name == nil && p.State == snapshot.Alive && !p.Kernel && c.Age(row) >= records.Startup:
			name := summary.Name(m.record.Name())
			if t.names[name] == nil {
				t.names[name] = &nameCount{name: name}
			}
			m.name, m.lastExec = t.names[name], m.record.LastExec()
		}
		if m.name != nil {
			m.name.processes++
		}
	}
	maps.DeleteFunc(t.names, func(_ string, n *nameCount) bool { return n.processes == 0 })
}

func (t *Counter) pileOf(o owner.Owner, program string) *Pile {
	key := Key{owner.Owner{Kind: o.Kind, Name: fact.Text(o.Name)}, program}
	if t.piles[key] == nil {
		t.piles[key] = &Pile{Key: key}
	}
	return t.piles[key]
}

func (t *Counter) sum(c *records.Census) {
	for _, pile := range t.piles {
		*pile = Pile{Key: pile.Key}
	}
	for row := range t.members {
		pile, p := t.members[row].pile, &c.Processes[row]
		if pile == nil {
			continue
		}
		// Most records are not looked at, which would be slow. The Start of a row that could not be read is 0.
		if pile.first == 0 || p.Start < pile.first {
			pile.Oldest, pile.first = records.Earlier(pile.Oldest, t.members[row].record.Started()), cmp.Or(p.Start, pile.first)
		}
		pile.Processes++
		pile.ResidentBytes += p.ResidentBytes
		pile.MemoryUnknown = pile.MemoryUnknown || !p.Known.Has(snapshot.FieldMemory)
	}
	maps.DeleteFunc(t.piles, func(_ Key, pile *Pile) bool { return pile.Processes == 0 })
}

func (t *Counter) largest() []Pile {
	list := []Pile{}
	for _, pile := range t.piles {
		if pile.Processes >= Smallest {
			list = append(list, *pile)
		}
	}
	slices.SortFunc(list, func(a, b Pile) int {
		return cmp.Or(b.Processes-a.Processes, owner.Compare(a.Owner, b.Owner), cmp.Compare(a.Program, b.Program))
	})
	if len(list) <= t.maxPiles {
		return list
	}
	folded := Pile{Key: rest}
	for _, pile := range list[t.maxPiles:] {
		folded.Processes += pile.Processes
		folded.ResidentBytes += pile.ResidentBytes
		folded.MemoryUnknown = folded.MemoryUnknown || pile.MemoryUnknown
		folded.Oldest = records.Earlier(folded.Oldest, pile.Oldest)
	}
	return append(list[:t.maxPiles], folded)
}
