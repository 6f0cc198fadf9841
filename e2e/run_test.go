package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/proctreeexporter/proctree_exporter/internal/dev/stage"
)

// leaker succeeds, and leaves a worker with a child, and a daemon that has forked twice.
var leaker = stage.Role{Exit: true, Children: []stage.Role{
	{Name: "worker", Args: []string{stagedSecret}, Children: []stage.Role{{Name: "helper"}}},
	{Exit: true, Setsid: true, Children: []stage.Role{{Name: "daemon"}}},
}}

func leakedBy(a *stage.Actor) []int {
	return []int{a.Children[0].PID, a.Children[0].Children[0].PID, a.Children[1].Children[0].PID}
}

func TestRunNamesItsOwnSurvivorsAndEndsNone(t *testing.T) {
	privately(t, func(t *testing.T) {
		// The neighbour leaks while the command runs.
		cmd, await := stage.Under(t, leaker, stage.Exporter(t), "run", "--grace=300ms", "--format=json", "--")
		finish := begin(t, cmd)
		stage.Start(t, stage.Role{Exit: true, Children: []stage.Role{{Name: "neighbour"}}})
		result, leaked := finish(), leakedBy(await())
		result.exits(t, 4)
		doc := decodeDoc[actDoc](t, result.stderr)
		expectOutcomes(t, doc.Survivors, each("running", leaked...))
		expectAlive(t, leaked...)
		for _, m := range doc.Survivors {
			if m.Identity != identityOf(t, m.PID) || m.Age == nil || m.Resident == 0 {
				t.Errorf("a survivor is %+v", m)
			}
		}
		if doc.Exact != (runtime.GOOS != "darwin") || doc.Boot == "" || doc.ExitCode == nil || len(doc.Problems) > 0 {
			t.Errorf("the report is %s", result.stderr)
		}
		expectText(t, result.stderr, `"program":"worker`, `"program":"helper`, `"program":"daemon`)
		expectNoText(t, result.stderr, stagedSecret)
	})
}

func TestRunGivesTheCommandThatEndsItsSurvivors(t *testing.T) {
	privately(t, func(t *testing.T) {
		result, actor := runActor(t, leaker, "--grace=0s")
		result.exits(t, 4)
		expectText(t, result.stderr, "the command left 3 processes behind", "IDENTITY", "worker", "iB")
		_, advice, _ := strings.Cut(result.stderr, "to end them: proctree_exporter stop ")
		// The advice still holds after a parent has ended.
		actor.Children[0].End()
		stage.Until(t, "the worker has ended", func() bool { return cli(t, "probe", pidFlag(actor.Children[0].PID)).code == 1 })
		want := each(politeEnd, leakedBy(actor)...)
		want[actor.Children[0].PID] = "gone"
		expectOutcomes(t, stopJSON(t, 0, append(strings.Fields(advice), "--grace=2m")...).Processes, want)
	})
}

func TestRunStopsSurvivorsButNotWhatIsIgnored(t *testing.T) {
	privately(t, func(t *testing.T) {
		report := filepath.Join(t.TempDir(), "report.json")
		// Without the second rule, the daemon would be spared, because the ignored worker may have started it.
		config := stage.File(t, "config.yml", "orphans: {ignore: [{comm: [worker]}], workers: [{comm: [daemon]}]}")
		result, actor := runActor(t, leaker, "--stop", "--grace=0s", "--format=json", "--output="+report, "--config.file="+config)
		result.exits(t, 4)
		expectText(t, result.stderr, "the command left 1 process behind", "ignored")
		text, err := os.ReadFile(report)
		stage.Must(t, err)
		doc, leaked := decodeDoc[actDoc](t, string(text)), leakedBy(actor)
		expectOutcomes(t, doc.Ignored, each("ignored", leaked[:2]...))
		if len(doc.Survivors) != 1 || doc.Survivors[0].PID != leaked[2] {
			t.Errorf("the survivors are %+v", doc.Survivors)
		}
		expectEnded(t, doc.Survivors)
		expectAlive(t, leaked[:2]...)
	})
}

func TestRunSelectsByProgramAndOwnerFromAFolder(t *testing.T) {
	privately(t, func(t *testing.T) {
		// The command will have the owner that this test has.
		self := decodeDoc[struct {
			Processes []struct {
				PID   int
				Owner struct{ Name string }
			}
		}](t, cli(t, "census", "--format=json", fmt.Sprint("--pid=", os.Getpid())).stdout).Processes
		var own string
		for _, p := range self {
			if p.PID == os.Getpid() {
				own = p.Owner.Name
			}
		}
		for owner, code := range map[string]int{own: 0, "another.service": 4} {
			config := stage.File(t, "a.yml", fmt.Sprintf("orphans: {ignore: [{program: [worker, worker.exe], owner: [%q]}]}", owner))
			result, _ := runActor(t, stage.Role{Exit: true, Children: []stage.Role{{Name: "worker"}}}, "--grace=0s", "--config.file="+filepath.Dir(config))
			result.exits(t, code)
		}
	})
}

func TestRunWaitsOnlyForWhatCounts(t *testing.T) {
	privately(t, func(t *testing.T) {
		slow := stage.Role{Exit: true, Linger: 300 * time.Millisecond}
		if result, _ := runActor(t, stage.Role{Exit: true, Children: []stage.Role{slow}}, "--grace=1h"); result != (cliResult{}) {
			t.Errorf("a child that ends in the grace: %+v", result)
		}
		result, actor := runActor(t, stage.Role{Exit: true, Children: []stage.Role{slow, {Name: "sccache"}}}, "--grace=1h", "--stop", "--format=json")
		result.exits(t, 0)
		expectOutcomes(t, decodeDoc[actDoc](t, result.stderr).Ignored, each("ignored", actor.Children[1].PID))
		expectAlive(t, actor.Children[1].PID)
	})
}

func TestRunExitCodes(t *testing.T) {
	privately(t, func(t *testing.T) {
		failing := leaker
		failing.Code = 7
		result, _ := runActor(t, failing, "--grace=0s")
		result.exits(t, 7)
		expectText(t, result.stderr, "left 3 processes")

		cli(t, "run", "--", "no-such-program", stagedSecret).refuses(t, 127, "cannot run no-such-program: not found")
		cli(t, "run", "--", stage.File(t, "data.exe", "not a program")).refuses(t, 126, "cannot run")
		result = cli(t, "run", "--", "TOKEN=hunter2", "make")
		result.refuses(t, 127, "pass the program and its arguments separately")
		expectNoText(t, result.stderr, "hunter2")
	})
}

func TestDeathOfRunEndsTheTreeOnlyIfAsked(t *testing.T) {
	privately(t, func(t *testing.T) {
		for flag, ends := range map[string]bool{"--no-stop": false, "--stop": true, "--stop-on-cancel": true} {
			cmd, await := stage.Under(t, stage.Role{Children: []stage.Role{{Setsid: true}}}, stage.Exporter(t), "run", flag)
			stage.Must(t, cmd.Start())
			actor := await()
			stage.Must(t, cmd.Process.Kill())
			_ = cmd.Wait() // it was killed
			if !ends {
				expectAlive(t, actor.PID, actor.Children[0].PID)
				continue
			}
			cli(t, "probe", pidFlag(actor.PID), "--confirm=2m").exits(t, 1)
			cli(t, "probe", pidFlag(actor.Children[0].PID), "--confirm=2m").exits(t, 1)
		}
	})
}

func TestRunKeepsSurvivorsAndTheExitCodeIfAsked(t *testing.T) {
	privately(t, func(t *testing.T) {
		result, actor := runActor(t, leaker, "--grace=0s", "--stop-on-cancel", "--no-fail", "--cmdline")
		result.exits(t, 0)
		expectText(t, result.stderr, "left 3 processes", "└─ helper", "command: ", stagedSecret)
		expectAlive(t, leakedBy(actor)...)
	})
}

func TestRunListsAndEndsATreeThatTimesOut(t *testing.T) {
	privately(t, func(t *testing.T) {
		result, actor := runActor(t, stage.Role{}, "--timeout=5s", "--grace=1m", "--no-fail", "--format=json")
		result.exits(t, 124)
		expectOutcomes(t, decodeDoc[actDoc](t, result.stderr).Survivors, each(politeEnd, actor.PID))
		expectText(t, result.stderr, `"timed_out":true`)
		result, _ = runActor(t, stage.Role{Exit: true, Code: 5}, "--timeout=1h")
		result.exits(t, 5)
	})
}

func TestRunMisuse(t *testing.T) {
	for flags, text := range map[string]string{
		"":                              "needs a command",
		"--":                            "needs a command",
		"--stop":                        "needs a command",
		"--grace=2 -- make":             "--grace",
		"--timeout 5 make":              "--timeout",
		"--format=tree -- make":         "--format",
		"--output=no/such/dir -- make":  "--output",
		"--config.file=nothing -- make": "nothing",
	} {
		cli(t, append([]string{"run"}, strings.Fields(flags)...)...).refuses(t, 2, text)
	}
}

func TestEachCommandsHelpHasItsOwnFlagsFirstAndNoneThatItIgnores(t *testing.T) {
	for command, flags := range map[string][3]string{ // an own flag, a shared flag, and an ignored flag
		"run":     {"--grace", "--config.file", "--collector.max-names"},
		"stop":    {"--pidfile", "--census.source", "--config.file"},
		"probe":   {"--confirm", "--path.procfs", "--census.source"},
		"history": {"--since", "--census.timeout", "--path.cgroupfs"},
		"census":  {"--port", "--config.file", "--web.listen-address"},
	} {
		help := cli(t, command, "--help").exits(t, 0)
		if own := strings.Index(help, flags[0]); own < 0 || own > strings.LastIndex(help, flags[1]) || strings.Contains(help, flags[2]) {
			t.Errorf("the help is:\n%s", help)
		}
	}
}
