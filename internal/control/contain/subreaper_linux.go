package contain

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"
	"sync/atomic"

	"github.com/proctreeexporter/proctree_exporter/internal/control/descent"
	"github.com/proctreeexporter/proctree_exporter/internal/host/kernel"
	"github.com/proctreeexporter/proctree_exporter/internal/proc/fact"
	"github.com/proctreeexporter/proctree_exporter/internal/proc/outcome"
	"github.com/proctreeexporter/proctree_exporter/snapshot"
)

// subreaper is the enclosure of Linux. The kernel reparents each orphaned descendant to the guardian, so the
// descendants of the guardian are exactly the members.
type subreaper struct {
	procFS string
	// pid is the guardian's pid in procFS.
	pid int
	// hidePID is from the last census.
	hidePID atomic.Bool
}

func (s *subreaper) list(ctx context.Context, reader Reader) (Listing, error) {
	l, err := listDescendants(ctx, reader, s.procFS, s)
	if err != nil {
		return l, err
	}
	s.hidePID.Store(l.Census.HidePID)
	if len(l.Rows) == 0 && !l.Census.HidePID { // the guardian exits when it has no child
		l.Doubt, l.unsettled = outcome.UnlistedDescendant, true
	}
	return l, nil
}

func (s *subreaper) claim(p *snapshot.Process) fact.Answer {
	return fact.Of(s.pid != 0 && p.PPID == s.pid)
}

// owns returns false under hidepid, because a rule may protect a child that no census can list.
func (s *subreaper) owns(pid int) bool {
	status, _ := os.ReadFile(fmt.Sprintf("%s/%d/status", s.procFS, pid))
	has := func(key string, value int) bool {
		return slices.Equal(kernel.StatusValues(string(status), key), []string{strconv.Itoa(value)})
	}
	return !s.hidePID.Load() && has("PPid", s.pid) && has("Tgid", pid)
}

// listDescendants finds the processes that an enclosure claims, with their descendants. It also looks at the pids that
// are too new for the census.
func listDescendants(ctx context.Context, reader Reader, procFS string, e enclosure) (Listing, error) {
	lastPID := kernel.LastPID(procFS)
	census, err := reader.Census(ctx)
	if err != nil {
		return Listing{}, err
	}
	if census.Self == 0 {
		return Listing{}, fmt.Errorf("%s is the procfs of another pid namespace", procFS)
	}
	l := Listing{Census: census, Rows: descent.New(reader.Traits, reader).Update(ctx, census, e.claim)}
	if census.HidePID {
		l.Doubt = outcome.HiddenDescendants
		return l, nil
	}
	kernel.VisitNewPIDs(procFS, lastPID, func(pid int) {
		if _, listed := census.Index(pid); !listed && !l.unsettled && e.owns(pid) {
			l.Doubt, l.unsettled = outcome.UnlistedDescendant, true
		}
	})
	return l, nil
}
