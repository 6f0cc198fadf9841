//go:build unix

package contain

import (
	"syscall"

	"github.com/proctreeexporter/proctree_exporter/snapshot"
)

// The caller and its guardian exchange these messages, in gob, over a socket pair:
//
//  1. The caller sends the launch, and the guardian answers with a birth.
//  2. The caller opens the command's process, and sends false. Until then the guardian reaps nothing, so that the
//     command's pid cannot be reused.
//  3. The guardian sends a change for each thing that happens. The caller may send true, which releases the tree.
//
// If the socket closes with no release, the caller has died.

// guardianName is the first argument of a guardian. Its second argument is its descriptor of the socket.
const guardianName = "tree-guardian"

// launch says what to start.
type launch struct {
	Options
	Path, Dir string
	Args, Env []string
	Sys       *syscall.SysProcAttr
	// Group is the caller's process group, if the guardian was started outside that group. Otherwise it is 0.
	Group int
	// Variable is in the environment of the members alone. Only macOS needs it.
	Variable string
}

// birth says how the start of the command went.
type birth struct {
	// Failure is why the command could not start, or 0.
	Failure syscall.Errno
	// Uncontained is why the guardian cannot adopt orphans, or 0.
	Uncontained syscall.Errno
	// Command is the command's pid, and Guardian the guardian's pid in the procfs of the options.
	Command, Guardian int
}

// change is one of these: the command has ended, the command was stopped, or the tree is empty.
type change struct {
	Exited    bool
	Exit      snapshot.Exit
	StoppedBy syscall.Signal
	Empty     bool
}

// note records a change. The caller and the guardian each have a Tree.
func (t *Tree) note(c change) {
	switch {
	case c.Exited:
		t.exit = c.Exit
		close(t.Exited)
	case c.Empty:
		close(t.Empty)
	default:
		select {
		case t.Stopped <- c.StoppedBy:
		default:
		}
	}
}
