package e2e

import (
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/proctreeexporter/proctree_exporter/internal/dev/stage"
)

func TestRunHoldsWhatDetachesWithoutPrivilege(t *testing.T) {
	t.Parallel()
	inScene(t, func(s scene) {
		s = s.asNobody()
		result := s.sh(`ln -s "$(command -v sleep)" "$(printf 'a\033b')"
			echo 'echo $$ >deep; ./a?b 900 & until grep -q b /proc/$!/comm; do :; done; echo $! >child; wait' >deep.sh
			proctree_exporter run --grace=0s -- sh -c '(setsid env -i sh deep.sh secret &); until [ -s child ]; do :; done'`)
		result.exits(s, 4)
		expectText(s, result.stderr, "left 2 processes", "sh deep.sh", `a\x1bb`, " "+identityOf(s.T, s.pid("deep")), " "+identityOf(s.T, s.pid("child")))
		expectNoText(s, result.stderr, "secret", "\x1b")
	})
}

func TestRunPassesEverythingThrough(t *testing.T) {
	t.Parallel()
	inScene(t, func(s scene) {
		const show = `sh -c 'cat; cat <&7; printf "[%s]" "$@"; env | sort; ulimit -n; ls /proc/$$/fd; grep -E "Sig(Ign|Blk)" /proc/self/status; echo e >&2' sh '' -- --help @empty`
		var results []cliResult
		for _, wrapper := range []string{"", "proctree_exporter run -- "} {
			results = append(results, s.sh(`echo seven >seven; ulimit -Sn 500; trap "" INT TSTP; echo in | nohup `+wrapper+show+` 7<seven 3<seven`))
		}
		if results[0] != results[1] {
			s.Errorf("alone:\n%+v\nunder run:\n%+v", results[0], results[1])
		}
		expectText(s, results[1].stdout, "in\nseven\n[][--][--help][@empty]")
		expectText(s, s.sh(`proctree_exporter --census.timeout 9s run --grace 1s printf '[%s]' -v --stop -- @x run`).exits(s, 0), "[-v][--stop][--][@x][run]")
		s.sh(`proctree_exporter run -- sh -c 'kill -USR1 $$'`).exits(s, 128+int(unix.SIGUSR1))
		s.sh(`echo 'exit 9' >bare; chmod +x bare; PATH=$PATH:. proctree_exporter run -- bare`).exits(s, 9)
	})
}

func TestRunHoldsNoPipeOpenAndWaitsForNone(t *testing.T) {
	t.Parallel()
	inScene(t, func(s scene) {
		r, w, err := os.Pipe()
		stage.Must(s, err)
		cmd := s.exporter("run", "--", "sh", "-c", "exec >&- 3>&-; exec sleep 900")
		cmd.Stdout, cmd.ExtraFiles = w, []*os.File{w}
		stage.Must(s, cmd.Start())
		stage.Must(s, w.Close())
		_, err = io.ReadAll(r) // ends only when run has let go too
		stage.Must(s, err)

		// The survivor has stdout. Nobody reads stderr, so the report cannot be written.
		r, w, err = os.Pipe()
		stage.Must(s, err)
		stage.Must(s, r.Close())
		cmd = s.exporter("run", "--grace=0s", "--", "sh", "-c", "sleep 900 &")
		cmd.Stdout, cmd.Stderr = w, w
		if err := cmd.Run(); cmd.ProcessState.ExitCode() != 4 {
			s.Errorf("run ended with %v", err)
		}
	})
}

func TestRunReapsWhatItAdopts(t *testing.T) {
	t.Parallel()
	inScene(t, func(s scene) {
		cmd := s.exporter("run", "--", "sh", "-c", "(sleep 900 & echo $! >orphan); echo >ready; exec sleep 900")
		stage.Must(s, cmd.Start())
		s.await("ready", "\n")
		orphan := s.pid("orphan")
		s.signal(orphan, unix.SIGKILL)
		stage.Until(s, "the orphan is reaped", func() bool { return unix.Kill(orphan, 0) != nil })
	})
}

func TestRunLeavesOutTheChildrenFromBeforeItsExec(t *testing.T) {
	t.Parallel()
	inScene(t, func(s scene) {
		// The earlier child leaks too, while the command runs.
		result := s.sh(`mkfifo go done
			(read x <go; (sleep 900 & echo $! >foreign); echo >done; exec sleep 900) & echo $! >earlier
			exec proctree_exporter run --stop --grace=0s --format=json -- sh -c 'echo >go; read x <done; sleep 900 & echo $! >own'`)
		result.exits(s, 4)
		if doc := decodeDoc[actDoc](s, result.stderr); len(doc.Survivors) != 1 || doc.Survivors[0].PID != s.pid("own") {
			s.Errorf("the report is %s", result.stderr)
		}
		s.expectOnly(s.pid("earlier"), s.pid("foreign"))

		cmd := s.command("sh", "-c", `sleep 900 >&- 2>&- & exec proctree_exporter run -- sh -c 'echo >ready; exec sleep 900'`)
		finish := begin(s, cmd)
		s.await("ready", "\n")
		s.signal(cmd.Process.Pid, unix.SIGTERM)
		finish().exits(s, 143)
	})
}

func TestRunAsPID1(t *testing.T) {
	t.Parallel()
	inScene(t, func(s scene) {
		result := s.sh(stage.Tool(s, "unshare") + ` --pid --fork --mount-proc proctree_exporter run --grace=0s -- sh -c 'echo $PPID; sleep 900 &'`)
		if parent := result.exits(s, 4); parent == "1\n" {
			s.Error("the command's parent is pid 1, which adopts strangers too")
		}
		expectText(s, result.stderr, "left 1 process")
	})
}

func TestRunCannotTell(t *testing.T) {
	t.Parallel()
	inScene(t, func(s scene) {
		const leak = ` --grace=0s -- sh -c 'sleep 900 &'`
		s.sh(`proctree_exporter run --path.procfs=. -- true`).exits(s, 0) // the kernel itself says that none is left
		result := s.sh(`proctree_exporter run --path.procfs=.` + leak)
		result.exits(s, 3)
		expectText(s, result.stderr, "could not tell", "not a procfs")

		// The procfs of an outer namespace lists the survivors, but its pids cannot be signalled.
		result = s.sh(stage.Tool(s, "unshare") + ` --pid --fork proctree_exporter run --stop` + leak)
		result.exits(s, 4)
		expectText(s, result.stderr, "running", "another pid namespace")
	})
}

func TestRunUnderHidePID(t *testing.T) {
	t.Parallel()
	inScene(t, func(s scene) {
		nobody := s.asNobody()
		// A program that its user may not read is hidden from that user too.
		stage.Must(s, s.command("install", "-m", "711", stage.Tool(s, "sleep"), "hidden").Run())
		s.hidePIDs("2")
		nobody.sh(`proctree_exporter run -- true`).exits(s, 0)
		result := nobody.sh(`proctree_exporter run --grace=0s -- sh -c './hidden 900 & while [ -r /proc/$!/stat ]; do :; done'`)
		result.exits(s, 3)
		expectText(s, result.stderr, "could not tell: hidepid")
	})
}

// hopper forks and exits over and over, so that a census seldom sees it alive.
const hopper = `perl -e '$SIG{TERM} = "IGNORE"; for (1..8000) { exit if fork } sleep 900'`

func TestRunStopsAProcessThatKeepsChangingItsPID(t *testing.T) {
	t.Parallel()
	inScene(t, func(s scene) {
		stage.Tool(s, "perl")
		if result := s.sh(`proctree_exporter run --stop --grace=0s -- ` + hopper); result.code != 3 && result.code != 4 {
			s.Errorf("got %+v", result)
		}
		s.expectOnly()
	})
}

func TestAnEndedTreeLeavesNoDoubt(t *testing.T) {
	t.Parallel()
	inScene(t, func(s scene) {
		for range 20 {
			result := s.sh(`proctree_exporter run --stop --grace=0s -- sh -c 'sleep 900 &'`)
			result.exits(s, 4)
			expectNoText(s, result.stderr, "could not tell")
		}
	})
}

func TestRunTearsDownACancelledJob(t *testing.T) {
	t.Parallel()
	inScene(t, func(s scene) {
		for signal, script := range map[unix.Signal]string{
			unix.SIGTERM: `trap "" TERM; (setsid sleep 900 &); echo $$ >command; sleep 900; :`,
			unix.SIGHUP:  `trap "" TERM HUP; (setsid sleep 900 &); echo $$ >command; sleep 900; :`,
			unix.SIGINT:  `trap "" TERM INT; (setsid sleep 900 &); echo $$ >command; sleep 900; :`,
		} {
			s.sh("rm -f command")
			cmd := s.exporter("run", "--stop", "--grace=50ms", "--", "sh", "-c", script)
			finish := begin(s, cmd)
			command := identityOf(s.T, s.pid("command"))
			s.signal(cmd.Process.Pid, signal)
			result := finish()
			result.exits(s, 128+int(unix.SIGKILL))
			expectText(s, strings.Join(strings.Fields(result.stderr), " "), "killed "+command)
			s.expectOnly()
		}
	})
}

func TestACancelReachesTheChildrenAtOnceAndTheCommandOnce(t *testing.T) {
	t.Parallel()
	inScene(t, func(s scene) {
		// The command ends only when its child has.
		cmd := s.exporter("run", "--stop-on-cancel", "--grace=1h", "--cmdline", "--", "sh", "-c",
			`trap 'echo INT >>log' INT; trap 'echo TERM >>log' TERM; mkdir inner; (cd inner; echo >../ready; exec sleep 900) & wait; wait; exit 0`)
		finish := begin(s, cmd)
		s.await("ready", "\n")
		s.signal(cmd.Process.Pid, unix.SIGINT)
		result := finish()
		result.exits(s, 0)
		expectText(s, result.stderr, "was cancelled, with 2 processes", "command: sh -c trap", "directory: "+s.dir+"/inner")
		if log := s.read("log"); log != "INT\n" {
			s.Errorf("the command got %q", log)
		}
	})
}

func TestAKilledRunSparesWhatItWouldHaveSpared(t *testing.T) {
	t.Parallel()
	inScene(t, func(s scene) {
		s.write("keep.yml", "orphans: {ignore: [{comm: [tail]}]}")
		run := s.spawn(`exec setsid proctree_exporter run --stop --config.file=keep.yml -- sh -c '(setsid sleep 900 &); setsid tail -f /dev/null & echo $! >kept
			until grep -q tail /proc/$!/comm; do :; done; echo >ready; wait'`)
		s.signal(-run, unix.SIGKILL)
		stage.Until(s, "one process is left", func() bool { return len(s.others()) <= 1 })
		s.expectOnly(s.pid("kept"))
	})
}

func TestRunForwardsEachSignalAndEndsNothingUnasked(t *testing.T) {
	t.Parallel()
	inScene(t, func(s scene) {
		signals := []unix.Signal{unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGTERM, unix.SIGUSR1, unix.SIGALRM, unix.SIGWINCH, 40}
		var script, want string
		for _, signal := range signals {
			script += fmt.Sprintf("trap 'echo %d >>log' %[1]d; ", int(signal))
		}
		// What the command sends to its parent must not come back, or end the guardian.
		cmd := s.exporter("run", "--grace=0s", "--", "sh", "-c", script+`trap "echo back >>log" USR2; kill -USR2 $PPID; kill $PPID; echo $$ >command; `+idle)
		stage.Must(s, cmd.Start())
		command := s.pid("command")
		for _, signal := range signals {
			s.signal(cmd.Process.Pid, signal)
			want += fmt.Sprintln(int(signal))
			s.await("log", fmt.Sprintln(int(signal)))
		}
		if got := s.read("log"); got != want {
			s.Errorf("the command got\n%swant\n%s", got, want)
		}
		expectAlive(s, command)
	})
}

func TestASignalCutsTheGraceShort(t *testing.T) {
	t.Parallel()
	inScene(t, func(s scene) {
		cmd := s.exporter("run", "--grace=1h", "--", "sh", "-c", "sleep 900 >&- 2>&- & echo $$ >command")
		finish := begin(s, cmd)
		command := s.pid("command")
		stage.Until(s, "the command is reaped", func() bool { return unix.Kill(command, 0) != nil })
		stage.Until(s, "run has ended", func() bool {
			s.signal(cmd.Process.Pid, unix.SIGTERM)
			return cli(s, "probe", pidFlag(cmd.Process.Pid)).code == 1
		})
		finish().exits(s, 4)
	})
}
