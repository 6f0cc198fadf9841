package lineage

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/proctreeexporter/proctree_exporter/internal/lineage/namedgroups"
	"github.com/proctreeexporter/proctree_exporter/internal/proc/system"
	"github.com/proctreeexporter/proctree_exporter/snapshot"
)

const catchAll = `process_names: [{name: "{{.Comm}}", cmdline: [".+"]}]`

func groupWorld(t *testing.T, osName system.Name, opts namedgroups.Options, yaml string) *world {
	w := newWorld(t, osName, "/sbin/init", "")
	w.tracker.EnableGroups(opts)
	w.configure(yaml)
	return w
}

// expectNamed describes each group as "name=processes".
func expectNamed(t *testing.T, v *View, want ...string) {
	t.Helper()
	var got []string
	for _, g := range v.Groups.Groups {
		got = append(got, fmt.Sprintf("%s=%d", g.Name, g.Processes))
	}
	if !slices.Equal(got, want) {
		t.Errorf("groups = %q, want %q", got, want)
	}
}

func groupOf(t *testing.T, v *View, name string) namedgroups.Group {
	t.Helper()
	i := slices.IndexFunc(v.Groups.Groups, func(g namedgroups.Group) bool { return g.Name == name })
	if i < 0 {
		t.Fatalf("there is no group %q", name)
	}
	return v.Groups.Groups[i]
}

func TestGroupsAreNamedAsInProcessExporter(t *testing.T) {
	for items, want := range map[string]string{
		`{comm: [python3]}`: "python3=1",
		`{comm: [Python3]}, {comm: []}, {exe: [python]}`:                         "",
		`{exe: [/opt/python3]}`:                                                  "",
		`{exe: [/usr/bin/python3, /opt/python3], name: "{{.ExeFull}}"}`:          "/usr/bin/python3=1",
		`{exe: [python3], cmdline: [celery, beat]}`:                              "",
		`{name: first, cmdline: [celery]}, {name: second, comm: [python3]}`:      "first=1",
		`{name: all, cmdline: []}`:                                               "all=2",
		`{name: "{{.Matches.Queue}}", cmdline: [celery, '-Q (?P<Queue>\w+)']}`:   "mail=1",
		`{name: "{{.Matches}}", cmdline: [celery]}`:                              "map[:celery]=1",
		`{name: "{{.Matches}}", cmdline: ['(cel)(ery)']}`:                        "map[:ery]=1",
		`{name: "{{.Username}}:{{.PID}}", comm: [python3]}`:                      "user-33:2=1",
		`{name: "{{.StartTime}}", comm: [python3]}`:                              "2023-11-14 22:14:20.02 +0000 UTC=1",
		`{name: "{{.Cgroups}}", comm: [python3]}`:                                "[/a /system.slice/mail.service]=1",
		`{name: "{{.Owner.Kind}} {{.Owner}}", comm: [python3]}`:                  "unit mail.service=1",
		`{name: "before {{.Typo}} after", comm: [python3]}`:                      "before =1",
		`{name: "{{range 1000}}ab{{end}}", comm: [python3]}`:                     strings.Repeat("ab", 256) + "=1",
		`{name: "{{.Matches.Last}}", cmdline: ['(?P<Last>\S+)$'], exe: python3}`: "end=1",
	} {
		w := groupWorld(t, system.Linux, namedgroups.Options{Children: true, RemoveEmpty: true, Max: 10}, "process_names: ["+items+"]")
		p := w.init.spawn("/usr/bin/python3 celery -Q mail " + strings.Repeat("x", 5000) + " end").in("/system.slice/mail.service")
		p.User, p.Cgroups = "33", []string{"/a", p.Cgroup}
		t.Run(items, func(t *testing.T) {
			expectNamed(t, w.census(), slices.DeleteFunc([]string{want}, func(s string) bool { return s == "" })...)
		})
	}
}

func TestATitleIsNoPartOfAGroupsName(t *testing.T) {
	for _, c := range []struct{ first, name, exe, want string }{
		{"worker --password=SECRET", "worker --passwo", "/usr/bin/perl", "worker|worker|worker"},
		{"job /run/SECRET", "job /run/SECRET", "/usr/bin/perl", "job|job|job"},
		{"postgres: shop SECRET idle", "postgres", "/usr/bin/postgres", "postgres|postgres|postgres"},
		{"amqp://me:SECRET@host", "node", "/usr/bin/node", "node|node|node"},
		{"/opt/My App/my app", "my app", "/opt/My App/my app", "my app|/opt/My App/my app|my app"},
		{"/usr/bin/python3", "celery", "/usr/bin/python3.11", "python3|/usr/bin/python3|celery"},
	} {
		w := groupWorld(t, system.Linux, namedgroups.Defaults, `process_names: [{name: "{{.ExeBase}}|{{.ExeFull}}|{{.Comm}}", cmdline: [last]}]`)
		p := w.init.spawn("program last")
		p.Name, p.Executable, p.Args[0] = c.name, c.exe, c.first
		expectNamed(t, w.census(), c.want+"=1")
	}
}

func TestChildrenJoinAndStay(t *testing.T) {
	for _, s := range sights {
		for children, want := range map[bool][2]string{true: {"web=3", "web=2"}, false: {"web=1", "web=0"}} {
			w := groupWorld(t, system.Linux, namedgroups.Options{Children: children, Max: 10}, "process_names: [{comm: [web]}, {comm: [db]}]")
			w.see(s)
			w.census()
			web := w.init.spawn("web")
			web.spawn("sh").spawn("convert")
			web.spawn("db")
			expectNamed(t, w.census(), "db=1", want[0])
			web.kill()
			expectNamed(t, w.after(time.Minute), "db=1", want[1])
			expectNamed(t, w.after(time.Minute), "db=1", want[1])
		}
	}
}

func TestEventsKeepADaemonInItsStartersGroup(t *testing.T) {
	w := groupWorld(t, system.Linux, namedgroups.Defaults, "process_names: [{comm: [web]}]")
	w.followEvents()
	web := w.init.spawn("web")
	w.census()
	web.spawn("helper").daemonize()
	expectNamed(t, w.census(), "web=2")
}

func TestATitleThatKeepsChangingMakesNoNewGroups(t *testing.T) {
	for _, s := range sights {
		w := groupWorld(t, system.Linux, namedgroups.Defaults, `process_names: [{name: "{{.Matches.Role}}", cmdline: ['role=(?P<Role>\w+)']}]`)
		w.see(s)
		p := w.init.spawn("app role=starting")
		expectNamed(t, w.census(), "starting=1")
		p.retitle("app role=idle") // while it starts up
		expectNamed(t, w.after(time.Minute), "idle=1", "starting=0")
		p.retitle("app role=busy")
		expectNamed(t, w.after(time.Minute), "idle=1", "starting=0")
		p.exec("app role=new")
		expectNamed(t, w.after(time.Minute), "idle=0", "new=1", "starting=0")
		p.exec("unmatched")
		expectNamed(t, w.after(time.Minute), "idle=0", "new=1", "starting=0")
	}
}

func TestAZombieIsInItsParentsGroupUnlessItWasSeenAlive(t *testing.T) {
	w := groupWorld(t, system.Linux, namedgroups.Defaults, catchAll)
	parent := w.init.spawn("parent")
	parent.neglectful = true
	seen := parent.spawn("seen")
	w.census()
	seen.exit(0)
	parent.spawn("unseen").exit(0)
	v := w.after(time.Minute)
	expectNamed(t, v, "init=1", "parent=2", "seen=1")
	if g := groupOf(t, v, "seen"); g.ThreadStates[snapshot.ThreadZombie] != 1 || g.ResidentBytes != 0 {
		t.Errorf("the zombie's group is %+v", g.Held)
	}
}

func TestWindowsNamesAndRefusedCommandLines(t *testing.T) {
	w := groupWorld(t, system.Windows, namedgroups.Options{Max: 10}, `process_names: [{name: node, comm: [NODE]}, {exe: [sqlservr]}]`)
	w.init.spawn(`C:\bin\node.exe`)
	w.init.spawn(`C:\sql\sqlservr.exe`).denied = snapshot.FieldCommandLine
	expectNamed(t, w.census(), "node=1", "sqlservr.exe=1")
}

func TestCPUCountsFromTheFirstCensusToTheExit(t *testing.T) {
	for s, want := range map[sight][2]time.Duration{withBPF: {7 * time.Second, 8 * time.Second}, censusesAlone: {3 * time.Second, 0}} {
		w := groupWorld(t, system.Linux, namedgroups.Defaults, catchAll)
		w.see(s)
		old := w.init.spawn("app")
		old.burn(time.Hour)
		w.init.spawn("cc")
		w.census()
		old.burn(time.Second)
		young := w.init.spawn("app")
		young.burn(2 * time.Second)
		w.census()
		young.burn(4 * time.Second)
		young.exit(0)
		brief := old.spawn("cc")
		brief.burn(8 * time.Second)
		brief.exit(0)
		v := w.census()
		if got := [2]time.Duration{groupOf(t, v, "app").UserTime, groupOf(t, v, "cc").UserTime}; got != want {
			t.Errorf("%s: CPU = %v, want %v", s, got, want)
		}
	}
}

func TestADeniedFigureIsAbsent(t *testing.T) {
	w := groupWorld(t, system.Linux, namedgroups.Defaults, catchAll)
	other := w.init.spawn("other")
	other.deniedFigures, other.neglectful = snapshot.FigureIO|snapshot.FigureDescriptors, true
	zombie := other.fork() // which is known to have no descriptors
	zombie.deniedFigures = snapshot.FigureIO
	zombie.exit(0)
	v := w.census()
	if g := groupOf(t, v, "other"); g.Known.Has(snapshot.FigureDescriptors) || g.Counted.Has(snapshot.FigureIO) || !g.Known.Has(snapshot.FigureMemory) {
		t.Errorf("known %b, counted %b", g.Known, g.Counted)
	}
	if g := groupOf(t, v, "init"); g.Descriptors != 3 || !g.Counted.Has(snapshot.FigureIO) || v.Groups.Denied != 2 ||
		v.Groups.DeniedFigures != other.deniedFigures {
		t.Errorf("init has %+v, with %+v", g, v.Groups.Errors)
	}
}

func TestGroupsPastTheLimit(t *testing.T) {
	w := groupWorld(t, system.Linux, namedgroups.Options{Max: 2}, catchAll)
	a := w.init.spawn("a")
	w.init.spawn("b")
	w.init.spawn("c")
	expectNamed(t, w.after(time.Minute), "(other)=2", "a=1", "init=1")
	a.exit(0)
	expectNamed(t, w.census(), "(other)=1", "b=1", "init=1")
}

func TestEmptyGroupsMakeRoomUnlessTheirNameIsFixed(t *testing.T) {
	for _, s := range sights {
		w := groupWorld(t, system.Linux, namedgroups.Options{Max: 4}, `process_names: [{name: db, comm: [dbd]}, {name: "{{.Comm}}", cmdline: [.+]}]`)
		w.see(s)
		for _, name := range []string{"a", "b", "c", "d"} {
			p := w.init.spawn(name)
			w.after(time.Minute)
			p.exit(0)
		}
		expectNamed(t, w.after(time.Minute), "c=0", "d=0", "db=0", "init=1")
	}
}

func TestAGroupWithAFixedNameIsThereFromTheStart(t *testing.T) {
	for items, want := range map[string]string{
		`{name: db, comm: [dbd, dbd2]}`:                         "db=0",
		`{name: "db {{.Comm}}", comm: [dbd]}`:                   "db dbd=0",
		`{exe: [/usr/bin/dbd]}`:                                 "dbd=0",
		`{name: "{{.ExeFull}}", exe: [/usr/bin/dbd]}`:           "/usr/bin/dbd=0",
		`{name: "{{.Matches}}", cmdline: [dbd]}`:                "map[:dbd]=0",
		`{name: "{{.ExeFull}}", exe: [dbd]}, {comm: [dbd]}`:     "",
		`{name: "{{.Comm}}", comm: [mysqld, mariadbd]}`:         "",
		`{name: "db {{.Matches.N}}", cmdline: ['db(?P<N>\d)']}`: "",
		`{name: "db {{.Username}}", comm: [dbd]}`:               "",
		`{name: db, comm: [a-name-of-over-15-bytes]}`:           "",
		`{name: db, comm: [dbd], ignore: true}`:                 "",
	} {
		w := groupWorld(t, system.Linux, namedgroups.Defaults, "process_names: [{name: old, comm: [x]}]")
		w.census()
		w.configure("process_names: [" + items + "]")
		t.Run(items, func(t *testing.T) {
			expectNamed(t, w.after(time.Hour), slices.DeleteFunc([]string{want}, func(s string) bool { return s == "" })...)
		})
	}
}

func TestALateTitleMovesAProcessAndItsChildrenToAnEarlierItem(t *testing.T) {
	for _, s := range sights {
		for rest, want := range map[string][]string{"": {"titled=2"}, ", {name: rest, comm: [app]}": {"rest=0", "titled=2"}} {
			w := groupWorld(t, system.Linux, namedgroups.Defaults, "process_names: [{name: titled, cmdline: [^ready]}"+rest+"]")
			w.see(s)
			app := w.init.spawn("app")
			app.spawn("helper")
			w.after(time.Hour)
			app.retitle("ready")
			w.fails = func() bool { return true }
			w.after(time.Minute)
			w.fails = nil
			expectNamed(t, w.after(time.Minute), want...)
			app.retitle("busy")
			expectNamed(t, w.after(time.Minute), want...)
		}
	}
}

func TestAnIgnoredProcessIsInNoGroup(t *testing.T) {
	for _, s := range sights {
		w := groupWorld(t, system.Linux, namedgroups.Defaults, "process_names: [{comm: [backup], ignore: true}, {comm: [web, db]}]")
		w.see(s)
		web := w.init.spawn("web")
		w.after(time.Minute)
		backup, brief := web.spawn("backup"), web.spawn("backup")
		backup.spawn("tar")
		backup.spawn("db")
		brief.burn(time.Second)
		brief.exit(0)
		v := w.after(time.Minute)
		if expectNamed(t, v, "db=1", "web=1"); groupOf(t, v, "web").UserTime != 0 {
			t.Errorf("%s: web has the CPU time of an ignored process", s)
		}
	}
}

func TestABriefProcessMakesNoGroupAndItsCPUTimeCounts(t *testing.T) {
	for children, want := range map[bool][]string{true: {"init=1", "web=1"}, false: {"(other)=0", "init=1", "web=1"}} {
		w := groupWorld(t, system.Linux, namedgroups.Options{Children: children, Max: 10}, catchAll)
		w.followEvents()
		web := w.init.spawn("web")
		w.census()
		shell := web.spawn("sh")
		sed := shell.spawn("sed")
		shell.exit(0)
		sed.burn(time.Second)
		sed.exit(0)
		v := w.census()
		expectNamed(t, v, want...)
		if g := groupOf(t, v, map[bool]string{true: "web", false: "(other)"}[children]); g.UserTime != time.Second {
			t.Errorf("%s has %v", g.Name, g.UserTime)
		}
	}
}

func TestAGroupOfOnePidGoes(t *testing.T) {
	w := groupWorld(t, system.Linux, namedgroups.Defaults, `process_names: [{name: "a{{.PID}}", comm: [a]}, {comm: [b]}]`)
	a, b := w.init.spawn("a"), w.init.spawn("b")
	w.census()
	a.exit(0)
	b.exit(0)
	expectNamed(t, w.after(time.Minute), "a2=0", "b=0")
	expectNamed(t, w.after(5*time.Minute), "b=0")
}

func TestAReloadKeepsTheCountersOfGroupsThatStay(t *testing.T) {
	w := groupWorld(t, system.Linux, namedgroups.Defaults, "process_names: [{comm: [a, b]}]")
	w.census()
	a := w.init.spawn("a")
	a.burn(time.Second)
	w.init.spawn("b")
	w.after(time.Minute)
	w.configure("process_names: [{comm: [a]}, {name: renamed, comm: [b]}]")
	a.burn(time.Second)
	v := w.census()
	if expectNamed(t, v, "a=1", "renamed=1"); groupOf(t, v, "a").UserTime != 2*time.Second {
		t.Errorf("CPU = %v", groupOf(t, v, "a").UserTime)
	}
	if w.configure(""); w.census().Groups != nil {
		t.Error("there are groups without process_names")
	}
}

// Children write and are reaped at any moment, also between the reads of one census. In the end, the groups must
// have counted each byte once.
func TestIOIsCountedOnceAndCountersNeverFall(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		w := groupWorld(t, system.Linux, namedgroups.Options{Children: true, Max: 10, Batch: int(seed % 4)}, catchAll)
		w.see(sights[seed%3])
		w.census()
		var live []*proc
		var written uint64
		step := func() {
			i := random.IntN(len(live) + 1)
			switch action := random.IntN(4); {
			case i == len(live) || action == 0:
				w.lastPID = 1 + random.IntN(40) // so that some parents are read after their children
				live = append(live, append(live, w.init)[i].spawn(fmt.Sprint("p", random.IntN(3))))
				live[len(live)-1].subreaper = random.IntN(4) == 0
			case action == 1:
				live[i].exit(0)
				live = slices.Delete(live, i, i+1)
			default:
				live[i].written += 4096
				written += 4096
			}
		}
		mayEndOne := func() {
			if i := random.IntN(len(live) + 8); i < len(live) {
				w.withoutEvents(func() { live[i].exit(0) })
				live = slices.Delete(live, i, i+1)
			}
		}
		last, sum := map[string]uint64{}, uint64(0)
		for round := range 16 {
			w.betweenReads = nil
			for n := random.IntN(8); n > 0 && round < 12; n-- {
				step()
				w.betweenReads = mayEndOne
			}
			sum = 0
			for _, g := range w.after(15 * time.Second).Groups.Groups {
				if g.WriteBytes < last[g.Name] {
					t.Fatalf("seed %d: the counter of %s fell", seed, g.Name)
				}
				last[g.Name], sum = g.WriteBytes, sum+g.WriteBytes
			}
			if sum > written {
				t.Fatalf("seed %d, round %d: %d bytes were counted, and %d written", seed, round, sum, written)
			}
		}
		if sum != written {
			t.Fatalf("seed %d: %d bytes were counted, and %d written", seed, sum, written)
		}
	}
}

func TestFailedReadsChangeNoGroup(t *testing.T) {
	w := groupWorld(t, system.Linux, namedgroups.Defaults, catchAll)
	app := w.init.spawn("app")
	w.after(time.Minute)
	app.burn(time.Second)
	app.spawn("new")
	w.fails = func() bool { return true }
	v := w.after(time.Minute)
	if expectNamed(t, v, "app=1", "init=1"); groupOf(t, v, "app").ResidentBytes != 1000 || v.Groups.Failed != 2 {
		t.Errorf("app has %+v, with %+v", groupOf(t, v, "app").Held, v.Groups.Errors)
	}
	w.fails = nil
	v = w.census()
	if expectNamed(t, v, "app=1", "init=1", "new=1"); groupOf(t, v, "app").UserTime != time.Second {
		t.Errorf("CPU = %v", groupOf(t, v, "app").UserTime)
	}
}

func TestABriefProcessThatStaysAZombieCountsOnce(t *testing.T) {
	w := groupWorld(t, system.Linux, namedgroups.Defaults, catchAll)
	w.followEvents()
	parent := w.init.spawn("parent")
	parent.neglectful = true
	w.census()
	brief := parent.spawn("brief")
	brief.burn(time.Second)
	brief.exit(0)
	w.census()
	if v := w.census(); groupOf(t, v, "parent").UserTime != time.Second {
		t.Errorf("groups = %+v", v.Groups.Groups)
	}
}

func TestAReloadAddsNoPastAndSurvivesFailedReads(t *testing.T) {
	w := groupWorld(t, system.Linux, namedgroups.Defaults, "process_names: [{name: app, exe: [a]}]")
	w.census()
	w.init.spawn("a").burn(time.Second)
	w.init.spawn("b").burn(time.Hour)
	w.after(time.Hour)
	w.configure("process_names: [{name: app, exe: [a, b]}]")
	w.fails = func() bool { return true }
	w.census()
	w.fails = nil
	if g := groupOf(t, w.census(), "app"); g.Processes != 2 || g.UserTime != time.Second {
		t.Errorf("app has %d processes and %v", g.Processes, g.UserTime)
	}
}

func TestAThreadThatOneListSkipsCountsOnce(t *testing.T) {
	w := groupWorld(t, system.Linux, namedgroups.Options{Threads: true, Max: 10}, catchAll)
	w.census()
	app := w.init.spawn("app")
	all := []snapshot.Thread{{ID: 1, Name: "main"}, {ID: 2, Name: "pool"}, {ID: 3, Name: "pool", UserTime: time.Second}}
	for _, app.threads = range [][]snapshot.Thread{all, all[:2], all} {
		w.census()
	}
	if pool := groupOf(t, w.view, "app").Threads["pool"]; pool.Count != 2 || pool.UserTime != time.Second {
		t.Errorf("the pool is %+v", pool)
	}
}
