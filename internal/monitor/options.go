package monitor

import (
	"cmp"
	"time"

	"github.com/go-kit/log"

	"github.com/proctreeexporter/proctree_exporter/internal/config"
	"github.com/proctreeexporter/proctree_exporter/internal/lineage"
	"github.com/proctreeexporter/proctree_exporter/internal/lineage/namedgroups"
	"github.com/proctreeexporter/proctree_exporter/internal/proc/defaults"
	"github.com/proctreeexporter/proctree_exporter/snapshot"
)

// The defaults of Options that package defaults does not have.
const (
	DefaultCgroupFS = "/sys/fs/cgroup"
	DefaultPodLogs  = "/var/log/pods"
	DefaultMaxNames = 20
)

// Options configure a Monitor.
type Options struct {
	Source     snapshot.Source
	ProcFS     string
	CgroupFS   string
	PodLogs    string
	Timeout    time.Duration
	MaxNames   int
	ConfigFile string
	StateFile  string
	Events     EventMode
	// Groups is nil if process_names is not to be used.
	Groups *namedgroups.Options
	// MoreGroups are items of process_names that come from the command line.
	MoreGroups []config.Group
	// Piles makes each census count the processes of each owner and program.
	Piles  bool
	Logger log.Logger
	// OnCensus, if set, is called with the Report of each census.
	OnCensus func(Report)
	// OnChanges, if set, is called with the changes that each census found, and the time of that census.
	OnChanges func(lineage.Changes, time.Time)
	// OnFailure, if set, is called each time that a caller gets an error instead of a census.
	OnFailure func(error)
	// AfterLoad, if set, is called after the BPF programs are loaded. It may drop the privileges that loading needs.
	// Before it does so, it may call keepBus, which connects to the system bus as the effective user and keeps the
	// connection for all later queries to systemd.
	AfterLoad func(keepBus func()) error
}

// EventMode selects the source of the process events that happen between censuses.
type EventMode string

// The modes. The zero EventMode is off.
const (
	EventsAuto EventMode = "auto" // the best source that works
	EventsOn   EventMode = "on"   // BPF, or fail
	EventsOff  EventMode = "off"
)

func (o *Options) setDefaults() {
	o.ProcFS = cmp.Or(o.ProcFS, defaults.ProcFS)
	o.CgroupFS = cmp.Or(o.CgroupFS, DefaultCgroupFS)
	o.PodLogs = cmp.Or(o.PodLogs, DefaultPodLogs)
	o.Timeout = cmp.Or(o.Timeout, defaults.Timeout)
	if o.Logger == nil {
		o.Logger = log.NewNopLogger()
	}
	if o.OnCensus == nil {
		o.OnCensus = func(Report) {}
	}
	if o.OnChanges == nil {
		o.OnChanges = func(lineage.Changes, time.Time) {}
	}
	if o.OnFailure == nil {
		o.OnFailure = func(error) {}
	}
}
