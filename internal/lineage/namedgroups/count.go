package namedgroups

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"github.com/proctreeexporter/proctree_exporter/internal/lineage/records"
	"github.com/proctreeexporter/proctree_exporter/snapshot"
)

// reading is what is kept of the reads of a process. Every process has one, so it is small.
type reading struct {
	// last has the counters as they were last counted.
	last Spent
	gauges
	// costly is nil unless Options asks for its figures.
	costly *costly
	reaping
	// seen holds the figures that some read has given, and current says that the last read did not fail.
	seen    snapshot.Figure
	current bool
	// exitCounted says that it is a zombie whose CPU time was counted at its exit, before any census saw it.
	exitCounted bool
}

// gauges is what a process held at its last read.
type gauges struct {
	resident, virtual, swapped   uint64
	descriptors, descriptorLimit uint32
	threadCount                  int32
	threadStates                 [snapshot.ThreadOther + 1]int32
	known                        snapshot.Figure
}

type costly struct {
	proportional, proportionalSwapped uint64
	// missedThreads were in the reading before the last, and not in the last.
	threads, missedThreads []snapshot.Thread
}

// Spent is what processes or threads have used.
type Spent struct {
	UserTime, SystemTime time.Duration
	snapshot.Counters
}

func (s *Spent) add(more *Spent) {
	s.UserTime, s.SystemTime = s.UserTime+more.UserTime, s.SystemTime+more.SystemTime
	s.ReadBytes, s.WriteBytes = s.ReadBytes+more.ReadBytes, s.WriteBytes+more.WriteBytes
	s.MinorFaults, s.MajorFaults = s.MinorFaults+more.MinorFaults, s.MajorFaults+more.MajorFaults
	s.VoluntarySwitches, s.ForcedSwitches = s.VoluntarySwitches+more.VoluntarySwitches, s.ForcedSwitches+more.ForcedSwitches
}

// counterFigures are the figures of Spent.
const counterFigures = snapshot.FigureCPU | snapshot.FigureIO | snapshot.FigureFaults | snapshot.FigureSwitches

// growth returns how much the chosen counters have gone up. One that has fallen adds nothing.
func growth(before, now *snapshot.Counters, chosen snapshot.Figure) (up snapshot.Counters) {
	rise := func(before, now uint64) uint64 { return now - min(now, before) }
	if chosen.Has(snapshot.FigureIO) {
		up.ReadBytes, up.WriteBytes = rise(before.ReadBytes, now.ReadBytes), rise(before.WriteBytes, now.WriteBytes)
	}
	if chosen.Has(snapshot.FigureFaults) {
		up.MinorFaults, up.MajorFaults = rise(before.MinorFaults, now.MinorFaults), rise(before.MajorFaults, now.MajorFaults)
	}
	if chosen.Has(snapshot.FigureSwitches) {
		up.VoluntarySwitches = rise(before.VoluntarySwitches, now.VoluntarySwitches)
		up.ForcedSwitches = rise(before.ForcedSwitches, now.ForcedSwitches)
	}
	return up
}

// isNew reports whether all that a process has ever spent belongs in the counters.
func (g *Grouper) isNew(m *member) bool { return m.record.Started().After(g.since) }

// extras returns the costly figures that are asked for.
func (o *Options) extras() (figures snapshot.Figure) {
	if o.Threads || o.WaitChannels {
		figures |= snapshot.FigureThreadList
	}
	if o.Smaps {
		figures |= snapshot.FigureProportional
	}
	return figures
}

// readMembers reads the processes that are in a group, unless the census shows that they have not run and have lost no memory.
func (g *Grouper) readMembers(ctx context.Context, c *records.Census) {
	var due []int32
	for row, m := range g.listed {
		p := &c.Processes[row]
		switch {
		case m.group == nil:
			m.seen, m.current = 0, false
		case !p.Known.Has(snapshot.FieldIdentity):
			m.current = false
		case !p.Rested || !m.current || p.ResidentBytes != m.resident:
			due = append(due, int32(row))
		}
	}
	for batch := range slices.Chunk(due, cmp.Or(g.opts.Batch, len(due), 1)) {
		ids := make([]snapshot.Identity, len(batch))
		for i, row := range batch {
			ids[i] = c.Processes[row].Identity()
		}
		all := g.host.Resources(ctx, ids, g.opts.extras())
		for i, row := range batch {
			g.count(g.listed[row], &all[i])
		}
	}
}

// count takes a new reading of a member, and adds to its group what it has spent since the last.
func (g *Grouper) count(m *member, now *snapshot.Resources) {
	m.current = !now.Failed()
	switch {
	case now.Gone:
		g.reaped(m)
		return // this census has listed it, so its last gauges still count
	case now.Failed():
		g.errors.Failed++
	case now.Reason == snapshot.ReasonDenied:
		g.errors.Denied++
		g.errors.DeniedFigures |= g.denied(now)
	}
	if m.costly == nil && now.Known&g.opts.extras() != 0 {
		m.costly = &costly{}
	}
	counted := now.Known & m.seen
	if g.isNew(m) {
		counted = now.Known
	}
	var spent Spent
	if now.Known.Has(snapshot.FigureCPU) {
		if cpu := m.cpuSince(now.UserTime, now.SystemTime); counted.Has(snapshot.FigureCPU) && !m.exitCounted {
			spent = cpu
		}
	}
	spent.Counters = growth(&m.last.Counters, &now.Counters, counted)
	if now.Known.Has(snapshot.FigureIO) {
		g.holdBack(m, &spent, uint32(now.ReapMark))
	}
	m.group.spend(&spent, now.Known)
	if now.Known.Has(snapshot.FigureThreadList) {
		g.countThreads(m, now.ThreadList)
	}
	m.keep(now)
}

// denied returns the figures that a read lacks, of those that a system can deny.
func (g *Grouper) denied(r *snapshot.Resources) snapshot.Figure {
	const deniable = snapshot.FigureCPU | snapshot.FigureMemory | snapshot.FigureIO | snapshot.FigureDescriptors
	known := r.Known
	if r.ThreadStates[snapshot.ThreadZombie] > 0 { // Linux gives the files of every zombie to root
		return 0
	}
	if known.Has(snapshot.FigureThreadList) && len(r.ThreadList) > 0 && !r.ThreadList[0].Known.Has(snapshot.FigureIO) {
		known &^= snapshot.FigureThreadList
	}
	return (deniable | g.opts.extras()) &^ known
}

// cpuSince returns the CPU time that is new. The two parts can dip, as they are rounded or divided anew.
func (r *reading) cpuSince(user, system time.Duration) Spent {
	spent := Spent{UserTime: max(0, user-r.last.UserTime), SystemTime: max(0, system-r.last.SystemTime)}
	r.last.UserTime, r.last.SystemTime = r.last.UserTime+spent.UserTime, r.last.SystemTime+spent.SystemTime
	return spent
}

// keep stores a new reading. A counter that it lacks keeps its earlier value. If the read failed, the gauges do too.
func (r *reading) keep(now *snapshot.Resources) {
	r.seen |= now.Known
	if now.Known.Has(snapshot.FigureIO) {
		r.last.ReadBytes, r.last.WriteBytes = now.ReadBytes, now.WriteBytes
	}
	if now.Known.Has(snapshot.FigureFaults) {
		r.last.MinorFaults, r.last.MajorFaults = now.MinorFaults, now.MajorFaults
	}
	if now.Known.Has(snapshot.FigureSwitches) {
		r.last.VoluntarySwitches, r.last.ForcedSwitches = now.VoluntarySwitches, now.ForcedSwitches
	}
	if now.Failed() && !now.Known.Has(r.known&^counterFigures) {
		return
	}
	r.gauges = gauges{
		resident: now.ResidentBytes, virtual: now.VirtualBytes, swapped: now.SwappedBytes,
		descriptors: uint32(now.Descriptors), descriptorLimit: uint32(min(now.DescriptorLimit, math.MaxUint32)),
		threadCount: int32(now.Threads), threadStates: now.ThreadStates, known: now.Known,
	}
	if now.Known.Has(snapshot.FigureProportional) {
		r.costly.proportional, r.costly.proportionalSwapped = now.ProportionalBytes, now.ProportionalSwappedBytes
	}
}
