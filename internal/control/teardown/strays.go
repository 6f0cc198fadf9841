package teardown

import (
	"fmt"
	"strings"

	"github.com/proctreeexporter/proctree_exporter/internal/proc/forest"
	"github.com/proctreeexporter/proctree_exporter/internal/proc/outcome"
	"github.com/proctreeexporter/proctree_exporter/internal/proc/program"
	"github.com/proctreeexporter/proctree_exporter/snapshot"
)

// maxStrays is the most processes that one remark names.
const maxStrays = 20

// strays names the processes that a root may have started, and that were no longer under it when the teardown began.
// Nobody has named them, so they are not ended.
func (t *teardown) strays() (remarks outcome.Remarks) {
	for _, root := range t.Roots {
		m := t.members.byIdentity[root]
		if m == nil || m.Outcome == outcome.Refused || m.Outcome == outcome.Unverifiable {
			continue
		}
		switch own, shared := t.straysOf(root); {
		case len(own) > 0:
			remarks.Problems = append(remarks.Problems, fmt.Sprintf("pid %d left processes that are no longer under it: %s", root.PID, strayList(own)))
		case len(shared) > 0:
			remarks.Notes = append(remarks.Notes, fmt.Sprintf("the process group of pid %d has orphans that it may have started: %s", root.PID, strayList(shared)))
		case m.Outcome == outcome.Gone && !t.seen.traits.KeepsParentPID:
			remarks.Notes = append(remarks.Notes, fmt.Sprintf("pid %d had already ended, so its children cannot be found from it; census --orphans may list them", root.PID))
		}
	}
	return remarks
}

// straysOf returns the tops of the orphaned trees that are tied to a root. Those in own name the root as the leader of
// their group or session, or on Windows as their parent. Those in shared are only in the same group as the root.
func (t *teardown) straysOf(root snapshot.Identity) (own, shared []*snapshot.Process) {
	first, last := t.seen.first, t.seen.last
	// holder has the root's pid now. The pid of a group or a session is not reused while that has members.
	var holder snapshot.Process
	if row, listed := first.Index(root.PID); listed {
		holder = first.Processes[row]
	}
	reused := holder.PID != 0 && holder.Identity() != root
	links, ancestors := forest.New(last, t.seen.traits), t.seen.ownAncestors()
	for row := range last.Processes {
		p, parent := &last.Processes[row], links.Parent(row)
		orphaned := parent == forest.None || p.PPID == 1 || t.seen.traits.Sessions && last.Processes[parent].Session != p.Session
		switch {
		case p.State != snapshot.Alive || !orphaned || p.Start < root.Start || ancestors[p.PID] || t.members.has(p.Identity()):
		case t.seen.traits.KeepsParentPID:
			if p.PPID == root.PID && (!reused || p.Start < holder.Start) {
				own = append(own, p)
			}
		case reused:
		case p.Group == root.PID || t.seen.traits.Sessions && p.Session == root.PID:
			own = append(own, p)
		case p.Group == holder.Group && p.Group != 0 && p.Group != p.PID:
			shared = append(shared, p)
		}
	}
	return own, shared
}

func strayList(strays []*snapshot.Process) string {
	var names []string
	for _, p := range strays[:min(len(strays), maxStrays)] {
		names = append(names, fmt.Sprintf("%s (%s)", p.Identity(), program.Name(p.Name)))
	}
	if more := len(strays) - len(names); more > 0 {
		names = append(names, fmt.Sprintf("and %d more", more))
	}
	return strings.Join(names, ", ")
}
