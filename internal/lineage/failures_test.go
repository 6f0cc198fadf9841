package lineage

import (
	"context"
	"fmt"
	"hash/crc32"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/proctreeexporter/proctree_exporter/internal/host/events"
	"github.com/proctreeexporter/proctree_exporter/internal/lineage/orphan"
	"github.com/proctreeexporter/proctree_exporter/internal/lineage/watch"
	"github.com/proctreeexporter/proctree_exporter/internal/proc/system"
	"github.com/proctreeexporter/proctree_exporter/snapshot"
)

// A read that fails changes no conclusion.

const everyKindOfTree = `trees:
- {name: comm, root: {comm: [server]}}
- {name: cmdline, root: {cmdline: [^a$]}}
- {name: exe, root: {exe: [never]}}
- {name: pidfile, pidfile: /run/t.pid}
- {name: cgroup, cgroup: /t}
orphans: {ignore: [{cmdline: [^b$]}], workers: [{exe: [c]}]}`

// conclusions lists the verdict on each tree, and the kind of each orphan.
func conclusions(v *View) map[string]string {
	all := map[string]string{}
	for _, tree := range v.Trees {
		all["tree "+tree.Name] = string(tree.Verdict)
	}
	for _, o := range v.Orphans {
		for _, row := range o.Members {
			all[fmt.Sprint("pid ", v.Census.Processes[row].PID)] = string(o.Kind)
		}
	}
	return all
}

// TestFailedReadsChangeNoConclusion plays the same random history in two worlds. In one of them, censuses
// that follow a good one have reads that time out, rows that cannot be read, or a deadline that has passed.
func TestFailedReadsChangeNoConclusion(t *testing.T) {
	inits := []string{"init", "systemd"}
	for seed := range uint64(90) {
		good, bad := newRun(t, seed, inits[seed%2]), newRun(t, seed, inits[seed%2])
		faults := rand.New(rand.NewPCG(seed, 2))
		for round := range 12 {
			for _, r := range []*run{good, bad} {
				r.playWithDetails(15)
				r.after(3 * time.Second)
				r.wait(time.Minute)
			}
			want := good.census()
			bad.census()
			for range 3 {
				good.stir()
				bad.stir()
				good.census()
				if err := compare(want, bad.faultyCensus(faults)); err != nil {
					t.Fatalf("seed %d, round %d: %v", seed, round, err)
				}
			}
			if got, want := bad.census(), good.census(); !reflect.DeepEqual(conclusions(got), conclusions(want)) || !sameCounters(got, want) {
				t.Fatalf("seed %d, round %d: after the failures, %v and %+v, want %v and %+v", seed, round, conclusions(got), got.Trees, conclusions(want), want.Trees)
			}
		}
	}
}

// TestFailedReadsOfNewProcessesRaiseNoAlarm lets reads fail while processes come and go, when there is no
// earlier answer to keep.
func TestFailedReadsOfNewProcessesRaiseNoAlarm(t *testing.T) {
	for seed := range uint64(200) {
		good, bad := newRun(t, seed, "init"), newRun(t, seed, "init")
		last, reads := map[string]string{}, map[string]int{}
		// unseen has the pids that the pid file has named only while it could not be read. Such a process is a former
		// root in the good world alone, as it would be if there had been no scrape at that time.
		unseen := map[int]bool{}
		for round := range 30 {
			good.playWithDetails(5)
			bad.playWithDetails(5)
			bad.fails = func() bool { // the order of the reads, which varies, must not matter
				reads[bad.reading]++
				fails := crc32.ChecksumIEEE(fmt.Append(nil, seed, bad.reading, reads[bad.reading]))%3 == 0
				if file, isPidfile := bad.pidfiles[bad.reading]; isPidfile {
					soFar, named := unseen[file.PID]
					unseen[file.PID] = fails && (soFar || !named)
				}
				return fails
			}
			got, want := bad.census(), good.census()
			got.Orphans = slices.DeleteFunc(got.Orphans, func(o orphan.Tree) bool {
				pid := got.Census.Processes[o.Root].PID
				return unseen[pid] && pid != bad.pidfiles["/run/t.pid"].PID
			})
			now, right := conclusions(got), conclusions(want)
			for subject, answer := range now {
				// An answer may be late, and a leak may be missed for now. An alarm must be right.
				falseAlarm := answer == "abandoned" && right[subject] != answer || right[subject] == "alive" && answer != "alive" && answer != "unverifiable"
				if falseAlarm && answer != last[subject] {
					t.Fatalf("seed %d, round %d: %s is %s, want %q", seed, round, subject, answer, right[subject])
				}
			}
			last = now
		}
	}
}

func newRun(t *testing.T, seed uint64, initName string) *run {
	r := &run{
		world: newWorld(t, system.Linux, initName, everyKindOfTree), random: rand.New(rand.NewPCG(seed, 1)),
		creator: map[*proc]*proc{}, touched: map[*proc]bool{},
	}
	r.see(sights[seed%3])
	r.groups["/t"] = nil
	return r
}

// playWithDetails acts, and also gives processes the details that reads would find.
func (h *run) playWithDetails(steps int) {
	for range steps {
		newest := h.lastPID
		h.act()
		for _, p := range h.procs {
			p.unreadable = false
		}
		p := h.procs[h.lastPID]
		if h.lastPID == newest || p == nil {
			continue
		}
		switch h.random.IntN(8) {
		case 0:
			p.cutOff()
		case 1:
			p.NamespaceInit = true
		case 2:
			p.writePidfile()
		case 3:
			h.groups["/t"] = append(h.groups["/t"], p)
		case 4:
			p.in(fmt.Sprintf("/system.slice/%d.scope", p.PID%3))
		case 5:
			p.in(fmt.Sprintf("/system.slice/%d.service", p.PID%3))
		}
	}
}

// stir has every process run, so that its details are due for a read.
func (h *run) stir() {
	for _, p := range h.procs {
		p.Faults++
	}
}

func (h *run) faultyCensus(faults *rand.Rand) *View {
	ctx, cancel := context.WithCancel(h.t.Context())
	defer cancel()
	mode := faults.IntN(3)
	h.fails = func() bool {
		if mode == 0 && faults.IntN(8) == 0 {
			cancel() // this read was so slow that the deadline passed
		}
		return faults.IntN(3) == 0
	}
	for _, pid := range slices.Sorted(maps.Keys(h.procs)) {
		h.procs[pid].unreadable = mode == 1 && faults.IntN(6) == 0
	}
	h.wait(time.Millisecond)
	view := h.update(ctx)
	h.fails = nil
	for _, p := range h.procs {
		p.unreadable = false
	}
	return view
}

// compare allows two differences, both for rows that could not be read: a live tree may be unverifiable,
// and an orphaned tree may lose the members that are below such a row.
func compare(want, got *View) error {
	allRead := got.Census.Counts().Unverifiable == 0
	right, now, isRoot := conclusions(want), conclusions(got), map[string]bool{}
	for _, o := range want.Orphans {
		subject := fmt.Sprint("pid ", want.Census.Processes[o.Root].PID)
		if isRoot[subject] = true; now[subject] == "" {
			return fmt.Errorf("%s is no longer an orphan", subject)
		}
	}
	for subject, answer := range now {
		split := strings.HasPrefix(subject, "pid") && right[subject] == "abandoned" && !isRoot[subject]
		if answer != right[subject] && (allRead || !split && (right[subject] != "alive" || answer != "unverifiable")) {
			return fmt.Errorf("%s is %s, want %q", subject, answer, right[subject])
		}
	}
	if !sameCounters(want, got) {
		return fmt.Errorf("the trees are %+v, want the counters of %+v", got.Trees, want.Trees)
	}
	return nil
}

func sameCounters(a, b *View) bool {
	return slices.EqualFunc(a.Trees, b.Trees, func(a, b watch.Tree) bool {
		return a.Starts == b.Starts && a.EarlyExits == b.EarlyExits && a.Exits == b.Exits
	})
}

func TestAVerdictStandsOnlyForAWhile(t *testing.T) {
	w, shell := plainLinux(t, byCmdline)
	expectTree(t, w.census(), "gone 0/0/0")
	shell.spawn("node agent.js")
	w.fails = func() bool { return true }
	w.census()
	expectTree(t, w.after(time.Minute), "gone 0/0/0")
	expectTree(t, w.after(2*time.Minute), "unverifiable")
	w.fails = nil
	expectTree(t, w.census(), "alive 1/1/0")
}

func TestAContainersInitIsNotAbandonedForLackOfAnAnswer(t *testing.T) {
	w, shell := plainLinux(t, "")
	w.see(withBPF)
	runtime := shell.spawn("unshare")
	runtime.spawn("app").NamespaceInit = true
	runtime.kill()
	w.fails = func() bool { return true }
	expectOrphans(t, w.census(), "app unverifiable observed 1")
	w.fails = nil
	expectOrphans(t, w.census())
}

func TestAProcessThatEndsWhileItIsReadIsNoRootAndKeepsItsRole(t *testing.T) {
	w, shell := plainLinux(t, "trees: [{name: t, root: {cmdline: [agent]}}, {name: gone, root: {cmdline: [never]}}]")
	w.see(withBPF)
	root, other := shell.spawn("agent"), shell.spawn("true")
	census := w.rows()
	delete(w.procs, root.PID)
	other.State = snapshot.Zombie
	if v, _ := w.tracker.Update(t.Context(), census); v.Trees[1].Verdict != watch.Gone || v.Trees[1].Problem != "" {
		t.Errorf("tree = %+v", v.Trees[1])
	}
	root.exit(1)
	expectTotals(t, w.census(), 0, [4]uint64{watch.ExitFailed: 1})
}

func TestARootThatACensusSeesBeforeItsEventsIsCounted(t *testing.T) {
	w, shell := plainLinux(t, byName)
	shell.neglectful, w.deliver = true, func() bool { return false }
	root := shell.spawn("server")
	root.exit(1)
	w.census()
	w.followEvents()
	root.emit(events.Event{Kind: events.Fork, Parent: shell.Identity()})
	root.emit(events.Event{Kind: events.Exec})
	root.emit(events.Event{Kind: events.Exit, Status: &root.Exit})
	w.census()
	expectTotals(t, w.census(), 0, [4]uint64{watch.ExitFailed: 1})
}

func TestARootThatHidesHasNotExited(t *testing.T) {
	w, shell := plainLinux(t, "trees: [{name: t, confirm: 1h, root: {comm: [server]}}]")
	w.hidePID = true
	root := shell.spawn("server")
	for _, root.hidden = range []bool{false, true, true, false} {
		expectTotals(t, w.census(), 0, [4]uint64{})
	}
	w.after(2 * time.Hour)
	for _, root.hidden = range []bool{true, false} {
		expectTotals(t, w.census(), 1, [4]uint64{})
	}
	root.hidden = true
	w.census()
	w.restart()
	root.hidden = false
	expectTotals(t, w.census(), 0, [4]uint64{})
}

func TestAWindowsRootThatReturnsAsAZombieIsOneEarlyExit(t *testing.T) {
	for _, sight := range []sight{withPidfds, censusesAlone} {
		w := newWorld(t, system.Windows, "System", "trees: [{name: t, confirm: 1m, root: {comm: [server]}}]")
		w.see(sight)
		w.init.neglectful = true
		root := w.init.spawn("server")
		w.census()
		root.exit(1)
		root.hidden = true // it has no row for its first seconds as a zombie
		w.census()
		root.hidden = false
		if exits := w.after(5 * time.Second).Trees[0].EarlyExits; exits[watch.ExitFailed]+exits[watch.ExitUnknown] != 1 {
			t.Errorf("%s: early exits = %v", sight, exits)
		}
	}
}

func TestMatchingStopsAtTheDeadlineAndGoesOnLater(t *testing.T) {
	w, shell := plainLinux(t, byName)
	expectTree(t, w.census(), "gone 0/0/0")
	shell.spawn("server")
	late, cancel := context.WithCancel(t.Context())
	cancel()
	if tree := w.update(late).Trees[0]; tree.Verdict != watch.Gone || !strings.Contains(tree.Problem, "time ran out") {
		t.Errorf("tree = %+v", tree)
	}
	expectTree(t, w.census(), "alive 1/1/0")
}
