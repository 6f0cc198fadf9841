// Package eventlog keeps the history: the changes that censuses have found. It bounds the history (bound.go), keeps it
// in a file (file.go, saver.go), and logs the events that an operator must know of (log.go).
package eventlog

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/go-kit/log"
	"github.com/go-kit/log/level"

	"github.com/proctreeexporter/proctree_exporter/internal/host/blocking"
	"github.com/proctreeexporter/proctree_exporter/internal/lineage"
	"github.com/proctreeexporter/proctree_exporter/internal/lineage/owner"
	"github.com/proctreeexporter/proctree_exporter/internal/lineage/records"
	"github.com/proctreeexporter/proctree_exporter/internal/lineage/watch"
	"github.com/proctreeexporter/proctree_exporter/internal/output/report"
	"github.com/proctreeexporter/proctree_exporter/internal/proc/fact"
)

// loadTimeout is the longest wait for the file at the start.
const loadTimeout = 5 * time.Second

// Log is the history. It is safe for concurrent use.
type Log struct {
	logger log.Logger

	mu      sync.Mutex
	history report.History // its events are in the order of their numbers
	lines   *limitedLog
	saver   *saver // nil if there is no file
}

// New returns an empty Log. logger may be nil.
func New(logger log.Logger) *Log {
	if logger == nil {
		logger = log.NewNopLogger()
	}
	return &Log{logger: logger, history: report.History{Since: fact.Stamp(time.Now())}, lines: newLimitedLog(logger)}
}

// Start says where the events to come are from. Unless stateFile is empty, it also continues the history that is
// beside that file. Call it before the first Add, and call Close after the last.
func (l *Log) Start(ctx context.Context, stateFile string, here report.Origin) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.history.Origin = here
	if stateFile == "" {
		return
	}
	f, err := blocking.Call(ctx, &blocking.Guard{Timeout: loadTimeout}, stateFile+suffix, func() (*file, error) { return open(stateFile, l.logger) })
	if err != nil {
		level.Warn(l.logger).Log("msg", "Keeping the history in memory only", "err", err)
		return
	}
	f.history.MoveTo(here)
	f.history.Since = cmp.Or(f.history.Since, l.history.Since)
	l.history.Since, l.history.Events = f.history.Since, slices.Clone(f.history.Events)
	l.saver = startSaver(f, l.logger)
}

// Close writes what is not yet in the file.
func (l *Log) Close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.saver != nil {
		l.saver.close()
		l.saver = nil
	}
}

// Add records the changes that a census found at the time now.
func (l *Log) Add(changes lineage.Changes, now time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	events := eventsOf(changes, now)
	first := lastSeq(l.history.Events) + uint64(changes.RootExitsDropped) + 1
	for i := range events {
		events[i].Seq, events[i].Boot = first+uint64(i), l.history.Boot
	}
	l.lines.write(events)
	events = extend(nil, events)
	l.history.Events = extend(l.history.Events, events)
	if l.saver != nil {
		l.saver.save(events)
	}
}

// eventsOf returns the events in the order in which they happened.
func eventsOf(changes lineage.Changes, now time.Time) (events []report.Event) {
	newExit := func(what report.EventType, subject lineage.Subject, end records.End) report.Event {
		e := newEvent(what, subject, cmp.Or(end.Time, now))
		e.End, e.Ended = report.EndOf(end), fact.Text(end.InWords(changes.Traits))
		return e
	}
	for _, exit := range changes.RootExits {
		subject := lineage.Subject{Process: exit.Process, Started: exit.Started, Owner: owner.Owner{Kind: owner.Tree, Name: exit.Tree}}
		e := newExit(report.RootExited, subject, exit.End)
		e.Tree, e.Result, e.Early = exit.Tree, watch.Results[exit.Result], exit.Early
		events = append(events, e)
	}
	for _, ended := range changes.OrphansEnded {
		e := newExit(report.OrphanEnded, ended.Subject, ended.End)
		e.Kind = ended.Kind
		events = append(events, e)
	}
	slices.SortStableFunc(events, func(a, b report.Event) int { return a.Time.Compare(b.Time) })
	for _, o := range changes.Orphaned {
		e, finding := newEvent(report.Orphaned, o.Subject, now), report.FindingOf(o.Tree)
		e.Kind, e.Why, e.Processes, e.FormerParent, e.Ancestors = o.Kind, finding.Why, len(o.Members), finding.FormerParent, finding.Ancestors
		events = append(events, e)
	}
	return events
}

func newEvent(what report.EventType, subject lineage.Subject, when time.Time) report.Event {
	e := report.Event{Type: what, Time: fact.Stamp(when), Process: report.RelativeOf(subject.Process), Owner: subject.Owner}
	e.Process.Started = fact.Stamp(subject.Started)
	return e
}

// After returns the events whose number is above seq.
// If seq is above the newest number, the client got seq from another history, and After returns all events.
func (l *Log) After(seq uint64) *report.History {
	l.mu.Lock()
	defer l.mu.Unlock()
	return after(l.history, seq)
}

func after(h report.History, seq uint64) *report.History {
	last := lastSeq(h.Events)
	if seq > last {
		seq = 0
	}
	first, _ := slices.BinarySearchFunc(h.Events, seq+1, func(e report.Event, seq uint64) int { return cmp.Compare(e.Seq, seq) })
	h.Events, h.Dropped = append([]report.Event{}, h.Events[first:]...), last-seq
	for i := range h.Events {
		h.Dropped -= min(h.Dropped, 1+h.Events[i].Repeats)
	}
	return &h
}

// lastSeq returns the highest number that was given out. The newest event is never folded or dropped.
func lastSeq(events []report.Event) uint64 {
	if len(events) == 0 {
		return 0
	}
	return events[len(events)-1].Seq
}
