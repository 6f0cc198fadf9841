package lineage

import (
	"github.com/proctreeexporter/proctree_exporter/internal/events"
	"github.com/proctreeexporter/proctree_exporter/snapshot"
)

// maxUnlisted bounds the live processes that are known from events alone, between two censuses.
const maxUnlisted = 1 << 15

// ExpectEvents says that every exit will be passed to Observe, so censuses must not count them too.
func (t *Tracker) ExpectEvents() { t.eventful = true }

// Observe takes one event, and reports whether there was room for it. All the events that precede a
// census must be observed before it is taken, and no others until Update has returned.
//
// A lost event loses knowledge and invents none: only a census ever finds that a parent has changed.
func (t *Tracker) Observe(e *events.Event) bool {
	r := t.find(e.Process)
	if r == nil {
		if e.Kind == events.Exit {
			return true
		}
		if len(t.unlisted) >= maxUnlisted {
			return false
		}
		r = &record{id: e.Process}
		t.unlisted[r.id] = r
	}
	r.name = e.Name
	switch e.Kind {
	case events.Fork:
		t.forked(r, e.Parent)
	case events.Exec:
		t.execed(r, e)
	case events.Exit:
		t.exited(r, e)
	}
	return true
}

func (t *Tracker) forked(r *record, parentID snapshot.Identity) {
	if parentID.IsZero() {
		return
	}
	parent := t.find(parentID)
	if parent == nil {
		parent = &record{id: parentID}
	}
	r.origin = origin{parentPID: parentID.PID, parent: parent, parentSession: parent.session, witnessed: true}
	r.session = parent.session
	r.inherit(parent, true, 0)
	for i := range r.ties {
		// Until it execs, it is the same program as its parent.
		if tie := &r.ties[i]; tie.Root != nil && tie.above == parent {
			tie.name(0)
		}
	}
}

func (t *Tracker) execed(r *record, e *events.Event) {
	r.dropFacts(^snapshot.Field(0))
	f := &facts{Details: e.Details, asked: ^snapshot.Field(0)}
	for _, w := range t.watches {
		if w.Root == nil {
			continue
		}
		switch a, _ := t.system.match(w.Root, e.Name, f); {
		case a == yes:
			tie := r.tie(w)
			tie.shadowed = false
			tie.name(e.Age)
		case a == no && r.tieTo(w) != nil:
			r.tieTo(w).unname()
		}
	}
}

func (t *Tracker) exited(r *record, e *events.Event) {
	r.endedAt, r.failed = e.Time, e.Status != snapshot.Exit{}
	if parent := r.parent; r.failed && parent != nil && !parent.endedAt.IsZero() && !parent.failed {
		for i := range r.ties {
			// A daemon that dies at launch is gone before any census could make it the root.
			if tie := &r.ties[i]; tie.shadowed && !tie.worker && !tie.underNamed() && e.Age < tie.Confirm {
				tie.root = true
			}
		}
	}
	if t.unlisted[r.id] == r {
		r.end(&e.Status, e.Age)
		delete(t.unlisted, r.id)
		return
	}
	// The next census may list it as a zombie, which is still a member of its trees.
	r.ended = true
	for i := range r.ties {
		r.ties[i].rootEnded(&e.Status, e.Age)
	}
}
