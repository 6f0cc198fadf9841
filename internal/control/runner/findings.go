package runner

import (
	"context"
	"fmt"
	"slices"

	"github.com/proctreeexporter/proctree_exporter/internal/control/contain"
	"github.com/proctreeexporter/proctree_exporter/internal/lineage/orphan"
	"github.com/proctreeexporter/proctree_exporter/internal/proc/fact"
	"github.com/proctreeexporter/proctree_exporter/internal/proc/forest"
	"github.com/proctreeexporter/proctree_exporter/internal/proc/match"
	"github.com/proctreeexporter/proctree_exporter/internal/proc/outcome"
	"github.com/proctreeexporter/proctree_exporter/internal/proc/program"
	"github.com/proctreeexporter/proctree_exporter/internal/proc/system"
	"github.com/proctreeexporter/proctree_exporter/snapshot"
)

// findings is what one census found of the descendants.
type findings struct {
	contain.Listing
	traits *system.Traits
	forest *forest.Forest
	// command is the pid that the command has or had.
	command  int
	starters []starter
	// counted are the survivors. ignored are the processes that a rule selects or may select, their descendants, and
	// the processes that they need. A survivor has a Detail if it must not be ended.
	counted, ignored []outcome.Member
	problems         []string
}

func (f *findings) clean() bool { return len(f.counted) == 0 && len(f.problems) == 0 }

func (r *run) find(ctx context.Context) *findings {
	found := &findings{command: r.tree.Process.Pid}
	if contain.Closed(r.tree.Empty) {
		return found
	}
	err := r.open()
	if err == nil {
		found.Listing, err = r.tree.List(ctx, r.reader)
	}
	switch {
	case contain.Closed(r.tree.Empty):
		return found
	case err != nil:
		found.problems = []string{fmt.Sprint("the descendants cannot be listed: ", err)}
		return found
	case found.Doubt != "":
		found.problems = []string{found.Doubt}
	}
	found.traits, found.forest = r.reader.Traits, forest.New(found.Census, r.reader.Traits)
	ctx, cancel := context.WithTimeout(ctx, r.Timeout)
	defer cancel()
	r.sort(ctx, found)
	return found
}

// sort divides the rows into counted and ignored processes. No rule protects the command itself.
func (r *run) sort(ctx context.Context, f *findings) {
	catalogue := orphan.NewCatalogue(f.traits, r.Config)
	classes := map[int]orphan.Class{}
	running := !contain.Closed(r.tree.Exited)
	candidates := slices.DeleteFunc(slices.Clone(f.Rows), func(row int) bool { return running && f.Census.Processes[row].PID == f.command })
	var owners *owners
	if r.Config.SelectsOwners {
		owners = openOwners(ctx, r.PodLogs, f)
		defer owners.Close()
	}
	for _, row := range candidates {
		classes[row] = f.classify(ctx, r.reader, catalogue, owners, row)
	}
	ignored, spared := r.whatStays(ctx, f, candidates, classes)
	for _, row := range f.Rows {
		m := outcome.MemberOf(&f.Census.Processes[row], f.Census.Time)
		m.Detail = spared[row].Why
		if ignored[row].Why == "" {
			f.counted = append(f.counted, m)
			continue
		}
		m.Outcome = outcome.Ignored
		if classes[row] == orphan.Undecided && ignored[f.forest.Parent(row)].Why == "" {
			m.Outcome = outcome.Unverifiable
			f.problems = append(f.problems, fmt.Sprintf("%s: %s", m.Identity, m.Detail))
		}
		f.ignored = append(f.ignored, m)
	}
}

func (f *findings) classify(ctx context.Context, reader contain.Reader, catalogue *orphan.Catalogue, owners *owners, row int) orphan.Class {
	p := &f.Census.Processes[row]
	subject := match.Process{Name: p.Name, Details: &fact.Details{}}
	if parent := f.forest.Parent(row); parent != forest.None {
		subject.Parents[1] = f.Census.Processes[parent].Name
	}
	subject.Owners = func() ([]string, bool) { return owners.namesOf(ctx, &subject.Details.Details) }
	for {
		class, missing := catalogue.Classify(&subject)
		switch {
		case missing != 0:
		case class == orphan.Undecided && subject.Gone:
			return orphan.Unlisted // a process that has ended needs no protection
		default:
			return class
		}
		subject.Asked |= missing
		subject.Details.Details = reader.InspectUpTo(ctx, []snapshot.Identity{p.Identity()}, subject.Asked, 0)[0]
		if subject.Failed() {
			subject.Pending = subject.Asked &^ subject.Known
		}
		subject.Program, subject.ProgramRead = program.Of(subject.Args, false), subject.Known.Has(snapshot.FieldCommandLine)
	}
}
