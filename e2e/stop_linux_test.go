package e2e

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/proctreeexporter/proctree_exporter/internal/dev/stage"
	"github.com/proctreeexporter/proctree_exporter/snapshot"
)

func (s scene) stop(code, root int, flags ...string) actDoc {
	s.Helper()
	cmd := s.exporter(append([]string{"stop", "--format=json", "--identity=" + identityOf(s.T, root)}, flags...)...)
	return decodeDoc[actDoc](s, cliResultOf(s, cmd).exits(s, code))
}

// unmarkable lowers the hard limit that a mark needs, so that stop has to freeze the tree.
const unmarkable = "prlimit --pid $$ --locks=9:9; "

func TestStopEndsADifficultTreeWhole(t *testing.T) {
	t.Parallel()
	const forks = `i=0; while [ $((i+=1)) -le 600 ]; do sleep 900 & [ $i = 20 ] && echo >ready; done; wait`
	for name, tc := range map[string]struct{ script, grace string }{
		"ignores SIGTERM":           {`trap "" TERM; sleep 900 & echo >ready; wait`, "50ms"},
		"keeps forking":             {forks, "1h"},
		"keeps forking, unmarkable": {unmarkable + forks, "1h"},
		"forks and ignores SIGTERM": {`trap "" TERM; ` + forks, "50ms"},
		"loses its middle":          {`sh -c '(trap "" TERM; echo >ready; exec setsid sleep 900) & wait' & trap "" TERM; exec sleep 900`, "200ms"},
		"starts a daemon as it ends": {
			`trap '(setsid env -i sh -c "sleep 900 &" &); exit' TERM; echo >ready; ` + idle, "10s"},
		"keeps changing its pid": {`trap 'exec ` + strings.ReplaceAll(hopper, "'", `'"'"'`) + `' TERM; echo >ready; ` + idle, "200ms"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			inScene(t, func(s scene) {
				stage.Tool(s, "perl")
				stage.Tool(s, "prlimit")
				s = s.asNobody()
				neighbour := s.spawn("echo >ready; exec sleep 900") // of the same user, session and group
				s.stop(0, s.spawn(tc.script), "--grace="+tc.grace)
				s.expectOnly(neighbour)
			})
		})
	}
}

func TestStopOutrunsATreeThatRefillsItsLimit(t *testing.T) {
	t.Parallel()
	inScene(t, func(s scene) {
		// Every member forks whenever its user has fewer than 40 processes. run reaps them, which frees their places.
		stage.NeedRoot(s)
		s.uid = stage.Nobody - 7 // a user who has no other process
		s.spawn(`exec proctree_exporter run --grace=1h -- ` + stage.Tool(s, "prlimit") + ` --nproc=40 ` + stage.Tool(s, "perl") + ` -e '
			$SIG{TERM} = $SIG{CHLD} = "IGNORE"; $end = time + 120; open F, ">ready"; print F "$$\n"; close F;
			while (time < $end) { fork; select undef, undef, undef, 0.001 }'`)
		stage.Until(s, "the tree has grown", func() bool { return len(s.others()) > 20 })
		stopJSON(s, 0, "--grace=0s", "--identity="+identityOf(s.T, s.pid("ready")))
		if slices.ContainsFunc(s.others(), func(p snapshot.Process) bool { return p.Name == "perl" }) {
			s.Fatalf("some are left:\n%s", censusText(s))
		}
	})
}

func TestStopLetsATreeCleanUp(t *testing.T) {
	t.Parallel()
	inScene(t, func(s scene) {
		root := s.spawn(`trap 'sh -c "sleep 0.2; echo clean >log"; exit' TERM; echo >ready; ` + idle)
		s.signal(root, unix.SIGSTOP)
		stage.AwaitState(s, root, 'T')
		if doc := s.stop(0, root, "--grace=1h"); doc.Processes[0].Outcome != "ended" || s.read("log") != "clean\n" {
			s.Errorf("got %+v, and the log %q", doc, s.read("log"))
		}
	})
}

func TestInterruptedStopLeavesTheTreeRunningAndUnmarked(t *testing.T) {
	t.Parallel()
	for _, signal := range []unix.Signal{unix.SIGINT, unix.SIGHUP, unix.SIGKILL} {
		t.Run(unix.SignalName(signal), func(t *testing.T) {
			t.Parallel()
			inScene(t, func(s scene) {
				const stubborn = `trap "echo >>asked" TERM; echo $$ >$0; ` + idle
				stage.Tool(s, "prlimit")
				root := s.spawn(`sh -c '` + stubborn + `' paused & sh -c '` + unmarkable + stubborn + `' frozen & trap "" TERM; echo >ready; wait`)
				paused, frozen := s.pid("paused"), s.pid("frozen")
				s.signal(paused, unix.SIGSTOP)
				stage.AwaitState(s, paused, 'T')
				limits := func() string { return s.sh(fmt.Sprintf("cat /proc/%d/limits", root)).stdout }
				before := limits()

				cmd := s.exporter("stop", "--grace=1h", "--identity="+identityOf(s.T, root))
				finish := begin(s, cmd)
				s.await("asked", "\n\n")
				stage.Until(s, "none is stopped in the grace", func() bool { return len(s.stopped()) == 0 })
				s.signal(cmd.Process.Pid, signal)
				result := finish()
				expectAlive(s, root, paused, frozen)
				if signal != unix.SIGKILL {
					expectText(s, result.exits(s, 3), "survived", "interrupted")
					if limits() != before {
						s.Errorf("the limits are now\n%s", limits())
					}
				}
				if got := s.stopped(); len(got) > 0 {
					s.Errorf("stopped are %v", got)
				}
			})
		})
	}
}

func TestDeniedIsNotGone(t *testing.T) {
	t.Parallel()
	inScene(t, func(s scene) {
		nobody := s.asNobody()
		root := stage.Start(s, stage.Role{Children: []stage.Role{{UID: stage.Nobody}, {}}})
		own, paused := root.Children[0].PID, root.Children[1].PID
		s.signal(paused, unix.SIGSTOP) // any user of its session could continue it
		stage.AwaitState(s, paused, 'T')
		expectOutcomes(s, nobody.stop(3, root.PID, "--grace=1h").Processes, map[int]string{root.PID: "denied", paused: "denied", own: "ended"})
		if got := s.stopped(); !slices.Equal(got, []int{paused}) {
			s.Errorf("stopped are %v", got)
		}
	})
}

func TestStopUnderHidePID(t *testing.T) {
	t.Parallel()
	for _, level := range []string{"1", "2"} {
		t.Run(level, func(t *testing.T) {
			t.Parallel()
			inScene(t, func(s scene) {
				nobody := s.asNobody()
				hidden, own := stage.Spawn(s, "sleep", "900"), nobody.spawn("echo >ready; exec sleep 900")
				s.hidePIDs(level)
				expectOutcomes(s, nobody.stop(3, hidden).Processes, each("unverifiable", hidden))
				doc := nobody.stop(3, own, "--grace=1h")
				expectOutcomes(s, doc.Processes, each("ended", own))
				expectText(s, fmt.Sprint(doc.Problems), "a descendant may be among them")
				s.expectOnly(hidden)
			})
		})
	}
}

func TestStopRefuses(t *testing.T) {
	t.Parallel()
	inScene(t, func(s scene) {
		const identity = `id() { proctree_exporter probe --pid $1 | sed 's/.*identity=//'; }; `
		expectText(s, s.sh(identity+`proctree_exporter stop --identity $(id 1)`).exits(s, 3), "refused", "pid 1")
		expectText(s, s.sh(identity+`exec proctree_exporter stop --identity $(id $$)`).exits(s, 3), "refused", "it is this command")
		expectText(s, s.sh(identity+`(proctree_exporter stop --identity $(id $$); exit); exit`).exits(s, 3), "refused", "ancestor")

		// In the procfs of an outer namespace, the pids mean other processes.
		victim := stage.Spawn(s, "sleep", "900")
		result := s.sh(stage.Tool(s, "unshare") + ` --pid --fork proctree_exporter stop --identity ` + identityOf(s.T, victim))
		expectText(s, result.exits(s, 3), "another pid namespace")
		expectAlive(s, victim)
	})
}

func TestStopEndsMoreProcessesThanItHasDescriptors(t *testing.T) {
	t.Parallel()
	inScene(t, func(s scene) {
		root := s.spawn(`trap "" TERM; i=0; while [ $((i+=1)) -le 1000 ]; do sleep 900 & done; echo >ready; wait`)
		result := s.sh(`ulimit -n 32; proctree_exporter stop --grace=0s --identity ` + identityOf(s.T, root))
		expectText(s, result.exits(s, 0), "1001 of 1001 processes proven gone")
		s.expectOnly()
	})
}

func TestStopAbandonedAsksARealExporter(t *testing.T) {
	t.Parallel()
	inScene(t, func(s scene) {
		server := stage.Serve(s)
		launcher := stage.Start(s, stage.Role{Setsid: true, Children: []stage.Role{{Piped: true, Children: []stage.Role{{}}}}})
		server.Scrape(s)
		launcher.End()
		server.Await(s, stage.Samples{`orphan_trees{kind="abandoned"}`: 1})

		stop, unshare := " proctree_exporter stop --abandoned --likely --url "+server.URL, stage.Tool(s, "unshare")
		s.sh(unshare+" --pid --fork --mount-proc"+stop).refuses(s, 2, "another pid namespace")
		if _, err := os.Stat("/proc/self/ns/time"); err != nil {
			stage.Skip(s, "needs time namespaces")
		}
		s.sh(unshare+" --time --boottime=1000 --fork"+stop).refuses(s, 2, "another time namespace")
		expectText(s, s.sh(unshare+" --time --fork"+stop+" --dry-run").exits(s, 0), "would end 2 processes")
		expectText(s, s.sh(stop).exits(s, 0), "2 of 2 processes proven gone")
		s.expectOnly(server.Cmd.Process.Pid)
	})
}

func TestStopNamesTheOrphansInTheGroupOfItsRoot(t *testing.T) {
	t.Parallel()
	inScene(t, func(s scene) {
		const leaks = `sh -c '(sleep 900 & echo $! >orphan); echo $$ >root; echo >ready; exec sleep 900'`
		s.spawn("exec setsid " + leaks)
		expectText(s, s.sh("proctree_exporter stop --pidfile root").exits(s, 3), "no longer under it: "+identityOf(s.T, s.pid("orphan")))

		// The group is a script's, so the orphan may be that of another of its commands.
		s.write("script", leaks+"; sleep 900")
		s.spawn("exec setsid sh script")
		expectText(s, s.sh("proctree_exporter stop --pidfile root").exits(s, 0), "may have started: "+identityOf(s.T, s.pid("orphan")))
		expectText(s, s.sh("proctree_exporter stop --pidfile root").exits(s, 0), "had already ended")
	})
}
