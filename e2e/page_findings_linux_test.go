package e2e

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/proctreeexporter/proctree_exporter/internal/dev/stage"
)

func TestPageLeadsFromAnAlertToTheCulprit(t *testing.T) {
	t.Parallel()
	isolated(t, func(t *testing.T) {
		server, careless, launcher := stageTrouble(t, configFlag(t, "trees: [{name: ui, root: {comm: [launcher]}}, {name: app, root: {comm: [careless]}}]"))
		page, b := server.URL+"/tree", openBrowser(t)

		b.open(page)
		expectText(t, b.text("#summary"), "Orphaned trees 1 (abandoned) Zombies 3 Stuck 0 Watched trees 2 (1 not alive)")
		expectText(t, b.text("#notices"), "Restricted view")
		orphan := []string{
			fmt.Sprintf("browser %d abandoned likely 2 processes", launcher.Children[0].PID), "MiB", "Under it: renderer", "tree ui",
			"it belongs to the watched tree ui. Evidence: observed.", fmt.Sprintf("Ancestors: launcher %d ← ", launcher.PID),
		}
		zombies := []string{
			fmt.Sprintf("careless %d 3 zombies", careless.PID), "tree app", "task × 3", "restart the parent",
			fmt.Sprintf("%d, %d, %d", careless.Children[0].PID, careless.Children[1].PID, careless.Children[2].PID),
		}
		expectText(t, b.text("#orphans"), orphan...)
		expectText(t, b.text("#zombies"), zombies...)
		expectText(t, b.text("#trees"), "ui orphaned", "app alive")
		expectText(t, b.text("#forest"), "3 zombie, 0 omitted, 0 unverifiable", "task × 3 zombie", "browser orphan: abandoned tree ui", "careless root of app")

		b.click(fmt.Sprint("#group-", careless.Children[0].PID))
		expectText(t, b.text("#forest"), fmt.Sprint("task zombie tree app ", careless.Children[2].PID))
		b.click(fmt.Sprint("#process-", careless.PID))
		expectNoText(t, b.text("#forest"), "task")

		for _, query := range []string{"?name=BROW#orphans", "?owner=ui#orphans", "?name=browser&owner=ui#orphans", "?tree=ui#trees"} {
			b.open(page + query)
			expectText(t, b.text("#orphans"), orphan...)
			expectText(t, b.text("#trees"), "1 of 2", "ui orphaned")
			expectText(t, b.text("#history"), "browser")
			expectText(t, b.text("#forest"), "browser", "renderer")
			expectNoText(t, b.text("main"), "careless")
		}
		b.open(page + "?name=careless&owner=app#zombies")
		expectText(t, b.text("#zombies"), zombies...)
		expectNoText(t, b.text("main"), "browser")
	})
}

func TestPageGivesTheCommandThatEndsAnAbandonedTree(t *testing.T) {
	t.Parallel()
	isolated(t, func(t *testing.T) {
		server, _, launcher := stageTrouble(t, "--web.expose-processes")
		// The tests' binary is not on the PATH, so the command has its path.
		want := stage.Exporter(t) + " stop --identity " + probeJSON(t, 0, pidFlag(launcher.Children[0].PID)).Identity
		b := openBrowser(t)
		b.open(strings.Replace(server.URL, "127.0.0.1", otherName, 1) + "/tree")
		b.expect("isSecureContext", "false") // as on most hosts
		expectText(t, b.text("#orphans .advice:has(.command)"), want, "in the exporter's pid namespace")

		b.pressEnterOn("#orphans .command button")
		b.expect("document.activeElement.textContent", "Copied")
		if got := b.clipboard(); got != want {
			t.Fatalf("the clipboard has %q, want %q", got, want)
		}
		expectText(t, cli(t, strings.Fields(want)[1:]...).exits(t, 0), "browser", "renderer", "2 of 2 processes proven gone")
	})
}

func TestPageHasThePathOfTheProgramOnlyWhereItIsNeededAndAllowed(t *testing.T) {
	t.Parallel()
	server, program := stage.Serve(t), stage.Exporter(t)
	expectText(t, server.Get(t, "/tree"), `"own_path":"`+program)
	_, untrusted := server.Do(t, "GET", "/tree", "X-Forwarded-For", "192.0.2.1")
	expectNoText(t, untrusted, program)

	installed := exec.Command(program, "--web.listen-address=127.0.0.1:0")
	installed.Env = []string{"PATH=" + filepath.Dir(program)}
	expectNoText(t, stage.StartServer(t, installed).Get(t, "/tree"), program)
}

func TestPageFitsItsAdviceToTheCase(t *testing.T) {
	t.Parallel()
	b := openBrowser(t)
	b.open(pageOf(t, madeUp{processes: []string{
		processRow(1, 0, "no-init"), processRow(2, 1, "z", anOldZombie),
		processRow(10, 0, "careless", ownedBy("unit", "shop.service"), `"user":"shop"`), processRow(11, 1, "z", anOldZombie),
		processRow(20, 0, "busy"), processRow(21, 1, "z", anOldZombie, `"last_alive":"`+madeUpTime+`","zombie_since":"`+madeUpTime+`"`),
		processRow(25, 0, "found-late"), processRow(26, 1, "z", anOldZombie, `"zombie_since":"`+madeUpTime+`"`),
		processRow(30, 0, "paused", longStopped), processRow(31, 1, "z", anOldZombie),
		processRow(40, 0, "boxed", ownedBy("pod", "shop/web")), processRow(41, 1, "z", anOldZombie),
		processRow(50, 0, "leaked", orphanRoot(50, "abandoned", `"former_parent":{"pid":10,"identity":"10:3"}`)), processRow(51, 1, "z", anOldZombie),
		processRow(60, 0, "daemon", orphanRoot(60, "detached")),
		processRow(70, 0, "doubtful", orphanRoot(70, "unverifiable")),
		processRow(80, 0, "unread", orphanRoot(80, "abandoned"), `"identity":null`),
	}}))
	for _, c := range []struct{ filter, section, want string }{
		{"no-init", "#zombies", "Use an init that does."},
		{"careless", "#zombies", "unit shop.service runs as shop The parent has not reaped them: z. PIDs: 11 Restart the parent"},
		{"careless", "#zombies", "The oldest exited about 1h 0m ago"},
		{"busy", "#zombies", "Refresh in a minute"},
		{"found-late", "#zombies", "The oldest exited between 0s and 1h 0m ago"},
		{"found-late", "#zombies", "Restart the parent"},
		{"paused", "#zombies", "kill -CONT 30"},
		{"boxed", "#zombies", "give the container an init"},
		{"leaked", "#zombies", "stop --identity 50:7"},
		{"daemon", "#orphans", "Nothing, if it is meant to stay."},
		{"doubtful", "#orphans", "could not tell"},
		{"unread", "#orphans", "identity could not be read"},
	} {
		b.typeFilter(c.filter)
		expectText(t, b.text(c.section), c.want)
	}
	b.click("#show-everything")
	expectText(t, b.text("#summary"), "Orphaned trees 4 (2 abandoned)")
	b.expect(`$$("#orphans .command").length`, "1")
	b.expect(`$$("#orphans .why a").length`, "0") // pid 10 is another process now

	b.open(pageOf(t, madeUp{
		exporter:  `"system":"windows","name_limit":0`,
		processes: []string{processRow(4, 0, "done.exe", anOldZombie), processRow(8, 0, "paused.exe", longStopped)},
		events:    []string{eventRow("root_exited", 12, "app.exe", `"tree":"app","result":"failed","ended":"exited with code 0xC0000005"`)},
	}))
	expectText(t, b.text("main"), "(unknown) 1 zombie", "holds their handles", "Resume it", "exited with code 0xC0000005")
	expectNoText(t, b.text("main"), "kill")
}

func TestPageListsStuckProcesses(t *testing.T) {
	t.Parallel()
	isolated(t, func(t *testing.T) {
		blocked, stopped := stage.Perform(t, stage.AwaitVfork), stage.Spawn(t, "sleep", "900")
		stage.AwaitState(t, stopped, 'S')
		stage.Must(t, unix.Kill(stopped, unix.SIGSTOP))
		server, b := stage.Serve(t, configFlag(t, "trees: [{name: nap, root: {comm: [sleep]}}]")), openBrowser(t)
		stage.Until(t, "both are stuck", func() bool { return strings.Count(server.Get(t, "/api/v1/processes"), "stuck_since") >= 2 })

		stage.Until(t, "the page has the blocked one", func() bool {
			b.open(server.URL + "/tree#stuck")
			return strings.Contains(b.text("#stuck"), fmt.Sprint(blocked, " blocked Stuck for"))
		})
		expectText(t, b.text("#stuck"), fmt.Sprintf("cat /proc/%d/stack", blocked))
		b.open(server.URL + "/tree?name=sleep&owner=nap#stuck")
		expectText(t, b.text("#stuck"), "Stuck processes 1 of ", fmt.Sprintf("sleep %d stopped", stopped), "tree nap", fmt.Sprint("kill -CONT ", stopped))
		expectText(t, b.text("#forest"), "sleep stuck: stopped")
	})
}

func TestPageTellsTheExitsOfTreesApart(t *testing.T) {
	t.Parallel()
	isolated(t, func(t *testing.T) {
		server := serveProcfs(t, configFlag(t, `trees:
- {name: fine, confirm: 1h, root: {cmdline: ['^sh .* fine$']}}
- {name: fails, confirm: 1h, root: {cmdline: ['^sh .* fails$']}}
- {name: crashes, confirm: 0s, root: {cmdline: ['^sh .* crashes$']}}`))
		for _, root := range []struct{ tree, end string }{{"fine", "exit 0"}, {"fails", "exit 1"}, {"fails", "exit 1"}, {"crashes", "kill -SEGV $$"}} {
			pid := stage.Spawn(t, "sh", "-c", "ulimit -c 0; kill -STOP $$; "+root.end, root.tree)
			stage.AwaitState(t, pid, 'T')
			server.Await(t, treeIs(root.tree, "alive", 1))
			stage.Must(t, unix.Kill(pid, unix.SIGCONT))
			stage.AwaitState(t, pid, 'Z') // a zombie shows its exit status on any kernel
			server.Scrape(t)
			stage.Reap(t, pid)
		}
		b := openBrowser(t)
		b.open(server.URL + "/tree")
		expectText(t, b.text("#trees"),
			"fine gone – 1 ok (early: 1 ok) The last root exited with code 0",
			"fails gone – 2 failed (early: 2 failed) The last root exited with code 1",
			"crashes gone – 1 signaled The last root was killed by SIGSEGV")
		b.expect(`$$("#history tbody .owner").map(cell => cell.innerText)`, "tree crashes,tree fails,tree fails,tree fine")
		expectText(t, b.text("#history"), "History 4", "No event was dropped.")
	})
}

func TestPageHistoryOutlastsALeak(t *testing.T) {
	t.Parallel()
	isolated(t, func(t *testing.T) {
		server, _, launcher := stageTrouble(t)
		leak := launcher.Children[0]
		server.Await(t, stage.Samples{orphanGroup("abandoned", "browser"): 2})
		leak.Children[0].End()
		leak.End()

		b := openBrowser(t)
		b.open(server.URL + "/tree?name=browser#orphans")
		expectText(t, b.text("#orphans"), "No orphaned trees.")
		expectText(t, b.text("#history tbody tr:first-child"), fmt.Sprintf("browser %d orphan ended", leak.PID))
		expectText(t, b.text("#history tbody tr:last-child"), "orphan: abandoned", "Its parent, launcher, ", "The tree had 2 processes.", " UTC ")
	})
}

func TestPageHistoryCountsRepeats(t *testing.T) {
	t.Parallel()
	b := openBrowser(t)
	b.open(pageOf(t, madeUp{dropped: 1234, events: []string{
		eventRow("orphaned", 9, "leak", `"kind":"abandoned","why":"its parent has ended"`),
		eventRow("root_exited", 100, "app", `"tree":"app","result":"ok","ended":"exited with code 0","repeats":1046,"last_time":"`+madeUpTime+`"`),
	}}))
	b.expect(`$$("#history tbody .name").map(name => name.innerText)`, "app,leak")
	expectText(t, b.text("#history"), "History 2", "1,234 events were dropped.")
	expectText(t, b.text("#history tbody tr"),
		"app 100", "It exited with code 0.", "1,047 exits like this, until 2031-02-03 04:05:06 UTC", "2031-02-03 03:05:06 UTC 1h 0m ago")
}

func TestThePageDoesNotClaimWhatItCannotSee(t *testing.T) {
	t.Parallel()
	isolated(t, func(t *testing.T) {
		stage.NeedRoot(t)
		b := openBrowser(t)
		stage.Must(t, unix.Mount("proc", "/proc", "proc", 0, "hidepid=1"))
		b.open(stage.ServeAs(t, nil).URL + "/tree?name=hidden")
		for _, section := range []string{"#orphans", "#zombies", "#stuck", "#forest"} {
			expectText(t, b.text(section), "among the processes that could be read")
		}
		expectText(t, b.text("#summary"), "Zombies 0 (may be more)")
		expectNoText(t, b.text("main"), "No zombies.", "No orphaned trees.", "No stuck processes.")
	})
}

func TestPageDoesNotClaimThatThereWereNoExits(t *testing.T) {
	t.Parallel()
	isolated(t, func(t *testing.T) {
		config, b := configFlag(t, "trees: [{name: t, root: {comm: [server]}}]"), openBrowser(t)
		b.open(serveProcfs(t, config).URL + "/tree")
		expectText(t, b.text("#trees td.exits"), "not known", "between two scrapes")
		b.open(stage.Serve(t, config, "--census.events=on").URL + "/tree")
		b.expect(`document.querySelector("#trees td.exits").textContent`, "none")
	})
}
