package e2e

import (
	"fmt"
	"testing"

	"github.com/proctreeexporter/proctree_exporter/internal/dev/stage"
)

// shop has one finding of each sort for each of two owners.
func shop() (docs madeUp) {
	for i, unit := range []string{"shop.service", "mail.service"} {
		pid, owner := 100*(i+1), ownedBy("unit", unit)
		docs.processes = append(docs.processes,
			processRow(pid, 0, "node", owner, orphanRoot(pid, "abandoned")),
			processRow(pid+1, 0, "node", owner), processRow(pid+2, 1, "task", owner, anOldZombie),
			processRow(pid+3, 0, "node", owner, longStopped))
		docs.events = append(docs.events, eventRow("orphan_ended", pid+4, "node", owner, `"kind":"abandoned"`))
	}
	docs.events = append(docs.events, eventRow("orphan_ended", 300, "cron", ownedBy("unit", "past.service"), `"kind":"abandoned"`))
	docs.trees = []string{treeRow("web")}
	return docs
}

// rowCounts is how many rows each section but the piles has, in the usual order of the page.
const rowCounts = `["orphans", "zombies", "stuck", "trees", "history", "forest"].map(id => $$("#" + id + " tbody tr").length).join(" ")`

func TestPageFollowsTheLinksOfAlerts(t *testing.T) {
	t.Parallel()
	const everything, nothing = "2 2 2 1 3 8", "0 0 0 0 0 0"
	page, b := pageOf(t, shop()), openBrowser(t)
	for _, c := range []struct{ query, rows, notice string }{
		{"", everything, ""},
		{"?name=node", "2 2 2 0 2 8", "Filtered by “node”."},
		{"?owner=shop.service", "1 1 1 0 1 4", "Filtered by the owner shop.service."},
		{"?name=task&owner=shop.service", "0 1 0 0 0 2", "Filtered by “task” and the owner shop.service."},
		{"?owner=past.service", "0 0 0 0 1 0", "past.service"},
		{"?owner=web", "0 0 0 1 0 0", "the owner web"},
		{"?tree=web", "0 0 0 1 0 0", "the watched tree web"},
		{"?name=%28other%29&owner=%28other%29", everything, "(other) stands for"},
		{"?name=(unknown)&owner=", everything, "(unknown) stands for"},
		{"?owner=(unknown)", everything, "(unknown) stands for"},
		{"?name=node&owner=", "2 2 2 0 2 8", "Filtered by “node”."},
		{"?name=(other)&owner=mail.service", "1 1 1 0 1 4", "the owner mail.service"},
		{"?owner=system.slice", everything, "system.slice holds other owners"},
		{"?name=node&owner=mail.service&program=node", "1 1 1 0 1 4", "the program node and the owner mail.service"},
		{"?name=node&owner=mail.service&program=(other)", "1 1 1 0 1 4", "(other) stands for"},
		{"?name=node&owner=mail.service&program=node+gone.js", nothing, "the program node gone.js"},
		{"?name=node&owner=gone.service&program=node", nothing, "Nothing here has the owner gone.service."},
		{"?name=node&owner=gone.slice&program=node", nothing, "Nothing here has the owner gone.slice."},
		{"?tree=renamed", nothing, "No watched tree is named renamed."},
	} {
		b.open(page + c.query)
		if rows := b.eval(rowCounts); rows != c.rows {
			t.Errorf("%q shows the rows %s, want %s", c.query, rows, c.rows)
		}
		expectText(t, b.text("#notices"), c.notice)
	}
}

func TestPageShowsTheLinkedSectionWithTheHostAndTheNotices(t *testing.T) {
	t.Parallel()
	docs := shop()
	docs.exporter = `"config_ok":false`
	page, b := pageOf(t, docs), openBrowser(t)
	b.resize(390, 660)
	for _, anchor := range []string{"#orphans", "#zombies", "#stuck", "#piles", "#trees", "#history", "#forest"} {
		b.open(page + "?owner=shop.service" + anchor)
		for _, part := range []string{"#host", "#taken", ".notice.bad", ".notice.filtered", anchor + " h2"} {
			b.expect(fmt.Sprintf("(box => box.top >= 0 && box.bottom <= innerHeight)($(%q).getBoundingClientRect())", part), "true")
		}
	}
}

func TestPageFilterFindsAllThatIsOnTheScreen(t *testing.T) {
	t.Parallel()
	b := openBrowser(t)
	b.open(pageOf(t, madeUp{processes: []string{
		processRow(36, 0, "node", `"program":"node worker.js","user":"alice","cmdline":"node worker.js --queue=mail\tfast"`, ownedBy("pod", "shop/web-7"),
			orphanRoot(36, "abandoned", `"former_parent":{"pid":811,"name":"a-long-launcher","signal":9,"killed_by":{"pid":900,"name":"deploy"}}`,
				`"ancestors":[{"pid":811,"name":"a-long-launcher"},{"pid":700,"name":"bash","program":"bash nightly.sh"}]`)),
		processRow(50, 0, "other", orphanRoot(50, "detached")),
	}}))
	for _, text := range []string{
		"36", " 36 ", "36\t", "36:7", "NODE", "worker.js", "node worker.js", "shop/web", "pod shop/web-7", "alice", "abandoned",
		"a-long-launcher", "a-long-launcher-with-more", "811", "nightly.sh", "deploy", "900", "--queue=mail", `mail\u{9}fast`,
		"pid 36", "node 36", "node worker.js 36 abandoned", "a-long-launcher 811", "deploy (pid 900)",
	} {
		b.typeFilter(text)
		if rows := b.eval(rowCounts); rows != "1 0 0 0 0 1" {
			t.Errorf("%q shows the rows %s", text, rows)
		}
		expectText(t, b.text("#orphans"), "node worker.js 36")
	}
	// "other" is a whole name, so "otherwise" is not the rest of it.
	for _, text := range []string{"otherwise", "other 36", "pid 3"} {
		b.typeFilter(text)
		expectText(t, b.text("main"), "No matching orphaned trees.", "No matching processes.")
	}
}

func TestPageFilterFindsANameThatTheKernelCut(t *testing.T) {
	t.Parallel()
	isolated(t, func(t *testing.T) {
		pids := map[string]int{}
		for _, name := range []string{"a-name-longer-than-15", "обработчик-очереди"} { // the second is cut inside a character
			pids[name] = stage.Start(t, stage.Role{Name: name}).PID
		}
		b := openBrowser(t)
		b.open(stage.Serve(t).URL + "/tree")
		for name, pid := range pids {
			b.typeFilter(name)
			b.expect(`$$("#forest .match [data-heading=PID]").map(cell => cell.innerText)`, fmt.Sprint(pid))
		}
	})
}

func TestPageShowsTheExactMatchFirst(t *testing.T) {
	t.Parallel()
	rows := []string{processRow(1, 0, "init")}
	for pid := 1000; pid < 1600; pid++ {
		rows = append(rows, processRow(pid, 1, fmt.Sprint("job36-", pid), orphanRoot(pid, "abandoned")))
	}
	rows = append(rows, processRow(2000, 1, "shell36"), processRow(36, 2, "wanted", orphanRoot(36, "detached")), processRow(2001, 1, "job", orphanRoot(2001, "detached")))
	b := openBrowser(t)
	b.open(pageOf(t, madeUp{processes: rows}))
	for text, want := range map[string]struct{ orphan, forest string }{
		"36":  {"wanted", "init,shell36,wanted,init"},
		"job": {"job", "init,job,init,job36-1000"},
	} {
		b.typeFilter(text)
		b.expect(`$("#orphans .name").innerText`, want.orphan)
		b.expect(`$$("#forest .name").slice(0, 4).map(name => name.innerText)`, want.forest)
		b.expect(`$$("#forest .other-matches").length`, "1")
	}
}
