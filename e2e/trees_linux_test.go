package e2e

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/proctreeexporter/proctree_exporter/internal/dev/stage"
)

func configFlag(t *testing.T, yaml string) string {
	return "--config.file=" + stage.File(t, "config.yml", yaml)
}

// treeIs is the verdict on a tree, and its live members unless that is negative.
func treeIs(tree, verdict string, alive float64) stage.Samples {
	want := stage.Samples{fmt.Sprintf(`tree_verdict{tree=%q,verdict=%q}`, tree, verdict): 1}
	if alive >= 0 {
		want[fmt.Sprintf(`tree_processes{state="alive",tree=%q}`, tree)] = alive
	}
	return want
}

func TestATreeBySelector(t *testing.T) {
	t.Parallel()
	isolated(t, func(t *testing.T) {
		server := stage.Serve(t, configFlag(t, `trees: [{name: t, root: {comm: [a-name-longer-than-15], cmdline: ['agent\.js'], user: [root]}}]`))
		stage.Start(t, stage.Role{Name: "a-name-longer-than-15", Args: []string{"other.js"}})
		server.Scrape(t).Expect(t, treeIs("t", "gone", 0))

		root := stage.Start(t, stage.Role{Name: "a-name-longer-than-15", Args: []string{"agent.js"}, Children: []stage.Role{
			{Children: []stage.Role{{Name: "grandchild", Setsid: true}}},
		}})
		grandchild := root.Children[0].Children[0]
		server.Scrape(t).Expect(t, treeIs("t", "alive", 3))

		root.Children[0].Kill()
		samples := server.Await(t, stage.Samples{`tree_orphan_processes{tree="t"}`: 1, orphanGroup("abandoned", "grandchild"): 1})
		samples.Expect(t, treeIs("t", "alive", 2))
		root.End()
		server.Scrape(t).Expect(t, treeIs("t", "orphaned", 1))
		grandchild.End()
		server.Scrape(t).Expect(t, treeIs("t", "gone", 0))
	})
}

func TestTreeCPUOutlastsItsMembers(t *testing.T) {
	t.Parallel()
	isolated(t, func(t *testing.T) {
		const series = `tree_cpu_seconds_total{mode="user",tree="t"}`
		server := stage.Serve(t, configFlag(t, `trees: [{name: t, root: {cmdline: [^sh .*burner]}}]`))
		burner := stage.Spawn(t, "sh", "-c", `i=0; while [ $((i+=1)) -lt 50000000 ]; do :; done`, "burner")
		var spent float64
		stage.Until(t, "it has spent some", func() bool {
			spent = server.Scrape(t)[series]
			return spent > 0.1
		})
		stage.Reap(t, burner)
		if after := server.Await(t, treeIs("t", "gone", 0))[series]; after < spent {
			t.Errorf("the counter fell from %v to %v", spent, after)
		}
	})
}

func TestAStuckCommandLineIsNoProofOfDeath(t *testing.T) {
	t.Parallel()
	isolated(t, func(t *testing.T) {
		stuck := stage.Start(t, stage.Role{Name: "node", Args: []string{"a.js"}})
		stage.Start(t, stage.Role{Name: "node", Args: []string{"b.js"}})
		release := stage.Jam(t, fmt.Sprintf("/proc/%d/cmdline", stuck.PID))
		server := serveProcfs(t, configFlag(t, `trees: [{name: a, root: {comm: [node], cmdline: [a.js]}}, {name: b, root: {comm: [node], cmdline: [b.js]}}]`))
		samples := server.Scrape(t)
		samples.Expect(t, treeIs("a", "unverifiable", -1))
		samples.Expect(t, treeIs("b", "alive", 1))
		release()
		server.Await(t, treeIs("a", "alive", 1))
	})
}

func TestATreeByPidfile(t *testing.T) {
	t.Parallel()
	isolated(t, func(t *testing.T) {
		path := filepath.Join(t.TempDir(), "t.pid")
		server := serveProcfs(t, configFlag(t, "trees: [{name: t, pidfile: "+path+"}]"))
		for _, spoil := range []func() error{
			func() error { return nil },
			func() error { return os.WriteFile(path, nil, 0o644) },
			func() error { return os.WriteFile(path, []byte("starting"), 0o644) },
			func() error { return os.Truncate(path, 1<<40) },
			func() error { _ = os.Remove(path); return unix.Mkfifo(path, 0o644) },
		} {
			stage.Must(t, spoil())
			samples := server.Scrape(t)
			samples.Expect(t, treeIs("t", "unverifiable", -1))
			samples.ExpectNone(t, "tree_processes")
		}

		stage.Must(t, os.Remove(path))
		root := stage.Crowd(t, 1)[0]
		stage.Must(t, os.WriteFile(path, []byte(stage.AsSaved(fmt.Sprintln(root))["UTF-16LE"]), 0o644))
		server.Scrape(t).Expect(t, treeIs("t", "alive", 1))
		stage.Reap(t, root)
		time.Sleep(100 * time.Millisecond) // past the slack that file times are given
		stage.Reuse(t, root, "sleep", "900")
		server.Scrape(t).Expect(t, treeIs("t", "gone", 0))
	})
}

func TestATreeByCgroup(t *testing.T) {
	t.Parallel()
	for name, mount := range map[string][2]string{"v2": {"cgroup2", ""}, "v1": {"cgroup", "none,name=systemd"}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			isolated(t, func(t *testing.T) {
				stage.NeedRoot(t)
				cgroupfs := t.TempDir()
				top := filepath.Join(cgroupfs, map[string]string{"v1": "systemd"}[name])
				stage.Must(t, os.MkdirAll(top, 0o755))
				if err := unix.Mount("cgroup", top, mount[0], 0, mount[1]); err != nil {
					stage.Skip(t, "needs to mount a cgroup hierarchy: "+err.Error())
				}
				defer func() { stage.Must(t, unix.Unmount(top, unix.MNT_DETACH)) }()
				group, err := os.MkdirTemp(top, "proctree-test")
				stage.Must(t, err)
				stage.Must(t, os.Mkdir(group+"/sub", 0o755))

				server := stage.Serve(t, "--path.cgroupfs="+cgroupfs,
					configFlag(t, "trees: [{name: t, cgroup: /"+filepath.Base(group)+"}, {name: typo, cgroup: /no-such-group}]"))
				samples := server.Scrape(t)
				samples.Expect(t, treeIs("t", "gone", 0))
				samples.Expect(t, treeIs("typo", "unverifiable", -1))
				samples.ExpectNone(t, `tree_processes{state="alive",tree="typo"}`)

				pids := stage.Crowd(t, 3)
				stage.Must(t, os.WriteFile(group+"/cgroup.procs", []byte(strconv.Itoa(pids[0])), 0))
				stage.Must(t, os.WriteFile(group+"/sub/cgroup.procs", []byte(strconv.Itoa(pids[1])), 0))
				server.Scrape(t).Expect(t, treeIs("t", "alive", 2))

				stage.Reap(t, pids[0])
				stage.Reap(t, pids[1])
				for _, dir := range []string{group + "/sub", group} {
					stage.Until(t, "the cgroup is removed", func() bool { return os.Remove(dir) == nil })
				}
				server.Scrape(t).Expect(t, treeIs("t", "gone", 0))
			})
		})
	}
}

func TestARootThatEndsBetweenScrapesAfterItsWindowIsAStart(t *testing.T) {
	t.Parallel()
	isolated(t, func(t *testing.T) {
		server := serveProcfs(t, configFlag(t, "trees: [{name: t, confirm: 3s, root: {comm: [server]}}, {name: slow, confirm: 1h, root: {comm: [server]}}]"))
		root := stage.Start(t, stage.Role{Name: "server"})
		server.Scrape(t)
		time.Sleep(5 * time.Second)
		root.Kill()
		server.Await(t, treeIs("t", "gone", 0)).Expect(t, stage.Samples{
			`tree_starts_total{tree="t"}`: 1, `tree_early_exits_total{result="signaled",tree="t"}`: 0,
			`tree_starts_total{tree="slow"}`: 0, `tree_early_exits_total{result="signaled",tree="slow"}`: 1,
		})
	})
}

func TestEventsCountEveryEarlyExit(t *testing.T) {
	t.Parallel()
	isolated(t, func(t *testing.T) {
		stage.NeedRoot(t)
		program := filepath.Join(t.TempDir(), "crasher")
		stage.Must(t, os.Symlink(stage.Tool(t, "sh"), program))
		server := stage.Serve(t, "--census.events=on", configFlag(t, fmt.Sprintf(`trees:
- {name: comm, confirm: 1m, root: {comm: [crasher], user: [0]}}
- {name: exe, confirm: 1m, root: {exe: [%s]}}
- {name: cmdline, confirm: 1m, root: {comm: [crasher], cmdline: [exit 7]}}`, program)))
		server.Scrape(t)
		for script, times := range map[string]int{"exit 7": 200, "exit 0": 2, "kill -9 $$": 3} {
			for range times {
				_ = exec.Command(program, "-c", script).Run()
			}
		}
		samples := server.Scrape(t)
		for tree, others := range map[string][2]float64{"comm": {2, 3}, "exe": {2, 3}, "cmdline": {}} {
			samples.Expect(t, stage.Samples{
				`tree_starts_total{tree="` + tree + `"}`:                        0,
				`tree_early_exits_total{result="failed",tree="` + tree + `"}`:   200,
				`tree_early_exits_total{result="ok",tree="` + tree + `"}`:       others[0],
				`tree_early_exits_total{result="signaled",tree="` + tree + `"}`: others[1],
				`tree_early_exits_total{result="unknown",tree="` + tree + `"}`:  0,
			})
		}
	})
}

func TestAForkStormLosesEventsAndInventsNoOrphan(t *testing.T) {
	t.Parallel()
	isolated(t, func(t *testing.T) {
		stage.NeedRoot(t)
		server := stage.Serve(t, "--census.events=on", configFlag(t, "trees: [{name: t, confirm: 0s, root: {comm: [server]}}]"))
		old := stage.Start(t, stage.Role{Name: "server"})
		storm := func() {
			path := strings.Repeat("/", 450) + stage.Tool(t, "true") // the largest events fill the ring soonest
			stage.Must(t, exec.Command("sh", "-c", `i=0; while [ $((i+=1)) -le 5000 ]; do $0; done`, path).Run())
		}
		before := server.Scrape(t)
		storm()
		server.Scrape(t).Expect(t, stage.Samples{"events_lost_total": 0})

		stage.Must(t, server.Cmd.Process.Signal(unix.SIGSTOP))
		launcher := stage.Start(t, stage.Role{Name: "server", Children: []stage.Role{{Name: "server", Setsid: true}}})
		storm()
		old.End() // the ring is full, so the exits of both roots are lost
		launcher.End()
		stage.Start(t, stage.Role{Setsid: true, Children: []stage.Role{{Setsid: true, Piped: true}}})
		stage.Must(t, server.Cmd.Process.Signal(unix.SIGCONT))
		after := server.Scrape(t)
		after.Expect(t, orphanTotals(0, 1, 0)) // the new server, which has made itself a daemon
		after.Expect(t, treeIs("t", "alive", 1))
		after.Expect(t, stage.Samples{`tree_exits_total{result="unknown",tree="t"}`: 2, `tree_early_exits_total{result="unknown",tree="t"}`: 0})
		if grown := after["process_resident_memory_bytes"] - before["process_resident_memory_bytes"]; after["events_lost_total"] == 0 || grown > 24<<20 {
			t.Errorf("%v events were lost, and memory grew by %v", after["events_lost_total"], grown)
		}
	})
}

func TestReload(t *testing.T) {
	t.Parallel()
	isolated(t, func(t *testing.T) {
		const kept = "trees:\n- {name: kept, confirm: 0s, root: {comm: [server]}}\n"
		path := stage.File(t, "config.yml", kept)
		server := serveProcfs(t, "--config.file="+path, "--web.enable-lifecycle")
		root := stage.Start(t, stage.Role{Name: "server", Children: []stage.Role{{}}})
		server.Scrape(t)
		root.End()
		history := treeIs("kept", "orphaned", 1)
		history[`tree_starts_total{tree="kept"}`] = 1

		stage.Must(t, os.WriteFile(path, []byte(kept+"- {name: added, rot: x}"), 0o644))
		if status, body := server.Do(t, http.MethodPost, "/-/reload"); status != 500 || !strings.Contains(body, `line 3: unknown key "rot"`) {
			t.Errorf("%d %s", status, body)
		}
		samples := server.Scrape(t)
		samples.Expect(t, stage.Samples{"exporter_config_last_reload_successful": 0})
		samples.Expect(t, history)

		stage.Must(t, os.WriteFile(path, []byte(kept+"- {name: added, root: {comm: [x]}}"), 0o644))
		stage.Must(t, server.Cmd.Process.Signal(unix.SIGHUP))
		samples = server.Await(t, treeIs("added", "gone", 0))
		samples.Expect(t, stage.Samples{"exporter_config_last_reload_successful": 1})
		samples.Expect(t, history)

		stage.Must(t, os.WriteFile(path, nil, 0o644))
		if status, body := server.Do(t, http.MethodPost, "/-/reload"); status != 200 {
			t.Errorf("%d %s", status, body)
		}
		server.Scrape(t).ExpectNone(t, "tree_")
	})
}

func TestATreesCPUTimeIncludesMembersThatNoScrapeSaw(t *testing.T) {
	t.Parallel()
	isolated(t, func(t *testing.T) {
		stage.NeedRoot(t)
		server := stage.Serve(t, "--census.events=on", configFlag(t, `trees: [{name: jobs, root: {cmdline: ['^sh -c kill']}}]`))
		root := stage.Spawn(t, "sh", "-c", `kill -STOP $$; perl -e '1 until (times)[0] >= 0.3'; exec sleep 900`)
		stage.AwaitState(t, root, 'T')
		server.Await(t, treeIs("jobs", "alive", 1))
		stage.Must(t, unix.Kill(root, unix.SIGCONT))
		stage.Until(t, "the job is done", func() bool { return strings.Contains(censusText(t, pidFlag(root)), "sleep") })
		if got := server.Scrape(t)[`tree_cpu_seconds_total{mode="user",tree="jobs"}`]; got < 0.2 || got > 0.5 {
			t.Errorf("the tree has used %v s, want 0.3", got)
		}
	})
}
