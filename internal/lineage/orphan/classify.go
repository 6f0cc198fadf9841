package orphan

import (
	"context"
	"strings"

	"github.com/proctreeexporter/proctree_exporter/internal/lineage/records"
	"github.com/proctreeexporter/proctree_exporter/internal/proc/forest"
	"github.com/proctreeexporter/proctree_exporter/snapshot"
)

// Pile is how many orphans of one name and one owner raise an alert, whatever their kind.
const Pile = 20

var (
	containerShims    = []string{"containerd-shim", "containerd-shim-runc-v2", "docker-containerd-shim", "conmon", "conmonrs"}
	containerRuntimes = []string{"runc", "docker-runc", "crun", "youki", "runsc", "exe"} // runc runs itself as /proc/self/exe
)

// classify gives a class to each suspect that has none, or that may have changed.
func (f *Finder) classify(ctx context.Context, c *records.Census, rows []int) {
	var due []int
	for _, row := range rows {
		if f.suspects[c.Records[row]].due {
			due = append(due, row)
		}
	}
	c.Resolve(ctx, due, func(row int) snapshot.Field {
		class, missing := f.classOf(c, row)
		s := f.suspects[c.Records[row]]
		// If a read has failed, the process keeps its earlier class.
		if missing == 0 && (!s.classified || c.Records[row].Details().Pending == 0) {
			s.class, s.classified, s.due, s.user = class, true, false, c.Records[row].Details().User
		}
		return missing
	})
}

func (f *Finder) classOf(c *records.Census, row int) (Class, snapshot.Field) {
	p := c.Subject(row)
	p.Tree = f.suspects[c.Records[row]].tree
	class, missing := f.catalogue.Classify(&p)
	if missing != 0 || class.NeverOrphan() {
		return class, missing
	}
	if class == Agent && !p.Asked.Has(snapshot.FieldUser) {
		return Undecided, snapshot.FieldUser
	}
	switch {
	case !f.traits.Containers:
		return class, 0
	case !p.Asked.Has(snapshot.FieldNamespaceInit):
		return Undecided, snapshot.FieldNamespaceInit
	case f.startedByRuntime(c, row):
		return Infrastructure, 0
	case p.Pending.Has(snapshot.FieldNamespaceInit):
		return Undecided, 0
	default:
		return class, 0
	}
}

// startedByRuntime reports whether a row is the first process of a container, or a command that was run in
// a container. The runtime that starts such a process exits at once, and a shim adopts the process.
func (f *Finder) startedByRuntime(c *records.Census, row int) bool {
	r, parent := c.Records[row], c.Parent(row)
	d := r.Details()
	namespaceKnown := d.Known.Has(snapshot.FieldNamespaceInit)
	switch former := r.Parent().Former(); {
	case namespaceKnown && d.NamespaceInit:
		return true
	case parent == forest.None || !f.traits.OneOf(containerShims, c.Records[parent].Name()):
		return false
	case namespaceKnown && d.Namespaced:
		return true // what leaks inside a pid namespace goes to the init of that namespace, never to the shim
	case former != nil:
		name, _, _ := strings.Cut(former.Name(), ":") // as in "runc:[1:CHILD]"
		return f.traits.OneOf(containerRuntimes, name)
	default:
		return c.Processes[row].LeadsSession
	}
}

// reported drops the suspects that something accounts for. It also drops the key agents of users who have only a few,
// unless no client can reach such an agent any more.
func (f *Finder) reported(ctx context.Context, c *records.Census, rows []int) (orphans []int) {
	agents := map[string]int{} // by user
	var due []int
	for _, row := range rows {
		if s := f.suspects[c.Records[row]]; s.class == Agent {
			agents[s.user]++
			if f.traits.Unix && c.Processes[row].State == snapshot.Alive && s.descriptors.isDue(c.Time, true) {
				due = append(due, row)
			}
		}
	}
	f.readHoldings(ctx, c, due)
	for _, row := range rows {
		s := f.suspects[c.Records[row]]
		if !s.class.NeverOrphan() && (s.class != Agent || agents[s.user] >= Pile || s.holding.outOfReach()) {
			orphans = append(orphans, row)
		}
	}
	return orphans
}
