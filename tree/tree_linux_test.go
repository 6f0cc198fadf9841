package tree_test

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"testing/iotest"
	"time"

	"golang.org/x/sys/unix"

	"github.com/proctreeexporter/proctree_exporter/internal/dev/stage"
	"github.com/proctreeexporter/proctree_exporter/tree"
)

// privately runs a test that sends signals in a pid namespace of its own.
func privately(t *testing.T, body func(t *testing.T)) {
	t.Parallel()
	stage.InNamespace(t, body)
}

// startScript returns when the script has written a line to descriptor 3.
func startScript(t *testing.T, cmd *exec.Cmd, opts tree.Options) (started *tree.Tree, line string) {
	t.Helper()
	r, w, err := os.Pipe()
	stage.Must(t, err)
	cmd.ExtraFiles = []*os.File{w}
	started = start(t, cmd, opts)
	stage.Must(t, w.Close())
	line, err = bufio.NewReader(r).ReadString('\n')
	stage.Must(t, err)
	return started, strings.TrimSpace(line)
}

type slowWriter struct{ text bytes.Buffer }

func (w *slowWriter) Write(text []byte) (int, error) {
	time.Sleep(50 * time.Millisecond)
	return w.text.Write(text)
}

func TestWaitHasAllTheOutputThoughAMemberHoldsIt(t *testing.T) {
	privately(t, func(t *testing.T) {
		// The command enlarges the pipe, so that it ends long before its output is read. One member is silent, and one is not.
		for _, member := range []string{"sleep 900", "while echo; do :; done"} {
			var output slowWriter
			cmd := exec.Command("sh", "-c", stage.Tool(t, "perl")+` -e 'fcntl STDOUT, 1031, 1<<20; print "x" x 1000000'; `+member+" &")
			cmd.Stdout, cmd.WaitDelay = &output, time.Nanosecond
			stage.Must(t, start(t, cmd, tree.Options{}).Wait())
			if got := strings.Count(output.text.String(), "x"); got != 1000000 {
				t.Errorf("Wait returned with %d bytes", got)
			}
		}
	})
}

func TestTheCallersPipesStayOpenUntilWait(t *testing.T) {
	privately(t, func(t *testing.T) {
		cmd := exec.Command("sh", "-c", `trap 'echo last words; exit' TERM; echo >&3; read x`)
		_, err := cmd.StdinPipe()
		stage.Must(t, err)
		stdout, err := cmd.StdoutPipe()
		stage.Must(t, err)
		started, _ := startScript(t, cmd, tree.Options{})
		_, err = started.Stop(t.Context())
		stage.Must(t, err)
		stage.Until(t, "the guardian is reaped", hasNoChild)
		if text, err := io.ReadAll(stdout); string(text) != "last words\n" || err != nil {
			t.Errorf("read %q and %v", text, err)
		}
	})
}

func TestTroubleWithTheCallersStreams(t *testing.T) {
	privately(t, func(t *testing.T) {
		cmd := exec.Command("cat")
		cmd.Stdin = iotest.ErrReader(io.ErrNoProgress)
		if err := start(t, cmd, tree.Options{}).Wait(); !errors.Is(err, io.ErrNoProgress) {
			t.Errorf("with a reader that fails, Wait returned %v", err)
		}

		cmd = exec.Command("sh", "-c", "echo; echo >&3; exec sleep 900")
		_, cmd.Stdout = io.Pipe() // nobody reads it
		started, _ := startScript(t, cmd, tree.Options{})
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		members, err := started.Stop(ctx)
		expectMembers(t, members, err, cmd.Process.Pid)

		cmd = exec.Command("no-such-program")
		stdout, err := cmd.StdoutPipe()
		stage.Must(t, err)
		_, err = tree.Start(cmd, tree.Options{})
		if _, readErr := stdout.Read(make([]byte, 1)); err == nil || !errors.Is(readErr, os.ErrClosed) {
			t.Errorf("after the error %v, the pipe gives %v", err, readErr)
		}
	})
}

func hasNoChild() bool {
	return errors.Is(unix.Waitid(unix.P_ALL, 0, new(unix.Siginfo), unix.WEXITED|unix.WNOHANG|unix.WNOWAIT, nil), unix.ECHILD)
}

func TestACommandsOwnCancelGetsItsWaitDelay(t *testing.T) {
	privately(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		var output bytes.Buffer
		cmd := exec.CommandContext(ctx, "sh", "-c", `trap 'sleep 0.1; echo clean; exit 0' INT; setsid sleep 900 >&- & echo >&3; wait`)
		cmd.Stdout, cmd.WaitDelay, cmd.Cancel = &output, time.Hour, func() error { return cmd.Process.Signal(os.Interrupt) }
		started, _ := startScript(t, cmd, tree.Options{})
		cancel()
		if err := started.Wait(); !errors.Is(err, context.Canceled) || output.String() != "clean\n" {
			t.Errorf("the error is %v, and the output %q", err, &output)
		}
		members, err := started.Members(t.Context())
		expectMembers(t, members, err)
	})
}

func TestTheEndOfStopsContextEndsTheGracePeriod(t *testing.T) {
	privately(t, func(t *testing.T) {
		started, _ := startScript(t, exec.Command("sh", "-c", `trap '' TERM; echo >&3; exec sleep 900`), tree.Options{Grace: time.Hour})
		ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
		defer cancel()
		if members, err := started.Stop(ctx); err != nil || len(members) != 1 || !members[0].Killed {
			t.Errorf("got %#v and %v", members, err)
		}
	})
}

func TestTheCommandHasTheAttributesThatItWouldHaveAlone(t *testing.T) {
	privately(t, func(t *testing.T) {
		stage.NeedRoot(t)
		const show = `read -r pid _ _ _ group session _ </proc/self/stat; echo "$((group == pid)) $((session == pid)) $((group == 1))" "$0" $(id -u); ls /proc/$$/fd
			grep -E 'Sig(Ign|Blk)|CapEff' /proc/self/status; ulimit -n`
		for _, attr := range []*syscall.SysProcAttr{nil, {Setpgid: true}, {Setsid: true}, {Credential: &syscall.Credential{Uid: 7, Gid: 7}}} {
			var outputs [2]bytes.Buffer
			command := func(i int) *exec.Cmd {
				cmd := exec.Command("sh", "-c", show, "not\xffUTF-8")
				cmd.Stdout, cmd.SysProcAttr, cmd.ExtraFiles = &outputs[i], attr, []*os.File{nil, os.Stdin}
				return cmd
			}
			stage.Must(t, errors.Join(command(0).Run(), start(t, command(1), tree.Options{}).Wait()))
			if outputs[0].String() != outputs[1].String() {
				t.Errorf("with %+v alone:\n%s\ncontained:\n%s", attr, &outputs[0], &outputs[1])
			}
		}
	})
}

func TestAKilledGuardianIsAnError(t *testing.T) {
	privately(t, func(t *testing.T) {
		cmd := exec.Command("sh", "-c", `kill $PPID; sleep 900 & echo $PPID >&3; wait`)
		started, line := startScript(t, cmd, tree.Options{})
		var guardian int
		_, err := fmt.Sscan(line, &guardian)
		stage.Must(t, err)
		expectAlive(t, true, guardian)
		stage.Must(t, unix.Kill(guardian, unix.SIGKILL))
		if err := started.Wait(); err == nil || !strings.Contains(err.Error(), "guardian") {
			t.Errorf("Wait returned %v", err)
		}
		if members, err := started.Stop(t.Context()); !errors.Is(err, tree.ErrIncomplete) || len(members) != 2 || !members[1].Ended {
			t.Errorf("Stop returned %v and %v", members, err)
		}
	})
}

func TestAFinishedTreeLeavesNoZombieOrGoroutine(t *testing.T) {
	privately(t, func(t *testing.T) {
		before := runtime.NumGoroutine()
		for _, script := range []string{":", "sleep 900 &"} {
			cmd := exec.CommandContext(t.Context(), "sh", "-c", script)
			cmd.Stdout = &bytes.Buffer{}
			_, err := start(t, cmd, tree.Options{}).Stop(t.Context())
			stage.Must(t, err)
		}
		stage.Until(t, "the goroutines have ended, and the guardians are reaped", func() bool {
			return runtime.NumGoroutine() <= before && hasNoChild()
		})
	})
}
