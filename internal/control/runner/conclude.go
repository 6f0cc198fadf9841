package runner

import (
	"context"
	"time"

	"github.com/proctreeexporter/proctree_exporter/internal/control/contain"
	"github.com/proctreeexporter/proctree_exporter/internal/control/teardown"
	"github.com/proctreeexporter/proctree_exporter/internal/output/report"
	"github.com/proctreeexporter/proctree_exporter/internal/proc/fact"
	"github.com/proctreeexporter/proctree_exporter/internal/proc/outcome"
	"github.com/proctreeexporter/proctree_exporter/snapshot"
)

// conclude describes the survivors, ends them if that was asked for, and builds the report.
func (r *run) conclude(ctx context.Context, found *findings) Result {
	doc := &report.Run{
		Time: fact.Stamp(time.Now()), Exact: r.tree.Exact(), Cancelled: r.cancel.signal != 0, TimedOut: r.timedOut,
		Survivors: append([]outcome.Member{}, found.counted...), Ignored: append([]outcome.Member{}, found.ignored...),
		Remarks: outcome.NoRemarks(),
	}
	doc.Add(outcome.Remarks{Problems: found.problems})
	if r.opened != nil {
		r.tree.Describe(ctx, r.reader, doc.Survivors, r.Cmdline)
		r.tree.Describe(ctx, r.reader, doc.Ignored, r.Cmdline)
		if (r.Stop || r.interrupted()) && !found.clean() {
			r.stop(ctx, found, doc)
		}
	}

	r.tree.KillCommand() // the teardown may not have found the command, or may not have been able to end it
	result := Result{Exit: snapshot.Exit{Signal: int32(r.cancel.signal)}, Report: doc}
	select {
	case <-r.tree.Exited:
		if exit, err := r.tree.Exit(); err == nil {
			result.Exit, doc.Exit = exit, report.ExitOf(exit)
		}
	case <-time.After(time.Second):
	}
	return result
}

// stop ends the survivors and records the outcome of each. It adds the processes that they start in the meantime.
func (r *run) stop(ctx context.Context, found *findings, doc *report.Run) {
	command := r.tree.Command(ctx, r.reader)
	plan := teardown.Plan{Roots: command, Spared: outcome.Identities(doc.Ignored), Cmdline: r.Cmdline}
	position := map[snapshot.Identity]int{}
	for i, m := range doc.Survivors {
		position[m.Identity] = i
		if m.Detail != "" {
			plan.Spared, doc.Survivors[i].Outcome = append(plan.Spared, m.Identity), outcome.Spared
		} else {
			plan.Roots = append(plan.Roots, m.Identity)
		}
	}
	if len(found.starters) > 0 {
		plan.Claim = func(p *snapshot.Process) fact.Answer { return fact.Of(found.startedByDaemon(p) == "") }
	}
	if len(command) > 0 && r.passCancelOn() {
		plan.Asked = command[0]
	}

	stopped := r.tree.End(ctx, r.reader, plan)
	for _, m := range stopped.Processes {
		switch i, known := position[m.Identity]; {
		case !known:
			doc.Survivors = append(doc.Survivors, m)
		case m.Outcome == outcome.Gone: // it was alive in the first list
			doc.Survivors[i].Outcome = outcome.Ended
		default:
			doc.Survivors[i].Outcome, doc.Survivors[i].Detail = m.Outcome, m.Detail
		}
	}
	if len(doc.Survivors) > 0 && r.tree.Exact() && contain.Closed(r.tree.Empty) {
		doc.Problems = doc.Problems[:0] // whatever the first list lacked has ended too
	}
	doc.Add(stopped.Remarks)
}
