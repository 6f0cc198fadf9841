package lineage

import (
	"time"

	"github.com/proctreeexporter/proctree_exporter/snapshot"
)

// maxFactAge is the longest that details are trusted while their process shows no sign of change.
const maxFactAge = 5 * time.Minute

// facts are the details that were read of one process. Reading them costs more than its row does, so
// they are kept until the process may have changed them.
type facts struct {
	snapshot.Details
	asked   snapshot.Field
	expires time.Time
	// retry is the pause after a read that failed. It doubles, as a denial seldom goes away.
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

// expireFacts drops what a new row puts in doubt. An exec shows in the name or in the page faults.
func (p *pass) expireFacts(r *record, process *snapshot.Process) {
	if process.Name != r.name {
		r.matches.generation = 0
	}
	f := r.facts
	switch {
	case f == nil || f.asked == 0:
	case process.Name != r.name || process.PPID != r.ppid || !p.now.Before(f.expires),
		p.system == Linux && (process.Faults != r.faults || process.UserTime > r.cpu.user || process.SystemTime > r.cpu.system):
		r.dropFacts(f.asked)
	case p.system == MacOS: // nothing in its rows shows an exec that keeps the name
		r.dropFacts(f.asked &^ snapshot.FieldReparented)
	}
}

func (r *record) dropFacts(fields snapshot.Field) {
	if f := r.facts; f != nil && fields != 0 {
		f.asked &^= fields
		f.Known &^= fields
		r.matches.generation = 0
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
	// A young process is still being set up, by itself or by others. The pid spreads the rereads out.
	keep := min(now.Sub(process.StartTime), maxFactAge)
	if !d.Known.Has(want) {
		keep, f.retry = f.retry, min(2*f.retry+time.Second, maxFactAge)
	}
	if expires := now.Add(keep - keep*time.Duration(process.PID%61)/128); f.asked == 0 || expires.Before(f.expires) {
		f.expires = expires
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
