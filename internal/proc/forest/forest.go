// Package forest links the rows of one census into trees. It keeps nothing between censuses.
package forest

import (
	"github.com/proctreeexporter/proctree_exporter/internal/proc/system"
	"github.com/proctreeexporter/proctree_exporter/snapshot"
)

// None is the row of a parent that is not in the census.
const None = -1

// Forest links the rows of one census. Each row is in exactly one tree, even if parent pids form a cycle.
type Forest struct {
	// Order lists every row, each directly before its descendants, and siblings by pid.
	Order []int32
	// MaxDepth is the number of processes in the longest chain of parent and child.
	MaxDepth int

	parent   []int32
	first    []int32 // children[first[row]:first[row+1]] are the children of row
	children []int32
}

// Parent returns the row of a row's parent, or None.
func (f *Forest) Parent(row int) int { return int(f.parent[row]) }

// Children returns the rows of a row's children, by pid. The caller must not change them.
func (f *Forest) Children(row int) []int32 { return f.children[f.first[row]:f.first[row+1]] }

// New links each row of a census to its parent.
func New(c *snapshot.Census, traits *system.Traits) *Forest {
	n := len(c.Processes)
	f := &Forest{Order: make([]int32, 0, n), parent: make([]int32, n), first: make([]int32, n+2)}
	f.link(c, traits)
	f.breakCycles()

	// A counting sort by parent. Filling moves each start up by one row, into its final place.
	for _, parent := range f.parent {
		if parent != None {
			f.first[parent+2]++
		}
	}
	for row := range n {
		f.first[row+2] += f.first[row+1]
	}
	f.children = make([]int32, f.first[n+1])
	for row, parent := range f.parent {
		if parent != None {
			f.children[f.first[parent+1]] = int32(row)
			f.first[parent+1]++
		}
	}
	f.walk()
	return f
}

func (f *Forest) link(c *snapshot.Census, traits *system.Traits) {
	ppid, found, listed := 0, 0, false // the last search, which the next row often repeats
	for row := range c.Processes {
		p := &c.Processes[row]
		f.parent[row] = None
		if p.PPID == 0 || !p.Known.Has(snapshot.FieldTopology) {
			continue
		}
		if p.PPID != ppid {
			ppid = p.PPID
			found, listed = c.Index(ppid)
		}
		if !listed {
			continue
		}
		// A process that is younger than the child is not its parent. It has only reused the parent's pid.
		if traits.ParentMayBeYounger || !c.Processes[found].CreatedAfter(p) {
			f.parent[row] = int32(found)
		}
	}
}

// breakCycles cuts one link of each cycle. Reused pids with equal start times can make them.
func (f *Forest) breakCycles() {
	reachedFrom := make([]int32, len(f.parent)) // 1 + the row whose climb got here first
	for start := range f.parent {
		row, mark := int32(start), int32(start+1)
		for row != None && reachedFrom[row] == 0 {
			reachedFrom[row] = mark
			row = f.parent[row]
		}
		if row != None && reachedFrom[row] == mark {
			f.parent[row] = None
		}
	}
}

// walk fills Order without recursion, since a chain may be as deep as the host has processes.
func (f *Forest) walk() {
	var unvisited [][]int32 // at each depth
	for root, parent := range f.parent {
		if parent != None {
			continue
		}
		unvisited = append(unvisited, []int32{int32(root)})
		for len(unvisited) > 0 {
			siblings := &unvisited[len(unvisited)-1]
			if len(*siblings) == 0 {
				unvisited = unvisited[:len(unvisited)-1]
				continue
			}
			row := (*siblings)[0]
			*siblings = (*siblings)[1:]
			f.Order = append(f.Order, row)
			f.MaxDepth = max(f.MaxDepth, len(unvisited))
			if children := f.Children(int(row)); len(children) > 0 {
				unvisited = append(unvisited, children)
			}
		}
	}
}
