package report

import (
	"net/netip"
	"slices"
	"time"

	"github.com/proctreeexporter/proctree_exporter/internal/lineage/orphan"
	"github.com/proctreeexporter/proctree_exporter/internal/proc/fact"
	"github.com/proctreeexporter/proctree_exporter/snapshot"
)

// Search is the document of who holds a port or a path.
type Search struct {
	Origin
	Time time.Time `json:"time"`
	// Either Port or Path is set.
	Port        uint16        `json:"port,omitempty"`
	Path        string        `json:"path,omitempty"`
	PathMissing bool          `json:"path_missing,omitempty"`
	Verdict     SearchVerdict `json:"verdict"`
	// Holders is sorted by pid.
	Holders []SearchHolder `json:"holders"`
	// Unclaimed are the sockets on the port whose holder was not found, or the mounts below the path.
	Unclaimed []Use `json:"unclaimed"`
	// Unread counts the processes that could not be looked into.
	Unread     int           `json:"unread"`
	Restricted []Restriction `json:"restricted"`
	// Problems say what else the search could not cover.
	Problems []string `json:"problems"`
}

// SearchVerdict says whether a port or a path is held.
type SearchVerdict string

// The verdicts of a search.
const (
	SearchHeld    SearchVerdict = "held"
	SearchFree    SearchVerdict = "free"
	SearchUnknown SearchVerdict = "unknown" // no holder was found, but the search was not complete
)

// SearchHolder is a process that holds the port or the path.
type SearchHolder struct {
	Process Process `json:"process"`
	Uses    []Use   `json:"uses"`
	// Ancestors are its live ancestors, nearest first.
	Ancestors []Relative `json:"ancestors"`
	// Leak is set if an exporter was asked. Orphan is the finding on the orphaned tree that the process is in, if any.
	Leak   Leak     `json:"leak,omitempty"`
	Orphan *Finding `json:"orphan,omitempty"`
}

// Use is one way in which a port or a path is held. See [snapshot.Use].
type Use struct {
	Kind     snapshot.UseKind `json:"kind"`
	Count    int              `json:"count"`
	Protocol string           `json:"protocol,omitempty"`
	Address  netip.Addr       `json:"address,omitzero"`
	User     string           `json:"user,omitempty"`
	BoundBy  int              `json:"bound_by,omitempty"`
	Path     string           `json:"path,omitempty"`
	Deleted  bool             `json:"deleted,omitempty"`
}

// Leak is an exporter's answer to whether a process is a leak.
type Leak string

// The answers.
const (
	LeakCertain Leak = "certain"
	LeakLikely  Leak = "likely"
	LeakNo      Leak = "no"
	LeakUnknown Leak = "unknown"
)

// AddLeaks says of each holder whether it is a leak. orphans is an exporter's census of the orphaned trees.
// The error says that this census is not of the same host.
func (s *Search) AddLeaks(orphans *Census) error {
	if err := orphans.Matches(s.Origin); err != nil {
		return err
	}
	members, findings := map[string]*Process{}, map[int]*Finding{}
	for i := range orphans.Processes {
		p := &orphans.Processes[i]
		findings[p.PID] = p.Orphan
		if p.Identity != nil {
			members[*p.Identity] = p
		}
	}
	seesAll := orphans.Counts.Unverifiable == 0 && !slices.Contains(orphans.Restricted, HidePID)
	for i := range s.Holders {
		h := &s.Holders[i]
		if member := members[fact.OrZero(h.Process.Identity)]; member != nil {
			h.Process.OrphanRoot, h.Process.Spared, h.Orphan = member.OrphanRoot, member.Spared, findings[member.OrphanRoot]
		}
		h.Leak = leakOf(h.Orphan, seesAll && h.Process.Identity != nil)
		if h.Leak == LeakCertain && h.Process.Spared != "" { // the tree is a leak, but this member may be wanted
			h.Leak = LeakLikely
		}
	}
	return nil
}

// leakOf judges a process by its tree's finding. seen says that the exporter would have listed the process as an orphan.
func leakOf(f *Finding, seen bool) Leak {
	switch {
	case f == nil && seen, f != nil && f.Kind == orphan.Detached:
		return LeakNo
	case f == nil || f.Kind != orphan.Abandoned:
		return LeakUnknown
	case fact.OrZero(f.Certain):
		return LeakCertain
	default:
		return LeakLikely
	}
}
