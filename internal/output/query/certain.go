package query

import (
	"context"
	"maps"
	"slices"

	"github.com/proctreeexporter/proctree_exporter/internal/lineage"
	"github.com/proctreeexporter/proctree_exporter/internal/lineage/orphan"
	"github.com/proctreeexporter/proctree_exporter/internal/output/report"
	"github.com/proctreeexporter/proctree_exporter/internal/proc/fact"
	"github.com/proctreeexporter/proctree_exporter/internal/proc/spare"
)

// certainty is what ending the abandoned trees of a view would do. It is worked out for each question, because
// a client can connect at any time, and because no metric needs it.
type certainty struct {
	view      *lineage.View
	described []*report.Process // by row
	abandoned []*orphan.Tree
	members   []int
	treeOf    map[int]*orphan.Tree // by the row of a member
	protected map[int]spare.Reason
	// rows are the processes whose channels must be read. There are none if the document has no abandoned process.
	rows   []int
	links  *spare.Links
	spared map[int]spare.Reason
	// doubts says of each tree that is not certain why it is not.
	doubts map[*orphan.Tree]string
}

func newCertainty(v *lineage.View, described []*report.Process) *certainty {
	c := &certainty{view: v, described: described, treeOf: map[int]*orphan.Tree{}, doubts: map[*orphan.Tree]string{}}
	for i := range v.Orphans {
		if tree := &v.Orphans[i]; tree.Kind == orphan.Abandoned {
			c.abandoned, c.members = append(c.abandoned, tree), append(c.members, tree.Members...)
			for _, row := range tree.Members {
				c.treeOf[row] = tree
			}
		}
	}
	if slices.ContainsFunc(c.members, func(row int) bool { return described[row] != nil }) {
		c.protected = protectedIn(v)
		c.rows = slices.AppendSeq(slices.Clone(c.members), maps.Keys(c.protected))
	}
	return c
}

// describe says which abandoned trees are certain, and which of their members must be spared.
func (c *certainty) describe(ctx context.Context, read descriptors) {
	if len(c.rows) == 0 {
		return
	}
	c.links = spare.Read(ctx, read, c.view.Census, c.view.Forest, c.rows)
	c.spared = c.links.Spare(c.members, c.protected)
	c.findDoubts()

	for _, row := range c.members {
		p, tree := c.described[row], c.treeOf[row]
		if p == nil {
			continue
		}
		p.Spared = c.spared[row].Why
		if row == tree.Root {
			p.Orphan.Certain, p.Orphan.Doubt, p.Orphan.Since = new(c.doubts[tree] == ""), c.doubts[tree], fact.Stamp(tree.Since)
		}
	}
}

func protectedIn(v *lineage.View) map[int]spare.Reason {
	protected := map[int]spare.Reason{}
	for row, class := range v.Protected {
		protected[row] = spare.Reason{Why: class.Protection()}
	}
	for _, row := range v.MayBeRoots {
		protected[row] = spare.Reason{Why: "it was or may be the root of a watched tree"}
	}
	for i := range v.Trees {
		for _, row := range v.Trees[i].Roots {
			protected[row] = spare.Reason{Why: "it is the root of the watched tree " + v.Trees[i].Name}
		}
	}
	return protected
}

// findDoubts goes on until nothing changes, because a tree that is only likely puts in doubt those that it uses.
func (c *certainty) findDoubts() {
	for before := -1; before < len(c.doubts); {
		before = len(c.doubts)
		for _, tree := range c.abandoned {
			if c.doubts[tree] != "" {
				continue
			}
			if doubt := c.doubt(tree); doubt != "" {
				c.doubts[tree] = doubt
			}
		}
	}
}

func (c *certainty) doubt(tree *orphan.Tree) string {
	if why := c.spared[tree.Root].Why; why != "" {
		return why
	}
	if tree.Doubt != "" {
		return tree.Doubt
	}
	harmless := func(row int) bool {
		other := c.treeOf[row]
		return other != nil && c.doubts[other] == "" || c.view.Protected[row].NeverOrphan()
	}
	for _, row := range tree.Members {
		subject := tree.Subject(c.view.Census, row)
		reason, spared := c.spared[row]
		if reason.Needed {
			return subject + " serves a process that must stay"
		}
		if use := c.links.Use(row, harmless); use != "" && (!spared || !c.links.WasRead(row)) {
			return subject + " " + use
		}
	}
	for _, row := range tree.Unlisted {
		switch subject := tree.Subject(c.view.Census, row); {
		case c.links.WritesFile(row):
			return subject + " is in the middle of writing a file"
		case c.links.Listens(row) && !tree.ParentWasEnded():
			return subject + " listens for clients, and its parent was neither killed nor told to stop"
		}
	}
	return ""
}
