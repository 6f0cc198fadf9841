package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/proctreeexporter/proctree_exporter/internal/dev/stage"
)

// spilling lists the elements whose content is wider than they are, or that pass the edge of the window.
const spilling = `$$("body *").filter(e => e.checkVisibility() && (e.getBoundingClientRect().right > innerWidth ||
	e.clientWidth > 0 && e.scrollWidth > e.clientWidth + 1 && e.id != "filter")).map(e => e.tagName + "." + e.className).slice(0, 5)`

const tallestRow = `Math.max(...$$("tr, .notice").map(row => row.offsetHeight))`

func TestPageFitsAnyTextInAnyWindow(t *testing.T) {
	t.Parallel()
	word := strings.Repeat("W", 64)
	long := []string{
		fmt.Sprintf(`"program":%q,"user":%[1]q,"cmdline":%q`, word, strings.Repeat("x", 18_000)), ownedBy("pod", word+"/"+word),
		`"resident_bytes":1047527424,"threads":10000,"start_time":"2030-02-03T05:05:06Z"`,
	}
	holds := `"harm":"superseded","holds":{"directory":{"path":"` + strings.Repeat("/w", 70) + `","deleted":true}}`
	var docs madeUp
	for depth := range 20 {
		docs.processes = append(docs.processes, processRow(4194200+depth, depth, word, long...))
	}
	ancestors := `"ancestors":[{"pid":7,"name":"` + word + `"}]`
	docs.processes = append(docs.processes,
		processRow(4194300, 20, word, append(long, longStopped, orphanRoot(4194300, "abandoned", ancestors, holds), `"identity":"4194300:133500000000000000"`)...),
		processRow(4194301, 21, word, anOldZombie))
	docs.trees = []string{treeRow(word, `"problem":"open `+strings.Repeat("/directory", 400)+`"`)}
	docs.events = []string{eventRow("orphaned", 5, word, long[1], ancestors, `"kind":"abandoned","why":"`+word+`"`)}
	page, b := pageOf(t, docs), openBrowser(t)

	for _, width := range []int{320, 390, 768, 1000, 1280} {
		t.Log("at the width", width)
		b.resize(width, 800)
		b.open(page + "?owner=" + strings.Repeat("y", 5000) + ".slice") // a long notice that filters nothing out
		b.expect(rowCounts, "1 1 1 1 1 22")
		b.expect(spilling, "")
		b.expect(tallestRow+" < 1000", "true")

		b.pressEnterOn("#orphans .what button")
		b.expect(`$("#orphans .what code").innerText.length`, "18000")
		b.expect(`document.activeElement.innerText`, "Show less")
		b.expect(spilling, "")
		b.expect(tallestRow+" < 1200", "true")
	}
}

func TestPageSaysThatACommandLineIsCut(t *testing.T) {
	t.Parallel()
	const cut = `"cmdline":"run --fast","cmdline_cut":true`
	b := openBrowser(t)
	b.open(pageOf(t, madeUp{processes: []string{
		processRow(1, 0, "long", cut, longStopped, orphanRoot(1, "abandoned")), processRow(2, 1, "z", anOldZombie),
		processRow(3, 0, "short", `"cmdline":"run --fast"`),
	}}))
	for _, section := range []string{"#orphans", "#zombies", "#stuck", "#forest"} {
		expectText(t, b.text(section), "run --fast cut: the rest was not read")
	}
	expectNoText(t, b.text("#forest tbody tr:last-child"), "cut")
}

func TestPageAtThirtyThousandProcesses(t *testing.T) {
	t.Parallel()
	b := openBrowser(t)
	for shape, row := range map[string]func(pid int, name string) string{
		"a chain":   func(pid int, name string) string { return processRow(pid, pid-1, name) },
		"one level": func(pid int, name string) string { return processRow(pid, min(pid-1, 1), name) },
		"all in trouble": func(pid int, name string) string {
			if pid%2 == 0 {
				return processRow(pid, 1, name, anOldZombie)
			}
			return processRow(pid, 0, name, longStopped, orphanRoot(pid, "abandoned"))
		},
	} {
		t.Log(shape)
		var docs madeUp
		for pid := 1; pid <= 30_000; pid++ {
			docs.processes = append(docs.processes, row(pid, fmt.Sprintf("job-%d.", pid)))
		}
		b.open(pageOf(t, docs))
		b.expect(`$$("#forest tbody tr").length`, "500")
		b.expect(`$$("tbody tr").length < 600`, "true")
		expectText(t, b.text("#forest .more"), "29,500 rows left")
		b.click("#forest .more button")
		b.expect(`$$("#forest tbody tr").length`, "2000")
		b.click("#fold-all")
		b.typeFilter("job-29999.")
		expectText(t, b.text("#forest"), "1 of 30,000", "29999 – – –")
	}
}

func TestPageHasRoomForAFingerOnAPhone(t *testing.T) {
	t.Parallel()
	b := openBrowser(t)
	b.resize(390, 800)
	b.open(pageOf(t, shop()))
	b.expect(`$$(".twisty").map(arrow => Math.min(arrow.offsetWidth, arrow.offsetHeight))`, "44,44")
	b.expect(`$$("button, summary").filter(button => button.offsetHeight < 32).map(button => button.innerText)`, "")
}

func TestPagesFollowTheTheme(t *testing.T) {
	t.Parallel()
	server, b := stage.Serve(t), openBrowser(t)
	for _, route := range []string{"/", "/tree"} {
		b.open(server.URL + route)
		for scheme, lightText := range map[string]string{"light": "false", "dark": "true"} {
			b.call("Emulation.setEmulatedMedia", `{"features":[{"name":"prefers-color-scheme","value":"`+scheme+`"}]}`)
			b.expect(`getComputedStyle(document.body).color.match(/\d+/)[0] > 128`, lightText)
		}
	}
}
