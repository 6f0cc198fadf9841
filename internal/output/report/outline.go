package report

import (
	"cmp"

	"github.com/proctreeexporter/proctree_exporter/internal/proc/fact"
	"github.com/proctreeexporter/proctree_exporter/snapshot"
)

// foldFrom is the minimum number of similar siblings that are folded into one line.
const foldFrom = 3

// branch is one line of the text tree: a process, or several childless siblings that are alike.
type branch struct {
	processes []*Process
	depth     int
	last      bool // the last of its siblings
}

// likeness is what siblings must share to be folded.
type likeness struct {
	parent               int // the parent's position in the list
	kernel               bool
	name, marks, cmdline string
}

// outline arranges a list as lines. It does not recurse, as a chain may be as long as the list.
func outline(processes []Process, marks func(*Process) string) []branch {
	processes = underParents(processes)
	likenesses := make([]likeness, len(processes))
	alike := map[likeness][]*Process{}
	path := []int{-1} // path[depth] is the parent of a process at that depth
	for i := range processes {
		p := &processes[i]
		path = append(path[:p.Depth+1], i)
		childless := i+1 == len(processes) || processes[i+1].Depth <= p.Depth
		switch {
		case !childless || p.Orphan != nil:
			likenesses[i] = likeness{parent: -2 - i} // a unique key, so this process is never folded
		case p.Kernel:
			likenesses[i] = likeness{parent: path[p.Depth], kernel: true}
		default:
			likenesses[i] = likeness{parent: path[p.Depth], name: fact.OrZero(cmp.Or(p.Program, p.Name)), marks: marks(p), cmdline: fact.OrZero(p.Cmdline)}
		}
		alike[likenesses[i]] = append(alike[likenesses[i]], p)
	}

	var branches []branch
	var latest []int // at each depth, the last branch so far under the current parent
	for i := range processes {
		p, group := &processes[i], alike[likenesses[i]]
		if len(group) < foldFrom {
			group = []*Process{p}
		} else if group[0] != p {
			continue
		}
		if p.Depth < len(latest) {
			branches[latest[p.Depth]].last = false
		}
		latest = append(latest[:p.Depth], len(branches))
		branches = append(branches, branch{processes: group, depth: p.Depth, last: true})
	}
	return branches
}

// underParents adds a placeholder row for each unlisted parent of a zombie, and moves the zombies under that row.
// The parent is shown because it has failed to reap them (on Windows, the holder is responsible instead).
func underParents(processes []Process) []Process {
	var list []Process
	var parents []int
	zombies := map[int][]Process{}
	parentPID := 0 // the parent's pid if the top of the current tree is such a zombie, otherwise 0
	for _, p := range processes {
		if p.Depth == 0 {
			parentPID = 0
			if p.is(snapshot.Zombie) && p.ParentName != nil {
				parentPID = fact.OrZero(p.PPID)
			}
		}
		if parentPID == 0 {
			list = append(list, p)
			continue
		}
		if zombies[parentPID] == nil {
			parents, zombies[parentPID] = append(parents, parentPID), []Process{{PID: parentPID, Name: p.ParentName, Program: p.ParentProgram}}
		}
		p.Depth++
		zombies[parentPID] = append(zombies[parentPID], p)
	}
	for _, parent := range parents {
		list = append(list, zombies[parent]...)
	}
	return list
}
