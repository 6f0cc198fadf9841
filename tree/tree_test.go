package tree_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/proctreeexporter/proctree_exporter/internal/dev/stage"
	"github.com/proctreeexporter/proctree_exporter/internal/dev/suite"
	"github.com/proctreeexporter/proctree_exporter/snapshot"
	"github.com/proctreeexporter/proctree_exporter/tree"
)

func TestMain(m *testing.M) { suite.Main(m) }

// leaker fails, and leaves a worker with a child, and a daemon that has forked twice.
var leaker = stage.Role{Exit: true, Code: 7, Children: []stage.Role{
	{Name: "worker", Children: []stage.Role{{}}},
	{Exit: true, Setsid: true, Children: []stage.Role{{}}},
}}

func leakedBy(a *stage.Actor) []int {
	return []int{a.Children[0].PID, a.Children[0].Children[0].PID, a.Children[1].Children[0].PID}
}

// actor returns the command of an actor.
func actor(ctx context.Context, t *testing.T, role stage.Role) (*exec.Cmd, func() *stage.Actor) {
	wrapped, await := stage.Under(t, role, "wrapper")
	cmd := exec.CommandContext(ctx, wrapped.Args[1], wrapped.Args[2:]...)
	cmd.Env = wrapped.Env
	return cmd, await
}

func start(t *testing.T, cmd *exec.Cmd, opts tree.Options) *tree.Tree {
	t.Helper()
	started, err := tree.Start(cmd, opts)
	stage.Must(t, err)
	t.Cleanup(func() { _, _ = started.Stop(t.Context()) })
	return started
}

func expectMembers(t *testing.T, members []tree.Member, err error, want ...int) {
	t.Helper()
	var got []int
	for _, m := range members {
		got = append(got, m.PID)
	}
	if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) || err != nil {
		t.Fatalf("the members are %v with the error %v, want %v", members, err, want)
	}
}

// probe proves that a process is alive by a wait that times out.
func probe(t *testing.T, pid int) snapshot.Result {
	t.Helper()
	reader, err := snapshot.Open(snapshot.Options{})
	stage.Must(t, err)
	defer reader.Close()
	result, err := reader.Wait(t.Context(), pid, snapshot.Identity{}, 20*time.Millisecond)
	stage.Must(t, err)
	return result
}

func expectAlive(t *testing.T, want bool, pids ...int) {
	t.Helper()
	for _, pid := range pids {
		if verdict := probe(t, pid).Verdict; (verdict == snapshot.VerdictAlive) != want {
			t.Errorf("pid %d is %s", pid, verdict)
		}
	}
}

func expectExit(t *testing.T, err error, code int) {
	t.Helper()
	if exit, ok := errors.AsType[*tree.ExitError](err); !ok || exit.ExitCode() != code {
		t.Errorf("the error is %v, want the exit code %d", err, code)
	}
}

func TestTreesSideBySideHaveOnlyTheirOwnMembers(t *testing.T) {
	privately(t, func(t *testing.T) {
		cmd, await := actor(t.Context(), t, leaker)
		otherCmd, awaitOther := actor(t.Context(), t, leaker)
		first, other := start(t, cmd, tree.Options{}), start(t, otherCmd, tree.Options{})
		ownChild, ownAwait := actor(t.Context(), t, stage.Role{Exit: true, Code: 9})
		stage.Must(t, ownChild.Start())
		expectExit(t, first.Wait(), 7)
		expectExit(t, other.Wait(), 7)
		root, others := await(), leakedBy(awaitOther())
		if cmd.Process.Pid != root.PID || first.Exact() != (runtime.GOOS != "darwin") {
			t.Errorf("cmd.Process is pid %d, want %d; exact: %t", cmd.Process.Pid, root.PID, first.Exact())
		}

		members, err := first.Members(t.Context())
		expectMembers(t, members, err, leakedBy(root)...)
		worker := members[slices.IndexFunc(members, func(m tree.Member) bool { return m.PID == root.Children[0].PID })]
		if !strings.HasPrefix(worker.Program, "worker") || worker.CommandLine == "" || worker.ResidentBytes == 0 || worker.StartTime.IsZero() || worker.Ended {
			t.Errorf("the worker is %#v", worker)
		}
		members, err = first.Stop(t.Context())
		expectMembers(t, members, err, leakedBy(root)...)
		expectAlive(t, false, leakedBy(root)...)
		members, err = first.Members(t.Context())
		expectMembers(t, members, err)
		members, err = other.Members(t.Context())
		expectMembers(t, members, err, others...)

		ownAwait()
		if err := ownChild.Wait(); ownChild.ProcessState.ExitCode() != 9 {
			t.Errorf("the caller's own child ended with %v", err)
		}
	})
}

func TestConfirmReturnsAtTheCommandsEnd(t *testing.T) {
	privately(t, func(t *testing.T) {
		cmd, _ := actor(t.Context(), t, stage.Role{Exit: true})
		brief := start(t, cmd, tree.Options{})
		expectExit(t, brief.Confirm(t.Context(), time.Hour), 0)
		stage.Must(t, brief.Wait())

		cmd, _ = actor(t.Context(), t, stage.Role{})
		lasting := start(t, cmd, tree.Options{})
		stage.Must(t, lasting.Confirm(t.Context(), 20*time.Millisecond))
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		if err := lasting.Confirm(ctx, time.Hour); !errors.Is(err, ctx.Err()) {
			t.Errorf("with a context that has ended: %v", err)
		}
		expectAlive(t, true, cmd.Process.Pid)
	})
}

func TestTheCommandsContextEndsTheWholeTree(t *testing.T) {
	privately(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		lasting := leaker
		lasting.Exit = false
		cmd, await := actor(ctx, t, lasting)
		started := start(t, cmd, tree.Options{})
		root := await()
		cancel()
		if _, failed := errors.AsType[*tree.ExitError](started.Wait()); !failed {
			t.Error("the command was not killed")
		}
		expectAlive(t, false, append(leakedBy(root), root.PID)...)
	})
}

func TestAReleasedTreeGoesOn(t *testing.T) {
	privately(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		cmd, await := actor(ctx, t, stage.Role{Children: []stage.Role{{}}})
		started := start(t, cmd, tree.Options{EndWithCaller: true})
		root := await()
		started.Release()
		cancel()
		if _, err := started.Members(t.Context()); err == nil {
			t.Error("a released tree still lists its members")
		}
		expectAlive(t, true, root.PID, root.Children[0].PID)
	})
}

func TestStopEndsATreeThatTheCallerDidNotStart(t *testing.T) {
	privately(t, func(t *testing.T) {
		root, neighbour := stage.Start(t, stage.Role{Children: []stage.Role{{}}}), stage.Start(t, stage.Role{})
		members, err := tree.Stop(t.Context(), probe(t, root.PID).Identity, tree.Options{})
		expectMembers(t, members, err, root.PID, root.Children[0].PID)
		expectAlive(t, false, root.PID, root.Children[0].PID)

		if members, err = tree.Stop(t.Context(), probe(t, os.Getpid()).Identity, tree.Options{}); err == nil || members[0].Ended {
			t.Errorf("the stop of this process gave %v and %v", members, err)
		}
		expectAlive(t, true, neighbour.PID)
	})
}

func shell(unix, windows string) *exec.Cmd {
	if runtime.GOOS == "windows" {
		return exec.Command("cmd", "/v:on", "/c", windows)
	}
	return exec.Command("sh", "-c", unix)
}

func TestStreamsDirectoryAndEnvironmentReachTheCommand(t *testing.T) {
	cmd := shell(`read x; echo $x $WORD; ls; echo err >&2`, `set /p x=& echo !x! !WORD!& dir /b& echo err>&2`)
	var stderr bytes.Buffer
	cmd.Stdin, cmd.Stderr, cmd.Env = strings.NewReader("in\n"), &stderr, append(os.Environ(), "WORD=word")
	cmd.Dir = filepath.Dir(stage.File(t, "marker", ""))
	stdout, err := cmd.StdoutPipe()
	stage.Must(t, err)
	started := start(t, cmd, tree.Options{})
	text, err := io.ReadAll(stdout) // ends only if nobody else holds the pipe
	stage.Must(t, errors.Join(err, started.Wait()))
	if got := strings.Fields(string(text) + "| " + stderr.String()); !slices.Equal(got, []string{"in", "word", "marker", "|", "err"}) {
		t.Errorf("the output is %q", got)
	}
	if _, err := tree.Start(cmd, tree.Options{}); err == nil {
		t.Error("the command was started twice")
	}
}

func TestACommandThatCannotStart(t *testing.T) {
	missing := filepath.Join(t.TempDir(), "missing.exe")
	inMissing := shell(":", "rem")
	inMissing.Dir = missing
	badEnvironment := shell(":", "rem")
	badEnvironment.Env = []string{"A=\x00"}
	for _, cmd := range []*exec.Cmd{exec.Command("no-such-program"), exec.Command(missing), inMissing, badEnvironment} {
		_, err := tree.Start(cmd, tree.Options{})
		if want := cmd.Start(); err == nil || want == nil || err.Error() != want.Error() {
			t.Errorf("%v: the error is %v, and that of os/exec is %v", cmd, err, want)
		}
	}
}
