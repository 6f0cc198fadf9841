package query

import (
	"cmp"
	"context"
	"slices"

	"github.com/proctreeexporter/proctree_exporter/internal/lineage"
	"github.com/proctreeexporter/proctree_exporter/internal/lineage/owner"
	"github.com/proctreeexporter/proctree_exporter/internal/output/report"
	"github.com/proctreeexporter/proctree_exporter/internal/proc/defaults"
	"github.com/proctreeexporter/proctree_exporter/internal/proc/fact"
	"github.com/proctreeexporter/proctree_exporter/internal/proc/forest"
	"github.com/proctreeexporter/proctree_exporter/internal/proc/program"
	"github.com/proctreeexporter/proctree_exporter/snapshot"
)

const (
	// inspectBatch is how many processes have their arguments in memory at one time.
	inspectBatch = 256
	// ownerBatch is larger, since owners need no arguments, and each batch may cost a BPF pass.
	ownerBatch = 4096
)

// subject is a process of a document that lacks some details.
type subject struct {
	row int
	id  snapshot.Identity
	doc *report.Process
}

// inspect adds to a document the details that the census does not contain.
func inspect(ctx context.Context, host Host, c *report.Census, v *lineage.View, rows []int, q Query) {
	var all, interpreters, lacking []subject
	var want snapshot.Field
	for i, row := range rows {
		p := &v.Census.Processes[row]
		s := subject{row, p.Identity(), &c.Processes[i]}
		if !p.Known.Has(snapshot.FieldIdentity) {
			continue
		}
		all = append(all, s)
		if p.State != snapshot.Alive {
			continue
		}
		if program.MayHaveScript(p.Name) {
			interpreters = append(interpreters, s)
		}
		missing := snapshot.FieldUsage &^ p.Known
		if c.Cmdlines {
			missing |= snapshot.FieldCommandLine | snapshot.FieldExecutable
		}
		if missing != 0 {
			lacking, want = append(lacking, s), want|missing
		}
	}
	addCommandLines(ctx, host, lacking, want, q.CmdlineBudget)
	if !q.NoOwners {
		addOwners(ctx, host, v, all)
		addPrograms(ctx, host, interpreters)
		addParentPrograms(ctx, host, v, all)
	}
	if q.Resources {
		addResources(ctx, host, all)
	}
}

// addResources asks once for all processes, because on Windows each request reads the whole process table.
func addResources(ctx context.Context, host Host, subjects []subject) {
	byPID := slices.SortedFunc(slices.Values(subjects), func(a, b subject) int { return cmp.Compare(a.id.PID, b.id.PID) })
	for i, read := range host.Resources(ctx, identitiesOf(byPID), report.ResourceExtras) {
		byPID[i].doc.Resources = report.ResourcesOf(&read)
	}
}

func identitiesOf(subjects []subject) []snapshot.Identity {
	ids := make([]snapshot.Identity, len(subjects))
	for i, s := range subjects {
		ids[i] = s.id
	}
	return ids
}

// each reads the details of some processes in batches.
func each(ctx context.Context, host Host, subjects []subject, batchSize int, want snapshot.Field, limit int, visit func(subject, *snapshot.Details)) {
	for batch := range slices.Chunk(subjects, batchSize) {
		for i, d := range host.InspectUpTo(ctx, identitiesOf(batch), want, limit) {
			d.Known &= want
			visit(batch[i], &d)
		}
	}
}

func addOwners(ctx context.Context, host Host, v *lineage.View, subjects []subject) {
	each(ctx, host, subjects, ownerBatch, owner.Fields, 0, func(s subject, d *snapshot.Details) {
		s.doc.Owner, _ = v.Owners.Of(ctx, host, s.row, d)
		if parent := v.Parent(s.row); parent != forest.None && v.Census.Processes[s.row].State == snapshot.Zombie {
			s.doc.Owner = v.Owners.Known(parent) // as in the metrics, a zombie has the owner of its parent
		}
		if d.Known.Has(snapshot.FieldUser) {
			name, _ := host.UserName(ctx, d.User)
			s.doc.User = &name
		}
	})
}

func addPrograms(ctx context.Context, host Host, subjects []subject) {
	each(ctx, host, subjects, inspectBatch, snapshot.FieldCommandLine, defaults.CommandLineLimit, func(s subject, d *snapshot.Details) {
		if d.Known.Has(snapshot.FieldCommandLine) {
			s.doc.Program = new(fact.Text(program.Of(d.Args, d.CommandLineCut).Describe(*s.doc.Name)))
		}
	})
}

// addParentPrograms names the script that has failed to reap each zombie. The parent itself may not be in the document.
func addParentPrograms(ctx context.Context, host Host, v *lineage.View, subjects []subject) {
	var parents []subject
	byRow := map[int]*report.Process{}
	for _, s := range subjects {
		if row := v.Parent(s.row); s.doc.ParentName != nil && row != forest.None && byRow[row] == nil && program.MayHaveScript(*s.doc.ParentName) {
			byRow[row] = &report.Process{Name: s.doc.ParentName}
			parents = append(parents, subject{row, v.Census.Processes[row].Identity(), byRow[row]})
		}
	}
	addPrograms(ctx, host, parents)
	for _, s := range subjects {
		if parent := byRow[v.Parent(s.row)]; parent != nil && s.doc.ParentName != nil {
			s.doc.ParentProgram = parent.Program
		}
	}
}

// addCommandLines adds command lines if they are wanted, and usage where the census has none, as on macOS. Each process
// first gets an equal share of the budget. The processes whose command lines were cut then share the rest of the budget.
func addCommandLines(ctx context.Context, host Host, subjects []subject, want snapshot.Field, budget int) {
	var cut []subject
	left, share := budget, min(budget/max(len(subjects), 1), defaults.CommandLineLimit)
	take := func(s subject, d *snapshot.Details) {
		setUsage(s.doc, d.Usage, d.Known)
		if d.Known.Has(snapshot.FieldCommandLine) && !s.doc.Kernel {
			s.doc.Cmdline, s.doc.CmdlineCut = new(d.CommandLine), d.CommandLineCut
			left -= len(d.CommandLine)
		}
		if d.Known.Has(snapshot.FieldExecutable) {
			s.doc.Executable = new(d.Executable)
		}
	}
	each(ctx, host, subjects, inspectBatch, want, share, func(s subject, d *snapshot.Details) {
		take(s, d)
		if s.doc.CmdlineCut {
			cut = append(cut, s)
		}
	})
	for i := range cut {
		limit := share + left/(len(cut)-i)
		left += share // the cut command line is replaced, so its bytes return to the budget
		each(ctx, host, cut[i:i+1], 1, snapshot.FieldCommandLine, limit, take)
	}
}
