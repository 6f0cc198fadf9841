package summary

import (
	"cmp"
	"slices"

	"github.com/proctreeexporter/proctree_exporter/internal/lineage/owner"
	"github.com/proctreeexporter/proctree_exporter/internal/proc/fact"
)

// nearestLimits keeps the nearest limit of each owner. Of the owners for which the list has no room, the nearest stands
// for the rest, since a sum of limits would mean nothing.
func (t *Counter) nearestLimits(limits []owner.PIDLimit) (nearest []owner.PIDLimit) {
	slices.SortFunc(limits, func(a, b owner.PIDLimit) int {
		return cmp.Or(cmp.Compare(b.Share(), a.Share()), owner.Compare(a.Owner, b.Owner))
	})
	for _, limit := range limits {
		limit.Name = fact.Text(limit.Name)
		switch {
		case slices.ContainsFunc(nearest, func(kept owner.PIDLimit) bool { return kept.Owner == limit.Owner }):
		case len(nearest) == t.maxNames:
			limit.Owner = otherOwner
			return append(nearest, limit)
		default:
			nearest = append(nearest, limit)
		}
	}
	return nearest
}

// countRefusals returns the forks that each owner was refused for as long as the owner has been listed. The list
// keeps the owners with the latest refusals. Any room that is left goes to the owners of the nearest limits, so
// that their counters are seen at 0 before they rise.
func (t *Counter) countRefusals(refusals []owner.Refusal, nearest []owner.PIDLimit) []owner.Refusal {
	var list []owner.Refusal
	add := func(more owner.Refusal) (fitted bool) {
		at := slices.IndexFunc(list, func(kept owner.Refusal) bool { return kept.Owner == more.Owner })
		switch {
		case at >= 0:
			list[at].Forks += more.Forks
		case len(list) < t.maxNames && more.Owner != otherOwner:
			list = append(list, more)
		default:
			return false
		}
		return true
	}
	slices.SortStableFunc(refusals, func(a, b owner.Refusal) int { return cmp.Compare(b.Forks, a.Forks) })
	for _, refusal := range refusals {
		refusal.Name = fact.Text(refusal.Name)
		if !add(refusal) {
			t.otherRefusals += refusal.Forks
		}
	}
	for _, earlier := range t.refusals {
		add(earlier) // a count that no longer fits is dropped, because in the folded row it would look like new refusals
	}
	t.refusals = slices.Clone(list)
	for _, limit := range nearest {
		add(owner.Refusal{Owner: limit.Owner})
	}
	if t.otherRefusals > 0 {
		list = append(list, owner.Refusal{Owner: otherOwner, Forks: t.otherRefusals})
	}
	return list
}
