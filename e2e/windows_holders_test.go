//go:build windows

package e2e

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/proctreeexporter/proctree_exporter/internal/dev/alerts"
	"github.com/proctreeexporter/proctree_exporter/internal/dev/stage"
)

// The test is the parent of each zombie, and lets go of them all. Two other processes do not.
func TestWindowsZombiesAreTracedToTheirHolders(t *testing.T) {
	exporter := serveWindows(t, "")
	start := func() stage.Suspended { return stage.StartSuspended(t, stage.DefaultAccess) }
	byProcess, byThread, byBoth, alive := start(), start(), start(), start()
	leaker := stage.Start(t, stage.Role{Name: "leaker", HoldProcesses: []int{byProcess.PID, byBoth.PID}, HoldThreads: []int{byBoth.ThreadID}})
	tracer := stage.Start(t, stage.Role{Name: "tracer", HoldThreads: []int{byThread.ThreadID, byBoth.ThreadID}})
	stage.Start(t, stage.Role{Name: "innocent", HoldProcesses: []int{alive.PID}, HoldThreads: []int{alive.ThreadID}})
	exporter.Scrape(t) // under Wine, a census must have seen them alive
	byProcess.End()
	byThread.End()
	byBoth.End()

	owner := ownerOfTheTest(t, exporter)
	heldBy := func(name string) string {
		return fmt.Sprintf(`holder_zombies{name=%q,owner=%q,owner_kind=%q}`, name, owner.Name, owner.Kind)
	}
	exporter.Await(t, stage.Samples{
		heldBy("leaker.exe"): 2, heldBy("tracer.exe"): 2, `parent_zombies{name="e2e.test.exe"}`: 3,
		"holder_search_failures_total": 0, "unlisted_zombies": 0, `census_restricted{reason="zombie_limit"}`: 0,
	}).ExpectNone(t, heldBy("innocent.exe"), heldBy("e2e.test.exe"), heldBy("proctree_exporter.exe"))
	expectWindowsRulesToReadRealMetrics(t, exporter.Get(t, "/metrics"))

	type zombieDoc struct {
		PID     int
		Holders []processDoc
	}
	want := map[int][]int{byProcess.PID: {leaker.PID}, byThread.PID: {tracer.PID}, byBoth.PID: {leaker.PID, tracer.PID}}
	for _, z := range decodeDoc[struct{ Processes []zombieDoc }](t, exporter.Get(t, "/api/v1/processes?zombies")).Processes {
		isWanted := func(h processDoc, pid int) bool {
			return h.PID == pid && h.Identity != "" && h.Owner == owner
		}
		if slices.EqualFunc(z.Holders, want[z.PID], isWanted) {
			delete(want, z.PID)
		}
	}
	if len(want) > 0 {
		t.Errorf("these zombies lack these holders: %v", want)
	}
	expectText(t, censusText(t, "--url="+exporter.URL, "--zombies"),
		fmt.Sprintf("[zombie] [held by %d leaker.exe] [held by %d tracer.exe]", leaker.PID, tracer.PID))

	// They go with their holders, so the search has kept no handle.
	leaker.End()
	exporter.Await(t, stage.Samples{heldBy("tracer.exe"): 2, `parent_zombies{name="e2e.test.exe"}`: 2}).ExpectNone(t, heldBy("leaker.exe"))
	tracer.End()
	for _, zombie := range []stage.Suspended{byProcess, byThread, byBoth} {
		stage.Until(t, "a zombie is gone", func() bool {
			return decodeDoc[probeDoc](t, exporter.Get(t, fmt.Sprint("/api/v1/probe?pid=", zombie.PID))).Verdict == "gone"
		})
	}
}

// expectWindowsRulesToReadRealMetrics checks the names that a scrape of Linux does not have.
func expectWindowsRulesToReadRealMetrics(t *testing.T, scrape string) {
	t.Helper()
	rules, err := os.ReadFile("../" + alerts.File)
	stage.Must(t, err)
	for _, word := range strings.FieldsFunc(string(rules), func(r rune) bool { return strings.ContainsRune(" \r\n{(", r) }) {
		if strings.HasPrefix(word, "proctree_") && strings.Contains(word, "holder") {
			expectText(t, scrape, "# TYPE "+word+" ")
		}
	}
}
