package e2e

import (
	"fmt"
	"testing"
)

func TestPageGoesBackAndForward(t *testing.T) {
	t.Parallel()
	b := openBrowser(t)
	b.open(pageOf(t, shop()))
	const state = `[location.search + location.hash, $("#filter").value, ` + rowCounts + `].join("|")`
	b.eval(`window.sameDocument = true`)
	views := []string{b.eval(state)}
	step := func(want string) {
		t.Helper()
		b.expect(state, want)
		views = append(views, want)
	}

	for _, text := range []string{"1", "10", "100"} { // one entry, however many keys
		b.typeFilter(text)
	}
	step("?name=100|100|1 0 0 0 0 1")
	b.pressEnterOn("#orphans .what a")
	step("?name=100#forest|100|1 0 0 0 0 1")
	b.pressEnterOn("#show-everything")
	step("||2 2 2 1 3 8")
	b.pressEnterOn("#zombies .owner a")
	step("?owner=shop.service||1 1 1 0 1 4")
	b.typeFilter("task")
	step("?owner=shop.service&name=task|task|0 1 0 0 0 2")
	b.pressEnterOn(`#summary a[href$="#trees"]`)
	step("#trees||2 2 2 1 3 8")
	b.pressEnterOn("#trees a")
	step("?tree=web#trees||0 0 0 1 0 0")

	for i := len(views) - 2; i >= 0; i-- {
		b.travel(-1)
		b.expect(state, views[i])
	}
	b.travel(2)
	b.expect(state, views[2])
	b.expect("window.sameDocument", "true")
}

func TestPageKeepsThePlaceOfTheKeyboard(t *testing.T) {
	t.Parallel()
	rows := []string{processRow(1, 0, "init"), processRow(2, 1, "parent"), processRow(3, 2, "child")}
	for pid := 1000; pid < 1600; pid++ {
		rows = append(rows, processRow(pid, 1, fmt.Sprint("job-", pid), orphanRoot(pid, "abandoned")))
	}
	b := openBrowser(t)
	b.open(pageOf(t, madeUp{processes: rows}))
	for _, c := range []struct{ press, focused string }{
		{"#orphans .more button", "#orphans tbody tr:nth-child(11)"},
		{"#forest .more button", "#forest tbody tr:nth-child(501)"}, // and the button is gone
		{"#fold-all", "#fold-all"},
		{"#unfold-all", "#unfold-all"},
		{"#process-2", "#process-2[aria-expanded=false]"},
		{"#orphans .what a", "#forest"},
		{"#show-everything", "#summary a"},
	} {
		b.pressEnterOn(c.press)
		b.expect(fmt.Sprintf("document.activeElement == $(%q)", c.focused), "true")
		b.expect("(box => box.bottom > 0 && box.top < innerHeight)(document.activeElement.getBoundingClientRect())", "true")
	}
	b.typeFilter("job")
	b.eval(`$("#orphans a").focus()`) // which the next view replaces
	b.travel(-1)
	b.expect(`document.activeElement == $("#summary a")`, "true")
}

func TestPageKeepsWhatTheReaderHasOpened(t *testing.T) {
	t.Parallel()
	long := fmt.Sprintf(`"program":"job","cmdline":"%0200d"`, 0)
	rows := []string{processRow(1, 0, "init", long), processRow(2, 1, "parent"), processRow(3, 2, "child")}
	for pid := 100; pid < 130; pid++ {
		rows = append(rows, processRow(pid, 1, "job", long, orphanRoot(pid, "abandoned")))
	}
	b := openBrowser(t)
	b.open(pageOf(t, madeUp{processes: rows}))
	b.click("#orphans .wanted summary")
	b.await("history.state?.opened.size == 1") // a browser reports that click later
	for _, button := range []string{"#orphans .what button", "#orphans .more button", "#forest .detail button", "#process-2"} {
		b.click(button)
	}
	const opened = `["#orphans tbody tr", "#orphans .whole", "#orphans [open]", "#forest .whole", ".twisty[aria-expanded=false]"].map(s => $$(s).length)`
	b.expect(opened, "30,1,1,1,1")

	b.eval(`(window.link = $("#orphans tbody tr:last-child .what a")).scrollIntoView()`)
	place := b.eval("scrollY")
	b.eval("link.click()")
	b.expect(opened, "1,0,0,0,0")
	b.travel(-1)
	b.expect(opened, "30,1,1,1,1")
	b.await("scrollY == " + place)
}

func TestPageSaysWhatAFoldHides(t *testing.T) {
	t.Parallel()
	const mebibyte = `"resident_bytes":1048576`
	b := openBrowser(t)
	b.open(pageOf(t, madeUp{processes: []string{
		processRow(1, 0, "init"), processRow(2, 1, "parent", mebibyte),
		processRow(3, 2, "child", mebibyte, longStopped), processRow(4, 3, "z", anOldZombie), processRow(5, 2, "leak", mebibyte, orphanRoot(5, "abandoned")),
		// These have one name, and are not alike.
		processRow(6, 1, "node", `"program":"node a.js"`), processRow(7, 1, "node", `"program":"node b.js"`), processRow(8, 1, "node", `"program":"node b.js"`),
		processRow(9, 1, "node", `"program":"node b.js"`, ownedBy("user", "bob")),
	}}))
	expectNoText(t, b.text("#forest"), "hidden", "×")
	b.click("#fold-all")
	expectText(t, b.text("#forest"), "parent + 3 hidden, 2.0 MiB 1 orphaned tree 1 zombie 1 stuck")
	b.click("#process-1")
	expectText(t, b.text("#forest"), "init + 8 hidden, 3.0 MiB")
}
