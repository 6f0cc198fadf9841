package teardown

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/proctreeexporter/proctree_exporter/internal/proc/outcome"
	"github.com/proctreeexporter/proctree_exporter/snapshot"
)

func (t *teardown) document(ctx context.Context) *outcome.Stop {
	if !t.DryRun {
		for _, m := range t.members.living() {
			m.settle(m.lastOutcome(ctx.Err() != nil))
		}
	}
	t.addRemarks(ctx)
	doc := &outcome.Stop{DryRun: t.DryRun, Processes: []outcome.Member{}, Remarks: t.remarks}
	for _, m := range t.members.all {
		doc.Processes = append(doc.Processes, m.Member)
	}
	return doc
}

// lastOutcome returns the outcome of a member that is not proven to have ended.
func (m *member) lastOutcome(interrupted bool) (outcome.Outcome, string) {
	switch {
	case m.frozen && !m.killed:
		return outcome.Survived, fmt.Sprintf("it is frozen, and SIGCONT failed: %v", m.err)
	case errors.Is(m.err, fs.ErrPermission):
		return outcome.Denied, "this user may not end it; try as root or as an administrator"
	case m.unreadable:
		return outcome.Unverifiable, "it can no longer be read"
	case m.err != nil:
		return outcome.Survived, m.err.Error()
	case m.killed:
		return outcome.Survived, "it was killed, and has not ended yet"
	case m.triedAsking || !interrupted:
		return outcome.Survived, ""
	default:
		return outcome.Running, ""
	}
}

// addRemarks says what may be missing from the list of members.
func (t *teardown) addRemarks(ctx context.Context) {
	hadTree := slices.ContainsFunc(t.members.all, func(m *member) bool {
		return m.Name != nil && m.Outcome != outcome.Gone && m.Outcome != outcome.Refused
	})
	if ctx.Err() != nil {
		t.remarks.Problems = append(t.remarks.Problems, "it was interrupted")
	}
	if t.seen.err != nil {
		t.remarks.Problems = append(t.remarks.Problems, fmt.Sprint("the last census failed: ", t.seen.err))
	}
	unplaced := func(p snapshot.Process) bool {
		return !p.Known.Has(snapshot.FieldTopology) && p.State != snapshot.Zombie
	}
	if hadTree && t.seen.last.HidePID {
		t.remarks.Problems = append(t.remarks.Problems, outcome.HiddenDescendants)
	} else if hadTree && slices.ContainsFunc(t.seen.last.Processes, unplaced) {
		t.remarks.Problems = append(t.remarks.Problems, "some processes cannot be read, and a descendant may be among them")
	}
	if hadTree && !t.DryRun && t.Claim == nil {
		t.remarks.Problems = append(t.remarks.Problems, t.escapes.problems(ctx)...)
	}
	if t.Named {
		t.remarks.Add(t.strays())
	}
	if t.signals.swept > 0 {
		t.remarks.Notes = append(t.remarks.Notes, fmt.Sprintf("%d more were killed that were too new to be listed", t.signals.swept))
	}
	if caveat := t.signals.control.caveat(); caveat != "" {
		t.remarks.Notes = append(t.remarks.Notes, caveat)
	}
}
