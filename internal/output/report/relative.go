package report

import (
	"time"

	"github.com/proctreeexporter/proctree_exporter/internal/lineage/orphan"
	"github.com/proctreeexporter/proctree_exporter/internal/lineage/records"
	"github.com/proctreeexporter/proctree_exporter/internal/lineage/summary"
	"github.com/proctreeexporter/proctree_exporter/internal/proc/fact"
	"github.com/proctreeexporter/proctree_exporter/snapshot"
)

// Relative names a process that may be gone. Any part but the pid may be unknown.
type Relative struct {
	PID      int               `json:"pid"`
	Name     string            `json:"name,omitempty"`
	Program  string            `json:"program,omitempty"`
	Identity snapshot.Identity `json:"identity,omitzero"`
	Started  time.Time         `json:"start_time,omitzero"`
	End
}

// End is how a process ended, as far as that is known.
type End struct {
	Exit
	// StopSignal is the signal that asked the process to stop, if the process then exited with a code.
	StopSignal  int32     `json:"stop_signal,omitempty"`
	KilledBy    *Relative `json:"killed_by,omitempty"`
	OutOfMemory bool      `json:"oom,omitempty"`
}

// RelativeOf converts what is remembered of a process.
func RelativeOf(r records.Relative) Relative {
	return Relative{PID: r.PID, Name: summary.Name(r.Name), Program: fact.Text(r.Describe(r.Name)), Identity: r.Identity}
}

// EndOf converts the end of a process.
func EndOf(e records.End) End {
	end := End{StopSignal: e.StopSignal, OutOfMemory: e.OutOfMemory}
	if e.Status != nil {
		end.Exit = ExitOf(*e.Status)
	}
	if e.Killer != nil {
		end.KilledBy = new(RelativeOf(*e.Killer))
	}
	return end
}

// FindingOf says why a tree is orphaned.
func FindingOf(tree *orphan.Tree) Finding {
	finding := Finding{Kind: tree.Kind, Evidence: tree.Evidence, Harm: tree.Harm, Why: fact.Text(tree.Why()), Ancestors: []Relative{}}
	if tree.FormerParent.PID != 0 {
		finding.FormerParent = new(RelativeOf(tree.FormerParent))
		finding.FormerParent.End = EndOf(tree.ParentEnd)
	}
	for _, ancestor := range tree.Ancestors {
		finding.Ancestors = append(finding.Ancestors, RelativeOf(ancestor))
	}
	return finding
}
