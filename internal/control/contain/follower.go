package contain

import (
	"bytes"
	"context"
	"fmt"
	"slices"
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
	// parentRow is the row of the command's parent. No process that is as old can be a descendant.
	parentRow snapshot.Process
	// alone says that every orphan in the group is the command's.
	alone bool
	// last is the last census. doubts says, by pid, why it is not certain whether a process in it descends from the command.
	last   *snapshot.Census
	doubts map[int]string
}

// environment is what the environment of a process shows.
type environment uint8

const (
	// unknownEnvironment is hidden or cleared, or belongs to another user. An exec can change that.
	unknownEnvironment environment = iota
	foreignEnvironment
	commandsEnvironment
)

// begin takes a first census, which shows who else is in the group.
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
	f.parentRow = census.Processes[row]
	inGroup := 0 // the caller may be one
	for i := range census.Processes {
		if p := &census.Processes[i]; p.State == snapshot.Alive && p.Group == f.group && !p.CreatedAfter(&f.parentRow) {
			inGroup++
		}
	}
	f.last, f.alone = census, sole && inGroup <= 1
	return nil
}

func (f *follower) owns(int) bool { return false }

func (f *follower) list(ctx context.Context, _ Reader) (Listing, error) {
	census, err := f.reader.Census(ctx)
	if err != nil {
		return Listing{}, err
	}
	clear(f.doubts)
	// A process can fork and exit after it was listed, and its child is then in no row. That is how a daemon starts. So
	// the census is repeated if it has omitted a process, or has a new orphan that was not claimed.
	l := Listing{Census: census, Rows: f.set.Update(ctx, census, f.claim), unsettled: census.Omitted > 0}
	for row := range census.Processes {
		switch p := &census.Processes[row]; {
		case p.Identity().IsZero():
			l.Doubt, l.unsettled = fmt.Sprintf("pid %d cannot be read, and may be the command's", p.PID), true
		case f.doubts[p.PID] != "":
			l.Doubt = fmt.Sprintf("%s %s", p.Identity(), f.doubts[p.PID])
		case p.PPID == 1 && f.isNew(p) && !slices.Contains(l.Rows, row):
			l.unsettled = true
		}
	}
	f.last = census
	return l, nil
}

func (f *follower) isNew(p *snapshot.Process) bool {
	row, listed := f.last.Index(p.PID)
	return !listed || f.last.Processes[row].Identity() != p.Identity()
}

// claim reads the environment only once, since an exec can change it.
func (f *follower) claim(p *snapshot.Process) fact.Answer {
	if !p.CreatedAfter(&f.parentRow) {
		return fact.No
	}
	if p.PPID == f.parent {
		return fact.Yes
	}
	doubt := func(why string) fact.Answer {
		f.doubts[p.PID] = why
		return fact.Unknown
	}
	shown, orphan, inGroup := f.environmentOf(p.PID), p.PPID == 1, p.Group == f.group
	switch {
	case shown == commandsEnvironment && orphan && !inGroup && f.launchdMayHaveStarted(p):
		return doubt("has the command's environment, but launchd may have started it, as for open(1)")
	case shown == commandsEnvironment:
		return fact.Yes
	case f.doubts[p.PPID] != "":
		return doubt("is the child of a process that may be the command's")
	case shown == unknownEnvironment && orphan && p.Group != p.PID && f.set.WasOwnGroup(p.Group):
		return doubt("is in a process group that was the command's, but an unrelated process may have reused the group id")
	case inGroup && orphan && f.alone:
		return fact.Yes
	case shown == foreignEnvironment, inGroup && !orphan:
		return fact.No
	case inGroup:
		return doubt("lost its parent in this process group, and may be the command's or another program's")
	default:
		return fact.Unknown
	}
}

func (f *follower) launchdMayHaveStarted(p *snapshot.Process) bool {
	ctx, cancel := context.WithTimeout(context.Background(), f.timeout)
	defer cancel()
	d := f.reader.InspectUpTo(ctx, []snapshot.Identity{p.Identity()}, snapshot.FieldReparented, 0)[0]
	return !d.Known.Has(snapshot.FieldReparented) || !d.Reparented
}

func (f *follower) environmentOf(pid int) environment {
	area, _ := f.arguments(pid) // it fails for a process of another user, and in the middle of an exec
	switch {
	case bytes.Contains(area, []byte("\x00"+f.variable+"=1\x00")):
		return commandsEnvironment
	case bytes.Contains(area, []byte("\x00HOME=")):
		return foreignEnvironment
	default:
		return unknownEnvironment
	}
}
