package lineage

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/proctreeexporter/proctree_exporter/snapshot"
)

const (
	// Other stands for all the names that did not make the list.
	Other = "(other)"
	// Unknown is the name of a parent that is not in the census, or could not be read.
	Unknown = "(unknown)"
)

// OrphanGroup is the orphaned trees of one kind whose roots have one name.
type OrphanGroup struct {
	Name             string
	Kind             Kind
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

type groupKey struct {
	name string
	kind Kind
}

// Label makes a process name valid UTF-8. Names that differ only in invalid bytes become one.
func Label(name string) string { return strings.ToValidUTF8(name, "\uFFFD") }

// shortlist holds the names that keep their own label.
type shortlist map[string]bool

// worst keeps the names with the highest scores. Ties go by name, so that the list does not flap.
func (p *pass) worst(scores map[string]int) shortlist {
	delete(scores, Other)
	names := slices.SortedFunc(maps.Keys(scores), func(a, b string) int { return cmp.Or(scores[b]-scores[a], strings.Compare(a, b)) })
	list := shortlist{}
	for _, name := range names[:min(len(names), p.maxNames)] {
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

func (p *pass) groupByName() {
	p.groupOrphans()
	p.groupZombies()
	p.groupParents()
}

func (p *pass) groupOrphans() {
	scores := map[string]int{}
	for i := range p.Orphans {
		scores[Label(p.rows[p.Orphans[i].Root].Name)] += len(p.Orphans[i].Members)
	}
	list := p.worst(scores)

	position := map[groupKey]int{}
	for i := range p.Orphans {
		o := &p.Orphans[i]
		root := &p.rows[o.Root]
		key := groupKey{list.fold(Label(root.Name)), o.Kind}
		at, seen := position[key]
		if !seen {
			at, position[key] = len(p.OrphanGroups), len(p.OrphanGroups)
			p.OrphanGroups = append(p.OrphanGroups, OrphanGroup{Name: key.name, Kind: key.kind, OldestStart: root.StartTime, CPU: p.orphanCPU[key]})
		}
		g := &p.OrphanGroups[at]
		g.Trees++
		g.Processes += len(o.Members)
		g.OldestStart = earlier(g.OldestStart, root.StartTime)
		for _, row := range o.Members {
			g.CPU += p.records[row].spent.user + p.records[row].spent.system
			g.ResidentBytes += p.rows[row].ResidentBytes
			g.Known |= p.rows[row].Known
		}
	}

	// The counter belongs to the label and not to the processes, which come, go and get folded.
	p.orphanCPU = make(map[groupKey]time.Duration, len(position))
	for key, at := range position {
		p.orphanCPU[key] = p.OrphanGroups[at].CPU
	}
}

// ParentName returns the name that a row's parent goes by in labels.
func (v *View) ParentName(row int) string {
	parent := v.Parent(row)
	if parent == None || !v.Census.Processes[parent].Known.Has(snapshot.FieldTopology) {
		return Unknown
	}
	return Label(v.Census.Processes[parent].Name)
}

func (p *pass) groupZombies() {
	name := func(z Zombie) string {
		if parent := p.Parent(z.Row); parent != None && p.rows[parent].Kernel {
			return Other // never an offender, but the sum must hold
		}
		return p.ParentName(z.Row)
	}
	scores := map[string]int{}
	for _, z := range p.Zombies {
		scores[name(z)]++
	}
	list := p.worst(scores)

	groups := map[string]ZombieParent{}
	for _, z := range p.Zombies {
		label := list.fold(name(z))
		g := groups[label]
		groups[label] = ZombieParent{Name: label, Zombies: g.Zombies + 1, Oldest: earlier(g.Oldest, z.Since)}
	}
	p.ZombieParents = slices.Collect(maps.Values(groups))
}

func (p *pass) groupParents() {
	widest := map[string]int{}
	for row := range p.rows {
		if n := len(p.Children(row)); n > 0 && !p.rows[row].Kernel {
			name := p.ParentName(int(p.Children(row)[0]))
			widest[name] = max(widest[name], n)
		}
	}
	rest := widest[Other]
	list := p.worst(widest)
	for name, n := range widest {
		if list[name] {
			p.WideParents = append(p.WideParents, WideParent{name, n})
		} else {
			rest = max(rest, n)
		}
	}
	if rest > 0 {
		p.WideParents = append(p.WideParents, WideParent{Other, rest})
	}
}

// earlier returns the earlier of two times. A zero a is no time at all.
func earlier(a, b time.Time) time.Time {
	if a.IsZero() || b.Before(a) {
		return b
	}
	return a
}
