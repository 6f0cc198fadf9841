package query

import (
	"context"

	"github.com/proctreeexporter/proctree_exporter/internal/lineage"
	"github.com/proctreeexporter/proctree_exporter/internal/lineage/orphan"
	"github.com/proctreeexporter/proctree_exporter/internal/lineage/owner"
	"github.com/proctreeexporter/proctree_exporter/internal/lineage/summary"
	"github.com/proctreeexporter/proctree_exporter/internal/lineage/watch"
	"github.com/proctreeexporter/proctree_exporter/internal/output/report"
	"github.com/proctreeexporter/proctree_exporter/internal/proc/fact"
	"github.com/proctreeexporter/proctree_exporter/internal/proc/forest"
	"github.com/proctreeexporter/proctree_exporter/snapshot"
)

// Host reads the facts that a census does not contain.
type Host interface {
	InspectUpTo(ctx context.Context, ids []snapshot.Identity, want snapshot.Field, limit int) []snapshot.Details
	Resources(ctx context.Context, ids []snapshot.Identity, extras snapshot.Figure) []snapshot.Resources
	owner.Directory
}

// Describe makes the document of a census. The only errors are ErrNotListed and ErrNotAFinding: a detail that
// cannot be read before ctx is done stays unknown.
func Describe(ctx context.Context, v *lineage.View, host Host, q Query) (*report.Census, error) {
	orphanOf := map[int]*orphan.Tree{}
	for i := range v.Orphans {
		for _, row := range v.Orphans[i].Members {
			orphanOf[row] = &v.Orphans[i]
		}
	}
	rows, err := q.rows(v, orphanOf)
	if err != nil {
		return nil, err
	}

	c := &report.Census{
		Time: fact.Stamp(v.Census.Time), Restricted: restrictions(v.Census), Counts: report.Counts(v.Census.Counts()),
		Trees: make([]report.Tree, len(v.Trees)), Cmdlines: q.Cmdline, HasResources: q.Resources,
		UnlistedZombies: v.Census.UnlistedZombies, Processes: make([]report.Process, len(rows)),
	}
	c.Piles = describePiles(v.Piles)
	for i := range v.Trees {
		c.Trees[i] = describeTree(v.Census, &v.Trees[i])
		if q.FindingsOnly && c.Trees[i].Problem != "" {
			c.Trees[i].Problem = hiddenProblem
		}
	}
	described := make([]*report.Process, len(v.Order)) // by row
	for i, row := range rows {
		p := &c.Processes[i]
		*p, described[row] = describeProcess(&v.Census.Processes[row]), p
		if parent := v.Parent(row); parent != forest.None && described[parent] != nil {
			p.Depth = described[parent].Depth + 1
		}
		if o := orphanOf[row]; o != nil {
			p.OrphanRoot = v.Census.Processes[o.Root].PID
			if row == o.Root {
				p.Orphan = new(report.FindingOf(o))
				p.Orphan.Owner = v.Owners.Known(row)
			}
		}
	}
	for _, z := range v.Zombies {
		if p, name := described[z.Row], v.ParentName(z.Row); p != nil {
			p.LastAlive, p.ZombieSince = fact.Stamp(z.LastAlive), fact.Stamp(z.Since)
			p.ParentName, p.Holders = report.Known(name, name != summary.Unknown), describeHolders(v, z.Row)
		}
	}
	for _, s := range v.Stuck {
		if p := described[s.Row]; p != nil {
			p.StuckSince = fact.Stamp(s.Since)
		}
	}
	inspectOrphans(ctx, host, v, described, q)
	inspect(ctx, host, c, v, rows, q)
	for i := range v.Orphans {
		// A root may have written a title over its arguments. Alerts and selectors keep to its script.
		if tree := &v.Orphans[i]; tree.Program.Script != "" && described[tree.Root] != nil {
			described[tree.Root].Program = new(summary.Program(v.Census.Processes[tree.Root].Name, tree.Program))
		}
	}
	return c, nil
}

func describeProcess(row *snapshot.Process) report.Process {
	has := row.Known.Has
	p := report.Process{
		PID: row.PID, State: row.State.String(), Reason: row.Reason.String(), Kernel: row.Kernel,
		PPID: report.Known(row.PPID, has(snapshot.FieldTopology)),
		// Name has the same form as in a metric label, because links to the page may be built from labels.
		Name:     report.Known(summary.Name(row.Name), has(snapshot.FieldTopology)),
		Identity: report.Known(row.Identity().String(), !row.Identity().IsZero()),
		Started:  report.Known(fact.Stamp(row.StartTime), has(snapshot.FieldIdentity) && !row.StartTime.IsZero()),
		Session:  report.Known(row.Session, has(snapshot.FieldSession)),
	}
	p.Program, p.Owner = p.Name, owner.Owner{Kind: owner.Unknown}
	setUsage(&p, row.Usage, row.Known)
	if row.State == snapshot.Alive {
		p.Activity = row.Activity.String()
	}
	if has(snapshot.FieldExit) {
		p.Exit = report.ExitOf(row.Exit)
	}
	return p
}

func describeHolders(v *lineage.View, zombie int) (holders []report.Holder) {
	if v.Holders == nil {
		return nil
	}
	for _, row := range v.Holders.ByZombie[zombie] {
		holders = append(holders, report.Holder{Relative: report.RelativeOf(v.Holders.Relatives[row]), Owner: v.Owners.Known(row)})
	}
	return holders
}

func setUsage(p *report.Process, u snapshot.Usage, fields snapshot.Field) {
	if fields.Has(snapshot.FieldMemory) {
		p.ResidentBytes = new(u.ResidentBytes)
	}
	if fields.Has(snapshot.FieldThreads) {
		p.Threads = new(u.Threads)
	}
	if fields.Has(snapshot.FieldCPU) {
		// Duration.Seconds rounds twice, and would print 1.14 as 1.1400000000000001.
		p.UserSeconds, p.SystemSeconds = new(float64(u.UserTime)/1e9), new(float64(u.SystemTime)/1e9)
	}
}

func describeTree(census *snapshot.Census, t *watch.Tree) report.Tree {
	pids := func(rows []int) []int {
		list := make([]int, len(rows))
		for i, row := range rows {
			list[i] = census.Processes[row].PID
		}
		return list
	}
	tree := report.Tree{
		Name: t.Name, Verdict: t.Verdict, Problem: t.Problem, Roots: pids(t.Roots),
		Started: report.Known(fact.Stamp(t.Started), !t.Started.IsZero()), Starts: t.Starts,
		EarlyExits: byResult(t.EarlyExits[:]), Exits: byResult(t.Exits[:]), AllExits: t.AllExits,
	}
	if t.Counted {
		tree.Members, tree.ResidentBytes = pids(t.Members), report.Known(t.ResidentBytes, t.Known.Has(snapshot.FieldMemory))
	}
	return tree
}

func byResult(counts []uint64) map[string]uint64 {
	named := map[string]uint64{}
	for result, n := range counts {
		named[watch.Results[result]] = n
	}
	return named
}

func restrictions(census *snapshot.Census) []report.Restriction {
	list := []report.Restriction{}
	if census.HidePID {
		list = append(list, report.HidePID)
	}
	if census.PIDNamespace {
		list = append(list, report.PIDNamespace)
	}
	if census.ZombiesCut {
		list = append(list, report.ZombieLimit)
	}
	return list
}
