package namedgroups

import (
	"slices"

	"github.com/proctreeexporter/proctree_exporter/snapshot"
)

// When a process reaps a child, Linux adds all the child's I/O to the counters of that process, the reaper. Some of
// that I/O has already been counted for the child. That part is called a debt here, and is subtracted from the
// reaper's I/O. The child and the reaper are not read at the same moment, so both amounts are kept for one more census.
//
// The counters of each thread leave out children, but they also leave out the threads that have ended, and the
// children that no census saw. So they cannot replace this.

// maxReapers bounds the ancestors that may have adopted and reaped a process.
const maxReapers = 16

// traffic is an amount of I/O, in bytes.
type traffic struct{ read, written uint64 }

// cancel subtracts the smaller of two amounts from both.
func (a *traffic) cancel(b *traffic) {
	read, written := min(a.read, b.read), min(a.written, b.written)
	*a, *b = traffic{a.read - read, a.written - written}, traffic{b.read - read, b.written - written}
}

func (a *traffic) add(b traffic) { a.read, a.written = a.read+b.read, a.written+b.written }

// reaping is what is known of the children that a process has reaped.
type reaping struct {
	// uncounted is nil until the process has some.
	uncounted *uncounted
	mark      uint32
	// markMoved says that its last reading showed a newly reaped child. That child's I/O may only be in the next reading.
	markMoved bool
	ended     bool
}

// uncounted is the I/O of a process that may be its children's.
type uncounted struct {
	// fresh is from this census, and held from the one before.
	fresh, held traffic
	// carried holds the debts of its children while the process itself is not read. They become part of its own debt.
	carried traffic
	waiting bool // the process is in Grouper.waiting
}

func (r *reaping) io() *uncounted {
	if r.uncounted == nil {
		r.uncounted = &uncounted{}
	}
	return r.uncounted
}

// debt is what was read of the I/O of a process that has since been reaped.
type debt struct {
	traffic
	parent *member
	old    bool
}

// holdBack removes the I/O from spent, to count it later, if the process has reaped a child.
func (g *Grouper) holdBack(m *member, spent *Spent, mark uint32) {
	moved := mark != m.mark
	if amount := (traffic{spent.ReadBytes, spent.WriteBytes}); (moved || m.markMoved) && amount != (traffic{}) {
		io := m.io()
		io.fresh, spent.ReadBytes, spent.WriteBytes = amount, 0, 0
		if !io.waiting {
			io.waiting, g.waiting = true, append(g.waiting, m)
		}
	}
	m.mark, m.markMoved = mark, moved
}

// reaped notes that a process is gone.
func (g *Grouper) reaped(m *member) {
	if m.ended {
		return
	}
	amount := m.io().carried
	amount.add(traffic{m.last.ReadBytes, m.last.WriteBytes})
	m.ended = true
	if amount != (traffic{}) {
		g.debts = append(g.debts, debt{traffic: amount, parent: m.parent})
	}
}

// settleIO subtracts the debts from the I/O of their reapers, and counts the I/O that has waited long enough.
func (g *Grouper) settleIO() {
	for i := range g.debts {
		g.debts[i].settle()
	}
	g.debts = slices.DeleteFunc(g.debts, func(d debt) bool {
		return d.traffic == (traffic{}) || d.parent == nil || d.old && (d.parent.ended || d.parent.current)
	})
	for i := range g.debts {
		g.debts[i].old = true
	}

	g.waiting = slices.DeleteFunc(g.waiting, func(m *member) bool {
		io := m.io()
		if m.group != nil {
			m.group.spend(&Spent{Counters: snapshot.Counters{ReadBytes: io.held.read, WriteBytes: io.held.written}}, snapshot.FigureIO)
		}
		io.held, io.fresh = io.fresh, traffic{}
		io.waiting = io.held != (traffic{})
		return !io.waiting
	})
}

// settle subtracts the debt from the parent's I/O. If the parent has ended too, any ancestor may have been the reaper.
func (d *debt) settle() {
	if p := d.parent; p != nil && !p.ended && (p.group == nil || p.current && !p.known.Has(snapshot.FigureIO)) {
		p.io().carried.add(d.traffic)
		d.traffic = traffic{}
		return
	}
	for reaper, n := d.parent, 0; reaper != nil && n < maxReapers; reaper, n = reaper.parent, n+1 {
		d.cancel(&reaper.io().held)
		d.cancel(&reaper.io().fresh)
		if !d.parent.ended {
			return
		}
	}
}
