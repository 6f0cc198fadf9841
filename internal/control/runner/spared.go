package runner

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/proctreeexporter/proctree_exporter/internal/lineage/orphan"
	"github.com/proctreeexporter/proctree_exporter/internal/lineage/summary"
	"github.com/proctreeexporter/proctree_exporter/internal/proc/spare"
	"github.com/proctreeexporter/proctree_exporter/snapshot"
)

// whatStays returns two maps by row. ignored has the candidates that do not count as survivors. spared has the same
// candidates, and also the survivors that must not be ended because someone else may use them.
func (r *run) whatStays(ctx context.Context, f *findings, candidates []int, classes map[int]orphan.Class) (ignored, spared map[int]spare.Reason) {
	if !slices.ContainsFunc(candidates, func(row int) bool { return classes[row].Protection() != "" }) {
		return nil, nil
	}
	links := spare.Read(ctx, r.reader, f.Census, f.forest, candidates)
	// A process that holds the output keeps its reader waiting. A key agent hides its descriptors from its own user, but an
	// agent that has not left the session has not closed its streams either.
	holdsOutput := func(row int) bool {
		return links.Holds(row, r.outputs) || classes[row] == orphan.Agent && !links.WasRead(row) && f.inOwnSession(&f.Census.Processes[row])
	}

	configured, harmless, protected := map[int]spare.Reason{}, map[int]spare.Reason{}, map[int]spare.Reason{}
	for row, class := range classes {
		reason := spare.Reason{Why: class.Protection()}
		switch {
		case reason.Why == "":
		case class == orphan.ConfiguredIgnore || class == orphan.ConfiguredDaemon || class == orphan.Undecided:
			configured[row], harmless[row], protected[row] = reason, reason, reason
		case holdsOutput(row):
		case class == orphan.Agent || class == orphan.Multiplexer: // a later command has no use for one that a job has left
			protected[row] = reason
		default:
			harmless[row], protected[row] = reason, reason
		}
	}
	configured, ignored = links.Spare(candidates, configured), links.Spare(candidates, harmless)
	maps.DeleteFunc(ignored, func(row int, _ spare.Reason) bool { return configured[row].Why == "" && holdsOutput(row) })

	f.starters, spared = r.findStarters(ctx, f, links, protected, classes), links.Spare(candidates, protected)
	for _, row := range candidates {
		_, hasParent := classes[f.forest.Parent(row)]
		if why := f.startedByDaemon(&f.Census.Processes[row]); why != "" && !hasParent && spared[row].Why == "" && !classes[row].IsWorker() {
			spared[row] = spare.Reason{Why: why}
		}
	}
	return ignored, links.Spare(candidates, spared)
}

// starter is a protected daemon that starts processes for other clients, as tmux does. An orphan below such a daemon is
// adopted in the same way as the command's own orphans, and nothing then shows which process started the orphan.
type starter struct {
	snapshot.Process
	// apart says that the daemon has left the command's session, so it cannot have started a process in that session.
	apart bool
}

// findStarters returns the protected processes that have children, or have reaped a child. It leaves out a daemon of the
// catalogue that no client can reach, such as git's gc.
func (r *run) findStarters(ctx context.Context, f *findings, links *spare.Links, protected map[int]spare.Reason, classes map[int]orphan.Class) (starters []starter) {
	for _, row := range f.Rows {
		if class := classes[row]; protected[row].Why == "" || class == orphan.Agent || class == orphan.Daemon && links.WasRead(row) && !links.Listens(row) {
			continue
		}
		p := &f.Census.Processes[row]
		hasChild := slices.ContainsFunc(f.forest.Children(row), func(child int32) bool {
			return f.Census.Processes[child].State == snapshot.Zombie || slices.Contains(f.Rows, int(child)) // the host of a console is neither
		})
		if hasChild || r.opened.Resources(ctx, []snapshot.Identity{p.Identity()}, 0)[0].ReapMark != 0 {
			starters = append(starters, starter{Process: *p, apart: !f.inOwnSession(p)})
		}
	}
	return starters
}

// inOwnSession reports whether a process is in the same session as this process. If the system does not report
// sessions, it compares the process groups instead.
func (f *findings) inOwnSession(p *snapshot.Process) bool {
	row, _ := f.Census.Index(f.Census.Self)
	self := &f.Census.Processes[row]
	if f.traits.Sessions {
		return p.Session == self.Session
	}
	return p.Group == self.Group
}

// startedByDaemon says why an orphan may not belong to the command, or returns "".
func (f *findings) startedByDaemon(p *snapshot.Process) string {
	at := slices.IndexFunc(f.starters, func(s starter) bool { return s.Start <= p.Start && (!s.apart || !f.inOwnSession(p)) })
	if at < 0 || p.PPID == f.command {
		return ""
	}
	return fmt.Sprintf("%s (pid %d) may have started it for someone else", summary.Name(f.starters[at].Name), f.starters[at].PID)
}
