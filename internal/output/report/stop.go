package report

import (
	"bytes"
	"fmt"
	"time"

	"github.com/proctreeexporter/proctree_exporter/internal/proc/outcome"
)

// Stop is the document of an attempt to end some trees.
type Stop struct {
	Origin
	Time time.Time `json:"time"`
	outcome.Stop
}

// Text is a table of the processes, and a summary.
func (s *Stop) Text() []byte {
	var out bytes.Buffer
	writeMembers(&out, s.Processes)
	writeRemarks(&out, s.Remarks, "")
	count := map[outcome.Outcome]int{}
	for _, m := range s.Processes {
		count[m.Outcome]++
	}
	over, spared := count[outcome.Ended]+count[outcome.Killed]+count[outcome.Gone], ""
	if n := count[outcome.Spared]; n > 0 {
		spared = fmt.Sprintf("; %d spared", n)
	}
	switch toEnd := len(s.Processes) - count[outcome.Spared]; {
	case s.DryRun:
		fmt.Fprintf(&out, "dry run: would end %s%s\n", countOfProcesses(count[outcome.Running]), spared)
	case toEnd > 0 && len(s.Problems) > 0:
		fmt.Fprintf(&out, "%d of %s ended%s, but there may be more\n", over, countOfProcesses(toEnd), spared)
	case toEnd > 0:
		fmt.Fprintf(&out, "%d of %s proven gone%s\n", over, countOfProcesses(toEnd), spared)
	case len(s.Problems) == 0:
		fmt.Fprintf(&out, "nothing to end%s\n", spared)
	}
	return out.Bytes()
}
