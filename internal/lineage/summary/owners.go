package summary

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/proctreeexporter/proctree_exporter/internal/lineage/owner"
	"github.com/proctreeexporter/proctree_exporter/internal/lineage/records"
	"github.com/proctreeexporter/proctree_exporter/internal/proc/fact"
	"github.com/proctreeexporter/proctree_exporter/internal/proc/forest"
	"github.com/proctreeexporter/proctree_exporter/snapshot"
)

// otherOwner stands for all the owners for which a list has no room.
var otherOwner = owner.Owner{Kind: Other, Name: Other}

// OwnerKey is the labels of an OwnerGroup.
type OwnerKey struct {
	Owner owner.Owner
	Name  string
	// Program is a label only of orphans.
	Program string
	// Class is the kind of orphans, or the activity of stuck processes.
	Class string
}

// OwnerGroup is the orphaned trees, zombies or stuck processes of one owner and one name.
type OwnerGroup struct {
	OwnerKey
	Count  int
	Oldest time.Time
	OrphanFigures
}

func (g *OwnerGroup) add(more OwnerGroup) {
	g.Count += more.Count
	g.Oldest = records.Earlier(g.Oldest, more.Oldest)
	g.OrphanFigures.add(more.OrphanFigures)
}

// ownerGroups gathers groups by their keys.
type ownerGroups map[OwnerKey]*OwnerGroup

func (groups ownerGroups) add(more OwnerGroup) {
	if groups[more.OwnerKey] == nil {
		groups[more.OwnerKey] = &OwnerGroup{OwnerKey: more.OwnerKey}
	}
	groups[more.OwnerKey].add(more)
}

// worst keeps the largest groups, and folds the rest into one for each class. A group of a higher rank comes
// first whatever its size, so that a group that would raise an alert keeps its labels.
func (groups ownerGroups) worst(keep int, rank func(*OwnerGroup) int) []OwnerGroup {
	valid := ownerGroups{}
	for _, g := range groups {
		g.Name, g.Owner.Name = Name(g.Name), fact.Text(g.Owner.Name)
		valid.add(*g)
	}
	sorted := slices.SortedFunc(maps.Values(valid), func(a, b *OwnerGroup) int {
		if order := cmp.Or(rank(b)-rank(a), b.Count-a.Count); order != 0 {
			return order
		}
		return cmp.Or(owner.Compare(a.Owner, b.Owner), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Program, b.Program), cmp.Compare(a.Class, b.Class))
	})

	var list []OwnerGroup
	rest := ownerGroups{}
	for _, g := range sorted {
		if len(list) < keep && g.Owner != otherOwner {
			list = append(list, *g)
			continue
		}
		g.OwnerKey = OwnerKey{Owner: otherOwner, Name: Other, Program: Other, Class: g.Class}
		rest.add(*g)
	}
	for _, g := range rest {
		list = append(list, *g)
	}
	return list
}

// allAlike gives every group the same rank.
func allAlike(*OwnerGroup) int { return 0 }

func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

func (t *Counter) ownerZombies(c *records.Census, owners *owner.Owners) []OwnerGroup {
	groups := ownerGroups{}
	for _, z := range c.Zombies {
		key := OwnerKey{Owner: owner.Owner{Kind: owner.Unknown}, Name: ParentName(c.Census, c.Forest, z.Row)}
		switch parent := c.Parent(z.Row); {
		case parent == forest.None:
		case c.Processes[parent].Kernel: // whose name keeps changing
			key = OwnerKey{Owner: otherOwner, Name: Other}
		default:
			key.Owner, key.Name = owners.Known(parent), cmp.Or(c.Records[parent].Name(), key.Name)
		}
		groups.add(OwnerGroup{OwnerKey: key, Count: 1, Oldest: z.Since})
	}
	if c.UnlistedZombies > 0 {
		groups.add(OwnerGroup{OwnerKey: OwnerKey{Owner: otherOwner, Name: Other}, Count: c.UnlistedZombies})
	}
	return groups.worst(t.maxNames, allAlike)
}

// holderZombies counts a zombie once in each group that has a holder of it.
func (t *Counter) holderZombies(c *records.Census, found Findings) []OwnerGroup {
	if found.Holders == nil {
		return nil
	}
	groups := ownerGroups{}
	var counted []OwnerKey
	for _, z := range c.Zombies {
		counted = counted[:0]
		for _, row := range found.Holders.ByZombie[z.Row] {
			if key := (OwnerKey{Owner: found.Owners.Known(row), Name: c.Records[row].Name()}); !slices.Contains(counted, key) {
				counted = append(counted, key)
				groups.add(OwnerGroup{OwnerKey: key, Count: 1, Oldest: z.Since})
			}
		}
	}
	return groups.worst(t.maxNames, allAlike)
}

func (t *Counter) ownerStuck(c *records.Census, found Findings) []OwnerGroup {
	groups := ownerGroups{}
	for _, s := range found.Stuck {
		key := OwnerKey{Owner: found.Owners.Known(s.Row), Name: c.Records[s.Row].Name(), Class: s.Activity.String()}
		groups.add(OwnerGroup{OwnerKey: key, Count: 1, Oldest: s.Since})
	}
	return groups.worst(t.maxNames, func(g *OwnerGroup) int { return oneIf(g.Class != snapshot.ActivityStopped.String()) })
}
