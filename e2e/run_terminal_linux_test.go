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

// keyboard is the outer end of a terminal.
type keyboard struct {
	scene
	master *os.File
}

// onNewTerminal starts a program as the leader of a session that has a terminal.
func (s scene) onNewTerminal(args ...string) (k keyboard, pid int) {
	s.Helper()
	master, terminal := stage.Channel(s, "terminal")
	cmd := s.command(args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = terminal, terminal, terminal
	cmd.SysProcAttr.Setsid, cmd.SysProcAttr.Setctty = true, true
	stage.Must(s, cmd.Start())
	return keyboard{s, master}, cmd.Process.Pid
}

func (s scene) interactiveShell() keyboard {
	s.Helper()
	k, _ := s.onNewTerminal(stage.Tool(s, "bash"), "--norc", "--noediting", "+o", "history", "-i")
	go func() { _, _ = io.Copy(io.Discard, k.master) }()
	return k
}

func (k keyboard) press(keys string) {
	k.Helper()
	_, err := k.master.WriteString(keys)
	stage.Must(k.T, err)
}

const (
	ctrlC = "\x03"
	ctrlZ = "\x1a"

	// started waits until the start is complete, which is when the guardian begins to reap orphans.
	started = `orphan=$(: & echo $!); while [ -e /proc/$orphan ]; do :; done; `

	logsSignals = `trap "echo INT >>log" INT; trap "echo HUP >>log" HUP; trap "echo last >>log" USR1; ` + started + `echo $$ >command; ` + idle
)

func TestCtrlCReachesTheCommandOnce(t *testing.T) {
	t.Parallel()
	inScene(t, func(s scene) {
		k, run := s.onNewTerminal(stage.Exporter(s), "run", "--", "sh", "-c", logsSignals)
		s.pid("command")
		// While run is stopped, a second SIGINT from it cannot merge with the first.
		s.signal(run, unix.SIGSTOP)
		stage.AwaitState(s, run, 'T')
		k.press(ctrlC)
		s.await("log", "INT\n")
		s.signal(run, unix.SIGCONT)
		stage.Until(s, "run has taken the signal", func() bool {
			status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", run))
			return strings.Contains(string(status), "ShdPnd:\t0000000000000000")
		})
		s.signal(run, unix.SIGUSR1)
		s.await("log", "last\n")
		if log := s.read("log"); log != "INT\nlast\n" {
			s.Fatalf("the command got %q", log)
		}

		// These two go to run alone. While its other threads are still busy, it may take a SIGINT for a key.
		stage.Until(s, "run passes a SIGINT on", func() bool {
			s.signal(run, unix.SIGINT)
			return strings.Contains(s.read("log"), "last\nINT\n")
		})
		stage.Must(s, k.master.Close())
		s.await("log", "HUP\n")
	})
}

func TestCtrlCReachesACommandThatHasLeftTheGroup(t *testing.T) {
	t.Parallel()
	inScene(t, func(s scene) {
		k, _ := s.onNewTerminal(stage.Exporter(s), "run", "--", "setsid", "sh", "-c", logsSignals)
		s.pid("command")
		k.press(ctrlC)
		s.await("log", "INT\n")
	})
}

func TestAClosedTerminalEndsTheTree(t *testing.T) {
	t.Parallel()
	inScene(t, func(s scene) {
		const job = `proctree_exporter run --stop-on-cancel -- sh -c 'trap "" HUP; (setsid sleep 900 &); echo >ready; sleep 900'`
		for _, script := range []string{"exec " + job, job + "; :"} { // run leads the session, or a shell does
			s.sh("rm -f ready")
			k, _ := s.onNewTerminal("sh", "-c", script)
			s.await("ready", "\n")
			stage.Must(s, k.master.Close())
			stage.Until(s, "nothing is left", func() bool { return len(s.others()) == 0 })
		}
	})
}

func TestCtrlCThatEndsTheCommandEndsTheTree(t *testing.T) {
	t.Parallel()
	inScene(t, func(s scene) {
		k, _ := s.onNewTerminal(stage.Exporter(s), "run", "--stop-on-cancel", "--grace=1h", "--", "sh", "-c", `(setsid sleep 900 &); `+started+`echo >ready; read x`)
		s.await("ready", "\n")
		k.press(ctrlZ) // no shell is there to continue the job, so the terminal must not stop it
		k.press(ctrlC)
		stage.Until(s, "nothing is left", func() bool { return len(s.others()) == 0 })
	})
}

func TestCtrlCEndsTheScriptAroundRun(t *testing.T) {
	t.Parallel()
	inScene(t, func(s scene) {
		k, script := s.onNewTerminal(stage.Tool(s, "bash"), "-c", `proctree_exporter run -- sh -c 'echo >ready; read x'; echo on >log`)
		s.await("ready", "\n")
		k.press(ctrlC)
		stage.AwaitState(s, script, 'Z')
		if s.read("log") != "" {
			s.Error("the script went on")
		}
	})
}

func TestJobControlThroughRun(t *testing.T) {
	t.Parallel()
	inScene(t, func(s scene) {
		k := s.interactiveShell()
		k.press(`proctree_exporter run -- sh -c '` + started + `cut -d" " -f4 /proc/$PPID/stat >run; echo $$ >command; read x; echo $x >>log; kill -STOP $$; read x; echo $x >>log; exit 5'` + "\n")
		run, command := s.pid("run"), s.pid("command")
		k.press(ctrlZ)
		stage.AwaitState(s, run, 'T')
		stage.AwaitState(s, command, 'T')
		k.press("echo $? >status\n")
		if status := s.pid("status"); status != 128+int(unix.SIGTSTP) {
			s.Errorf("the shell saw the status %d", status)
		}

		// In the background it may not read, and stops again.
		k.press("bg; wait %1; echo $? >background\n")
		if status := s.pid("background"); status != 128+int(unix.SIGTTIN) {
			s.Errorf("in the background, the shell saw the status %d", status)
		}

		// The command reads a line, and then stops only itself.
		k.press("fg; echo $? >itself\none\n")
		if status := s.pid("itself"); status < 128+int(unix.SIGSTOP) || status > 128+int(unix.SIGTTIN) {
			s.Errorf("after the command stopped itself, the shell saw the status %d", status)
		}
		stage.AwaitState(s, command, 'T')
		k.press("fg; echo $? >end\ntwo\n")
		if status := s.pid("end"); status != 5 || s.read("log") != "one\ntwo\n" {
			s.Errorf("it ended with %d, and read %q", status, s.read("log"))
		}
	})
}

func TestAShellUnderRunCanSuspendItself(t *testing.T) {
	t.Parallel()
	inScene(t, func(s scene) {
		k := s.interactiveShell()
		k.press("proctree_exporter run -- bash --norc --noediting +o history -ic 'suspend; read x; exit $x'\n")
		k.press("echo $? >status; fg; echo $? >end\n7\n")
		if status, end := s.pid("status"), s.pid("end"); status != 128+int(unix.SIGSTOP) || end != 7 {
			s.Errorf("the outer shell saw %d, and then %d", status, end)
		}
	})
}

func TestRunGoesOnWhenOnlyTheCommandIsStoppedAndContinued(t *testing.T) {
	t.Parallel()
	inScene(t, func(s scene) {
		cmd := s.exporter("run", "--", "sh", "-c", "echo $$ >command; kill -STOP $$; exit 5")
		finish := begin(s, cmd)
		stage.AwaitState(s, s.pid("command"), 'T')
		expectAlive(s, cmd.Process.Pid)
		s.signal(s.pid("command"), unix.SIGCONT)
		stage.AwaitState(s, cmd.Process.Pid, 'Z')
		finish().exits(s, 5)
	})
}
