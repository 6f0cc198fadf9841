package lineage

import (
	"time"

	"github.com/proctreeexporter/proctree_exporter/snapshot"
)

// recheckAfter is the longest before a read is repeated whose answer can change unseen.
const recheckAfter = 5 * time.Minute

// facts are the details that were read of one process. Reading them costs more than its row does, so
// they are kept until the process may have changed them.
type facts struct {
	snapshot.Details
	asked snapshot.Field
	// expires is when they are dropped even if the row shows no change; never if zero.
	expires time.Time
	// retry is the pause after a read that gave nothing. It doubles each time.
	retry time.Duration
}

var noFacts facts

// known returns what was read of the process, which the caller must not change.
func (r *record) known() *facts {
	if r.facts == nil {
		return &noFacts
	}
	return r.facts
}

// selectorFields are the details that selectors look at.
const selectorFields = snapshot.FieldCommandLine | snapshot.FieldExecutable | snapshot.FieldUser

// expireFacts drops what a new row puts in doubt. An exec shows in the name or in the page faults.
func (p *pass) expireFacts(r *record, process *snapshot.Process) {
	switch {
	case process.Name != r.name || process.PPID != r.ppid,
		p.system == Linux && (process.Faults != r.faults || process.UserTime > r.cpu.user || process.SystemTime > r.cpu.system),
		r.facts != nil && !r.facts.expires.IsZero() && !p.now.Before(r.facts.expires):
		r.dropFacts(^snapshot.Field(0))
	case p.system == MacOS: // nothing in its rows shows an exec that keeps the name
		r.dropFacts(selectorFields)
	}
}

// dropFacts forgets some details, and what the selectors made of the process.
func (r *record) dropFacts(fields snapshot.Field) {
	r.matches.current = false
	if f := r.facts; f != nil {
		f.asked &^= fields
		f.Known &^= fields
		if f.asked == 0 {
			f.expires = time.Time{}
		}
	}
}

// fetch reads, in one batch, the wanted details of those rows that do not have them yet.
func (p *pass) fetch(rows []int, want snapshot.Field) {
	var lacking []int
	var ids []snapshot.Identity
	for _, row := range rows {
		if r := p.records[row]; !r.known().asked.Has(want) {
			lacking, ids = append(lacking, row), append(ids, r.id)
		}
	}
	if len(ids) == 0 {
		return
	}
	for i, d := range p.host.Inspect(p.ctx, ids, want) {
		r := p.records[lacking[i]]
		if r.facts == nil {
			r.facts = &facts{}
		}
		r.facts.add(&d, want, p.now, &p.rows[lacking[i]])
	}
}

func (f *facts) add(d *snapshot.Details, want snapshot.Field, now time.Time, process *snapshot.Process) {
	switch {
	case d.Known == 0:
		f.expires, f.retry = earlier(f.expires, now.Add(f.retry)), min(2*f.retry+time.Second, recheckAfter)
	case now.Sub(process.StartTime) < settled: // it is still being set up, by itself or by others
		f.expires = now
	case want.Has(snapshot.FieldCgroup): // the one thing that changes without the process running
		f.expires = earlier(f.expires, now.Add(recheckAfter))
	}

	f.asked |= want
	f.Known = f.Known&^want | d.Known&want
	f.Gone = d.Gone
	if want.Has(snapshot.FieldCommandLine) {
		f.Args, f.CommandLine = d.Args, d.CommandLine
	}
	if want.Has(snapshot.FieldExecutable) {
		f.Executable = d.Executable
	}
	if want.Has(snapshot.FieldUser) {
		f.User = d.User
	}
	if want.Has(snapshot.FieldCgroup) {
		f.Cgroup = d.Cgroup
	}
	if want.Has(snapshot.FieldStreams) {
		f.Stdout, f.Stderr = d.Stdout, d.Stderr
	}
	if want.Has(snapshot.FieldNamespaceInit) {
		f.NamespaceInit = d.NamespaceInit
	}
	if want.Has(snapshot.FieldReparented) {
		f.Reparented = d.Reparented
	}
}
