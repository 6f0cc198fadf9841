package events_test

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/proctreeexporter/proctree_exporter/internal/dev/stage"
	"github.com/proctreeexporter/proctree_exporter/internal/host/events"
	"github.com/proctreeexporter/proctree_exporter/snapshot"
)

func TestMain(m *testing.M) { stage.Main(m) }

func open(t testing.TB) events.Source {
	t.Helper()
	s, err := events.OpenBPF()
	if err != nil {
		stage.Skip(t, "needs BPF: "+err.Error())
	}
	t.Cleanup(func() { stage.Must(t, s.Close()) })
	return s
}

// drain returns the events of each pid.
func drain(s events.Source) map[int][]events.Event {
	lives := map[int][]events.Event{}
	s.Drain(func(e *events.Event) {
		kept := *e
		if e.Place != nil {
			kept.Place = new(*e.Place)
		}
		lives[e.Process.PID] = append(lives[e.Process.PID], kept)
	})
	return lives
}

// requireLife checks that the events are a fork, so many execs and an exit, all of one identity.
func requireLife(t *testing.T, life []events.Event, execs int, status snapshot.Exit) {
	t.Helper()
	want := slices.Concat([]events.Kind{events.Fork}, slices.Repeat([]events.Kind{events.Exec}, execs), []events.Kind{events.Exit})
	if !slices.EqualFunc(life, want, func(e events.Event, k events.Kind) bool { return e.Kind == k && e.Process == life[0].Process }) ||
		*life[execs+1].Status != status {
		t.Fatalf("want a fork, %d execs and an exit with %+v, got %+v", execs, status, life)
	}
}

// launch runs a program to its end. Unlike os/exec, it starts no other process to test the kernel with.
func launch(t testing.TB, path string, args ...string) int {
	pid, err := syscall.ForkExec(path, args, nil)
	stage.Must(t, err)
	reap(t, pid)
	return pid
}

func reap(t testing.TB, pid int) {
	_, err := unix.Wait4(pid, nil, 0, nil)
	stage.Must(t, err)
}

func identityOf(t *testing.T, pid int) snapshot.Identity {
	t.Helper()
	r, err := snapshot.Open(snapshot.Options{Source: snapshot.SourceProcfs})
	stage.Must(t, err)
	defer r.Close()
	res, err := r.Probe(t.Context(), pid, snapshot.Identity{})
	stage.Must(t, err)
	return res.Identity
}

func TestALifeIsReportedWithTheIdentitiesOfACensus(t *testing.T) {
	s := open(t)
	before := time.Now()
	child := stage.Start(t, stage.Role{Name: "understudy", Args: []string{"two words", "", "naïve"}})
	id := identityOf(t, child.PID)
	time.Sleep(50 * time.Millisecond)
	child.End()
	after := time.Now()

	life := drain(s)[child.PID]
	requireLife(t, life, 1, snapshot.Exit{Signal: int32(unix.SIGKILL)})
	fork, exec, exit := life[0], life[1], life[2]
	if self := identityOf(t, os.Getpid()); fork.Process != id || fork.Parent != self {
		t.Errorf("fork = %+v, want %v under %v", fork, id, self)
	}
	d := exec.Details
	if d.Known != snapshot.FieldUser|snapshot.FieldExecutable|snapshot.FieldCommandLine || d.User != strconv.Itoa(os.Geteuid()) ||
		filepath.Base(d.Executable) != "understudy" || !slices.Equal(d.Args, []string{d.Executable, "two words", "", "naïve"}) ||
		d.CommandLine != d.Executable+" two words  naïve" {
		t.Errorf("details = %+v", d)
	}
	if fork.Name == "understudy" || exec.Name != "understudy" || exit.Name != "understudy" {
		t.Errorf("names = %q, %q, %q", fork.Name, exec.Name, exit.Name)
	}
	if exit.Age < 50*time.Millisecond || exit.Age > after.Sub(before) || exit.Time.Sub(fork.Time) != exit.Age-fork.Age ||
		fork.Time.Before(before.Add(-time.Second)) || exit.Time.After(after.Add(time.Second)) {
		t.Errorf("between %v and %v: fork = %+v, exit = %+v", before, after, fork, exit)
	}
}

func TestIdentitiesHoldInOtherNamespaces(t *testing.T) {
	stage.PassUnshared(t, "TestALifeIsReportedWithTheIdentitiesOfACensus", "--pid", "--mount-proc", "--time", "--boottime=86400")
}

func TestEveryShortLaunchIsReported(t *testing.T) {
	stage.InNamespace(t, func(t *testing.T) {
		s, sh := open(t), stage.Tool(t, "sh")
		for range 200 {
			launch(t, sh, "sh", "-c", "exit 7")
		}
		lives := drain(s)
		for _, life := range lives {
			requireLife(t, life, 1, snapshot.Exit{Code: 7})
		}
		if len(lives) != 200 || s.Lost() != 0 {
			t.Errorf("%d processes reported, %d events lost", len(lives), s.Lost())
		}
	})
}

func TestAForkNamesTheCreatorThatNoCensusSaw(t *testing.T) {
	stage.InNamespace(t, func(t *testing.T) {
		s := open(t)
		launcher := launch(t, stage.Tool(t, "sh"), "sh", "-c", "sleep 900 & kill -TERM $$")
		lives := drain(s)
		requireLife(t, lives[launcher], 1, snapshot.Exit{Signal: int32(unix.SIGTERM)})
		for pid, life := range lives {
			if pid != launcher && life[0].Parent != lives[launcher][0].Process {
				t.Errorf("fork = %+v", life[0])
			}
		}
		if len(lives) != 2 {
			t.Errorf("events = %+v", lives)
		}
	})
}

func TestThreadsAreNotProcesses(t *testing.T) {
	stage.InNamespace(t, func(t *testing.T) {
		s := open(t)
		t.Run("many end at once", func(t *testing.T) {
			for range 30 {
				child := stage.Start(t, stage.Role{Threads: 40, Exit: true, Code: 3})
				reap(t, child.PID)
				requireLife(t, drain(s)[child.PID], 1, snapshot.Exit{Code: 3})
			}
		})
		t.Run("the main one leaves first", func(t *testing.T) {
			child := stage.Start(t, stage.Role{Leaderless: true})
			stage.AwaitState(t, child.PID, 'Z')
			life := drain(s)[child.PID]
			if len(life) != 2 {
				t.Fatalf("while it runs: %+v", life)
			}
			child.End()
			requireLife(t, append(life, drain(s)[child.PID]...), 1, snapshot.Exit{Signal: int32(unix.SIGKILL)})
		})
		t.Run("another one execs", func(t *testing.T) {
			pid := stage.Perform(t, stage.ExecFromThread)
			reap(t, pid)
			lives := drain(s)
			requireLife(t, lives[pid], 1+stage.Execs, snapshot.Exit{Code: 7})
			if len(lives) != 1 {
				t.Errorf("%d processes reported", len(lives))
			}
		})
	})
}

func TestALongPathIsUnknownAndALongCommandLineIsCut(t *testing.T) {
	s, program := open(t), stage.Tool(t, "true")
	for _, size := range []struct{ path, args int }{{511, 511}, {512, 511}, {511, 512}, {3000, 100_000}} {
		path, arg := strings.Repeat("/", size.path-len(program))+program, strings.Repeat("x", size.args)
		want := snapshot.Details{Known: snapshot.FieldUser}
		if size.path < 512 {
			want.Known, want.Executable = want.Known|snapshot.FieldExecutable, path
		}
		want.Known, want.CommandLine = want.Known|snapshot.FieldCommandLine, arg[:min(len(arg), 512)]
		pid := launch(t, path, arg)
		if d := drain(s)[pid][1].Details; d.Known != want.Known || d.Executable != want.Executable || d.CommandLine != want.CommandLine || d.CommandLineCut != (size.args >= 512) {
			t.Errorf("sizes %+v: details = %+v", size, d)
		}
	}
}

func TestOnlyTwoCapabilitiesAreNeeded(t *testing.T) {
	stage.InNamespace(t, func(t *testing.T) {
		stage.WithCapabilities(t, []int{unix.CAP_BPF, unix.CAP_PERFMON}, func() {
			s := open(t)
			stage.Must(t, syscall.Setresuid(0, -1, -1)) // so that the real user is not the effective one
			pid := launch(t, stage.Tool(t, "false"), "false")
			life := drain(s)[pid]
			requireLife(t, life, 1, snapshot.Exit{Code: 1})
			if user := life[1].Details.User; user != strconv.Itoa(stage.Nobody) {
				t.Errorf("user = %s", user)
			}
		})
	})
}

func TestOtherPIDNamespacesAreLeftOut(t *testing.T) {
	stage.NeedRoot(t)
	const variable = "PROCTREE_TEST_FIFO"
	if os.Getenv(variable) == "" {
		// On cue, an outsider launches one process above the test's namespace and one beside it.
		fifo := filepath.Join(t.TempDir(), "cue")
		stage.Must(t, unix.Mkfifo(fifo, 0o600))
		t.Setenv(variable, fifo)
		outsider := exec.CommandContext(t.Context(), stage.Tool(t, "sh"), "-c",
			`read -r _ <"$0"; "$1" --pid --fork true; echo $? >"$0"`, fifo, stage.Tool(t, "unshare"))
		stage.Must(t, outsider.Start())
		t.Cleanup(func() { _ = outsider.Wait() }) // it is killed if it had no cue
	}
	stage.InNamespace(t, func(t *testing.T) {
		s := open(t)
		stage.Must(t, os.WriteFile(os.Getenv(variable), []byte("\n"), 0))
		if status, err := os.ReadFile(os.Getenv(variable)); string(status) != "0\n" {
			t.Fatalf("the outsider answered %q, %v", status, err)
		}
		if lives := drain(s); len(lives) != 0 {
			t.Errorf("events from outside: %+v", lives)
		}
		launch(t, stage.Tool(t, "unshare"), "unshare", "--pid", "--fork", stage.Tool(t, "true"))
		if lives := drain(s); len(lives) != 2 || lives[1] != nil {
			t.Errorf("events from a namespace within: %+v", lives)
		}
	})
}

func TestAStormFillsTheRingAndIsCounted(t *testing.T) {
	stage.InNamespace(t, func(t *testing.T) {
		s := open(t)
		woken := make(chan struct{})
		go func() {
			s.Wait(context.Background())
			close(woken)
		}()
		path := strings.Repeat("/", 450) + stage.Tool(t, "true") // the largest events fill it soonest
		launches := 0
		for ; s.Lost() < 100; launches++ {
			if launch(t, path, path); launches > 10_000 {
				t.Fatal("the ring is not bounded")
			}
		}
		<-woken

		delivered := 0
		s.Drain(func(*events.Event) { delivered++ })
		lost := s.Lost()
		if delivered+int(lost) != 3*launches {
			t.Errorf("%d launches gave %d events and lost %d", launches, delivered, lost)
		}
		pid := launch(t, path, path)
		requireLife(t, drain(s)[pid], 1, snapshot.Exit{})
		if s.Lost() != lost {
			t.Errorf("lost went from %d to %d", lost, s.Lost())
		}
	})
}

func TestDrainLeavesWhatHappensMeanwhile(t *testing.T) {
	stage.InNamespace(t, func(t *testing.T) {
		s, program := open(t), stage.Tool(t, "true")
		launch(t, program, "true")
		handled := 0
		s.Drain(func(*events.Event) {
			if handled++; handled > 3 {
				t.Fatal("the drain went on to later events")
			}
			launch(t, program, "true")
		})
		if later := drain(s); handled != 3 || len(later) != 3 {
			t.Errorf("%d events, and then %d processes", handled, len(later))
		}
	})
}

func TestWaitSleepsThroughAFewEvents(t *testing.T) {
	stage.InNamespace(t, func(t *testing.T) {
		s := open(t)
		for range 2 {
			launch(t, stage.Tool(t, "true"), "true")
			ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
			if s.Wait(ctx); ctx.Err() == nil {
				t.Error("Wait returned early")
			}
			cancel()
		}
		time.AfterFunc(10*time.Millisecond, func() { _ = s.Close() })
		s.Wait(t.Context())
	})
}

func TestAnExitNamesItsKiller(t *testing.T) {
	s, sh := open(t), stage.Tool(t, "sh")
	self := identityOf(t, os.Getpid())
	for script, wantKiller := range map[string]bool{
		"echo; while :; do :; done":                                   true,
		"trap 'trap - TERM; kill $$' TERM; echo; while :; do :; done": true, // it passes the signal on to itself
		"kill $$": false,
		"trap 'exit 3' TERM; echo; while :; do :; done": true,
	} {
		ready, output, err := os.Pipe()
		stage.Must(t, err)
		pid, err := syscall.ForkExec(sh, []string{"sh", "-c", script}, &syscall.ProcAttr{Files: []uintptr{0, output.Fd()}})
		stage.Must(t, errors.Join(err, output.Close()))
		_, _ = ready.Read(make([]byte, 1)) // until the shell has reached its loop or its end
		stage.Must(t, ready.Close())
		stage.Must(t, unix.Kill(pid, unix.SIGTERM))
		reap(t, pid)
		life := drain(s)[pid]
		if end := life[len(life)-1]; (end.Killer != nil) != wantKiller || wantKiller && *end.Killer != (events.Killer{Identity: self, Name: filepath.Base(os.Args[0])}) ||
			(end.StopSignal == 15) != (end.Status.Code == 3) || end.OutOfMemory || end.Group != syscall.Getpgrp() {
			t.Errorf("%s: %+v, killed by %+v", script, end, end.Killer)
		}
	}
}
