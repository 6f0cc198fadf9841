package lineage

import (
	"time"

	"github.com/proctreeexporter/proctree_exporter/snapshot"
)

// View is one census and all that was concluded from it. It never changes once it is returned. A
// process is named by its row: its position in Census.Processes.
type View struct {
	Census *snapshot.Census
	*Forest

	Orphans []Orphan // by the pid of the root
	Zombies []Zombie // by pid
	Trees   []Tree   // in the order of the config

	// The same facts by name, for metrics: the worst offenders, with the rest folded into Other.
	OrphanGroups  []OrphanGroup
	ZombieParents []ZombieParent
	WideParents   []WideParent

	// Unconfirmed lists the roots whose confirm window is still open. See [Tracker.Outlived].
	Unconfirmed []Window
}

// Evidence is how a process is known to have lost its parent.
type Evidence string

// The kinds of evidence.
const (
	Observed    Evidence = "observed"     // it was seen under a parent that is now gone
	Session     Evidence = "session"      // its session is not its own, nor any ancestor's
	Unit        Evidence = "unit"         // systemd holds it, and did not start it
	StaleParent Evidence = "stale_parent" // its parent pid is gone, or belongs to a younger process
	Reparented  Evidence = "reparented"   // launchd holds it, and did not start it
)

// Kind is whether an orphan meant to stay.
type Kind string

// The kinds.
const (
	Abandoned        Kind = "abandoned"
	Detached         Kind = "detached"
	KindUnverifiable Kind = "unverifiable"
)

// Kinds lists every Kind, the worst first.
var Kinds = []Kind{Abandoned, KindUnverifiable, Detached}

// Orphan is an orphaned tree.
type Orphan struct {
	Root     int
	Members  []int // the live ones, each after its parent; the first is Root
	Evidence Evidence
	Kind     Kind
	// FormerParent is zero if not even its pid is known.
	FormerParent Relative
	reason       string // for the kind
}

// Why gives the evidence and the reason for the kind, in words for an operator.
func (o *Orphan) Why() string { return evidenceInWords[o.Evidence] + ", and " + o.reason }

// Relative is what is remembered of a process that may be gone. Any part but the pid may be unknown.
type Relative struct {
	PID      int               `json:"pid"`
	Name     string            `json:"name,omitempty"`
	Identity snapshot.Identity `json:"identity,omitzero"`
}

// Zombie is a process that waits to be reaped.
type Zombie struct {
	Row   int
	Since time.Time // when it was first seen as a zombie
}

// Verdict is the health of a watched tree.
type Verdict string

// The verdicts.
const (
	Alive        Verdict = "alive"
	Orphaned     Verdict = "orphaned"
	Gone         Verdict = "gone"
	Unverifiable Verdict = "unverifiable"
)

// Verdicts lists every Verdict.
var Verdicts = []Verdict{Alive, Orphaned, Gone, Unverifiable}

// Tree is a watched tree.
type Tree struct {
	Name    string
	Verdict Verdict
	// Problem says what could not be read, if anything.
	Problem string
	Roots   []int     // the live ones
	Started time.Time // of the oldest of them; if the tree has only a group, of its oldest member

	// Counted is false if the membership is unknown. Members and the figures below then mean nothing.
	Counted bool
	Members []int
	Counts  snapshot.Counts
	Orphans int // live members that are cut off from every root
	// Threads and ResidentBytes are those of the live members, where Known has them.
	Threads       int
	ResidentBytes uint64
	Known         snapshot.Field

	Totals
}

// Totals are the counters of a watched tree.
type Totals struct {
	UserTime, SystemTime time.Duration
	Starts               uint64
	EarlyExits           [len(Results)]uint64
}

// Results names the ways in which a root can end early, in the order of Totals.EarlyExits.
var Results = [...]string{exitOK: "ok", exitFailed: "failed", exitSignaled: "signaled", exitUnknown: "unknown"}

const (
	exitOK = iota
	exitFailed
	exitSignaled
	exitUnknown
)

// Window is the confirm window of one root.
type Window struct {
	Root snapshot.Identity
	Ends time.Time
}
