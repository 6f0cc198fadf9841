package teardown

import (
	"context"
	"errors"

	"github.com/proctreeexporter/proctree_exporter/internal/control/descent"
	"github.com/proctreeexporter/proctree_exporter/internal/proc/fact"
	"github.com/proctreeexporter/proctree_exporter/internal/proc/outcome"
	"github.com/proctreeexporter/proctree_exporter/snapshot"
)

// finder adds the members that it finds in each census to the roster, marks them, and keeps their state up to date.
type finder struct {
	machine
	members *roster
	set     *descent.Set
	births  *births
	// extraClaim is the Claim of the plan, and may be nil.
	extraClaim      descent.Claim
	dryRun, cmdline bool
}

// newMembers is what one census added.
type newMembers struct {
	all []*outcome.Member
	// unmarked counts the members that did not inherit a mark. Their children may have no mark either.
	unmarked int
}

func (f *finder) update(ctx context.Context, census *snapshot.Census) (found newMembers) {
	bounded, cancel := f.bound(ctx)
	rows := f.set.Update(bounded, census, f.claim)
	cancel()
	for _, row := range rows {
		p := &census.Processes[row]
		if f.members.has(p.Identity()) {
			continue
		}
		m := f.members.add(outcome.MemberOf(p, census.Time))
		found.all = append(found.all, &m.Member)
		if f.control.marked(p) != fact.Yes {
			found.unmarked++
		}
		if f.control.vital(p) {
			m.settle(outcome.Refused, whyVital)
		} else if !f.dryRun {
			f.mark(ctx, m)
		}
	}
	for _, m := range f.members.living() {
		f.refresh(ctx, m, census)
	}
	return found
}

// describe reads the details of new members, for the report.
func (f *finder) describe(ctx context.Context, found newMembers) {
	ctx, cancel := f.bound(ctx)
	defer cancel()
	outcome.Describe(ctx, f.reader, found.all, f.cmdline)
}

func (f *finder) claim(p *snapshot.Process) fact.Answer {
	answer := max(f.control.marked(p), fact.Of(f.births.alive[p.Identity()]))
	if answer != fact.Yes && f.extraClaim != nil {
		answer = max(answer, f.extraClaim(p))
	}
	return answer
}

func (f *finder) mark(ctx context.Context, m *member) {
	ctx, cancel := f.bound(ctx)
	defer cancel()
	err := f.control.mark(ctx, m.Identity)
	m.marked = err == nil
	if errors.Is(err, errGone) {
		m.noteEnd()
	}
}

func (f *finder) unmarkAll(ctx context.Context) {
	for _, m := range f.members.living() {
		bounded, cancel := f.bound(ctx)
		f.control.unmark(bounded, m.Identity)
		cancel()
	}
}

// refresh reads the state of a member from the census.
func (f *finder) refresh(ctx context.Context, m *member, census *snapshot.Census) {
	row, listed := census.Index(m.PID)
	if !listed || census.Processes[row].State == snapshot.Unverifiable {
		// Under hidepid, a process disappears from the census when it changes to another user.
		m.unreadable = (listed || census.HidePID) && !errors.Is(f.confirm(ctx, m.Identity), errGone)
		if !m.unreadable {
			m.noteEnd()
		}
		return
	}
	p := &census.Processes[row]
	if p.Identity() != m.Identity || p.State == snapshot.Zombie {
		m.noteEnd()
		return
	}
	m.parent, m.stopped, m.unreadable = p.PPID, p.Activity == snapshot.ActivityStopped, false
}
