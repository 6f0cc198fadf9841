package lineage

import (
	"slices"
	"time"

	"github.com/proctreeexporter/proctree_exporter/snapshot"
)

// Memory is what a restarted Tracker could not work out again. It holds nothing that changes with
// the mere passing of time. Its JSON is the state file's, which every later release must read.
type Memory struct {
	Processes []Remembered `json:"processes,omitempty"`
	// Known holds, by the key of a watched tree, who last made it alive.
	Known map[string][]snapshot.Identity `json:"known,omitempty"`
}

// Remembered is the history of one process.
type Remembered struct {
	Identity snapshot.Identity `json:"identity"`
	Parent   *Relative         `json:"parent,omitempty"`
	// Lost is set once the parent is gone.
	Lost          *Loss           `json:"lost,omitempty"`
	Evidence      Evidence        `json:"evidence,omitempty"`
	ZombieSinceMS int64           `json:"zombie_since_ms,omitempty"`
	Trees         []RememberedTie `json:"trees,omitempty"`
}

// Loss says between which ages a process lost its parent, and which session that was in.
type Loss struct {
	AfterMS  int64 `json:"after_ms"`
	BeforeMS int64 `json:"before_ms"`
	Session  int   `json:"session"`
}

// RememberedTie is a process's place in a watched tree.
type RememberedTie struct {
	Key        string `json:"key"`
	Root       bool   `json:"root,omitempty"`
	Shadowed   bool   `json:"shadowed,omitempty"`
	Descendant bool   `json:"descendant,omitempty"`
	Listed     bool   `json:"listed,omitempty"`
	Counted    bool   `json:"counted,omitempty"`
}

// Memory returns what is worth keeping of the last census.
func (t *Tracker) Memory() Memory {
	var m Memory
	for _, r := range t.records {
		// If a session leader loses its parent while the exporter is down, nothing else would show it.
		leader := t.system == Linux && r.session == r.id.PID && r.parentPID > 1
		if !r.lost && !leader && r.evidence == "" && r.zombieSince.IsZero() && len(r.ties) == 0 {
			continue
		}
		entry := Remembered{Identity: r.id, Evidence: r.evidence}
		if r.parentPID != 0 {
			entry.Parent = new(r.relative())
		}
		if r.lost {
			entry.Lost = &Loss{AfterMS: r.underUntil.Milliseconds(), BeforeMS: r.goneBy.Milliseconds(), Session: r.parentSession}
		}
		if !r.zombieSince.IsZero() {
			entry.ZombieSinceMS = r.zombieSince.UnixMilli()
		}
		for _, tie := range r.ties {
			entry.Trees = append(entry.Trees, RememberedTie{tie.key, tie.root, tie.shadowed, tie.descendant, tie.listed, tie.counted})
		}
		m.Processes = append(m.Processes, entry)
	}
	for _, w := range t.watches {
		if m.Known == nil {
			m.Known = map[string][]snapshot.Identity{}
		}
		m.Known[w.key] = w.known
	}
	return m
}

// Recall takes up a Memory from the same boot. Call it after Configure, and before the first Update.
func (t *Tracker) Recall(m Memory) {
	for _, w := range t.watches {
		w.known = m.Known[w.key]
	}
	for _, entry := range m.Processes {
		r := &record{id: entry.Identity, baseline: true}
		if evidenceInWords[entry.Evidence] != "" {
			r.evidence = entry.Evidence
		}
		if parent := entry.Parent; parent != nil {
			r.parentPID, r.parent = parent.PID, &record{id: parent.Identity, name: parent.Name}
		}
		if loss := entry.Lost; loss != nil {
			r.lost, r.parentSession = true, loss.Session
			r.underUntil, r.goneBy = time.Duration(loss.AfterMS)*time.Millisecond, time.Duration(loss.BeforeMS)*time.Millisecond
		}
		if entry.ZombieSinceMS != 0 {
			r.zombieSince = time.UnixMilli(entry.ZombieSinceMS)
		}
		for _, old := range entry.Trees {
			if at := slices.IndexFunc(t.watches, func(w *watch) bool { return w.key == old.Key }); at >= 0 {
				r.ties = append(r.ties, tie{
					watch: t.watches[at], root: old.Root, shadowed: old.Shadowed,
					worker: !old.Root, descendant: old.Descendant, listed: old.Listed, counted: old.Counted,
				})
			}
		}
		t.unlisted[r.id] = r
	}
}
