package namedgroups

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/proctreeexporter/proctree_exporter/internal/lineage/summary"
)

// uniqueLife is how long the empty group of a unique label is kept, so that a scrape gets its last counters.
const uniqueLife = 5 * time.Minute

// other is the label of what has no group of its own.
var other = label{name: summary.Other}

// registry holds the groups by name. A group stays when it is empty, unless its room is needed.
type registry struct {
	opts   Options
	byName map[string]*group
}

func newRegistry(opts Options) registry { return registry{opts: opts, byName: map[string]*group{}} }

// configure makes the groups that have a fixed name. It marks the others for deletion if they are empty after the reload.
func (r *registry) configure(fixedNames []string) {
	for _, g := range r.byName {
		g.fromOldConfig, g.fixed = true, false
	}
	for _, name := range fixedNames {
		g := r.open(&label{name: name})
		g.fromOldConfig, g.fixed = false, true
	}
}

// share returns the label of the group with that name, so that its processes need no copies.
func (r *registry) share(l label) *label {
	if g := r.byName[l.name]; g != nil {
		return g.label
	}
	return new(l)
}

// existing returns the group of a label, or nil.
func (r *registry) existing(l *label) *group {
	if l == nil {
		return nil
	}
	return r.byName[l.name]
}

// open returns the group of a label, and makes it if there is none.
func (r *registry) open(l *label) *group {
	g := r.byName[l.name]
	if g == nil {
		g = &group{Group: Group{Name: l.name}, label: l}
		r.byName[l.name] = g
	}
	return g
}

// room is how many more groups there can be.
func (r *registry) room() int {
	if r.byName[summary.Other] != nil {
		return r.opts.Max - len(r.byName) + 1
	}
	return r.opts.Max - len(r.byName)
}

// makeRoom removes the groups that have been empty for the longest, until there is room for some new ones.
func (r *registry) makeRoom(wanted int) {
	excess := wanted - r.room()
	if wanted == 0 || excess <= 0 {
		return
	}
	empty := slices.DeleteFunc(slices.Collect(maps.Values(r.byName)), func(g *group) bool { return g.placed > 0 || g.fixed || g.Name == summary.Other })
	slices.SortFunc(empty, func(a, b *group) int { return cmp.Or(a.lastUsed.Compare(b.lastUsed), cmp.Compare(a.Name, b.Name)) })
	for _, g := range empty[:min(excess, len(empty))] {
		r.remove(g)
	}
}

func (r *registry) remove(g *group) {
	delete(r.byName, g.Name)
	g.removed = true
}

// finish returns the groups of this census, by name.
func (r *registry) finish(now time.Time, allNamed bool) []Group {
	all := make([]Group, 0, len(r.byName))
	for _, g := range r.byName {
		result := g.finish(now)
		unwanted := r.opts.RemoveEmpty && result.Processes == 0 && g.Name != summary.Other
		if (unwanted || g.fromOldConfig) && allNamed || g.label.unique && now.Sub(g.lastUsed) > uniqueLife {
			r.remove(g)
		} else {
			all = append(all, result)
		}
	}
	slices.SortFunc(all, func(a, b Group) int { return cmp.Compare(a.Name, b.Name) })
	return all
}

// placeMembers puts each member in the group of its label, or in "(other)" for as long as that group has no room.
func (g *Grouper) placeMembers() {
	var unplaced []*member
	newNames := map[string]bool{}
	for _, m := range g.listed {
		if m.group == nil || m.group.label != m.label || m.group.removed {
			m.group = g.groups.existing(m.label)
		}
		if m.group != nil {
			m.group.placed++
			m.label = m.group.label
		} else if m.label != nil {
			unplaced, newNames[m.label.name] = append(unplaced, m), true
		}
		m.placedAs = m.label
	}
	g.groups.makeRoom(len(newNames))
	for _, m := range unplaced {
		if g.groups.existing(m.label) != nil || g.groups.room() > 0 {
			m.group = g.groups.open(m.label)
		} else {
			m.group = g.groups.open(&other)
		}
	}
}
