package teardown

import (
	"context"
	"errors"

	"github.com/proctreeexporter/proctree_exporter/internal/proc/outcome"
	"github.com/proctreeexporter/proctree_exporter/snapshot"
)

const whyVital = "the system cannot go on without it"

// chooseRoots puts the roots that may be ended into the set, and gives each other root its outcome.
func (f *finder) chooseRoots(ctx context.Context, seen *censuses, roots, spared []snapshot.Identity) {
	for _, id := range spared {
		f.set.Exclude(id)
	}
	census, ancestors := seen.first, seen.ownAncestors()
	for _, id := range roots {
		if f.members.has(id) { // the root was given twice
			continue
		}
		row, listed := census.Index(id.PID)
		if !listed || census.Processes[row].Identity() != id {
			f.settleUnlisted(ctx, id, listed)
			continue
		}
		p := &census.Processes[row]
		if why := f.refusal(p, census.Self, ancestors); why != "" {
			f.members.add(outcome.MemberOf(p, census.Time)).settle(outcome.Refused, why)
			continue
		}
		if p.State == snapshot.Zombie {
			f.members.add(outcome.MemberOf(p, census.Time)).settle(outcome.Gone, "it is a zombie, which no signal removes")
		}
		f.set.Add(id) // on Windows, even a zombie has children
	}
}

func (f *finder) settleUnlisted(ctx context.Context, id snapshot.Identity, reused bool) {
	m := f.members.add(outcome.Member{PID: id.PID, Identity: id})
	switch err := f.confirm(ctx, id); {
	case err == nil:
		m.settle(outcome.Unverifiable, "the census could not read it")
	case !errors.Is(err, errGone):
		m.settle(outcome.Unverifiable, err.Error())
	case reused:
		m.settle(outcome.Gone, "another process has its pid now")
	default:
		m.settle(outcome.Gone, "")
	}
}

// refusal says why a root must not be ended, or is empty.
func (f *finder) refusal(p *snapshot.Process, self int, ancestors map[int]bool) string {
	switch {
	case p.PID == 1:
		return "it is pid 1"
	case p.Kernel:
		return "it is part of the kernel"
	case p.PID == self:
		return "it is this command"
	case ancestors[p.PID]:
		return "it is an ancestor of this command"
	case f.control.vital(p):
		return whyVital
	default:
		return ""
	}
}
