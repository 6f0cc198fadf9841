package contain

import (
	"bytes"
	"context"
	"fmt"
	"time"

	"github.com/proctreeexporter/proctree_exporter/internal/control/descent"
	"github.com/proctreeexporter/proctree_exporter/internal/proc/fact"
	"github.com/proctreeexporter/proctree_exporter/snapshot"
)

// follower is the enclosure of macOS, which cannot keep a descendant from detaching. A process counts as a descendant
// if a census showed it as the child of a descendant, if its process group has only descendants, or if it has an
// environment variable that only the command was given. follower makes no system call itself, so its tests run on any
// system.
type follower struct {
	timeout time.Duration
	// arguments is the sysctl kern.procargs2, which returns the arguments and then the environment. For Apple's own
	// programs, the sysctl leaves the environment out.
	arguments func(pid int) ([]byte, error)
	variable  string
	// parent is the pid of the command's parent, and group is the process group that the command starts in.
	parent, group int

	reader Reader
	set    *descent.Set
	// alone says that every orphan in the group is the command's.
	alone bool
	// doubts says, by pid, why it is not certain whether a process of the last census descends from the command.
	doubts map[int]string
}

// begin takes a first census, and records that no process is a descendant unless it is younger than the command's parent.
// sole says that the caller starts no other process in the group.
func (f *follower) begin(ctx context.Context, reader Reader, sole bool) error {
	f.reader, f.set, f.doubts = reader, descent.New(reader.Traits, reader), map[int]string{}
	ctx, cancel := context.WithTimeout(ctx, f.timeout)
	defer cancel()
	census, err := reader.Census(ctx)
	if err != nil {
		return err
	}
	row, listed := census.Index(f.parent)
	if !listed {
		return errNotTracked
	}
	inGroup := 0 // the caller may be one
	f.set.Update(ctx, census, func(p *snapshot.Process) fact.Answer {
		if p.CreatedAfter(&census.Processes[row]) {
			return fact.Unknown
		}
		if p.Group == f.group {
			inGroup++
		}
		return fact.No
	})
	f.alone = sole && inGroup <= 1
	return nil
}

func (f *follower) owns(int) bool { return false }

func (f *follower) list(ctx context.Context, _ Reader) (Listing, error) {
	census, err := f.reader.Census(ctx)
	if err != nil {
		return Listing{}, err
	}
	clear(f.doubts)
	l := Listing{Census: census, Rows: f.set.Update(ctx, census, f.judge)}
	for row := range census.Processes {
		if p := &census.Processes[row]; p.Identity().IsZero() {
			l.Doubt, l.unsettled = fmt.Sprintf("pid %d cannot be read, and may be the command's", p.PID), true
		} else if why := f.doubts[p.PID]; why != "" {
			l.Doubt = fmt.Sprintf("%s %s", p.Identity(), why)
		}
	}
	return l, nil
}

// judge is called only for the processes that are newer than the first census.
func (f *follower) judge(p *snapshot.Process) fact.Answer {
	answer := f.claim(p)
	switch {
	case answer == fact.Yes:
		return answer
	case f.doubts[p.PPID] != "":
		f.doubts[p.PID] = "is the child of a process that may be the command's"
		return fact.Unknown
	case p.PPID == 1 && p.Group != p.PID && f.set.WasOwnGroup(p.Group) && !f.showsEnvironment(p.PID):
		f.doubts[p.PID] = "is in a process group that was the command's, but an unrelated process may have reused the group id"
		return fact.Unknown
	case p.Group != f.group:
		return answer
	case p.PPID != 1:
		return fact.No // the parent is not a descendant
	case f.alone:
		return fact.Yes
	case f.showsEnvironment(p.PID):
		return fact.No
	default:
		f.doubts[p.PID] = "lost its parent in this process group, and may be the command's or another program's"
		return fact.Unknown
	}
}

func (f *follower) claim(p *snapshot.Process) fact.Answer {
	if p.PPID == f.parent {
		return fact.Yes
	}
	area, err := f.arguments(p.PID)
	if err != nil { // for example, the process belongs to another user or is in the middle of an exec
		return fact.Unknown
	}
	marked := bytes.Contains(area, []byte("\x00"+f.variable+"=1\x00"))
	if marked && p.PPID == 1 && f.launchdMayHaveStarted(p) {
		f.doubts[p.PID] = "has the command's environment, but launchd may have started it, as for open(1)"
		return fact.Unknown
	}
	return fact.Of(marked)
}

func (f *follower) launchdMayHaveStarted(p *snapshot.Process) bool {
	ctx, cancel := context.WithTimeout(context.Background(), f.timeout)
	defer cancel()
	d := f.reader.InspectUpTo(ctx, []snapshot.Identity{p.Identity()}, snapshot.FieldReparented, 0)[0]
	return !d.Known.Has(snapshot.FieldReparented) || !d.Reparented
}

// showsEnvironment reports whether a process has an environment that can be read, and that was not cleared.
func (f *follower) showsEnvironment(pid int) bool {
	area, _ := f.arguments(pid)
	return bytes.Contains(area, []byte("\x00HOME="))
}
