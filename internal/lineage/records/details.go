package records

import (
	"context"
	"slices"

	"github.com/proctreeexporter/proctree_exporter/internal/proc/defaults"
	"github.com/proctreeexporter/proctree_exporter/internal/proc/fact"
	"github.com/proctreeexporter/proctree_exporter/internal/proc/forest"
	"github.com/proctreeexporter/proctree_exporter/internal/proc/match"
	"github.com/proctreeexporter/proctree_exporter/snapshot"
)

// resolveBatch is how many processes have their command lines in memory at one time.
const resolveBatch = 256

var noDetails fact.Details

// Details returns what was read of the process. The caller must not change it.
func (r *Record) Details() *fact.Details {
	if r.details == nil {
		return &noDetails
	}
	return &r.details.Details
}

// Subject returns a row in the form that selectors look at.
func (c *Census) Subject(row int) match.Process {
	r := c.Records[row]
	p := match.Process{Name: r.Name(), Parents: [2]string{r.Parent().Relative().Name}, Details: r.Details()}
	p.Program, p.ProgramRead = r.Program(), r.ProgramRead()
	if c.OwnersOf != nil {
		p.Owners = func() ([]string, bool) {
			names, final := c.OwnersOf(r)
			r.due = r.due || !final // so that the next census matches it again
			return names, final
		}
	}
	if parent := c.Parent(row); parent != forest.None {
		p.Parents[1] = c.Records[parent].Name()
	}
	return p
}

// Refresh reads the wanted details of some rows again, even if they are known.
func (c *Census) Refresh(ctx context.Context, rows []int, want snapshot.Field) {
	for _, row := range rows {
		c.Records[row].details.Expire(want)
	}
	c.Fetch(ctx, rows, want)
}

// Fetch reads, in one batch, the wanted details of the rows that do not have them yet.
func (c *Census) Fetch(ctx context.Context, rows []int, want snapshot.Field) {
	// The rows with no earlier value go first, so that each is read at some time, even if time always runs out.
	var lacking, again []int
	for _, row := range rows {
		switch r := c.Records[row]; {
		case r.Details().Asked.Has(want):
		case r.details.Has(want):
			again = append(again, row)
		default:
			lacking = append(lacking, row)
		}
	}
	lacking = append(lacking, again...)
	for i, read := range c.Inspect(ctx, lacking, want, defaults.CommandLineLimit) {
		r := c.Records[lacking[i]]
		if r.details == nil {
			r.details = &fact.Cache{}
		}
		r.details.Merge(&read, want, c.Time, c.Age(lacking[i]) < Startup)
		if (read.Known & want).Has(snapshot.FieldCommandLine) && !r.ProgramRead() {
			r.setCommand(&read)
		}
	}
}

// Inspect reads details of some rows, and keeps nothing of them.
func (c *Census) Inspect(ctx context.Context, rows []int, want snapshot.Field, limit int) []snapshot.Details {
	if len(rows) == 0 {
		return nil
	}
	ids := make([]snapshot.Identity, len(rows))
	for i, row := range rows {
		ids[i] = c.Records[row].id
	}
	return c.table.host.InspectUpTo(ctx, ids, want, limit)
}

// Resolve calls try for each row until try names no missing detail. Between the rounds it reads the
// missing details in batches. So a costly detail is read only where cheaper ones leave the question open.
// The caller must keep its conclusions, because no command line stays in memory afterwards.
func (c *Census) Resolve(ctx context.Context, rows []int, try func(row int) (missing snapshot.Field)) {
	for batch := range slices.Chunk(rows, resolveBatch) {
		c.resolve(ctx, batch, try)
		for _, row := range batch {
			c.Records[row].details = c.Records[row].details.Shrink()
		}
	}
}

func (c *Census) resolve(ctx context.Context, rows []int, try func(row int) snapshot.Field) {
	for len(rows) > 0 {
		batches := map[snapshot.Field][]int{}
		var open []int
		for _, row := range rows {
			missing := try(row)
			if missing == fact.WholeCommandLine {
				read := c.Inspect(ctx, []int{row}, snapshot.FieldCommandLine, 0)[0]
				c.Records[row].details.WithWholeCommandLine(&read, func() { missing = try(row) })
			}
			missing &^= fact.WholeCommandLine
			if missing != 0 {
				batches[missing] = append(batches[missing], row)
				open = append(open, row)
			}
		}
		for want, batch := range batches {
			c.Fetch(ctx, batch, want)
		}
		rows = open
	}
}
