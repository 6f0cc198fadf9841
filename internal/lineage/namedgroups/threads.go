package namedgroups

import (
	"cmp"

	"github.com/proctreeexporter/proctree_exporter/internal/lineage/summary"
	"github.com/proctreeexporter/proctree_exporter/internal/proc/fact"
	"github.com/proctreeexporter/proctree_exporter/snapshot"
)

// maxThreadNames is how many names of threads one group keeps, besides "(other)".
const maxThreadNames = 100

// Threads is the threads of one name in a group. As in process-exporter, a process with one thread adds none.
type Threads struct {
	Count int
	Spent
	// Counted holds the figures of Spent that were ever read.
	Counted snapshot.Figure
}

// countThreads adds to a member's group what each of its threads has spent since the last reading.
func (g *Grouper) countThreads(m *member, threads []snapshot.Thread) {
	lastList := m.costly.threads
	m.costly.threads = threads
	if len(threads) < 2 || !g.opts.Threads {
		return
	}
	before := map[int]*snapshot.Thread{}
	for _, list := range [][]snapshot.Thread{m.costly.missedThreads, lastList} {
		for i := range list {
			before[list[i].ID] = &list[i]
		}
	}
	for i := range threads {
		now := &threads[i]
		last := cmp.Or(before[now.ID], &snapshot.Thread{Known: now.Known})
		delete(before, now.ID)
		var spent Spent
		if m.seen.Has(snapshot.FigureThreadList) || g.isNew(m) {
			spent = Spent{max(0, now.UserTime-last.UserTime), max(0, now.SystemTime-last.SystemTime), growth(&last.Counters, &now.Counters, now.Known&last.Known)}
		}
		name := m.group.threadName(now.Name)
		sum := m.group.Threads[name]
		sum.add(&spent)
		sum.Counted |= now.Known
		m.group.Threads[name] = sum
	}
	// While threads end, the kernel's list can skip a live thread. That thread must not count from 0 when it is listed again.
	m.costly.missedThreads = nil
	for _, thread := range lastList {
		if before[thread.ID] != nil {
			m.costly.missedThreads = append(m.costly.missedThreads, thread)
		}
	}
}

// holdThreads adds the threads of one process to the gauges.
func (g *group) holdThreads(threads []snapshot.Thread, byName bool) {
	if g.WaitChannels == nil {
		g.WaitChannels = map[string]int{}
	}
	for i := range threads {
		if channel := threads[i].WaitChannel; channel != "" {
			g.WaitChannels[fact.Text(channel)]++
		}
		if byName && len(threads) > 1 {
			name := g.threadName(threads[i].Name)
			sum := g.Threads[name]
			sum.Count++
			g.Threads[name] = sum
		}
	}
}

func (g *group) threadName(name string) string {
	if g.Threads == nil {
		g.Threads = map[string]Threads{}
	}
	name = summary.Name(name)
	if _, known := g.Threads[name]; !known && len(g.Threads) >= maxThreadNames {
		return summary.Other
	}
	return name
}
