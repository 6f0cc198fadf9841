package lineage

import (
	"fmt"
	"slices"
	"time"

	"github.com/proctreeexporter/proctree_exporter/snapshot"
)

// matches is what the trees' selectors made of one process.
type matches struct {
	// current says that neither the config nor the process has changed since.
	current bool
	sure    []*watch
	unsure  []*watch
}

// placeMembers ties each process to its watched trees, and decides who is a root.
func (p *pass) placeMembers() {
	if len(p.watches) == 0 {
		return
	}
	for _, w := range p.watches {
		w.doubt = ""
	}
	p.matchSelectors()
	named := p.readPidfiles()
	p.readGroups()

	for _, next := range p.Order {
		row, r := int(next), p.records[next]
		for i := range r.ties {
			r.ties[i].above, r.ties[i].underRoot = nil, false
		}
		if parent := p.Parent(row); parent != None && len(p.records[parent].ties) > 0 {
			r.inherit(p.records[parent], p.rows[parent].State != snapshot.Zombie, p.age(parent))
		}
		if len(r.ties)+len(r.matches.sure)+len(r.matches.unsure) > 0 || len(named) > 0 && named[row] != nil {
			p.place(row, r, named[row])
		}
	}
}

// matchSelectors matches the processes that are new, or may have changed.
func (p *pass) matchSelectors() {
	var rows []int
	for row, r := range p.records {
		if !r.matches.current && p.rows[row].Known.Has(snapshot.FieldTopology) {
			rows = append(rows, row)
		}
	}
	// A selector with no comm has every process read once. Most match nothing, and their details can
	// go at once, so that the host's command lines are never all in memory.
	for batch := range slices.Chunk(rows, 1024) {
		p.resolve(batch, p.matchTrees)
		for _, row := range batch {
			r := p.records[row]
			if f := r.known(); len(r.matches.sure)+len(r.matches.unsure) == 0 && selectorFields.Has(f.asked) && f.expires.IsZero() {
				r.facts = nil
			}
		}
	}
}

func (p *pass) matchTrees(row int) (missing snapshot.Field) {
	r := p.records[row]
	r.matches = matches{current: true, sure: r.matches.sure[:0], unsure: r.matches.unsure[:0]}
	for _, w := range p.watches {
		if w.Root == nil {
			continue
		}
		switch a, field := p.system.match(w.Root, r.name, r.known()); a {
		case yes:
			r.matches.sure = append(r.matches.sure, w)
		case maybe:
			r.matches.unsure = append(r.matches.unsure, w)
			missing |= field
		}
	}
	return missing
}

// readPidfiles returns, by row, the trees whose pidfile names that process.
func (p *pass) readPidfiles() map[int][]*watch {
	named := map[int][]*watch{}
	for _, w := range p.watches {
		if w.Pidfile == "" {
			continue
		}
		file, err := p.host.Pidfile(p.ctx, w.Pidfile)
		if w.rootErr = err; err != nil {
			continue
		}
		switch row, listed := p.Census.Index(file.PID); {
		case !listed: // hidden, or younger than the census, if it exists at all
			res, err := p.host.Probe(p.ctx, file.PID, snapshot.Identity{})
			if err != nil || res.Verdict == snapshot.VerdictUnverifiable || res.Verdict == snapshot.VerdictAlive && !file.Predates(res.StartTime) {
				w.doubt = fmt.Sprintf("pid %d is not in the census, and not proven gone", file.PID)
			}
		case p.rows[row].State == snapshot.Unverifiable:
			w.doubt = fmt.Sprintf("pid %d is unverifiable: %s", file.PID, p.rows[row].Reason)
		case !file.Predates(p.rows[row].StartTime) || slices.Contains(w.known, p.rows[row].Identity()):
			named[row] = append(named[row], w)
		}
	}
	return named
}

func (p *pass) readGroups() {
	lists := map[*watch][]int{}
	for _, w := range p.watches {
		switch {
		case w.Cgroup != "":
			lists[w], w.groupErr = p.host.Cgroup(w.Cgroup)
		case w.Job != "":
			lists[w], w.groupErr = p.host.Job(w.Job)
		}
	}
	if len(lists) == 0 {
		return
	}
	for row, r := range p.records {
		for i := range r.ties {
			// No group lists its zombies, so they stay what they were.
			if t := &r.ties[i]; t.groupRead() && p.rows[row].State != snapshot.Zombie {
				t.listed = false
			}
		}
	}
	for w, pids := range lists {
		for _, pid := range pids {
			if row, listed := p.Census.Index(pid); listed {
				p.records[row].tie(w).listed = true
			} else if p.Census.HidePID && !w.HasRoot() {
				w.doubt = "some members are hidden by hidepid"
			}
		}
	}
}

// place decides of which trees a process is a root. byFile holds those whose pidfile names it.
func (p *pass) place(row int, r *record, byFile []*watch) {
	process := &p.rows[row]
	if process.State == snapshot.Zombie || process.Activity == snapshot.ActivityExiting || r.ended {
		p.placeDying(process, r, slices.Concat(r.matches.sure, byFile))
		return
	}
	for _, w := range r.matches.unsure {
		if t := r.tieTo(w); t == nil || !t.named() && t.above == nil {
			w.doubt = fmt.Sprintf("pid %d may be a root, but could not be read", process.PID)
		}
	}
	if process.State == snapshot.Unverifiable {
		return
	}
	for _, w := range r.matches.sure {
		r.tie(w)
	}
	for _, w := range byFile {
		r.tie(w)
	}
	for i := range r.ties {
		switch t := &r.ties[i]; {
		case slices.Contains(r.matches.sure, t.watch) || slices.Contains(byFile, t.watch):
			t.shadowed = t.shadowed && !p.isHeir(process, r, t)
			t.name(0)
		case slices.Contains(r.matches.unsure, t.watch) || t.rootErr != nil: // nothing proves a change
		default:
			t.descendant = t.descendant || t.root && t.Pidfile != "" // a root that was replaced is left over
			t.unname()
		}
		p.trackWindow(process, &r.ties[i])
		if t := &r.ties[i]; t.groupRead() {
			t.descendant = false // the group says who belongs, and is remembered if it goes
		}
	}
	r.ties = slices.DeleteFunc(r.ties, func(t tie) bool { return !t.named() && !t.descendant && !t.listed && t.above == nil })
}

// isHeir reports whether a process that was under a root has taken its place: it is the main process
// of its unit now, or the root only started it, as a daemon's first process or a wrapper does.
func (p *pass) isHeir(process *snapshot.Process, r *record, t *tie) bool {
	if r.main || p.system != Linux || t.worker || !r.lost || r.livedLong() || r.parent == nil || r.parent.failed {
		return r.main
	}
	leftSession := process.Session != r.parentSession && process.Session != t.rootPID
	return leftSession || process.IgnoresHangup || process.Name != r.parent.name
}

// age is 0 for a row that could not be read.
func (p *pass) age(row int) time.Duration {
	if !p.rows[row].Known.Has(snapshot.FieldIdentity) {
		return 0
	}
	return p.now.Sub(p.rows[row].StartTime)
}

func (p *pass) trackWindow(process *snapshot.Process, t *tie) {
	if t.confirm(p.now.Sub(process.StartTime)); t.root && !t.counted && !p.eventful {
		p.Unconfirmed = append(p.Unconfirmed, Window{Root: process.Identity(), Ends: process.StartTime.Add(t.since + t.Confirm)})
	}
}

// placeDying keeps the ties of a process whose details are gone, and counts its end if it was a root.
func (p *pass) placeDying(process *snapshot.Process, r *record, named []*watch) {
	for _, w := range named {
		// One that is first seen now can be called early only if its window is open still. An event,
		// if there are any, has counted it already.
		if t := r.tie(w); !t.named() {
			t.name(0)
			t.counted = p.eventful || p.now.Sub(process.StartTime) >= w.Confirm
		}
	}
	if process.State != snapshot.Zombie {
		return
	}
	var status *snapshot.Exit
	if process.Known.Has(snapshot.FieldExit) {
		status = &process.Exit
	}
	for i := range r.ties {
		t := &r.ties[i]
		t.listed = t.listed || t.descendant
		if !p.eventful {
			t.rootEnded(status, 0)
		}
	}
}
