// Package runner is the run command. It runs a command in a contained tree, passes signals on to the command, and decides
// which of the processes that are left count as leaks.
package runner

import (
	"context"
	"errors"
	"fmt"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/proctreeexporter/proctree_exporter/internal/config"
	"github.com/proctreeexporter/proctree_exporter/internal/control/contain"
	"github.com/proctreeexporter/proctree_exporter/internal/output/report"
	"github.com/proctreeexporter/proctree_exporter/snapshot"
)

const (
	// firstLook is how long descendants get to exit before the first census checks them.
	firstLook = 50 * time.Millisecond
	// sameCancel is the time after the command's end in which a signal is assumed to be the signal that ended the
	// command, and not a request to wait no longer.
	sameCancel = 100 * time.Millisecond
)

// ErrNotFound says that there is no such program.
var ErrNotFound = errors.New("not found")

// Options say what to run, and what to do about its survivors.
type Options struct {
	contain.Options
	Command []string
	// Stop ends the survivors. It implies StopOnCancel, which ends the tree if this process is cancelled or killed.
	Stop, StopOnCancel bool
	// TimeLimit, if not 0, ends the tree if the command runs for longer.
	TimeLimit time.Duration
	Cmdline   bool
	// Config was read from ConfigFile.
	Config     *config.Config
	ConfigFile string
	// PodLogs is the folder that gives pods their names.
	PodLogs string
}

// Result is how a command ended.
type Result struct {
	// Exit is the exit status of the command. If the command was cancelled and could not be ended, Exit has the signal
	// that cancelled it.
	Exit   snapshot.Exit
	Report *report.Run
}

// arrival is a signal that this process has received.
type arrival struct {
	signal syscall.Signal
	// fromTerminal says that the terminal sent the signal to the whole process group, as it does for Ctrl-C.
	fromTerminal bool
	// sender is the pid of the sender, or 0 if that is not known.
	sender int
}

// run is one command in progress.
type run struct {
	Options
	tree *contain.Tree
	// reap waits for the guardian, if there is one.
	reap    func() error
	signals chan arrival
	// outputs has the inodes of stdout and stderr, if another process reads them until they are closed.
	outputs []uint64

	reader contain.Reader
	opened *snapshot.Reader // nil until a census is needed

	// cancel is the signal for which the tree is ended, or is zero.
	cancel   arrival
	timedOut bool
}

// Run returns an error only if the command could not start. Run permanently takes over the signal handling and the
// children of this process, so call it only once.
func Run(ctx context.Context, opts Options) (result Result, err error) {
	opts.StopOnCancel = opts.StopOnCancel || opts.Stop
	r := &run{Options: opts, signals: make(chan arrival, 64), outputs: outputPipes()}
	r.EndWithCaller, r.Sole, r.Handover = r.StopOnCancel, true, r.handover()
	r.listen(ctx, func() { result, err = r.run(context.WithoutCancel(ctx)) })
	return result, err
}

func (r *run) run(ctx context.Context) (Result, error) {
	if err := r.start(); err != nil {
		return Result{}, fmt.Errorf("cannot run %s: %w", safeName(r.Command[0]), err)
	}
	signal.Ignore(syscall.SIGPIPE) // a write to a closed stderr must not kill this process and lose the exit code
	r.awaitCommand(ctx)
	result := r.conclude(ctx, r.awaitDescendants(ctx))
	r.tree.Release()
	if r.reap != nil {
		_ = r.reap() // or a container that has no init would keep the guardian as a zombie
	}
	return result, nil
}

// arrive drops a signal if many are waiting, as they may be while the tree is ended.
func (r *run) arrive(a arrival) {
	select {
	case r.signals <- a:
	default:
	}
}

// safeName returns the program's name for an error message. It hides a name that looks like a variable assignment or a
// whole command line, because either may contain a secret.
func safeName(program string) string {
	if program == "" || strings.Contains(program, "=") || strings.ContainsAny(program, " \t\n") {
		return "the command (pass the program and its arguments separately)"
	}
	return report.Printable(filepath.Base(program))
}

// interrupted reports whether the whole tree is to be ended at once.
func (r *run) interrupted() bool { return r.cancel.signal != 0 || r.timedOut }

// awaitCommand waits until the command has ended, or until the tree is to be ended.
func (r *run) awaitCommand(ctx context.Context) {
	var limit <-chan time.Time
	if r.TimeLimit > 0 {
		limit = time.After(r.TimeLimit)
	}
	var lastKey time.Time
	for !r.interrupted() {
		select {
		case <-r.tree.Exited:
			// Ctrl-C is the command's own business. It has cancelled the command only if the command then ends.
			exit, _ := r.tree.Exit()
			if r.StopOnCancel && (time.Since(lastKey) < r.Grace || exit.Signal == int32(syscall.SIGINT)) {
				r.cancel = arrival{signal: syscall.SIGINT, fromTerminal: true}
			}
			return
		case <-limit:
			r.timedOut = true
		case by := <-r.tree.Stopped:
			r.stopToo(ctx, by)
		case a := <-r.signals:
			switch {
			case a.cancels() && a.signal == syscall.SIGINT && a.fromTerminal:
				lastKey = time.Now()
			case a.cancels() && r.StopOnCancel:
				r.cancel = a
				return // the command gets the signal when the tree has been listed
			}
			r.passOn(a)
		}
	}
}

// passOn gives the command a signal, unless the command has sent it to its own process group.
func (r *run) passOn(a arrival) {
	if a.sender != r.tree.Process.Pid && !contain.Closed(r.tree.Exited) {
		r.send(a)
	}
}

// awaitDescendants waits until only ignored descendants are left, the grace period is over, or the user cancels.
func (r *run) awaitDescendants(ctx context.Context) *findings {
	began := time.Now()
	deadline := began.Add(r.Grace)
	for pause := firstLook; ; pause = min(2*pause, time.Second) {
		if !r.interrupted() {
			select {
			case <-r.tree.Empty:
			case <-time.After(min(pause, time.Until(deadline))):
			case a := <-r.signals:
				if a.cancels() && r.StopOnCancel {
					r.cancel = a
				} else if a.cancels() && time.Since(began) > sameCancel {
					deadline = time.Now()
				}
			}
		}
		if found := r.find(ctx); found.clean() || r.interrupted() || !time.Now().Before(deadline) {
			return found
		}
	}
}

// open opens the reader on first use. A command that leaves no descendant needs no census.
func (r *run) open() (err error) {
	if r.opened == nil {
		r.reader, r.opened, err = r.OpenReader()
	}
	return err
}
