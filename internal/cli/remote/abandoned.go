package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/proctreeexporter/proctree_exporter/internal/lineage/orphan"
	"github.com/proctreeexporter/proctree_exporter/internal/output/query"
	"github.com/proctreeexporter/proctree_exporter/internal/output/report"
	"github.com/proctreeexporter/proctree_exporter/internal/proc/outcome"
	"github.com/proctreeexporter/proctree_exporter/snapshot"
)

// ErrRefused says that the exporter is not trusted to choose which processes to end on this host.
var ErrRefused = errors.New("refusing this exporter")

const unknownPeer = "this system does not tell which user answers at that URL; use https where other users can listen there"

// Wanted says which abandoned trees to end.
type Wanted struct {
	// Likely also selects the trees that are likely, but not certain, to be leaks.
	Likely bool
	// MinAge is how long a tree must have been abandoned.
	MinAge time.Duration
	// Only, if not empty, limits the choice to the trees with these roots.
	Only []snapshot.Identity
	// Owner and Program, if not empty, limit the choice to the trees whose root has exactly that owner name and program.
	Owner, Program string
	// ExporterUser is the name or uid of an additional user that the exporter may run as.
	ExporterUser string
}

func (w *Wanted) selects(tree *report.Orphan) bool {
	root := &tree.Root
	return tree.Kind == orphan.Abandoned &&
		(len(w.Only) == 0 || slices.Contains(w.Only, identityOf(root))) &&
		(w.Owner == "" || root.Owner.Name == w.Owner) &&
		(w.Program == "" || root.Program != nil && *root.Program == w.Program)
}

// names describes Owner and Program as the end of a sentence. It is empty if both are.
func (w *Wanted) names() (words string) {
	if w.Owner != "" {
		words += fmt.Sprintf(" of the owner %q", w.Owner)
	}
	if w.Program != "" {
		words += fmt.Sprintf(" with the program %q", w.Program)
	}
	return words
}

// Choice lists the roots of the abandoned trees to end, and the processes to spare.
type Choice struct {
	Roots  []snapshot.Identity
	Spared []outcome.Member
	outcome.Remarks
}

// Abandoned asks the exporter for the abandoned trees, and chooses among them.
func (c *Client) Abandoned(ctx context.Context, here report.Origin, wanted Wanted) (*Choice, error) {
	guard := &peerGuard{user: wanted.ExporterUser}
	if c.base.Scheme == "http" { // with TLS, the certificate identifies the server
		c.transport = guard.transport()
	}
	census, err := c.Census(ctx, query.Query{Selection: report.Selection{Orphans: true}}, false)
	refusal := guard.refusal()
	if refusal == nil && err != nil {
		return nil, err
	}
	if refusal == nil {
		refusal = census.Matches(here)
	}
	if refusal != nil {
		return nil, fmt.Errorf("%s: %w: %w", c.base, ErrRefused, refusal)
	}

	choice := &Choice{}
	canBeCertain := seesPeers || c.base.Scheme == "https"
	if !canBeCertain && wanted.Likely {
		choice.Notes = append(choice.Notes, unknownPeer)
	}
	selected := map[snapshot.Identity]bool{}
	for _, tree := range census.Orphans().Orphans {
		if wanted.selects(&tree) {
			selected[identityOf(&tree.Root)] = true
			choice.consider(&tree, census.Time, wanted, canBeCertain)
		}
	}
	for _, id := range wanted.Only {
		if !selected[id] {
			choice.Notes = append(choice.Notes, fmt.Sprintf("%s is not the root of an abandoned tree%s now", id, wanted.names()))
		}
	}
	if len(selected)+len(wanted.Only) == 0 && wanted.names() != "" {
		choice.Notes = append(choice.Notes, "there is no abandoned tree"+wanted.names())
	}
	for _, r := range census.Restricted {
		if r != report.PIDNamespace { // the caller is in the same pid namespace, so this needs no note
			choice.Notes = append(choice.Notes, "the exporter has a "+r.Warning())
		}
	}
	return choice, nil
}

func (c *Choice) consider(tree *report.Orphan, now time.Time, wanted Wanted, canBeCertain bool) {
	root := identityOf(&tree.Root)
	unnamed := func(p report.Process) bool { return identityOf(&p).IsZero() }
	switch {
	case tree.Certain == nil || tree.Since.IsZero():
		c.Problems = append(c.Problems, fmt.Sprintf("the exporter does not say whether the tree of pid %d is certain; upgrade it", tree.Root.PID))
	case root.IsZero() || slices.ContainsFunc(tree.Processes, unnamed):
		c.Problems = append(c.Problems, fmt.Sprintf("the exporter could not read the abandoned tree of pid %d", tree.Root.PID))
	case wanted.MinAge > 0 && now.Sub(tree.Since) < wanted.MinAge:
	case tree.Root.Spared != "":
		c.spare(tree, now)
	case *tree.Certain && canBeCertain || wanted.Likely:
		c.Roots = append(c.Roots, root)
		c.spare(tree, now)
	default:
		c.Notes = append(c.Notes, fmt.Sprintf("%s is only likely to be a leak, so ending it needs --likely: %s", root, cmp.Or(tree.Doubt, unknownPeer)))
	}
}

func (c *Choice) spare(tree *report.Orphan, now time.Time) {
	for _, p := range tree.Processes {
		if p.Spared != "" {
			m := outcome.Member{
				PID: p.PID, PPID: p.PPID, Identity: identityOf(&p), Name: p.Name, Program: p.Program, ResidentBytes: p.ResidentBytes,
				Outcome: outcome.Spared, Detail: p.Spared,
			}
			if p.Started != nil {
				m.SetStart(*p.Started, now)
			}
			c.Spared = append(c.Spared, m)
		}
	}
}

// identityOf returns the zero Identity for a process that has no valid identity.
func identityOf(p *report.Process) snapshot.Identity {
	if p.Identity != nil {
		if id, err := query.ParseIdentity(*p.Identity); err == nil {
			return id
		}
	}
	return snapshot.Identity{}
}
