package report

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/proctreeexporter/proctree_exporter/internal/proc/outcome"
)

// Run is the document of what a command left behind.
type Run struct {
	Origin
	Time time.Time `json:"time"`
	// Exit is how the command ended. It is empty if the command could not be ended.
	Exit
	// Cancelled and TimedOut say why run ended the tree. Survivors is then the whole tree, with the command.
	Cancelled bool `json:"cancelled,omitempty"`
	TimedOut  bool `json:"timed_out,omitempty"`
	// Exact says that the system itself kept track of the descendants.
	Exact bool `json:"exact"`
	// Survivors are reported as leaks of the command. Ignored processes are not.
	Survivors []outcome.Member `json:"survivors"`
	Ignored   []outcome.Member `json:"ignored"`
	outcome.Remarks
}

// Text returns the report as text, or nothing if there is nothing to report.
// The messages name this program, because they follow the command's own output.
func (r *Run) Text(program string) []byte {
	var out bytes.Buffer
	switch count := countOfProcesses(len(r.Survivors)); {
	case r.TimedOut:
		fmt.Fprintf(&out, "%s: the command timed out, with %s running\n", program, count)
	case r.Cancelled && len(r.Survivors) > 0:
		fmt.Fprintf(&out, "%s: the command was cancelled, with %s running\n", program, count)
	case len(r.Survivors) > 0:
		fmt.Fprintf(&out, "%s: the command left %s behind\n", program, count)
	case len(r.Ignored) > 0:
		fmt.Fprintf(&out, "%s: the command left only what does not count\n", program)
	}
	writeMembers(&out, slices.Concat(r.Survivors, r.Ignored))
	writeRemarks(&out, r.Remarks, program+": ")
	if running := r.running(); len(running) > 0 {
		fmt.Fprintf(&out, "to end them: %s stop --identity %s\n", program, strings.Join(running, " "))
	}
	return out.Bytes()
}

// running returns the identities of the survivors that were left running. It names children too, since their
// parent may have ended by the time that someone uses the list.
func (r *Run) running() (identities []string) {
	for _, m := range r.Survivors {
		if m.Outcome == outcome.Running {
			identities = append(identities, m.Identity.String())
		}
	}
	return identities
}
