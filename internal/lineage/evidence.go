package lineage

import (
	"maps"
	"slices"

	"github.com/proctreeexporter/proctree_exporter/snapshot"
)

// suspects maps each row that lost its parent to the evidence for that.
type suspects map[int]Evidence

// findOrphans returns the rows that lost their parent and that nothing accounts for, by pid.
func (p *pass) findOrphans() []int {
	found := make(suspects, len(p.parentless))
	switch p.system {
	case Linux:
		p.findStraySessions(found)
	case Windows:
		p.findStaleParents(found)
	case MacOS:
		p.findReparented(found)
	}
	for _, row := range p.parentless {
		if p.records[row].lost && p.eligible(row) {
			found[row] = Observed
		}
	}
	if p.system == Linux {
		p.judgeUnits(found)
	}
	roots := p.withoutExempt(slices.Sorted(maps.Keys(found)))

	for _, row := range p.parentless { // an unverifiable row is not among them, and keeps its evidence
		p.records[row].evidence = ""
	}
	for _, row := range roots {
		p.records[row].evidence = found[row]
	}
	return roots
}

// eligible reports whether the row could be an orphan at all. Parent 0 is the kernel, or a process
// outside the pid namespace.
func (p *pass) eligible(row int) bool {
	process := &p.rows[row]
	return process.State == snapshot.Alive && !process.Kernel && process.PPID != 0
}

// underCreator reports whether a fork event proves that the process still has the parent that made it.
func (r *record) underCreator() bool { return r.witnessed && r.ppid == r.parentPID }

// findStraySessions finds the processes that are in a session which they neither lead nor could have
// inherited from any ancestor that they have now.
func (p *pass) findStraySessions(found suspects) {
	var path []int32       // from the top of the tree to the current row
	above := map[int]int{} // how many rows of the path bring in each session
	brings := func(row int) bool {
		parent := p.Parent(row)
		return parent == None || p.rows[parent].Session != p.rows[row].Session
	}
	for _, next := range p.Order {
		row, parent := int(next), p.Parent(int(next))
		childless, stray := len(p.Children(row)) == 0, brings(row) && p.rows[row].Session != p.rows[row].PID
		if childless && !stray {
			continue // as most are
		}
		for len(path) > 0 && int(path[len(path)-1]) != parent {
			if left := int(path[len(path)-1]); brings(left) {
				above[p.rows[left].Session]--
			}
			path = path[:len(path)-1]
		}
		path = append(path, next)

		session := p.rows[row].Session
		if stray && above[session] == 0 && p.eligible(row) && p.ancestryKnown(path) && !p.records[row].underCreator() {
			found[row] = Session
		}
		if brings(row) {
			above[session]++
		}
	}
}

// ancestryKnown reports whether the sessions of all the ancestors on a path were read. A row that was
// not read has no parent, so only the top can be missing. If that is init, its session is 0 or 1.
func (p *pass) ancestryKnown(path []int32) bool {
	top, last := &p.rows[path[0]], &p.rows[path[len(path)-1]]
	if top.Known.Has(snapshot.FieldSession) && top.PPID == 0 {
		return true
	}
	return (top.PID == 1 || top.PPID == 1) && last.Session > 1
}

func (p *pass) findStaleParents(found suspects) {
	for row := range p.rows {
		if parent := p.Parent(row); p.eligible(row) && (parent == None || p.rows[parent].State == snapshot.Zombie) {
			found[row] = StaleParent
		}
	}
}

func (p *pass) findReparented(found suspects) {
	var held []int
	for row := range p.rows {
		if p.rows[row].PPID == 1 && p.eligible(row) && !p.records[row].lost {
			held = append(held, row)
		}
	}
	p.fetch(held, snapshot.FieldReparented)
	for _, row := range held {
		// An exec can wipe out the kernel's evidence, but a process never gets its parent back.
		if r := p.records[row]; r.evidence == Reparented || r.facts.Known.Has(snapshot.FieldReparented) && r.facts.Reparented {
			found[row] = Reparented
		}
	}
}
