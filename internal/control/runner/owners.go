package runner

import (
	"context"
	"os"

	"github.com/proctreeexporter/proctree_exporter/internal/host/names"
	"github.com/proctreeexporter/proctree_exporter/internal/lineage/owner"
	"github.com/proctreeexporter/proctree_exporter/internal/proc/forest"
	"github.com/proctreeexporter/proctree_exporter/snapshot"
)

// owners names the owners of descendants, for selectors.
type owners struct {
	*names.Directory
	// service is the Windows service that this program runs under, and so its descendants too, or "".
	service         string
	servicesUnknown bool
}

func openOwners(ctx context.Context, podLogs string, f *findings) *owners {
	o := &owners{Directory: names.New(ctx, podLogs)}
	if !f.traits.Services {
		return o
	}
	byPID, asOf := o.Services(ctx)
	o.servicesUnknown = asOf.IsZero()
	for row, listed := f.Census.Index(os.Getpid()); listed && row != forest.None && o.service == ""; row = f.forest.Parent(row) {
		o.service = byPID[f.Census.Processes[row].PID]
	}
	return o
}

func (o *owners) namesOf(ctx context.Context, d *snapshot.Details) (list []string, final bool) {
	if o.service != "" {
		return []string{o.service}, true
	}
	found, final := owner.FromDetails(ctx, o, d)
	return []string{found.Name}, final && !o.servicesUnknown
}
