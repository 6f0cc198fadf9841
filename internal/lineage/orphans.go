package lineage

import (
	"slices"

	"github.com/proctreeexporter/proctree_exporter/snapshot"
)

// windowsLaunchers start programs that are expected to outlive them.
var windowsLaunchers = slices.Concat(windowsBoot, []string{"svchost.exe", "taskhostw.exe", "sihost.exe", "runonce.exe"})

// gatherOrphans gives each orphan its kind and its descendants.
func (p *pass) gatherOrphans(roots []int) {
	if len(roots) == 0 {
		return
	}
	if p.system == Linux {
		p.fetch(roots, snapshot.FieldStreams)
	}

	p.Orphans = make([]Orphan, 0, len(roots))
	treeOf := make([]int32, len(p.rows)) // 1 + the position in Orphans; None marks a root not yet reached
	for _, row := range roots {
		treeOf[row] = None
	}
	for _, next := range p.Order {
		row, parent := int(next), p.Parent(int(next))
		isRoot := treeOf[row] == None
		if treeOf[row] = 0; parent != None && treeOf[parent] != 0 && p.rows[parent].State != snapshot.Zombie {
			treeOf[row] = treeOf[parent]
		}
		if isRoot {
			// An orphan that another orphan adopted is part of that tree, unless that would hide a leak.
			o := p.orphan(row)
			if treeOf[row] == 0 || o.Kind == Abandoned && p.Orphans[treeOf[row]-1].Kind != Abandoned {
				p.Orphans = append(p.Orphans, o)
				treeOf[row] = int32(len(p.Orphans))
			}
		}
		if treeOf[row] != 0 && p.rows[row].State == snapshot.Alive {
			tree := &p.Orphans[treeOf[row]-1]
			tree.Members = append(tree.Members, row)
			p.records[row].inOrphan = true
		}
	}
	slices.SortFunc(p.Orphans, func(a, b Orphan) int { return a.Root - b.Root })
}

var evidenceInWords = map[Evidence]string{
	Observed:    "it was seen under a parent that is now gone",
	Session:     "it is in a session that none of its ancestors is in",
	Unit:        "systemd holds it and did not start it",
	StaleParent: "its parent has ended",
	Reparented:  "launchd holds it and did not start it",
}

func (p *pass) orphan(row int) Orphan {
	r := p.records[row]
	kind, why := p.kind(row)
	o := Orphan{Root: row, Evidence: r.evidence, Kind: kind, reason: why}
	if r.lost {
		o.FormerParent = r.relative()
	} else if r.evidence == StaleParent {
		o.FormerParent.PID = r.ppid
		if parent := p.Parent(row); parent != None {
			o.FormerParent.Name, o.FormerParent.Identity = p.rows[parent].Name, p.rows[parent].Identity()
		}
	}
	return o
}

// kind judges whether an orphan meant to stay. The first rule that fits decides.
func (p *pass) kind(row int) (Kind, string) {
	process, r := &p.rows[row], p.records[row]
	f := r.known()
	streamsKnown := f.Known.Has(snapshot.FieldStreams)
	// A root is who must be alive, and may well be a daemon. Only what it leaves behind is condemned.
	watched, root := slices.ContainsFunc(r.ties, tie.isMember), slices.ContainsFunc(r.ties, func(t tie) bool { return t.root })

	switch {
	case r.ignored == maybe:
		return KindUnverifiable, "an ignore rule may fit it, but it could not be read"
	case watched && !root:
		return Abandoned, "it belongs to a watched tree"
	case p.system == Windows && !root && r.parent != nil && p.system.oneOf(windowsLaunchers, r.parent.name):
		return Detached, "Windows started it"
	case process.IgnoresHangup && p.system == Linux && !streamsKnown:
		return KindUnverifiable, "it ignores SIGHUP, but its descriptors may not be read"
	case process.IgnoresHangup && f.Stdout != snapshot.StreamPipe && f.Stdout != snapshot.StreamSocket:
		return Detached, "it ignores SIGHUP, as under nohup"
	case r.livedLong():
		return Abandoned, "it had lived under that parent for over 2 s"
	case streamsKnown && f.Stdout != snapshot.StreamOther:
		return Abandoned, "its stdout is still a " + f.Stdout.String()
	case streamsKnown && f.Stderr != snapshot.StreamOther:
		return Abandoned, "its stderr is still a " + f.Stderr.String()
	case p.system == Linux && r.launched(process):
		return Abandoned, "that parent was another program, which stayed after launching it"
	case p.system == Linux && !streamsKnown:
		return KindUnverifiable, "its descriptors may not be read"
	default:
		return Detached, "it looks like a daemon"
	}
}

// launched breaks the tie when censuses cannot tell whether a process had its parent for 2 s. A daemon
// takes its session in a copy of itself; a launcher gives one to another program.
func (r *record) launched(process *snapshot.Process) bool {
	return r.lost && r.goneBy > settled && process.Session == process.PID && r.parent != nil && r.parent.name != process.Name
}
