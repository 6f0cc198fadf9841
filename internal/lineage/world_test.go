package lineage

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/proctreeexporter/proctree_exporter/internal/config"
	"github.com/proctreeexporter/proctree_exporter/internal/dev/stage"
	"github.com/proctreeexporter/proctree_exporter/internal/host/events"
	"github.com/proctreeexporter/proctree_exporter/internal/host/pidfile"
	"github.com/proctreeexporter/proctree_exporter/internal/host/systemd"
	"github.com/proctreeexporter/proctree_exporter/internal/lineage/owner"
	"github.com/proctreeexporter/proctree_exporter/internal/proc/system"
	"github.com/proctreeexporter/proctree_exporter/snapshot"
)

var boot = time.Unix(1_700_000_000, 0)

// world is a small kernel: it forks, reparents and reaps as its system does, and is the Host of a Tracker.
type world struct {
	t        testing.TB
	osName   system.Name
	tracker  *Tracker
	config   *config.Config
	now      time.Time
	init     *proc
	procs    map[int]*proc
	lastPID  int
	execs    uint32
	maxNames int
	view     *View
	changes  Changes // of the last census

	hidePID   bool
	pidfiles  map[string]pidfile.File
	groups    map[string][]*proc
	failures  map[string]error // by the path of a pidfile or a group
	services  map[string]systemd.Service
	questions []string // the services that systemd would be asked about

	windowsServices map[int]string
	servicesListed  time.Time
	limits          []owner.CgroupLimit
	refusals        []owner.CgroupRefusal
	frozen          []int

	// deliver, if set, decides for each event whether it reaches the tracker.
	deliver func() bool
	// followed, if not nil, holds the processes whose exits alone reach the tracker, as with pidfds.
	followed map[snapshot.Identity]bool
	// fails, if set, decides for each read whether it times out.
	fails func() bool
	// reading names the process or the path of that read.
	reading string
	// betweenReads, if set, runs before the resources of each process are read.
	betweenReads func()
	reads        map[snapshot.Field][]int // the pids that each detail was read of
}

type proc struct {
	snapshot.Process
	snapshot.Details
	w             *world
	parent        *proc
	subreaper     bool
	neglectful    bool
	hidden        bool
	unreadable    bool           // its row
	denied        snapshot.Field // its details
	deniedFigures snapshot.Figure
	threads       []snapshot.Thread
	// written includes the I/O of the children that it has reaped, as on Linux.
	written, reaps uint64
}

func newWorld(t testing.TB, osName system.Name, initName, yaml string) *world {
	w := &world{
		t: t, osName: osName, now: boot, procs: map[int]*proc{}, pidfiles: map[string]pidfile.File{}, groups: map[string][]*proc{},
		failures: map[string]error{}, services: map[string]systemd.Service{}, reads: map[snapshot.Field][]int{},
	}
	w.newTracker(20)
	w.init = (&proc{w: w}).spawn(initName).setsid()
	w.init.parent, w.init.Cgroup = nil, "/init.scope"
	w.configure(yaml)
	w.wait(time.Minute)
	return w
}

// newTracker replaces the tracker with one that has the world's config and events, and no history.
func (w *world) newTracker(maxNames int) {
	var err error
	w.maxNames = maxNames
	w.tracker, err = New(w.osName, w, maxNames)
	stage.Must(w.t, err)
	w.tracker.Expect(w)
	if w.config != nil {
		w.tracker.Configure(w.config)
	}
}

func (w *world) Covers(id snapshot.Identity) bool { return w.deliver != nil || w.followed[id] }

func (w *world) configure(yaml string) {
	var err error
	if w.config, err = config.Parse([]byte(yaml)); err != nil {
		w.t.Fatal(err)
	}
	w.tracker.Configure(w.config)
}

func (w *world) followEvents() {
	w.deliver = func() bool { return true }
}

// lose is a value for deliver, under which every event finds the ring full.
func (w *world) lose() bool {
	w.tracker.EventsLost()
	return false
}

// withoutEvents is for what happens during a census, which takes no event.
func (w *world) withoutEvents(happen func()) {
	deliver, followed := w.deliver, w.followed
	w.deliver, w.followed = nil, nil
	happen()
	w.deliver, w.followed = deliver, followed
}

// sight is how much an exporter sees between censuses.
type sight string

const (
	withBPF       sight = "bpf"
	withPidfds    sight = "pidfds"
	censusesAlone sight = "censuses alone"
)

var sights = []sight{withBPF, withPidfds, censusesAlone}

func (w *world) see(s sight) {
	switch s {
	case withBPF:
		w.followEvents()
	case withPidfds:
		w.followed = map[snapshot.Identity]bool{}
	}
}

func (w *world) wait(d time.Duration) { w.now = w.now.Add(d) }

func (p *proc) emit(e events.Event) {
	if w := p.w; w.deliver != nil && w.deliver() {
		e.Process, e.Place, e.Time, e.Age = p.Identity(), &events.Place{Name: p.Name, Group: p.Group, Session: p.Session}, w.now, w.now.Sub(p.StartTime)
		w.tracker.Observe(&e)
	} else if e.Kind == events.Exit && w.followed[p.Identity()] {
		delete(w.followed, p.Identity())
		e.Process, e.Time, e.Age, e.UserTime = p.Identity(), w.now, w.now.Sub(p.StartTime), 0
		w.tracker.Observe(&e)
	}
}

// fork starts a copy of p, under the next free pid after lastPID.
func (p *proc) fork() *proc {
	w := p.w
	w.wait(10 * time.Millisecond)
	for w.lastPID++; w.procs[w.lastPID] != nil; {
		w.lastPID++
	}
	child := &proc{w: w, parent: p, Details: p.Details, denied: p.denied, Process: snapshot.Process{
		PID: w.lastPID, PPID: p.PID, Name: p.Name, Session: p.Session, Group: p.Group, Forked: true, IgnoresHangup: p.IgnoresHangup,
		Start: uint64(w.now.Sub(boot) / (10 * time.Millisecond)), StartTime: w.now, State: snapshot.Alive,
		Usage: snapshot.Usage{Threads: 2, ResidentBytes: 1000},
		Known: snapshot.FieldIdentity | snapshot.FieldTopology | snapshot.FieldSession | snapshot.FieldGroup | snapshot.FieldUsage,
	}}
	if w.osName == system.Linux {
		child.Process.Known |= snapshot.FieldExecMark
	}
	child.NamespaceInit, child.Reparented = false, false
	w.procs[child.PID] = child
	child.emit(events.Event{Kind: events.Fork, Parent: p.Identity()})
	return child
}

// exec takes a command line, whose first word names the program.
func (p *proc) exec(command string) *proc {
	p.Args, p.CommandLine = strings.Fields(command), command
	p.Executable, p.Name = p.Args[0], p.w.tracker.traits.Base(p.Args[0])
	if p.w.osName == system.Linux {
		p.Name = p.Name[:min(len(p.Name), 15)]
	}
	p.Faults++
	p.w.execs++
	p.Forked, p.Image, p.ExecMark = false, p.w.execs, p.w.execs
	d := p.Details
	d.Known = snapshot.FieldCommandLine | snapshot.FieldExecutable | snapshot.FieldUser
	p.emit(events.Event{Kind: events.Exec, Details: d})
	return p
}

// retitle rewrites its command line, as setproctitle does.
func (p *proc) retitle(title string) {
	p.Args, p.CommandLine = strings.Fields(title), title
	p.burn(10 * time.Millisecond)
}

func (p *proc) spawn(command string) *proc { return p.fork().exec(command) }
func (p *proc) setsid() *proc              { p.Session, p.LeadsSession = p.PID, true; return p.job() }
func (p *proc) job() *proc                 { p.Group = p.PID; return p }
func (p *proc) nohup() *proc               { p.IgnoresHangup = true; return p }
func (p *proc) in(cgroup string) *proc     { p.Cgroup = cgroup; return p }
func (p *proc) burn(d time.Duration)       { p.Process.UserTime += d }

// writesTo gives it a stdout. cutOff gives it one that nothing reads.
func (p *proc) writesTo(stream snapshot.Stream, end snapshot.End) *proc {
	p.Stdout, p.StdoutEnd = stream, end
	return p
}

func (p *proc) cutOff() *proc { return p.writesTo(snapshot.StreamPipe, snapshot.EndClosed) }

// daemonize forks twice, with a setsid between, and returns the survivor.
func (p *proc) daemonize() *proc {
	middle := p.fork().setsid()
	daemon := middle.fork()
	p.exit(0)
	middle.exit(0)
	return daemon
}

func (p *proc) exit(code uint32) { p.die(snapshot.Exit{Code: code}) }
func (p *proc) kill()            { p.die(snapshot.Exit{Signal: 9}) }

func (p *proc) die(status snapshot.Exit) {
	w := p.w
	p.emit(events.Event{Kind: events.Exit, Status: &status, UserTime: p.Process.UserTime})
	p.State, p.Exit, p.Process.Usage = snapshot.Zombie, status, snapshot.Usage{UserTime: p.Process.UserTime}
	p.Process.Known |= snapshot.FieldExit
	reaper := p.parent
	for reaper != nil && reaper != w.init && !reaper.subreaper {
		reaper = reaper.parent
	}
	for _, child := range w.procs {
		switch {
		case child.parent != p:
		case w.osName == system.Windows:
			child.parent = nil
			child.reapIfDead()
		default:
			child.parent, child.PPID, child.Reparented = reaper, reaper.PID, true
			child.reapIfDead()
		}
	}
	p.reapIfDead()
}

func (p *proc) reapIfDead() {
	if p.State == snapshot.Zombie && (p.parent == nil || !p.parent.neglectful) {
		delete(p.w.procs, p.PID)
		if p.parent != nil {
			p.parent.written, p.parent.reaps = p.parent.written+p.written, p.parent.reaps+1
		}
	}
}

func (w *world) rows() *snapshot.Census {
	c := &snapshot.Census{Time: w.now, HidePID: w.hidePID}
	for _, pid := range slices.Sorted(maps.Keys(w.procs)) {
		p := w.procs[pid]
		row := p.Process
		switch {
		case p.hidden:
			continue
		case p.unreadable:
			row = snapshot.Process{PID: pid, Reason: snapshot.ReasonTimeout}
		case w.osName == system.Windows:
			row.Group, row.LeadsSession, row.Forked = 0, false, false
			row.Known &^= snapshot.FieldGroup
		case w.osName == system.MacOS:
			row.Usage, row.Session, row.Faults = snapshot.Usage{}, 0, 0
			row.Known &^= snapshot.FieldUsage | snapshot.FieldSession
		}
		c.Processes = append(c.Processes, row)
	}
	return c
}

func (w *world) census() *View {
	w.wait(time.Millisecond)
	return w.update(w.t.Context())
}

func (w *world) update(ctx context.Context) (view *View) {
	view, w.changes = w.tracker.Update(ctx, w.rows())
	w.view = view
	if w.followed != nil {
		clear(w.followed)
		for _, p := range view.Follow {
			w.followed[p.Identity] = true
		}
	}
	return view
}

// after lets time pass, and takes a census.
func (w *world) after(d time.Duration) *View {
	w.wait(d)
	return w.census()
}

// orphansOf describes each orphaned tree as "name kind evidence size".
func orphansOf(v *View) []string {
	var trees []string
	for _, o := range v.Orphans {
		trees = append(trees, fmt.Sprintf("%s %s %s %d", v.Census.Processes[o.Root].Name, o.Kind, o.Evidence, len(o.Members)))
	}
	return trees
}

func expectOrphans(t testing.TB, v *View, want ...string) {
	t.Helper()
	if got := orphansOf(v); !slices.Equal(got, want) {
		t.Errorf("orphans = %q, want %q", got, want)
	}
}

// expectTree checks the first watched tree, described as "verdict roots/alive/orphans".
func expectTree(t testing.TB, v *View, want string) {
	t.Helper()
	tree := v.Trees[0]
	got := string(tree.Verdict)
	if tree.Counted {
		got += fmt.Sprintf(" %d/%d/%d", len(tree.Roots), tree.Counts.Alive, tree.Orphans)
	}
	if got != want {
		t.Errorf("tree = %q (%s), want %q", got, tree.Problem, want)
	}
}
