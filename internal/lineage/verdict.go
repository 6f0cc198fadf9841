package lineage

import (
	"cmp"
	"errors"
	"io/fs"
	"slices"

	"github.com/proctreeexporter/proctree_exporter/snapshot"
)

// standing is what one census shows of those who could make a tree alive: its roots, or if it has
// none, its members.
type standing struct {
	alive      []snapshot.Identity
	unreadable bool
	cutOff     int // live members that are under no live root
}

// judgeTrees counts the members of each watched tree and gives its verdict.
func (p *pass) judgeTrees() {
	if len(p.watches) == 0 {
		return
	}
	p.Trees = make([]Tree, len(p.watches))
	standings := make([]standing, len(p.watches))
	blind := p.Census.HidePID
	for row, r := range p.records {
		blind = blind || !p.rows[row].Known.Has(snapshot.FieldTopology)
		for i := range r.ties {
			t := &r.ties[i]
			p.stand(row, t, &p.Trees[t.position], &standings[t.position])
			if t.isMember() {
				p.count(row, t, &p.Trees[t.position])
			}
		}
	}
	for i, w := range p.watches {
		tree, s := &p.Trees[i], &standings[i]
		if len(s.alive) > 0 {
			w.known = s.alive
		}
		tree.Name, tree.Totals = w.Name, w.totals
		tree.Verdict, tree.Problem = p.verdict(w, tree, s, blind)
		tree.Orphans = s.cutOff
		if tree.Verdict == Orphaned {
			tree.Orphans = tree.Counts.Alive
		}
		// A group that was removed is described by who is remembered of it. Any other failure leaves
		// the membership unknown, and so does a tree of which nothing at all can be seen.
		tree.Counted = (w.groupErr == nil || errors.Is(w.groupErr, fs.ErrNotExist)) && (len(tree.Members) > 0 || tree.Verdict != Unverifiable)
		if tree.Counts.Alive == 0 {
			tree.Known = snapshot.FieldUsage // nobody, so certainly nothing
		}
	}
}

func (p *pass) stand(row int, t *tie, tree *Tree, s *standing) {
	process, r := &p.rows[row], p.records[row]
	essential := t.root || !t.HasRoot() && t.isMember()
	switch {
	case process.State == snapshot.Unverifiable:
		s.unreadable = s.unreadable || essential
		return
	case process.State == snapshot.Zombie:
		return
	case essential:
		s.alive = append(s.alive, r.id)
		tree.Started = earlier(tree.Started, process.StartTime)
	}
	if t.root {
		tree.Roots = append(tree.Roots, row)
	} else if t.isMember() && !t.underRoot && (r.inOrphan || !t.HasGroup()) {
		s.cutOff++
	}
}

func (p *pass) count(row int, t *tie, tree *Tree) {
	process := &p.rows[row]
	tree.Members = append(tree.Members, row)
	t.totals.UserTime += p.records[row].spent.user
	t.totals.SystemTime += p.records[row].spent.system
	switch process.State {
	case snapshot.Alive:
		tree.Counts.Alive++
		tree.Threads += process.Threads
		tree.ResidentBytes += process.ResidentBytes
		tree.Known |= process.Known & snapshot.FieldUsage
	case snapshot.Zombie:
		tree.Counts.Zombie++
	default:
		tree.Counts.Unverifiable++
	}
}

// verdict also says what could not be read. blind says that some process is hidden or has no name.
func (p *pass) verdict(w *watch, tree *Tree, s *standing, blind bool) (Verdict, string) {
	failure, problem := cmp.Or(w.rootErr, w.groupErr), ""
	if failure != nil {
		problem = failure.Error()
	}
	// With a root, an unreadable group is no obstacle to finding it, only to calling the tree gone.
	missing := errors.Is(failure, fs.ErrNotExist)

	switch {
	case len(s.alive) > 0:
		return Alive, problem
	case s.unreadable:
		return Unverifiable, "a process that it depends on is unverifiable"
	case w.doubt != "":
		return Unverifiable, w.doubt
	case w.Root != nil && blind && !p.allEnded(w.known):
		return Unverifiable, "some processes are hidden or unverifiable, and one may be a root"
	case w.rootErr != nil && (!missing || !p.allEnded(w.known)):
		return Unverifiable, problem
	case tree.Counts.Alive > 0:
		return Orphaned, problem
	case tree.Counts.Unverifiable > 0:
		return Unverifiable, "a member is unverifiable"
	case w.groupErr != nil && (!errors.Is(w.groupErr, fs.ErrNotExist) || !p.allEnded(w.known)):
		return Unverifiable, w.groupErr.Error()
	default:
		return Gone, problem
	}
}

// allEnded reports whether there are known identities, and each is proven to have ended.
func (p *pass) allEnded(known []snapshot.Identity) bool {
	return len(known) > 0 && !slices.ContainsFunc(known, func(id snapshot.Identity) bool {
		if row, listed := p.Census.Index(id.PID); listed {
			process := &p.rows[row]
			return process.State == snapshot.Unverifiable || process.State == snapshot.Alive && process.Start == id.Start
		}
		if !p.Census.HidePID {
			return false
		}
		res, err := p.host.Probe(p.ctx, id.PID, id)
		return err != nil || res.Verdict != snapshot.VerdictGone
	})
}
