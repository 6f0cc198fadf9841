//go:build windows

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/proctreeexporter/proctree_exporter/internal/dev/stage"
)

// serveWindows lifts the name cap, which a desktop's own orphans would fill.
func serveWindows(t *testing.T, config string) *stage.Server {
	t.Helper()
	return stage.Serve(t, "--collector.max-names=1000", "--config.file="+stage.File(t, "config.yml", config))
}

func TestWindowsOrphanOfAKilledLauncher(t *testing.T) {
	exporter := serveWindows(t, "")
	launcher := stage.Start(t, stage.Role{Name: "launcher", Children: []stage.Role{{Name: "worker", Children: []stage.Role{{}}}}})
	before := exporter.Scrape(t)
	before.Expect(t, stage.Samples{`parent_max_children{name="launcher.exe"}`: 1})
	before.ExpectNone(t, `orphan_group_trees{kind="abandoned",name="worker.exe"}`, `orphan_group_trees{kind="detached",name="worker.exe"}`)

	launcher.Kill() // and held, so that its pid is still there
	orphan := stage.Samples{
		`orphan_group_trees{kind="abandoned",name="worker.exe"}`:     1,
		`orphan_group_processes{kind="abandoned",name="worker.exe"}`: 2,
	}
	exporter.Await(t, orphan)
	exporter.Await(t, stage.Samples{`parent_zombies{name="e2e.test.exe"}`: 1}).Expect(t, orphan)
}

func TestWindowsReusedParentPIDAdoptsNobody(t *testing.T) {
	// Threads take ids from the same pool, so it takes several free pids to be sure of getting one.
	const strays = 8
	var launchers []*stage.Actor
	for range strays {
		launchers = append(launchers, stage.Start(t, stage.Role{Children: []stage.Role{{Name: "stray"}}}))
	}
	for _, launcher := range launchers {
		launcher.End()
	}
	for attempt, deadline := 0, time.Now().Add(2*time.Minute); ; attempt++ {
		if attempt == 5000 || time.Now().After(deadline) {
			stage.Skip(t, "needs a reused pid: the system did not hand one out")
		}
		heir := stage.StartSuspended(t, stage.DefaultAccess)
		if slices.ContainsFunc(launchers, func(a *stage.Actor) bool { return a.PID == heir.PID }) {
			break
		}
		heir.End()
	}

	got := serveWindows(t, "").Scrape(t) // with no history to go by
	got.Expect(t, stage.Samples{`orphan_group_trees{kind="detached",name="stray.exe"}`: strays})
	got.ExpectNone(t, `parent_max_children{name="hostname.exe"}`, `parent_max_children{name="HOSTNAME.EXE"}`)
}

func TestWindowsJobTree(t *testing.T) {
	job := stage.NewJob(t, stage.DefaultAccess)
	// The launcher is gone before any census, so only the job ties the grandchild to the root.
	root := stage.Start(t, stage.Role{Name: "pane", Job: job.Name, Children: []stage.Role{
		{Exit: true, Children: []stage.Role{{Name: "runaway"}}},
	}})
	exporter := serveWindows(t, fmt.Sprintf(`
trees:
  - {name: pane, root: {comm: [PANE]}, job: %s}
  - {name: denied, job: %s}
  - {name: missing, job: proctree-no-such-job}
`, job.Name, stage.NewJob(t, 0).Name))

	exporter.Await(t, stage.Samples{
		`tree_verdict{tree="pane",verdict="alive"}`:           1,
		`tree_processes{state="alive",tree="pane"}`:           2,
		`tree_orphan_processes{tree="pane"}`:                  1,
		`tree_verdict{tree="denied",verdict="unverifiable"}`:  1,
		`tree_verdict{tree="missing",verdict="unverifiable"}`: 1,
	}).ExpectNone(t, `tree_processes{state="alive",tree="denied"}`, `tree_processes{state="alive",tree="missing"}`)

	root.End()
	exporter.Await(t, stage.Samples{
		`tree_verdict{tree="pane",verdict="orphaned"}`:            1,
		`tree_processes{state="alive",tree="pane"}`:               1,
		`orphan_group_trees{kind="abandoned",name="runaway.exe"}`: 1,
	})

	job.Close() // which kills the grandchild, unless the exporter holds the job too
	exporter.Await(t, stage.Samples{`tree_verdict{tree="pane",verdict="gone"}`: 1, `tree_processes{state="alive",tree="pane"}`: 0})
}

// A root has no row between its exit and the end of the zombie's grace. It must not come back as new.
func TestWindowsRootThatReturnsAsAZombieCountsOnce(t *testing.T) {
	exporter := serveWindows(t, "trees: [{name: agent, root: {comm: [agent]}, confirm: 1ms}]")
	exporter.Await(t, stage.Samples{`tree_verdict{tree="agent",verdict="gone"}`: 1})
	root := stage.Start(t, stage.Role{Name: "agent"})
	once := stage.Samples{`tree_starts_total{tree="agent"}`: 1}
	exporter.Await(t, once)

	root.Kill()
	exporter.Await(t, stage.Samples{`parent_zombies{name="e2e.test.exe"}`: 1})
	for _, result := range []string{"ok", "failed", "unknown"} {
		once[`tree_early_exits_total{result="`+result+`",tree="agent"}`] = 0
	}
	once[`tree_verdict{tree="agent",verdict="gone"}`] = 1
	exporter.Scrape(t).Expect(t, once)
}

func TestWindowsOnlyAConsoleProgramOfAFailedLauncherIsAbandoned(t *testing.T) {
	exporter := serveWindows(t, "")
	owner := ownerOfTheTest(t, exporter)
	terminal := stage.Start(t, stage.Role{Children: []stage.Role{{Name: "editor", GUI: true}, {Name: "node"}}})
	stage.Start(t, stage.Role{Exit: true, Linger: 5 * time.Second, Children: []stage.Role{{Name: "server"}}})
	exporter.Scrape(t).Expect(t, stage.Samples{`events_source_info{source="handle"}`: 1, "events_enabled": 0})

	terminal.End() // so that only the exporter's own handle can tell how it ended
	exporter.Await(t, stage.Samples{
		`orphan_group_trees{kind="abandoned",name="node.exe"}`:  1,
		`orphan_group_trees{kind="detached",name="editor.exe"}`: 1,
		`orphan_group_trees{kind="detached",name="server.exe"}`: 1,
	})
	for _, o := range decodeDoc[censusDoc](t, exporter.Get(t, "/api/v1/orphans")).Orphans {
		if o.Root.Name == "node.exe" && (!strings.Contains(o.Why, "exited with code 1") || o.Owner != owner) {
			t.Errorf("orphan = %+v", o)
		}
	}
}

func TestWindowsEarlyExitHasItsResultAndCountsOnce(t *testing.T) {
	exporter := serveWindows(t, "trees: [{name: t, root: {comm: [brief]}, confirm: 1h}]")
	root := stage.Start(t, stage.Role{Name: "brief"})
	exporter.Await(t, stage.Samples{`tree_verdict{tree="t",verdict="alive"}`: 1})
	root.Kill() // and held, so that it comes back as a zombie
	once := stage.Samples{`tree_early_exits_total{result="failed",tree="t"}`: 1, `tree_early_exits_total{result="unknown",tree="t"}`: 0}
	exporter.Await(t, once)
	exporter.Await(t, stage.Samples{`parent_zombies{name="e2e.test.exe"}`: 1}).Expect(t, once)
}

func TestWindowsServicesOwnTheirProcesses(t *testing.T) {
	exporter := serveWindows(t, "")
	// On a busy machine, the list of services comes after the first census.
	stage.Until(t, "a process belongs to the Plug and Play service", func() bool {
		return slices.ContainsFunc(decodeDoc[censusDoc](t, exporter.Get(t, "/api/v1/processes")).Processes, func(p processDoc) bool {
			return p.Owner.Kind == "service" && strings.Contains(strings.ToLower(p.Owner.Name), "plugplay")
		})
	})
}
