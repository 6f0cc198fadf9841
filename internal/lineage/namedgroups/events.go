package namedgroups

import (
	"cmp"
	"context"

	"github.com/proctreeexporter/proctree_exporter/internal/host/events"
	"github.com/proctreeexporter/proctree_exporter/internal/lineage/records"
	"github.com/proctreeexporter/proctree_exporter/internal/proc/fact"
	"github.com/proctreeexporter/proctree_exporter/internal/proc/forest"
	"github.com/proctreeexporter/proctree_exporter/snapshot"
)

// Observe takes one event, so that the CPU time of a process counts up to its exit, even if no census saw it.
func (g *Grouper) Observe(e records.Event) {
	if g.since.IsZero() || e.Record == nil {
		return
	}
	g.seesForks = g.seesForks || e.Kind == events.Fork
	m := g.memberOf(e.Record)
	if m == nil {
		m = &member{record: e.Record}
		g.unlisted[e.Record] = m
	}
	switch {
	case e.Kind == events.Fork && !m.tried:
		if creator := g.memberOf(e.Record.Parent().Record); creator != nil {
			m.label = creator.label // it is a copy, so the same item matches
			m.inherited = creator.label
			m.group = cmp.Or(g.groups.existing(creator.label), creator.group)
		}
	case e.Kind == events.Exec:
		g.nameAtExec(m, e)
	case e.Kind == events.Exit:
		g.countExit(m, e)
	}
}

// nameAtExec gives a label that holds until a census sees the process.
func (g *Grouper) nameAtExec(m *member, e records.Event) {
	details := fact.Details{Details: e.Details, Asked: e.Details.Known | fact.WholeCommandLine}
	s := subject{ctx: context.Background(), grouper: g, record: e.Record, name: e.Record.Name(), details: &details}
	switch index, found := g.match(g.items, &s); {
	case s.missing != 0 || s.failed: // for example, an event has no cgroup. The creator's label is the best guess
	case index < len(g.items):
		m.label = found
	case m.matched:
	case g.opts.Children:
		m.label = m.inherited
	default:
		m.label = nil
	}
}

func (g *Grouper) countExit(m *member, e records.Event) {
	if m.label != nil && e.UserTime+e.SystemTime > 0 && (m.seen.Has(snapshot.FigureCPU) || g.isNew(m)) {
		spent := m.cpuSince(e.UserTime, e.SystemTime)
		m.seen |= snapshot.FigureCPU
		to := g.groupAtExit(m)
		to.spend(&spent, snapshot.FigureCPU)
		to.lastUsed = e.Time
	}
	if e.Record.Row() == forest.None && !m.tried {
		delete(g.unlisted, e.Record)
	}
}

// groupAtExit returns the group that gets the last CPU time of a process. Only a census makes a group for a label.
// Otherwise each brief command would leave a group at 0, and perhaps its arguments in a name.
func (g *Grouper) groupAtExit(m *member) *group {
	if own := g.groups.existing(m.label); own != nil {
		return own
	}
	if m.group != nil && !m.group.removed && (m.tried || g.opts.Children) {
		return m.group
	}
	return g.groups.open(&other)
}
