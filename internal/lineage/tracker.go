// Package lineage runs the phases that turn a series of censuses into conclusions. Each phase is a
// package below this one, takes explicit inputs, and alone writes its own state for each process.
// [Tracker.Update] is the one place that states their order.
//
// No phase makes a system call. Each asks a [Host] for what a census leaves out, so the rules for every
// system are tested on any system.
package lineage

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/proctreeexporter/proctree_exporter/internal/config"
	"github.com/proctreeexporter/proctree_exporter/internal/host/events"
	"github.com/proctreeexporter/proctree_exporter/internal/lineage/holder"
	"github.com/proctreeexporter/proctree_exporter/internal/lineage/namedgroups"
	"github.com/proctreeexporter/proctree_exporter/internal/lineage/orphan"
	"github.com/proctreeexporter/proctree_exporter/internal/lineage/owner"
	"github.com/proctreeexporter/proctree_exporter/internal/lineage/pile"
	"github.com/proctreeexporter/proctree_exporter/internal/lineage/records"
	"github.com/proctreeexporter/proctree_exporter/internal/lineage/stuck"
	"github.com/proctreeexporter/proctree_exporter/internal/lineage/summary"
	"github.com/proctreeexporter/proctree_exporter/internal/lineage/watch"
	"github.com/proctreeexporter/proctree_exporter/internal/proc/forest"
	"github.com/proctreeexporter/proctree_exporter/internal/proc/system"
	"github.com/proctreeexporter/proctree_exporter/snapshot"
)

// Host answers the questions of all the phases.
type Host interface {
	records.Host
	orphan.Host
	watch.Host
	owner.Host
	stuck.Host
	namedgroups.Host
}

// Tracker holds what earlier censuses showed. It is not safe for concurrent use.
type Tracker struct {
	traits  *system.Traits
	records *records.Table
	orphans *orphan.Finder
	trees   *watch.Watcher
	stuck   *stuck.Finder
	owners  *owner.Finder
	names   *summary.Counter
	host    Host
	groups  *namedgroups.Grouper // nil until EnableGroups
	piles   *pile.Counter        // nil until EnablePiles
	// selectsOwners says that the config has a selector with the key owner.
	selectsOwners bool
}

// New returns a Tracker that has seen no census and has no config. Lists by name keep maxNames names.
func New(name system.Name, host Host, maxNames int) (*Tracker, error) {
	traits, err := system.Of(name)
	if err != nil {
		return nil, err
	}
	table := records.New(traits, host)
	return &Tracker{
		traits: traits, records: table, orphans: orphan.New(traits, host), trees: watch.New(traits, host, table),
		stuck: stuck.New(host), owners: owner.New(traits, host), names: summary.New(maxNames), host: host,
	}, nil
}

// EnableGroups makes later configs' process_names count. A command that shows no metrics has no use for them.
func (t *Tracker) EnableGroups(opts namedgroups.Options) {
	t.groups = namedgroups.New(t.traits, t.host, opts)
}

// EnablePiles makes each view list the maxPiles largest piles. Their first census reads the owners of most processes.
func (t *Tracker) EnablePiles(maxPiles int) { t.piles = pile.New(t.traits, t.host, maxPiles) }

// Configure takes a new config.
func (t *Tracker) Configure(c *config.Config) {
	t.selectsOwners = c.SelectsOwners
	t.orphans.Configure(c)
	t.trees.Configure(c.Trees)
	if t.groups != nil {
		t.groups.Configure(c.Groups)
	}
}

// Update takes the next census, and does not change it. It returns what the census shows, and what has
// changed since the one before.
func (t *Tracker) Update(ctx context.Context, census *snapshot.Census) (*View, Changes) {
	c := t.records.Update(ctx, census, forest.New(census, t.traits))
	t.owners.FindServices(ctx, c)
	if t.selectsOwners {
		c.OwnersOf = func(r *records.Record) ([]string, bool) { return t.owners.NamesOf(ctx, r) }
	}

	found := t.orphans.Find(ctx, c)
	for _, row := range found.Orphans {
		c.MarkAdopted(row)
	}
	placement := t.trees.Place(ctx, c, found.Mains)
	if t.selectsOwners {
		t.orphans.Review(ctx, c, found, watchedTrees{placement})
	}
	c.ReadPrograms(ctx, slices.Concat(found.Orphans, placement.Roots, c.Parents))
	orphans := t.orphans.Judge(ctx, c, found, watchedTrees{placement})

	c = c.Measure(ctx, func(row int) bool { return orphans.Contains(row) || placement.IsTied(row) })
	trees := t.trees.Judge(ctx, c, placement, orphans.Contains)
	view := &View{
		Census: c.Census, Forest: c.Forest, Orphans: orphans.Trees, Protected: orphans.Protected, Zombies: c.Zombies, Trees: trees.Trees, Stuck: t.stuck.Find(ctx, c),
		Holders: holder.Find(ctx, c), Unconfirmed: placement.Unconfirmed, Follow: toFollow(c, placement.Roots, orphans.Trees),
	}

	view.MayBeRoots = rootsAmong(orphans.Trees, placement)

	changes := Changes{Traits: t.traits, RootExits: trees.Exits, RootExitsDropped: trees.ExitsDropped}
	for _, ended := range orphans.Ended { // before the owners forget them
		changes.OrphansEnded = append(changes.OrphansEnded, OrphanEnded{Subject: t.subject(ended.Record), Kind: ended.Kind, End: ended.Record.End()})
	}
	owners, limits := t.owners.Find(ctx, c, view.ownerQuestion())
	view.Owners = owners
	for _, tree := range orphans.Orphaned {
		changes.Orphaned = append(changes.Orphaned, Orphaned{Subject: t.subject(c.Records[tree.Root]), Tree: tree})
	}

	view.Sums = t.names.Count(c, summary.Findings{
		Orphans: view.Orphans, NewOrphans: orphans.Orphaned, Stuck: view.Stuck, Holders: view.Holders, Owners: owners, Limits: limits,
	})
	if t.groups != nil {
		view.Groups = t.groups.Update(ctx, c, owners)
	}
	if t.piles != nil {
		view.Piles = t.piles.Count(ctx, c, owners)
	}
	return view, changes
}

func (t *Tracker) subject(r *records.Record) Subject {
	return Subject{Process: r.Relative(), Started: r.Started(), Owner: t.owners.Last(r)}
}

// toFollow lists the processes whose exit status matters: the watched roots, then the parents, youngest first,
// and then the roots of abandoned trees.
func toFollow(c *records.Census, roots []int, orphans []orphan.Tree) []events.Followed {
	rows := slices.Concat(roots, c.Parents)
	slices.SortFunc(rows[len(roots):], func(a, b int) int { return cmp.Compare(c.Processes[b].Start, c.Processes[a].Start) })
	for i := range orphans {
		if orphans[i].Kind == orphan.Abandoned {
			rows = append(rows, orphans[i].Root)
		}
	}

	follow, listed := make([]events.Followed, 0, len(rows)), make(map[int]bool, len(rows))
	for _, row := range rows {
		if p := &c.Processes[row]; !listed[row] && p.PID != c.Self {
			listed[row] = true
			follow = append(follow, events.Followed{Identity: p.Identity(), Started: p.StartTime})
		}
	}
	return follow
}

func rootsAmong(orphans []orphan.Tree, placement *watch.Placement) (rows []int) {
	for i := range orphans {
		for _, row := range orphans[i].Members {
			if orphans[i].Kind == orphan.Abandoned && placement.IsOrWasRoot(row) {
				rows = append(rows, row)
			}
		}
	}
	return rows
}

// watchedTrees is all that the orphan rules learn about watched trees.
type watchedTrees struct{ *watch.Placement }

func (placement watchedTrees) RoleOf(row int) orphan.Role {
	switch {
	case placement.IsOrWasRoot(row):
		return orphan.WatchedRoot
	case placement.Unsettled:
		return orphan.RoleUnknown
	case placement.IsMember(row):
		return orphan.WatchedMember
	default:
		return orphan.Unwatched
	}
}

// Expect says that Observe will get the exit of each process that the coverage names. Censuses then do
// not count those exits a second time.
func (t *Tracker) Expect(coverage records.Coverage) { t.records.Expect(coverage) }

// Observe takes one event, and reports whether there was room for it. All the events that precede a
// census must be observed before it is taken, and no others until Update has returned.
func (t *Tracker) Observe(e *events.Event) bool {
	observed, ok := t.records.Observe(e)
	if ok {
		t.trees.Observe(observed)
		t.orphans.Observe(observed)
	}
	if ok && t.groups != nil {
		t.groups.Observe(observed)
	}
	return ok
}

// EventsLost says that Observe has missed some events since the last census.
func (t *Tracker) EventsLost() {
	t.records.EventsLost()
	t.trees.EventsLost()
	t.orphans.EventsLost()
}

// Outlived says that a root was found alive, at the given age, when its confirm window closed.
func (t *Tracker) Outlived(root snapshot.Identity, age time.Duration) {
	t.trees.Outlived(t.records.Find(root), age)
}
