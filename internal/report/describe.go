package report

import (
	"context"
	"time"

	"github.com/proctreeexporter/proctree_exporter/internal/lineage"
	"github.com/proctreeexporter/proctree_exporter/snapshot"
)

// Inspector reads what a census leaves out. A *snapshot.Reader is one.
type Inspector interface {
	Inspect(ctx context.Context, ids []snapshot.Identity, want snapshot.Field) []snapshot.Details
}

// Describe makes the document of a census. The only error is ErrNotListed: a detail that cannot be
// read before ctx is done stays unknown.
func Describe(ctx context.Context, v *lineage.View, host Inspector, q Query) (*Census, error) {
	orphanOf := map[int]*lineage.Orphan{}
	for i := range v.Orphans {
		for _, row := range v.Orphans[i].Members {
			orphanOf[row] = &v.Orphans[i]
		}
	}
	rows, err := q.rows(v, orphanOf)
	if err != nil {
		return nil, err
	}

	c := &Census{
		Time: stamp(v.Census.Time), Restricted: restrictions(v.Census), Counts: Counts(v.Census.Counts()),
		Trees: make([]Tree, len(v.Trees)), Cmdlines: q.Cmdline, Processes: make([]Process, len(rows)),
	}
	for i := range v.Trees {
		c.Trees[i] = describeTree(v.Census, &v.Trees[i])
	}
	described := make([]*Process, len(v.Order)) // by row
	for i, row := range rows {
		p := &c.Processes[i]
		*p, described[row] = describeProcess(&v.Census.Processes[row]), p
		if parent := v.Parent(row); parent != lineage.None && described[parent] != nil {
			p.Depth = described[parent].Depth + 1
		}
		if o := orphanOf[row]; o != nil {
			p.OrphanRoot = v.Census.Processes[o.Root].PID
			p.Orphan = known(Finding{o.Kind, o.Evidence, o.Why(), known(o.FormerParent, o.FormerParent.PID != 0)}, row == o.Root)
		}
	}
	for _, z := range v.Zombies {
		if p, name := described[z.Row], v.ParentName(z.Row); p != nil {
			p.ZombieSince, p.ParentName = stamp(z.Since), known(name, name != lineage.Unknown)
		}
	}
	c.inspect(ctx, host, v.Census, rows)
	return c, nil
}

// inspect adds command lines if they are wanted, and usage where the census has none, as on macOS.
func (c *Census) inspect(ctx context.Context, host Inspector, census *snapshot.Census, rows []int) {
	var (
		ids   []snapshot.Identity
		asked []*Process
		want  snapshot.Field
	)
	for i, row := range rows {
		p := &census.Processes[row]
		missing := snapshot.FieldUsage &^ p.Known
		if c.Cmdlines {
			missing |= snapshot.FieldCommandLine | snapshot.FieldExecutable
		}
		if missing != 0 && p.State == snapshot.Alive && p.Known.Has(snapshot.FieldIdentity) {
			ids, asked, want = append(ids, p.Identity()), append(asked, &c.Processes[i]), want|missing
		}
	}
	for i, d := range host.Inspect(ctx, ids, want) {
		p, got := asked[i], d.Known&want
		p.setUsage(d.Usage, got)
		p.Cmdline = known(d.CommandLine, got.Has(snapshot.FieldCommandLine) && !p.Kernel)
		p.Executable = known(d.Executable, got.Has(snapshot.FieldExecutable))
	}
}

func describeProcess(row *snapshot.Process) Process {
	has := row.Known.Has
	p := Process{
		PID: row.PID, State: row.State.String(), Reason: row.Reason.String(), Kernel: row.Kernel,
		PPID:     known(row.PPID, has(snapshot.FieldTopology)),
		Name:     known(lineage.Label(row.Name), has(snapshot.FieldTopology)), // as in a label, which may link here
		Identity: known(row.Identity().String(), !row.Identity().IsZero()),
		Started:  known(stamp(row.StartTime), has(snapshot.FieldIdentity) && !row.StartTime.IsZero()),
		Session:  known(row.Session, has(snapshot.FieldSession)),
	}
	p.setUsage(row.Usage, row.Known)
	if row.State == snapshot.Alive {
		p.Activity = row.Activity.String()
	}
	if has(snapshot.FieldExit) {
		p.Exit = exitOf(row.Exit)
	}
	return p
}

func (p *Process) setUsage(u snapshot.Usage, fields snapshot.Field) {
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

func describeTree(census *snapshot.Census, t *lineage.Tree) Tree {
	pids := func(rows []int) []int {
		list := make([]int, len(rows))
		for i, row := range rows {
			list[i] = census.Processes[row].PID
		}
		return list
	}
	tree := Tree{
		Name: t.Name, Verdict: t.Verdict, Problem: t.Problem, Roots: pids(t.Roots),
		Started: known(stamp(t.Started), !t.Started.IsZero()), Starts: t.Starts, EarlyExits: map[string]uint64{},
	}
	for result, n := range t.EarlyExits {
		tree.EarlyExits[lineage.Results[result]] = n
	}
	if t.Counted {
		tree.Members, tree.ResidentBytes = pids(t.Members), known(t.ResidentBytes, t.Known.Has(snapshot.FieldMemory))
	}
	return tree
}

func restrictions(census *snapshot.Census) []Restriction {
	list := []Restriction{}
	if census.HidePID {
		list = append(list, HidePID)
	}
	if census.PIDNamespace {
		list = append(list, PIDNamespace)
	}
	return list
}

func stamp(t time.Time) time.Time { return t.UTC().Truncate(time.Millisecond) }
