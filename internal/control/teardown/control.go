// Package teardown ends processes and their descendants. It first asks them to exit, and then kills those that remain.
//
// A child that is created and orphaned between two censuses has no link to its tree. So each member first gets a mark
// that its children inherit. A member that cannot be marked is frozen instead, for as long as it takes to list its
// children and to signal the member.
package teardown

import (
	"context"
	"errors"

	"github.com/proctreeexporter/proctree_exporter/internal/control/descent"
	"github.com/proctreeexporter/proctree_exporter/internal/proc/fact"
	"github.com/proctreeexporter/proctree_exporter/internal/proc/outcome"
	"github.com/proctreeexporter/proctree_exporter/snapshot"
)

// Reader reads processes. *snapshot.Reader implements it.
type Reader interface {
	Census(ctx context.Context) (*snapshot.Census, error)
	descent.Prober
	outcome.Inspector
}

// action is something that is done to a process.
type action string

// The actions, with their signals on Unix.
const (
	ask    action = "ask"    // SIGTERM
	kill   action = "kill"   // SIGKILL
	freeze action = "freeze" // SIGSTOP
	thaw   action = "thaw"   // SIGCONT
)

// errGone says that nothing was done, because the process is proven to have ended.
var errGone = errors.New("it has ended")

// control acts on processes, with one implementation for each operating system. Each method that takes an identity
// checks the identity first. A method may return errGone, fs.ErrPermission or errors.ErrUnsupported.
type control interface {
	// Census also tells the control that a new round begins.
	Census(ctx context.Context) (*snapshot.Census, error)
	send(ctx context.Context, id snapshot.Identity, a action) error

	// mark gives a process a mark that its future descendants inherit.
	mark(ctx context.Context, id snapshot.Identity) error
	unmark(ctx context.Context, id snapshot.Identity)
	// marked is a descent.Claim.
	marked(p *snapshot.Process) fact.Answer
	// sweep kills each process that is too new for the last census, if the process is marked or owns returns true for
	// its pid. sweep returns how many processes it killed.
	sweep(owns func(pid int) bool) int

	// vital reports whether the system would halt if the process ended.
	vital(p *snapshot.Process) bool
	// hiddenParent returns the parent of a process that has no readable row, or 0.
	hiddenParent(pid int) int
	// caveat describes any guarantee that was weaker than usual for the actions so far, or is empty.
	caveat() string
	close()
}

// confirm returns nil only if the process is alive, which proves that its pid was not reused.
func confirm(ctx context.Context, prober descent.Prober, id snapshot.Identity) error {
	res, err := prober.Probe(ctx, id.PID, id)
	switch {
	case err != nil:
		return err
	case res.Verdict == snapshot.VerdictAlive:
		return nil
	case res.Verdict == snapshot.VerdictUnverifiable:
		return unverifiableError{res.Reason}
	default:
		return errGone
	}
}

// unverifiableError says that nothing was done, because the identity could not be checked.
type unverifiableError struct{ reason snapshot.Reason }

func (e unverifiableError) Error() string {
	return "its identity cannot be read: " + e.reason.String()
}
