//go:build unix

package contain

import (
	"context"
	"encoding/json"
	"os"
	"syscall"

	"github.com/proctreeexporter/proctree_exporter/internal/control/teardown"
	"github.com/proctreeexporter/proctree_exporter/internal/host/guardian"
)

// will is what a guardian needs to end the tree when the caller has died.
type will struct {
	Options
	// Variable is in the environment of the members alone, and Group is the caller's process group, or 0 if the command
	// leads a group of its own. Only macOS needs them.
	Variable string
	Group    int
}

// In a guardian, this ends the tree when the caller has died. The packages that import this one never start there.
func init() {
	estate := guardian.Heir
	if estate == nil {
		return
	}
	var w will
	_ = json.Unmarshal([]byte(estate.Will), &w) // this same program wrote the text
	t := newTree(w.Options)
	// os.FindProcess would fork, and that child would be taken for a member.
	t.Process, t.Exited, t.release = &os.Process{Pid: estate.Command}, estate.Exited, func() {}
	t.enclose(w, estate.Birth)
	<-estate.Orphaned
	if len(t.Handover) > 0 {
		handedOver = t
		return
	}
	if reader, _, err := t.OpenReader(); err == nil {
		t.EndAll(context.Background(), reader, teardown.Plan{})
	} else {
		t.KillCommand()
	}
	syscall.Exit(0)
}

var handedOver *Tree

// HandedOver returns a tree only in a guardian whose caller has died, if the tree has a Handover. Such a guardian goes on
// to the main function of its program, which must then end the tree and exit.
func HandedOver() *Tree { return handedOver }
