package lineage

import (
	"cmp"
	"slices"
	"time"

	"github.com/proctreeexporter/proctree_exporter/snapshot"
)

// settled is how long a process must have lived under its parent not to be a daemon on its way out.
const settled = 2 * time.Second

// record is what is remembered of one identity, for as long as it exists.
type record struct {
	id      snapshot.Identity
	name    string
	session int
	ppid    int
	faults  uint64

	// cpu is what it had used at the last census, and spent is how much of that was new.
	cpu, spent cpuTime
	// baseline says that its CPU time so far was counted before a restart.
	baseline bool

	origin
	facts   *facts
	matches matches
	ties    []tie

	// evidence is set while it is the root of an orphaned tree, and inOrphan while it is in one.
	evidence Evidence
	inOrphan bool
	// main says that it is the main process of a unit, and ignored is whether an ignore rule picks it.
	main    bool
	ignored answer

	zombieSince time.Time
	ended       bool
	// endedAt and failed, which is any end but exit 0, are known from an event only.
	endedAt time.Time
	failed  bool
	// overdue marks a record that one census has already failed to list.
	overdue bool
}

type cpuTime struct{ user, system time.Duration }

// origin is the first parent that a process was seen under.
type origin struct {
	// parentPID is 0 until one was seen. parent is nil if that process was not itself listed.
	parentPID     int
	parent        *record
	parentSession int
	// witnessed says that a fork event named the parent, so it is known to be the creator.
	witnessed bool
	// lastUnder is when a census last showed it there, in Unix nanoseconds, or 0.
	lastUnder int64
	// lost says that the parent is gone. The process was then between these two ages.
	lost               bool
	underUntil, goneBy time.Duration
}

func (o *origin) livedLong() bool { return o.lost && o.underUntil > settled }

func (o *origin) relative() Relative {
	if o.parent == nil {
		return Relative{PID: o.parentPID}
	}
	rel := Relative{PID: o.parentPID, Name: o.parent.name}
	if o.parent.id.Start != 0 {
		rel.Identity = o.parent.id
	}
	return rel
}

// claimRecords pairs each row with its record, in one pass over two lists that are sorted by pid.
func (p *pass) claimRecords() {
	old := p.records
	records := slices.Grow(p.spare[:0], len(p.rows))
	for row := range p.rows {
		process := &p.rows[row]
		id := snapshot.Identity{PID: process.PID, Start: process.Start}
		var r *record
		for ; len(old) > 0 && old[0].id.PID <= id.PID; old = old[1:] {
			// A row that could not be read proves no change, so the pid keeps its history for now.
			if old[0].id == id || old[0].id.PID == id.PID && !process.Known.Has(snapshot.FieldIdentity) {
				r = old[0]
			} else {
				p.unlisted[old[0].id] = old[0]
			}
		}
		if r == nil {
			r = cmp.Or(p.unlisted[id], &record{id: id})
			r.overdue = false
			delete(p.unlisted, id)
		}
		records = append(records, r)
	}
	for _, r := range old {
		p.unlisted[r.id] = r
	}
	clear(p.records)
	p.records, p.spare = records, p.records
	p.forgetEnded()
}

// forgetEnded drops the records that this census did not claim.
func (p *pass) forgetEnded() {
	for id, r := range p.unlisted {
		if row, listed := p.Census.Index(id.PID); listed && !p.rows[row].Known.Has(snapshot.FieldIdentity) {
			continue
		}
		if p.eventful && !r.ended && !r.overdue {
			r.overdue = true // it ended during this census, and the events that say how are still to come
			continue
		}
		if p.eventful {
			r.ties = nil // its exit was counted, or its event was lost, which proves no early one
		}
		r.end(nil, 0)
		delete(p.unlisted, id)
	}
	if len(p.unlisted) == 0 {
		p.unlisted = map[snapshot.Identity]*record{} // a map never gives back the memory of a storm
	}
}

// end notes that the process is over. Its children may keep the record, so it lets go of all others.
func (r *record) end(status *snapshot.Exit, age time.Duration) {
	for i := range r.ties {
		r.ties[i].rootEnded(status, age)
	}
	r.ended, r.parent, r.ties, r.facts = true, nil, nil, nil
}

// find returns the record of an identity, or nil.
func (t *Tracker) find(id snapshot.Identity) *record {
	if r := t.unlisted[id]; r != nil {
		return r
	}
	i, found := slices.BinarySearchFunc(t.records, id.PID, func(r *record, pid int) int { return r.id.PID - pid })
	if found && t.records[i].id == id {
		return t.records[i]
	}
	return nil
}

// trackHistory is the one pass that touches every record. It notes for the later ones where to look.
func (p *pass) trackHistory() {
	for row, r := range p.records {
		process := &p.rows[row]
		r.spent, r.main, r.inOrphan = cpuTime{}, false, false
		if !process.Known.Has(snapshot.FieldTopology) {
			continue
		}
		p.expireFacts(r, process)
		r.name, r.ppid, r.session, r.faults = process.Name, process.PPID, process.Session, process.Faults
		r.trackCPU(process)
		switch process.State {
		case snapshot.Alive:
			if p.trackParent(row, r); r.lost || r.evidence != "" {
				p.parentless = append(p.parentless, row)
			}
			p.unmeasured = p.unmeasured || !process.Known.Has(snapshot.FieldCPU)
		case snapshot.Zombie:
			r.evidence = ""
			if r.zombieSince.IsZero() {
				r.zombieSince = p.now
			}
			p.Zombies = append(p.Zombies, Zombie{Row: row, Since: r.zombieSince})
		}
	}
}

func (r *record) trackCPU(process *snapshot.Process) {
	if !process.Known.Has(snapshot.FieldCPU) {
		return
	}
	now := cpuTime{max(r.cpu.user, process.UserTime), max(r.cpu.system, process.SystemTime)}
	if !r.baseline {
		r.spent = cpuTime{now.user - r.cpu.user, now.system - r.cpu.system}
	}
	r.cpu, r.baseline = now, false
}

// trackParent notes the first parent of a live process, and later the loss of it.
func (p *pass) trackParent(row int, r *record) {
	if r.lost {
		return
	}
	process, parent := &p.rows[row], p.Parent(row)
	// Unix hands an orphan to a new parent. Windows keeps the pid of the old one.
	under := p.system != Windows || parent != None && p.rows[parent].State != snapshot.Zombie
	if r.parentPID == 0 && under {
		r.parentPID = process.PPID
	}

	switch {
	case r.parentPID == 0:
	case under && process.PPID == r.parentPID:
		if parent != None {
			r.parent, r.parentSession = p.records[parent], p.rows[parent].Session
		}
		if r.evidence == "" { // or this is only the process that adopted it
			r.lastUnder = p.nowNanos
		}
	case !p.running(r.parent): // it can seem to be, as rows are read one by one, and under a debugger
		r.lost, r.goneBy = true, p.now.Sub(process.StartTime)
		r.underUntil = max(0, time.Unix(0, r.lastUnder).Sub(process.StartTime))
		if r.parent != nil && !r.parent.endedAt.IsZero() {
			r.goneBy = r.parent.endedAt.Sub(process.StartTime)
			r.underUntil = r.goneBy
		}
	}
}

// running reports whether this census shows the process alive, and not on its way out.
func (p *pass) running(r *record) bool {
	if r == nil {
		return false
	}
	row, listed := p.Census.Index(r.id.PID)
	return listed && p.rows[row].Identity() == r.id && p.rows[row].State == snapshot.Alive && p.rows[row].Activity != snapshot.ActivityExiting
}
