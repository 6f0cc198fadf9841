package teardown

import (
	"errors"
	"io/fs"
	"slices"

	"github.com/proctreeexporter/proctree_exporter/internal/proc/outcome"
	"github.com/proctreeexporter/proctree_exporter/snapshot"
)

// member is one process that is to be ended.
type member struct {
	outcome.Member
	// settled says that the outcome is final: the process has ended, or no signal may be sent to it.
	settled bool

	// What the last census showed:
	parent              int
	stopped, unreadable bool

	// What the teardown has done to the process:
	marked, triedAsking, asked, killed bool
	// frozen says that the process was running, and this teardown has stopped it.
	frozen bool
	// err is why an action failed. Only a later successful ask or kill clears it.
	err error
}

// mayStillEnd is false if the system has denied permission to kill the process.
func (m *member) mayStillEnd() bool { return m.killed || !errors.Is(m.err, fs.ErrPermission) }

// isToBeEnded is false for a root that was refused, or that could not be found.
func (m *member) isToBeEnded() bool {
	return !m.settled || m.Outcome == outcome.Ended || m.Outcome == outcome.Killed
}

func (m *member) settle(result outcome.Outcome, detail string) {
	m.settled, m.Outcome, m.Detail = true, result, detail
}

// noteEnd records that the process is proven to have ended.
func (m *member) noteEnd() {
	if m.killed {
		m.settle(outcome.Killed, "")
	} else {
		m.settle(outcome.Ended, "")
	}
}

// roster lists the members in the order in which they were found, so parents come first.
type roster struct {
	all        []*member
	byIdentity map[snapshot.Identity]*member
}

func newRoster() *roster { return &roster{byIdentity: map[snapshot.Identity]*member{}} }

func (r *roster) add(description outcome.Member) *member {
	m := &member{Member: description}
	r.all = append(r.all, m)
	r.byIdentity[m.Identity] = m
	return m
}

func (r *roster) has(id snapshot.Identity) bool { return r.byIdentity[id] != nil }

// living returns the members that are not settled.
func (r *roster) living() []*member {
	return slices.DeleteFunc(slices.Clone(r.all), func(m *member) bool { return m.settled })
}

func (r *roster) anyLiving(test func(*member) bool) bool {
	return slices.ContainsFunc(r.all, func(m *member) bool { return !m.settled && test(m) })
}

func (r *roster) hasLivingParent(m *member, census *snapshot.Census) bool {
	row, listed := census.Index(m.parent)
	if !listed {
		return false
	}
	parent := r.byIdentity[census.Processes[row].Identity()]
	return parent != nil && !parent.settled
}
