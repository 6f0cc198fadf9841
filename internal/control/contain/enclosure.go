package contain

import (
	"context"

	"github.com/proctreeexporter/proctree_exporter/internal/proc/fact"
	"github.com/proctreeexporter/proctree_exporter/internal/proc/outcome"
	"github.com/proctreeexporter/proctree_exporter/snapshot"
)

// enclosure finds the members of a tree, with one implementation for each operating system.
type enclosure interface {
	// list takes a census, and finds the members in it.
	list(ctx context.Context, reader Reader) (Listing, error)
	// claim and owns recognise the members that start after list was called. See teardown.Plan.
	claim(p *snapshot.Process) fact.Answer
	owns(pid int) bool
}

// Listing is the members of a tree in one census.
type Listing struct {
	// Census may be nil if there are no Rows.
	Census *snapshot.Census
	// Rows are the census rows of the living members, with each parent before its children.
	Rows []int
	// Doubt says why there may be more members, or is empty.
	Doubt string
	// unsettled says that another census may remove the doubt.
	unsettled bool
}

// Members describes each of the rows.
func (l Listing) Members() (members []outcome.Member) {
	for _, row := range l.Rows {
		members = append(members, outcome.MemberOf(&l.Census.Processes[row], l.Census.Time))
	}
	return members
}
