// Package lineage concludes from a series of censuses who descends from whom, which trees were
// orphaned, and how watched trees fare. It makes no system call: whatever else it needs to know, it
// asks of a [Host]. So its rules for every system are tested on any system.
package lineage

import (
	"context"
	"time"

	"github.com/proctreeexporter/proctree_exporter/internal/config"
	"github.com/proctreeexporter/proctree_exporter/internal/pidfile"
	"github.com/proctreeexporter/proctree_exporter/snapshot"
)

// System is the operating system whose censuses are tracked, as runtime.GOOS names it.
type System string

// The systems.
const (
	Linux   System = "linux"
	Windows System = "windows"
	MacOS   System = "darwin"
)

// Host answers the questions that a census raises. No method may block past its context.
type Host interface {
	Inspect(ctx context.Context, ids []snapshot.Identity, want snapshot.Field) []snapshot.Details
	Probe(ctx context.Context, pid int, expect snapshot.Identity) (snapshot.Result, error)
	Pidfile(ctx context.Context, path string) (pidfile.File, error)
	// Cgroup and Job list the pids in a group. The error wraps fs.ErrNotExist if there is none.
	Cgroup(path string) ([]int, error)
	Job(name string) ([]int, error)
	// Service returns at once what systemd last said of a service. Unless that was asked after the
	// given time, it is asked again in the background.
	Service(name string, after time.Time) Service
}

// Tracker holds what earlier censuses showed. It is not safe for concurrent use.
type Tracker struct {
	system   System
	host     Host
	maxNames int
	config   *config.Config
	watches  []*watch

	// records has one entry for each row of the last census; spare is the slice to use next.
	records, spare []*record
	// unlisted holds the records that no census has claimed yet: those of events and the state file.
	unlisted map[snapshot.Identity]*record
	// eventful says that exits are reported as events, so that censuses need not guess at them.
	eventful bool

	orphanCPU map[groupKey]time.Duration
}

// New returns a Tracker with no history and no config. Lists by name keep maxNames names.
func New(system System, host Host, maxNames int) *Tracker {
	return &Tracker{
		system: system, host: host, maxNames: maxNames,
		config: &config.Config{}, unlisted: map[snapshot.Identity]*record{},
	}
}

// pass is the work on one census.
type pass struct {
	*Tracker
	*View
	ctx      context.Context
	rows     []snapshot.Process
	now      time.Time
	nowNanos int64

	// parentless lists the live rows that history shows to have lost their parent.
	parentless []int
	// unmeasured says that some live row lacks its usage.
	unmeasured    bool
	residentNamed map[string]*resident
}

// Update takes the next census, which then belongs to the View.
func (t *Tracker) Update(ctx context.Context, c *snapshot.Census) *View {
	p := &pass{Tracker: t, View: &View{Census: c, Forest: newForest(c, t.system)}, ctx: ctx, rows: c.Processes, now: c.Time, nowNanos: c.Time.UnixNano()}
	p.claimRecords()
	p.trackHistory()
	roots := p.findOrphans()
	p.placeMembers()
	p.gatherOrphans(roots)
	if p.unmeasured {
		p.measure()
	}
	p.judgeTrees()
	p.groupByName()
	return p.View
}

// measure completes the usage of orphans and of the members of watched trees, where the census has none.
func (p *pass) measure() {
	var rows []int
	var ids []snapshot.Identity
	for row, r := range p.records {
		if process := &p.rows[row]; (r.inOrphan || len(r.ties) > 0) && process.State == snapshot.Alive && !process.Known.Has(snapshot.FieldCPU) {
			rows, ids = append(rows, row), append(ids, r.id)
		}
	}
	if len(ids) == 0 {
		return
	}
	for i, d := range p.host.Inspect(p.ctx, ids, snapshot.FieldUsage) {
		process := &p.rows[rows[i]]
		process.Usage = d.Usage
		process.Known |= d.Known & snapshot.FieldUsage
		p.records[rows[i]].trackCPU(process)
	}
}
