package watch

import (
	"context"
	"fmt"
	"slices"

	"github.com/proctreeexporter/proctree_exporter/internal/lineage/records"
	"github.com/proctreeexporter/proctree_exporter/internal/proc/defaults"
	"github.com/proctreeexporter/proctree_exporter/internal/proc/fact"
	"github.com/proctreeexporter/proctree_exporter/internal/proc/forest"
	"github.com/proctreeexporter/proctree_exporter/internal/proc/match"
	"github.com/proctreeexporter/proctree_exporter/snapshot"
)

// matches is what the selectors made of a process.
type matches struct {
	// sure lists the trees that pick it, and unsure those for which that could not be told.
	sure, unsure []*watched
	// cause is why it could not be told.
	cause cause
}

// cause is why a detail of a process is missing.
type cause uint8

const (
	refused   cause = iota // and likely always will be
	failed                 // the next read may work
	notThere               // as in the middle of an exec
	hasExited              // since its row was read
)

func causeOf(d *fact.Details) cause {
	switch {
	case d.Gone || d.Ending:
		return hasExited
	case d.Pending != 0:
		return failed
	case d.Denied == 0:
		return notThere
	default:
		return refused
	}
}

func (m *matches) empty() bool { return len(m.sure)+len(m.unsure) == 0 }

// matchSelectors matches the processes that are new, or that may have changed. Those that it has no time
// for keep their last matches, and come first in the next census.
func (w *Watcher) matchSelectors(ctx context.Context, c *records.Census) {
	if !slices.ContainsFunc(w.trees, func(tree *watched) bool { return tree.Root != nil }) {
		return
	}
	late := 0
	c.Resolve(ctx, w.rowsToMatch(c), func(row int) snapshot.Field {
		missing, inTime := w.matchTrees(ctx, c, row)
		if !inTime {
			w.unmatched = append(w.unmatched, c.Records[row])
			late++
		}
		return missing
	})
	for _, tree := range w.trees {
		if late > 0 && tree.Root != nil {
			tree.doubt.raise(true, fmt.Sprintf("time ran out before %d processes were matched", late))
		}
	}
}

func (w *Watcher) rowsToMatch(c *records.Census) []int {
	if !w.matchAll && len(w.unmatched) == 0 {
		return c.Changed
	}
	waiting := w.unmatched
	if w.matchAll {
		waiting = c.Records
	}
	w.matchAll, w.unmatched = false, nil
	var rows []int
	listed := make([]bool, len(c.Records))
	for _, r := range waiting {
		switch {
		case r.Forgotten():
		case r.Row() != forest.None && c.Processes[r.Row()].Known.Has(snapshot.FieldTopology):
			rows, listed[r.Row()] = append(rows, r.Row()), true
		default:
			w.unmatched = append(w.unmatched, r)
		}
	}
	for _, row := range c.Changed {
		if !listed[row] {
			rows = append(rows, row)
		}
	}
	return rows
}

// matchTrees tries every selector on one row, and returns the details that they still need.
func (w *Watcher) matchTrees(ctx context.Context, c *records.Census, row int) (missing snapshot.Field, inTime bool) {
	p, r := c.Subject(row), c.Records[row]
	m := matches{cause: causeOf(p.Details)}
	for i, tree := range w.trees {
		// One pattern can take long on a long command line, so the time is then checked for each.
		if (i == 0 || len(p.CommandLine) > defaults.CommandLineLimit) && ctx.Err() != nil {
			return 0, false
		}
		if tree.Root == nil {
			continue
		}
		switch answer, field := match.Selector(w.traits, tree.Root, &p); {
		case answer == fact.Yes:
			m.sure = append(m.sure, tree)
		case answer == fact.Unknown && field == 0:
			m.unsure = append(m.unsure, tree)
		default:
			missing |= field
		}
	}
	if missing == 0 && (!m.empty() || w.processes[r] != nil) {
		w.process(r).matches = m
	}
	return missing, true
}
