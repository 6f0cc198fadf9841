package namedgroups

import (
	"maps"
	"time"

	"github.com/proctreeexporter/proctree_exporter/internal/lineage/records"
	"github.com/proctreeexporter/proctree_exporter/snapshot"
)

// Group is what the processes of one name hold now, and what all its processes, live or ended, have spent.
type Group struct {
	Name string
	Held
	Spent
	// Counted holds the figures of Spent that were ever read.
	Counted snapshot.Figure
	// Threads is by the name of the thread.
	Threads map[string]Threads
}

// Held is the sums over the processes that are in a group now.
type Held struct {
	Processes int
	// Oldest is the earliest start, or zero if there is no process.
	Oldest time.Time
	// Known holds the figures that some live process gave. With no live process, it holds those that one ever gave.
	Known snapshot.Figure

	ThreadCount                                 int
	ThreadStates                                [snapshot.ThreadOther + 1]int
	ResidentBytes, VirtualBytes, SwappedBytes   uint64
	ProportionalBytes, ProportionalSwappedBytes uint64
	Descriptors                                 uint64
	// WorstDescriptorRatio is the largest share of its limit that one process uses.
	WorstDescriptorRatio float64
	WaitChannels         map[string]int
}

// group is the state behind a Group. Its Held is computed again in each census.
type group struct {
	Group
	label *label
	// everKnown holds the figures that a live process ever gave, and live counts those of this census.
	everKnown snapshot.Figure
	live      int
	// lastUsed is when it last had a process.
	lastUsed time.Time
	// fixed says that the config names the group, so it stays. fromOldConfig says that it has had no process since
	// the last reload. removed says that the registry no longer has it.
	fixed, fromOldConfig, removed bool
	// placed counts its processes while they are being placed.
	placed int
}

func (g *group) spend(spent *Spent, known snapshot.Figure) {
	g.add(spent)
	g.Counted |= known & counterFigures
}

// hold adds the gauges of one process.
func (g *group) hold(p *snapshot.Process, m *member, byThreadName bool) {
	g.Processes++
	if started := m.record.Started(); !started.IsZero() {
		g.Oldest = records.Earlier(g.Oldest, started)
	}
	if p.State == snapshot.Zombie { // it holds nothing, and some systems give no figure for it
		g.ThreadCount++
		g.ThreadStates[snapshot.ThreadZombie]++
		return
	}
	g.live++
	g.Known |= m.known
	g.ThreadCount += int(m.threadCount)
	for state, n := range m.threadStates {
		g.ThreadStates[state] += int(n)
	}
	g.ResidentBytes += m.resident
	g.VirtualBytes += m.virtual
	g.SwappedBytes += m.swapped
	g.Descriptors += uint64(m.descriptors)
	if m.known.Has(snapshot.FigureDescriptors|snapshot.FigureDescriptorLimit) && m.descriptorLimit > 0 {
		g.WorstDescriptorRatio = max(g.WorstDescriptorRatio, float64(m.descriptors)/float64(m.descriptorLimit))
	}
	if m.known.Has(snapshot.FigureProportional) {
		g.ProportionalBytes += m.costly.proportional
		g.ProportionalSwappedBytes += m.costly.proportionalSwapped
	}
	if m.known.Has(snapshot.FigureThreadList) {
		g.holdThreads(m.costly.threads, byThreadName)
	}
}

// finish returns the result of this census, and clears the gauges for the next.
func (g *group) finish(now time.Time) Group {
	g.everKnown |= g.Known
	if g.live == 0 {
		g.Known = g.everKnown
	}
	if g.Processes > 0 {
		g.lastUsed, g.fromOldConfig = now, false
	}
	if g.live == 0 && g.Processes > 0 {
		g.Known |= snapshot.FigureThreads | snapshot.FigureStates
	}
	result := g.Group
	if g.Processes == 0 && g.everKnown == 0 { // every system has these figures, and they are 0 until a process starts
		result.Known = snapshot.FigureThreads | snapshot.FigureStates | snapshot.FigureMemory
		result.Counted |= snapshot.FigureCPU
	}
	result.Threads = maps.Clone(g.Threads)
	for name, sum := range g.Threads {
		sum.Count = 0
		g.Threads[name] = sum
	}
	g.Held, g.live, g.placed = Held{}, 0, 0
	return result
}
