package watch

import (
	"github.com/proctreeexporter/proctree_exporter/internal/host/events"
	"github.com/proctreeexporter/proctree_exporter/internal/lineage/records"
	"github.com/proctreeexporter/proctree_exporter/internal/proc/fact"
	"github.com/proctreeexporter/proctree_exporter/internal/proc/forest"
	"github.com/proctreeexporter/proctree_exporter/internal/proc/match"
	"github.com/proctreeexporter/proctree_exporter/snapshot"
)

// Observe applies one event that the table of records has already applied.
func (w *Watcher) Observe(e records.Event) {
	switch {
	case len(w.trees) == 0 || e.Record == nil:
	case e.Kind == events.Fork:
		w.forked(e)
	case e.Kind == events.Exec:
		w.execed(e)
	case e.Kind == events.Exit:
		w.exited(e)
	}
}

// EventsLost says that some events will never come. A start that worked may be among them.
func (w *Watcher) EventsLost() {
	for _, tree := range w.trees {
		tree.eventsLost = true
		if !tree.failures.Full() {
			tree.failures = records.FailedStarts{}
		}
	}
}

func (w *Watcher) forked(e records.Event) {
	parent := w.processes[e.Record.Parent().Record]
	if parent == nil || len(parent.ties) == 0 {
		return
	}
	child := w.process(e.Record)
	child.inherit(parent, true, e.Time.Sub(parent.Started()))
	for i := range child.ties {
		// Until it execs, it is the same program as its parent, so the same selectors pick it.
		if t := &child.ties[i]; t.tree.Root != nil && t.pickedAncestor == parent.Record {
			t.pick(0)
		}
	}
}

func (w *Watcher) execed(e records.Event) {
	// Nothing more can be read, since the process may be gone by now.
	program := &match.Process{
		Name: e.Name, Parents: [2]string{e.Record.Parent().Relative().Name}, Details: &fact.Details{Details: e.Details, Asked: ^snapshot.Field(0)},
		Program: e.Record.Program(), ProgramRead: true,
	}
	for _, tree := range w.trees {
		if tree.Root == nil {
			continue
		}
		switch answer, _ := match.Selector(w.traits, tree.Root, program); answer {
		case fact.Yes:
			t := w.process(e.Record).tie(tree)
			if t.role != root { // a new program is judged by where it is now
				t.role = notPicked
			}
			t.pick(e.Age)
		case fact.No:
			if p := w.processes[e.Record]; p != nil && p.tieTo(tree) != nil {
				p.tieTo(tree).role = notPicked
			}
		}
	}
}

func (w *Watcher) exited(e records.Event) {
	p := w.processes[e.Record]
	if p == nil {
		return
	}
	// A daemon that fails at launch is gone before any census could make it the root.
	for i := range p.ties {
		t := &p.ties[i]
		if p.End().Failed() && t.role == nested && !t.underPicked() && e.Age < t.tree.Confirm && t.rootExitedForIt(p, e.Forked) {
			t.promote(0)
		}
		// No list of a cgroup has had a process that no census saw.
		if t.isMember() || t.membership != outsider && p.Row() == forest.None {
			t.tree.totals.UserTime += e.Spent.User
			t.tree.totals.SystemTime += e.Spent.System
		}
	}
	w.countExit(p, e.Age)
	if p.Forgotten() {
		delete(w.processes, p.Record)
	}
}
