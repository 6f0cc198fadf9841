package tree

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"runtime/debug"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/proctreeexporter/proctree_exporter/internal/control/contain"
	"github.com/proctreeexporter/proctree_exporter/snapshot"
)

// Options say how a tree ends. The zero value is ready to use.
type Options struct {
	// EndWithCaller ends the tree when the calling process ends, even by SIGKILL, unless it has called [Tree.Release].
	// On Windows the members then get no grace period.
	EndWithCaller bool
	// Grace is the time between asking the members to exit and killing them. Zero means 2 seconds, and a negative
	// value means none.
	Grace time.Duration
}

func (o Options) internal() contain.Options {
	opts := contain.Defaults()
	opts.EndWithCaller, opts.Grace = o.EndWithCaller, max(cmp.Or(o.Grace, opts.Grace), 0)
	return opts
}

// Tree is a command and all its descendants, which are called its members. It is safe for concurrent use.
type Tree struct {
	contained *contain.Tree
	streams   streams
	waitDelay time.Duration
	// waited is closed by the first Wait.
	waited     chan struct{}
	markWaited sync.Once
	// cancelled is closed when the command's context is done. stopped is closed when the tree has then been stopped.
	cancelled, stopped chan struct{}
	cancelErr          error
}

// Start starts cmd as cmd.Start would, but contained. Use the Tree in place of cmd.Wait.
// cmd.Process is the command's own process. cmd.ProcessState is never set. On macOS cmd.Process is a bare pid, so do not
// signal it after the command has ended. Elsewhere it holds a descriptor or a handle for as long as you keep cmd, unless
// you call cmd.Process.Release after [Tree.Wait].
//
// If cmd comes from [exec.CommandContext], the end of that context calls cmd.Cancel, which by default kills the command.
// When the command has ended or cmd.WaitDelay has passed, the whole tree is stopped.
func Start(cmd *exec.Cmd, opts Options) (*Tree, error) {
	if cmd.Process != nil {
		return nil, errors.New("tree: the command was already started")
	}
	// Only a copy keeps the context and the pipes of cmd, and lets cmd go on describing the command.
	launcher := *cmd
	t := &Tree{waitDelay: cmd.WaitDelay, waited: make(chan struct{}), cancelled: make(chan struct{}), stopped: make(chan struct{})}
	started := make(chan struct{})
	defer close(started)
	launcher.WaitDelay = 0 // or os/exec would kill the guardian
	if cmd.Cancel != nil {
		launcher.Cancel = func() error {
			go func() {
				<-started
				if t.contained != nil {
					t.cancel(cmd)
				}
			}()
			return nil
		}
	}

	defer t.streams.closeWritingEnds()
	var contained *contain.Tree
	err := cmp.Or(check(cmd), t.streams.divert(&launcher))
	if err == nil {
		contained, err = contain.Start(&launcher, opts.internal())
	}
	if err != nil {
		launcher.Err = err
		_ = launcher.Start() // it fails, and closes the pipes of cmd.StdoutPipe and the like
		return nil, err
	}
	if contained.Uncontained != nil {
		contained.KillCommand()
		contained.Release()
		_ = launcher.Wait()
		return nil, fmt.Errorf("tree: %w", contained.Uncontained)
	}
	t.contained, cmd.Process = contained, contained.Process
	go t.cleanUp(&launcher, hasPipes(cmd))
	return t, nil
}

// cleanUp frees what os/exec holds, when the tree is no longer tracked. That closes the pipes of cmd.StdoutPipe and the
// like, which the caller may use until it calls Wait.
func (t *Tree) cleanUp(launcher *exec.Cmd, hasPipes bool) {
	<-t.contained.Released
	if hasPipes {
		_, _ = launcher.Process.Wait()
		<-t.waited
	}
	_ = launcher.Wait() // its result is that of the guardian
}

// check returns why a command cannot start, if that can be known beforehand.
func check(cmd *exec.Cmd) error {
	if isLibrary() {
		return errors.New("tree: a Go library inside another program cannot start a guardian")
	}
	if cmd.Err == nil && cmd.Dir != "" && cmd.SysProcAttr == nil { // the error of os/exec for this case
		if _, err := os.Stat(cmd.Dir); err != nil {
			return &fs.PathError{Op: "chdir", Path: cmd.Dir, Err: errors.Unwrap(err)}
		}
	}
	return cmd.Err
}

var isLibrary = sync.OnceValue(func() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.ContainsFunc(info.Settings, func(s debug.BuildSetting) bool {
		return s.Key == "-buildmode" && s.Value != "exe" && s.Value != "pie"
	})
})

func (t *Tree) cancel(cmd *exec.Cmd) {
	close(t.cancelled)
	defer close(t.stopped)
	if contain.Closed(t.contained.Released) {
		return
	}
	if !contain.Closed(t.contained.Exited) {
		t.cancelErr = context.Canceled
		if errors.Is(cmd.Cancel(), os.ErrProcessDone) {
			t.cancelErr = nil
		}
		select {
		case <-t.contained.Exited:
		case <-time.After(t.waitDelay):
		}
	}
	_, _ = t.end(context.Background()) // a later Stop gives the error again
}

// Exact reports whether the system itself tracks the members, so that none can be missed. It is false on macOS.
func (t *Tree) Exact() bool { return t.contained.Exact() }

// ExitError says how a command has ended.
type ExitError struct{ snapshot.Exit }

// ExitCode returns the command's exit code, or -1 if a signal ended the command.
func (e *ExitError) ExitCode() int {
	if e.Signal != 0 {
		return -1
	}
	return int(e.Code)
}

func (e *ExitError) Error() string {
	if e.Signal != 0 {
		return "signal: " + syscall.Signal(e.Signal).String()
	}
	return fmt.Sprint("exit status ", e.Code)
}

// Confirm returns nil if the command is still running after window. If the command ends sooner, Confirm returns at once
// with an [*ExitError], even for the exit code 0.
func (t *Tree) Confirm(ctx context.Context, window time.Duration) error {
	select {
	case <-t.contained.Exited:
	case <-time.After(window):
	case <-ctx.Done():
		return ctx.Err()
	}
	if !contain.Closed(t.contained.Exited) {
		return nil
	}
	exit, err := t.contained.Exit()
	if err != nil {
		return err
	}
	return &ExitError{exit}
}

// Wait waits until the command has ended, and returns an [*ExitError] unless the exit code is 0. Other members may still
// be running. If the command's context has ended, Wait also waits until the tree is stopped.
//
// If cmd.Stdout or cmd.Stderr is not a file, it has all the command's output when Wait returns, and gets no more. A
// member that keeps such a stream open delays Wait by cmd.WaitDelay, or by half a second if that is zero. What the
// member writes after that is discarded.
//
// If you use cmd.StdoutPipe or the like, call Wait when you are done with the pipe, as you would call cmd.Wait.
func (t *Tree) Wait() error {
	exit, err := t.contained.Exit()
	if contain.Closed(t.cancelled) {
		<-t.stopped
		err = cmp.Or(err, t.cancelErr)
	}
	t.markWaited.Do(func() { close(t.waited) })
	copyErr := t.streams.finish(t.waitDelay)
	if exit != (snapshot.Exit{}) {
		return &ExitError{exit}
	}
	return cmp.Or(err, copyErr)
}

// Release leaves the members running, and stops tracking them. They then outlive the caller and the command's context.
func (t *Tree) Release() { t.contained.Release() }
