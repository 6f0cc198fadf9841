// Package report holds the documents that the commands and the API answer with, and the formats in
// which they are written. Every format is made from a document, so a census that came over HTTP reads
// the same as a local one. It reads nothing from the system.
package report

import (
	"time"

	"github.com/proctreeexporter/proctree_exporter/internal/lineage/orphan"
	"github.com/proctreeexporter/proctree_exporter/internal/lineage/owner"
	"github.com/proctreeexporter/proctree_exporter/internal/lineage/watch"
	"github.com/proctreeexporter/proctree_exporter/snapshot"
)

// Census is the document of one census. In it and its parts, nil is "not known".
type Census struct {
	Origin
	Time time.Time `json:"time"`
	// Restricted lists the reasons why some processes are missing from the list.
	Restricted []Restriction `json:"restricted"`
	// Counts and Trees cover the whole census, even if the query selects only some processes.
	Counts Counts `json:"counts"`
	Trees  []Tree `json:"trees"`
	// Piles also covers the whole census. Only an exporter counts them, so a local census has nil.
	Piles []Pile `json:"piles,omitzero"`
	// UnlistedZombies is the part of Counts.Zombie that has no row. See ZombieLimit.
	UnlistedZombies int `json:"unlisted_zombies,omitempty"`
	// Cmdlines says that command lines and executables were asked for.
	Cmdlines bool `json:"cmdlines"`
	// HasResources says that the Resources of each process were asked for.
	HasResources bool `json:"resources,omitempty"`
	// Processes lists each process directly before its descendants.
	Processes []Process `json:"processes"`
}

// Restriction is a reason why a census does not cover the whole host.
type Restriction string

// The restrictions, as the census_restricted metric names them.
const (
	HidePID      Restriction = "hidepid"
	PIDNamespace Restriction = "pid_namespace"
	ZombieLimit  Restriction = "zombie_limit"
)

// Warning says what the restriction means to whoever reads the census.
func (r Restriction) Warning() string {
	why := Printable(string(r))
	switch r {
	case HidePID:
		why = "hidepid hides the processes of other users"
	case PIDNamespace:
		why = "only this pid namespace is listed"
	case ZombieLimit:
		why = "only the oldest zombies are listed, and there may be more than were counted"
	}
	return "restricted view: " + why
}

// Counts is the number of processes in each state.
type Counts struct {
	Alive        int `json:"alive"`
	Zombie       int `json:"zombie"`
	Omitted      int `json:"omitted"`
	Unverifiable int `json:"unverifiable"`
}

// Process is one row.
type Process struct {
	PID      int        `json:"pid"`
	PPID     *int       `json:"ppid"`
	Name     *string    `json:"name"`
	State    string     `json:"state"`
	Activity string     `json:"activity,omitempty"`
	Reason   string     `json:"reason,omitempty"`
	Identity *string    `json:"identity"`
	Started  *time.Time `json:"start_time"`
	// Depth counts the ancestors that are in the same list. Unlike PPID, it is never stale.
	Depth  int  `json:"depth"`
	Kernel bool `json:"kernel,omitempty"`

	ResidentBytes *uint64  `json:"resident_bytes"`
	Threads       *int     `json:"threads"`
	UserSeconds   *float64 `json:"cpu_user_seconds"`
	SystemSeconds *float64 `json:"cpu_system_seconds"`
	Session       *int     `json:"session"`
	Cmdline       *string  `json:"cmdline,omitempty"`
	// CmdlineCut says that Cmdline is only the start of a longer one.
	CmdlineCut bool       `json:"cmdline_cut,omitempty"`
	Executable *string    `json:"executable,omitempty"`
	Resources  *Resources `json:"resources,omitempty"`

	// Program is the name, or an interpreter and the file name of its script.
	Program *string     `json:"program"`
	Owner   owner.Owner `json:"owner"`
	User    *string     `json:"user"`
	// StuckSince is set if the process has been blocked, stopped or exiting since an earlier census, without having run.
	StuckSince time.Time `json:"stuck_since,omitzero"`

	// Only for a zombie, which exited between LastAlive and ZombieSince:
	ParentName *string `json:"parent_name,omitempty"`
	// ParentProgram is set if the parent is an interpreter.
	ParentProgram *string   `json:"parent_program,omitempty"`
	LastAlive     time.Time `json:"last_alive,omitzero"`
	ZombieSince   time.Time `json:"zombie_since,omitzero"`
	Exit
	// Holders are the processes that are known to hold the zombie open, on Windows.
	Holders []Holder `json:"holders,omitempty"`

	// OrphanRoot is the pid of the root of the orphaned tree that contains the process. Orphan is set only on that root.
	OrphanRoot int      `json:"orphan_root,omitempty"`
	Orphan     *Finding `json:"orphan,omitempty"`
	// Spared is set for a member of an abandoned tree that must keep running when the tree is ended. It gives the reason.
	Spared string `json:"spared,omitempty"`
}

func (p *Process) is(state snapshot.State) bool { return p.State == state.String() }

// Holder is a live process that has a handle on a zombie, or on one of its threads.
type Holder struct {
	Relative
	Owner owner.Owner `json:"owner"`
}

// Exit is how a process ended. At most one of the two fields is set.
type Exit struct {
	Code   *uint32 `json:"exit_code,omitempty"`
	Signal int32   `json:"signal,omitempty"`
}

// ExitOf converts an exit status.
func ExitOf(e snapshot.Exit) Exit { return Exit{Code: Known(e.Code, e.Signal == 0), Signal: e.Signal} }

// Finding is why a process is an orphan.
type Finding struct {
	Kind         orphan.Kind     `json:"kind"`
	Evidence     orphan.Evidence `json:"evidence"`
	Why          string          `json:"why"`
	FormerParent *Relative       `json:"former_parent,omitempty"`
	Owner        owner.Owner     `json:"owner"`
	// Ancestors lists the known former ancestors of the orphan, nearest first.
	Ancestors []Relative `json:"ancestors"`

	// CPUSeconds is the CPU time of the live members, and CPUCores is how many cores they keep busy now.
	CPUSeconds *float64 `json:"cpu_seconds,omitempty"`
	CPUCores   *float64 `json:"cpu_cores,omitempty"`
	Holds      *Holds   `json:"holds,omitempty"`

	// Only for an abandoned tree. Doubt says why Certain is false.
	Certain *bool       `json:"certain,omitempty"`
	Doubt   string      `json:"doubt,omitempty"`
	Since   time.Time   `json:"abandoned_since,omitzero"`
	Harm    orphan.Harm `json:"harm,omitempty"`
}

// Tree is a watched tree.
type Tree struct {
	Name    string        `json:"name"`
	Verdict watch.Verdict `json:"verdict"`
	Problem string        `json:"problem,omitempty"`
	Roots   []int         `json:"roots"`
	// Members is absent, not empty, when the membership is unknown.
	Members       []int             `json:"members,omitzero"`
	Started       *time.Time        `json:"start_time"`
	ResidentBytes *uint64           `json:"resident_bytes"`
	Starts        uint64            `json:"starts"`
	EarlyExits    map[string]uint64 `json:"early_exits"`
	Exits         map[string]uint64 `json:"exits"`
	// AllExits says that the three counts above also include roots that started and ended between two censuses.
	AllExits bool `json:"all_exits"`
}

// Known returns a pointer to value if ok is true, and otherwise nil, which in a document means "not known".
func Known[T any](value T, ok bool) *T {
	if !ok {
		return nil
	}
	return new(value)
}
