package lineage

import (
	"slices"
	"time"

	"github.com/proctreeexporter/proctree_exporter/internal/config"
	"github.com/proctreeexporter/proctree_exporter/snapshot"
)

// watch is the history of one watched tree.
type watch struct {
	config.Tree
	key      string
	position int // in Tracker.watches, or None once the config has dropped it
	totals   Totals
	// known holds who last made the tree alive. Their end can prove it gone when nothing else can.
	known []snapshot.Identity

	// What this census could not find out:
	doubt    string // whether some process is a root
	rootErr  error  // the pidfile
	groupErr error  // the cgroup or job
}

// tie binds a process to a watched tree.
type tie struct {
	*watch
	// What the selector or the pidfile picks is a root unless it is shadowed, which is to have been
	// picked while under another such process. That stays so when the other ends: a worker does not
	// become the server by outliving it.
	shadowed, root bool
	// worker says that it was seen under a root that was no longer starting up, so it is not the
	// daemon that the root forked in order to exit. rootPID is that of the root above it.
	worker  bool
	rootPID int
	// descendant says that it is, or once was, under a root or a member.
	descendant bool
	// listed says that it was in the cgroup or job when that was last read.
	listed bool
	// above is its nearest named ancestor, and underRoot says that a live root is among its ancestors.
	above     *record
	underRoot bool

	// since is the age of the process when it became a root, and counted says that it has been put
	// down as a start or an early exit.
	since   time.Duration
	counted bool
}

// groupRead reports whether this census has the kernel's word on who belongs.
func (w *watch) groupRead() bool { return w.HasGroup() && w.groupErr == nil }

// named reports whether the selector or the pidfile picks the process.
func (t tie) named() bool { return t.root || t.shadowed }

func (t tie) isMember() bool {
	if t.groupRead() {
		return t.listed
	}
	return t.listed || t.descendant || t.root
}

// tieTo returns the record's tie to a tree, or nil.
func (r *record) tieTo(w *watch) *tie {
	for i := range r.ties {
		if r.ties[i].watch == w {
			return &r.ties[i]
		}
	}
	return nil
}

// tie returns the record's tie to a tree, which it makes if need be.
func (r *record) tie(w *watch) *tie {
	if t := r.tieTo(w); t != nil {
		return t
	}
	r.ties = append(r.ties, tie{watch: w})
	return &r.ties[len(r.ties)-1]
}

// inherit ties a child to every tree of its parent. parentAge is 0 if no census shows them together.
func (r *record) inherit(parent *record, parentAlive bool, parentAge time.Duration) {
	for i := range parent.ties {
		from := &parent.ties[i]
		t := r.tie(from.watch)
		t.descendant = t.descendant || from.isMember() || from.root
		t.above, t.underRoot = from.above, from.underRoot || from.root && parentAlive
		t.worker, t.rootPID = t.worker || from.worker, from.rootPID
		if from.root {
			t.worker, t.rootPID = t.worker || parentAge > settled, parent.id.PID
		}
		if from.named() && parentAlive {
			t.above = parent
		}
	}
}

// name records that the selector or pidfile picks the process. age is when it did, if known.
func (t *tie) name(age time.Duration) {
	switch {
	case t.Root != nil && t.underNamed():
		t.shadowed, t.root = true, false
	case !t.shadowed && !t.root:
		t.root, t.worker, t.since = true, false, age
	}
}

func (t *tie) underNamed() bool { return t.above != nil && !t.above.ended }

// unname records that the process is not picked, or no longer is.
func (t *tie) unname() { t.shadowed, t.root = false, false }

// confirm counts a start, once, if the root has reached an age past its window.
func (t *tie) confirm(age time.Duration) {
	if t.root && !t.counted && age-t.since >= t.Confirm {
		t.counted = true
		t.totals.Starts++
	}
}

// rootEnded counts an early exit, unless the root is known to have outlived its window. age is 0 if
// the moment of the exit is not known.
func (t *tie) rootEnded(status *snapshot.Exit, age time.Duration) {
	if t.confirm(age); !t.root || t.counted {
		return
	}
	t.counted = true
	switch {
	case status == nil:
		t.totals.EarlyExits[exitUnknown]++
	case status.Signal != 0:
		t.totals.EarlyExits[exitSignaled]++
	case status.Code != 0:
		t.totals.EarlyExits[exitFailed]++
	default:
		t.totals.EarlyExits[exitOK]++
	}
}

// Outlived says that a root was found alive at the end of its window. Otherwise one that ended
// between then and the next census would be taken for an early exit.
func (t *Tracker) Outlived(root snapshot.Identity, age time.Duration) {
	if r := t.find(root); r != nil {
		for i := range r.ties {
			r.ties[i].confirm(age)
		}
	}
}

// Configure takes a new config. Trees that watch what they did before keep their history and counters.
func (t *Tracker) Configure(c *config.Config) {
	old := t.watches
	for _, w := range old {
		w.position = None
	}
	t.config, t.watches = c, nil
	for i, tree := range c.Trees {
		w := &watch{key: tree.Key()}
		if at := slices.IndexFunc(old, func(o *watch) bool { return o.key == w.key }); at >= 0 {
			w = old[at]
		}
		w.Tree, w.position = tree, i
		t.watches = append(t.watches, w)
	}

	untie := func(r *record) {
		r.ties, r.matches = slices.DeleteFunc(r.ties, func(t tie) bool { return t.position == None }), matches{}
	}
	for _, r := range t.records {
		untie(r)
	}
	for _, r := range t.unlisted {
		untie(r)
	}
}
