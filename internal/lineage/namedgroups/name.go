package namedgroups

import (
	"context"
	"slices"

	"github.com/proctreeexporter/proctree_exporter/internal/config"
	"github.com/proctreeexporter/proctree_exporter/internal/lineage/owner"
	"github.com/proctreeexporter/proctree_exporter/internal/lineage/records"
	"github.com/proctreeexporter/proctree_exporter/internal/proc/forest"
	"github.com/proctreeexporter/proctree_exporter/internal/proc/system"
	"github.com/proctreeexporter/proctree_exporter/snapshot"
)

// label is the name of a group, which may not exist yet. Processes that inherit it share one.
type label struct {
	name string
	// unique says that the name holds a pid or a start time, so no other process will ever join its group.
	unique bool
}

func (l *label) same(other *label) bool {
	return l == other || l != nil && other != nil && *l == *other
}

// naming is how a process got its group.
type naming struct {
	// label is nil if it is in no group.
	label *label
	// group is where the last census put it, and placedAs the label that it then had. Until a census sees the
	// process, group is that of its creator.
	group    *group
	placedAs *label
	// inherited is the label that its creator had.
	inherited *label
	lastExec  int64
	// better is how many items come before the one that matches its present program. It is all of them if none matches.
	better int32
	// matched says that a census found an item that matches it.
	matched bool
	// tried says that a census has settled its label. final says that its program has finished starting.
	tried, final bool
	// ran says that it has run since the items were last tried on it.
	ran bool
}

func (m *member) hasNewProgram() bool { return !m.final || m.lastExec != m.record.LastExec() }

// nameMembers tries all the items on each process that is new, has run another program, or was still starting up.
// Any other process that has run may have taken a title. It is tried only on the items before its own, so a title that
// keeps changing makes no new groups.
func (g *Grouper) nameMembers(ctx context.Context, c *records.Census, owners *owner.Owners) {
	var due []int
	for row, m := range g.listed {
		p := &c.Processes[row]
		m.ran = m.ran || !p.Rested
		mayHaveTitle := m.ran && m.better > 0 && p.State == snapshot.Alive && g.traits.Exec != system.NoExec
		if (mayHaveTitle || m.hasNewProgram()) && p.Known.Has(snapshot.FieldTopology) {
			due = append(due, row)
		}
	}
	if len(due) == 0 {
		return
	}
	unmatched := make([]bool, len(g.listed))
	c.Resolve(ctx, due, func(row int) snapshot.Field {
		if ctx.Err() != nil {
			return 0 // it stays due
		}
		m, s := g.listed[row], subjectOfRow(ctx, g, c, owners, row)
		items := g.items
		if !m.hasNewProgram() {
			items = items[:m.better]
		}
		index, found := g.match(items, &s)
		if s.missing != 0 || s.failed {
			return s.missing
		}
		m.better, m.ran = int32(index), false
		if index < len(items) {
			m.label, m.matched = found, true
		}
		if m.matched {
			m.settle(c)
		} else {
			unmatched[row] = m.hasNewProgram()
		}
		return 0
	})
	g.inherit(c, unmatched)
}

// settle makes the label final, unless the program is so new that it may still give itself a title.
func (m *member) settle(c *records.Census) {
	m.tried, m.lastExec = true, m.record.LastExec()
	m.final = c.Time.Sub(m.record.ProgramStart()) >= records.Startup
}

// inherit gives the new rows that no item matches the label of their creator or their parent, parents first.
// If a parent has a new label, the children that had inherited its old label follow it.
func (g *Grouper) inherit(c *records.Census, unmatched []bool) {
	for _, row := range c.Order {
		m, parentRow := g.listed[row], c.Parent(int(row))
		if parentRow != forest.None && g.opts.Children {
			parent := g.listed[parentRow]
			if parent.label != parent.placedAs && m.tried && !m.matched && m.label.same(parent.placedAs) {
				m.label, m.inherited = parent.label, parent.label
			}
		}
		if !unmatched[row] {
			continue
		}
		switch {
		case !g.opts.Children:
			m.inherited = nil
		case m.inherited != nil && (m.tried || !m.record.UnderCreator()), parentRow == forest.None:
		case !g.listed[parentRow].tried && c.Processes[parentRow].Known.Has(snapshot.FieldTopology):
			continue // a read of the parent has failed, so both are tried again
		default:
			m.inherited = g.listed[parentRow].label
		}
		m.label = m.inherited
		m.settle(c)
	}
}

// match returns the index of the first item that matches, or len(items), and the label that it gives. The result
// counts only if the subject lacked nothing.
func (g *Grouper) match(items []config.Group, s *subject) (int, *label) {
	for i := range items {
		item := &items[i]
		switch matches := g.matches(item, s); {
		case s.missing != 0 || s.failed, matches && item.Ignore:
			return i, nil
		case matches:
			return i, g.groups.share(s.label(item))
		}
	}
	return len(items), nil
}

func (g *Grouper) matches(item *config.Group, s *subject) bool {
	if item.Comm != nil && !slices.ContainsFunc(item.Comm, func(comm string) bool { return g.sameName(comm, s.name) }) {
		return false
	}
	if item.Exe != nil {
		args := s.args()
		if len(args) == 0 || !slices.ContainsFunc(item.Exe, func(exe string) bool { return g.traits.SamePath(exe, args[0]) }) {
			return false
		}
	}
	if item.AddsCapture {
		return item.Cmdline[0].FirstCapture(s.commandLine()) != ""
	}
	return !slices.ContainsFunc(item.Cmdline, func(pattern config.Pattern) bool { return !pattern.Matches(s.commandLine()) })
}

// sameName compares exactly, as process-exporter does, so that its files pick the same processes. That program does not run on Windows.
func (g *Grouper) sameName(comm, name string) bool {
	return comm == name || g.traits.WindowsPaths && g.traits.SameName(comm, name)
}
