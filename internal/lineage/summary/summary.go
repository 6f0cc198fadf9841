// Package summary sums up a census by process name and by owner, for the metrics. It keeps the worst names of each
// list, and folds the rest into one, so that the number of series does not grow with the host.
package summary

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/proctreeexporter/proctree_exporter/internal/lineage/holder"
	"github.com/proctreeexporter/proctree_exporter/internal/lineage/orphan"
	"github.com/proctreeexporter/proctree_exporter/internal/lineage/owner"
	"github.com/proctreeexporter/proctree_exporter/internal/lineage/records"
	"github.com/proctreeexporter/proctree_exporter/internal/lineage/stuck"
	"github.com/proctreeexporter/proctree_exporter/internal/proc/fact"
	"github.com/proctreeexporter/proctree_exporter/internal/proc/forest"
	"github.com/proctreeexporter/proctree_exporter/internal/proc/program"
	"github.com/proctreeexporter/proctree_exporter/snapshot"
)

const (
	// Other stands for all the names for which a list has no room.
	Other = "(other)"
	// Unknown is the name of a parent that is not in the census, or could not be read.
	Unknown = "(unknown)"
)

// OrphanGroup is the orphaned trees of one kind whose roots have one name.
type OrphanGroup struct {
	Name             string
	Kind             orphan.Kind
	Trees, Processes int
	OldestStart      time.Time
	ResidentBytes    uint64
	// CPU is what was spent under this name and kind for as long as the group has been listed.
	CPU time.Duration
	// Known says whether the memory and the CPU time of any member could be read.
	Known snapshot.Field
}

// ZombieParent is the zombies of the parents that have one name.
type ZombieParent struct {
	Name    string
	Zombies int
	Oldest  time.Time
}

// WideParent is the most children that any parent of one name has.
type WideParent struct {
	Name     string
	Children int
}

// Findings is what the other phases made of a census.
type Findings struct {
	Orphans    []orphan.Tree
	NewOrphans []*orphan.Tree
	Stuck      []stuck.Process
	Holders    *holder.Result
	Owners     *owner.Owners
	Limits     owner.Limits
}

// Sums is one census, summed up.
type Sums struct {
	OrphanGroups  []OrphanGroup
	ZombieParents []ZombieParent
	WideParents   []WideParent

	OwnerOrphans, OwnerZombies, OwnerStuck []OwnerGroup
	// HolderZombies is the zombies by the owner and the name of each process that holds them open.
	HolderZombies []OwnerGroup
	SpreadOrphans []SpreadOrphans
	PIDLimits     []owner.PIDLimit
	// Refusals counts the forks that limits on pids have refused.
	Refusals []owner.Refusal
	// Orphaned counts, by kind, the trees that have become orphans since the exporter started.
	Orphaned map[orphan.Kind]uint64
}

// Counter holds the counters that outlast a census. It is not safe for concurrent use.
type Counter struct {
	maxNames int
	// orphanCPU and ownerCPU are kept by label, so that a counter does not fall when a process ends or moves to "(other)".
	orphanCPU map[groupKey]time.Duration
	ownerCPU  map[OwnerKey]time.Duration
	orphaned  map[orphan.Kind]uint64
	// refusals holds the listed owners that were refused forks, the latest first. otherRefusals is the folded row.
	refusals      []owner.Refusal
	otherRefusals uint64
}

type groupKey struct {
	name string
	kind orphan.Kind
}

// New returns a Counter whose lists keep maxNames names.
func New(maxNames int) *Counter {
	return &Counter{maxNames: maxNames, orphaned: map[orphan.Kind]uint64{}}
}

// Count sums up a census.
func (t *Counter) Count(c *records.Census, found Findings) Sums {
	for _, tree := range found.NewOrphans {
		t.orphaned[tree.Kind]++
	}
	orphans, limits := orphansByOwner(c, found), t.nearestLimits(found.Limits.Nearest)
	return Sums{
		OrphanGroups: t.groupOrphans(c, found.Orphans), ZombieParents: t.groupZombies(c), WideParents: t.groupParents(c),
		SpreadOrphans: t.spreadOrphans(orphans), OwnerOrphans: t.worstOrphans(orphans),
		OwnerZombies: t.ownerZombies(c, found.Owners), OwnerStuck: t.ownerStuck(c, found),
		HolderZombies: t.holderZombies(c, found),
		PIDLimits:     limits, Refusals: t.countRefusals(found.Limits.Refusals, limits), Orphaned: maps.Clone(t.orphaned),
	}
}

// Name returns the label for the name of a process or a thread, which may hold the start of a title.
func Name(name string) string { return fact.Text(program.Name(name)) }

// Program returns the label of the program that a process with this name runs.
func Program(name string, p program.Program) string { return fact.Text(p.Describe(name)) }

// shortlist holds the names that keep their own label.
type shortlist map[string]bool

// worst keeps the names with the highest scores. Ties go by name, so that the list is the same each time.
func (t *Counter) worst(scores map[string]int) shortlist {
	delete(scores, Other)
	names := slices.SortedFunc(maps.Keys(scores), func(a, b string) int { return cmp.Or(scores[b]-scores[a], strings.Compare(a, b)) })
	list := shortlist{}
	for _, name := range names[:min(len(names), t.maxNames)] {
		list[name] = true
	}
	return list
}

func (list shortlist) fold(name string) string {
	if list[name] {
		return name
	}
	return Other
}

func (t *Counter) groupOrphans(c *records.Census, orphans []orphan.Tree) (groups []OrphanGroup) {
	scores := map[string]int{}
	for i := range orphans {
		scores[Name(c.Records[orphans[i].Root].Name())] += len(orphans[i].Members)
	}
	list := t.worst(scores)

	position := map[groupKey]int{}
	for i := range orphans {
		o := &orphans[i]
		root := c.Records[o.Root] // which has the name even if the row could not be read
		key := groupKey{list.fold(Name(root.Name())), o.Kind}
		at, seen := position[key]
		if !seen {
			at, position[key] = len(groups), len(groups)
			groups = append(groups, OrphanGroup{Name: key.name, Kind: key.kind, OldestStart: root.Started(), CPU: t.orphanCPU[key]})
		}
		g := &groups[at]
		g.Trees++
		g.Processes += len(o.Members)
		g.OldestStart = records.Earlier(g.OldestStart, root.Started())
		figures := figuresOf(c, o)
		g.CPU += figures.CPU
		g.ResidentBytes += figures.ResidentBytes
		g.Known |= figures.Known
	}

	t.orphanCPU = make(map[groupKey]time.Duration, len(position))
	for key, at := range position {
		t.orphanCPU[key] = groups[at].CPU
	}
	return groups
}

// ParentName returns the label of a row's parent.
func ParentName(c *snapshot.Census, links *forest.Forest, row int) string {
	parent := links.Parent(row)
	if parent == forest.None || !c.Processes[parent].Known.Has(snapshot.FieldTopology) {
		return Unknown
	}
	return Name(c.Processes[parent].Name)
}

func (t *Counter) groupZombies(c *records.Census) []ZombieParent {
	name := func(z records.Zombie) string {
		if parent := c.Parent(z.Row); parent != forest.None && c.Processes[parent].Kernel {
			return Other // a kernel thread gets no label, but its zombies must stay in the sum
		}
		return ParentName(c.Census, c.Forest, z.Row)
	}
	scores := map[string]int{}
	for _, z := range c.Zombies {
		scores[name(z)]++
	}
	list := t.worst(scores)

	groups := map[string]ZombieParent{}
	if c.UnlistedZombies > 0 {
		groups[Other] = ZombieParent{Name: Other, Zombies: c.UnlistedZombies}
	}
	for _, z := range c.Zombies {
		label := list.fold(name(z))
		g := groups[label]
		groups[label] = ZombieParent{Name: label, Zombies: g.Zombies + 1, Oldest: records.Earlier(g.Oldest, z.Since)}
	}
	return slices.Collect(maps.Values(groups))
}

func (t *Counter) groupParents(c *records.Census) (parents []WideParent) {
	widest := map[string]int{}
	for row := range c.Processes {
		if n := len(c.Children(row)); n > 0 && !c.Processes[row].Kernel {
			name := ParentName(c.Census, c.Forest, int(c.Children(row)[0]))
			widest[name] = max(widest[name], n)
		}
	}
	rest := widest[Other]
	list := t.worst(widest)
	for name, n := range widest {
		if list[name] {
			parents = append(parents, WideParent{name, n})
		} else {
			rest = max(rest, n)
		}
	}
	if rest > 0 {
		parents = append(parents, WideParent{Other, rest})
	}
	return parents
}
