// Package events reports the forks, execs and exits that happen between two censuses.
package events

import (
	"time"

	"github.com/proctreeexporter/proctree_exporter/snapshot"
)

// Kind is what happened.
type Kind uint8

// The kinds of event. They are about processes: a thread's start or end is none.
const (
	Fork Kind = iota + 1
	Exec
	Exit
)

// Event is one step in the life of a process. Its identities are the ones that a census gives.
type Event struct {
	Kind    Kind
	Process snapshot.Identity
	// Age is how long the process had existed when this happened.
	Age time.Duration
	// Time is when it happened.
	Time time.Time
	// Name is the name of the process after the event.
	Name string

	// Parent is, for a Fork, the parent that the new process was given. It is zero if that is outside
	// the pid namespace.
	Parent snapshot.Identity

	// Details holds, for an Exec, the user, the path that was executed, and the command line if it was
	// short enough to be kept whole.
	Details snapshot.Details

	// Status is, for an Exit, how the process ended.
	Status snapshot.Exit
}
