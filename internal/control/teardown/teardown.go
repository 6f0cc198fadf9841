package teardown

import (
	"context"
	"fmt"
	"runtime"
	"time"

	"github.com/proctreeexporter/proctree_exporter/internal/control/descent"
	"github.com/proctreeexporter/proctree_exporter/internal/proc/outcome"
	"github.com/proctreeexporter/proctree_exporter/internal/proc/system"
	"github.com/proctreeexporter/proctree_exporter/snapshot"
)

const (
	// killWait is how long to wait for the next killed member to end. A process in an uninterruptible wait
	// may never end.
	killWait = 5 * time.Second
	// freezeWait is how long members may take to stop after they were frozen.
	freezeWait = 250 * time.Millisecond
	// freezeAfter is the number of kill rounds after which the whole tree is frozen, if new members still appear.
	freezeAfter = 3
	// maxRounds bounds each loop that repeats while it finds new members.
	maxRounds = 50
	// maxPause is the longest time between two censuses, unless a census itself takes longer.
	maxPause = 100 * time.Millisecond
)

// Plan says what to end, and how.
type Plan struct {
	// Roots are ended with their descendants.
	Roots []snapshot.Identity
	// Named says that a user has named the roots. The result then also names the processes that have left their trees.
	Named bool
	// Claim, if set, finds more roots in each census. Owns does the same for a pid that is too new for a census. Claim
	// must find every descendant, because setting Claim turns off the check for escaped processes.
	Claim descent.Claim
	Owns  func(pid int) bool
	// Remaining, if set, reports whether the system knows of a member that is alive, which a census may have missed.
	Remaining func() bool
	// Asked is a member that already has a signal to exit. It gets the grace period, and no SIGTERM.
	Asked snapshot.Identity
	// Spared processes and their descendants get no signal.
	Spared []snapshot.Identity
	// TraceForks follows the members' forks with BPF, if the system permits that.
	TraceForks bool
	// Cmdline adds the command lines to the result.
	Cmdline bool

	// Grace is the time between SIGTERM and SIGKILL.
	Grace time.Duration
	// EndOfGrace, if set, cuts that time short when it is closed.
	EndOfGrace <-chan struct{}
	DryRun     bool
	// Timeout bounds each read.
	Timeout time.Duration
	// ProcFS is the procfs that the reader uses, on Linux.
	ProcFS string
}

// End carries out a plan. If ctx ends first, End resumes and unmarks the remaining members, and reports the partial
// result.
func End(ctx context.Context, reader Reader, plan Plan) *outcome.Stop {
	traits, err := system.Of(system.Name(runtime.GOOS))
	var c control
	if err == nil {
		c, err = openControl(reader, plan.ProcFS)
	}
	if err != nil {
		return notBegun(plan.DryRun, err)
	}
	defer c.close()
	return end(ctx, reader, c, traits, plan)
}

// notBegun returns the report of a teardown that could not start because of an error.
func notBegun(dryRun bool, err error) *outcome.Stop {
	doc := &outcome.Stop{DryRun: dryRun, Processes: []outcome.Member{}, Remarks: outcome.NoRemarks()}
	doc.Problems = append(doc.Problems, err.Error())
	return doc
}

// teardown runs the steps of one plan in order.
type teardown struct {
	Plan
	seen    *censuses
	members *roster
	finder  *finder
	signals *signaller
	escapes *escapeCheck
	remarks outcome.Remarks
}

func end(ctx context.Context, reader Reader, c control, traits *system.Traits, plan Plan) *outcome.Stop {
	forks := &births{alive: map[snapshot.Identity]bool{}}
	if plan.TraceForks && len(plan.Roots) > 0 && !plan.DryRun {
		forks.source = traceForks()
	}
	defer forks.close()

	on := machine{reader: reader, control: c, traits: traits, timeout: plan.Timeout}
	seen := &censuses{machine: on}
	if !seen.take(ctx) {
		return notBegun(plan.DryRun, fmt.Errorf("the census failed: %w", seen.err))
	}
	members := newRoster()
	t := &teardown{
		Plan: plan, seen: seen, members: members, remarks: outcome.NoRemarks(),
		finder: &finder{
			machine: on, members: members, set: descent.New(traits, reader), births: forks,
			extraClaim: plan.Claim, dryRun: plan.DryRun, cmdline: plan.Cmdline,
		},
		signals: newSignaller(seen, plan.Spared, plan.Asked),
		escapes: &escapeCheck{machine: on, seen: seen, members: members, births: forks, roots: plan.Roots},
	}
	t.finder.chooseRoots(ctx, seen, plan.Roots, plan.Spared)
	found := t.finder.update(ctx, seen.first)
	t.finder.describe(ctx, found)
	if !plan.DryRun {
		t.escapes.readRootCgroups(ctx)
		t.politely(ctx)
		t.byForce(ctx)
		t.restore(ctx)
	}
	return t.document(ctx)
}

// look takes a census, and brings the members up to date. A census that fails changes nothing.
func (t *teardown) look(ctx context.Context) newMembers {
	if !t.seen.take(ctx) {
		return newMembers{}
	}
	t.finder.births.update(t.members)
	found := t.finder.update(ctx, t.seen.last)
	if !t.signals.hurried {
		t.finder.describe(ctx, found)
	}
	return found
}

// politely asks each member to exit, and waits until the asked members have ended or the grace period is over.
func (t *teardown) politely(ctx context.Context) {
	t.gather(ctx, false)
	for _, m := range t.members.living() {
		if ctx.Err() == nil {
			t.signals.ask(ctx, m)
		}
	}
	t.signals.thawAll(ctx, t.members.living())

	deadline := time.Now().Add(t.Grace)
	for pause := time.Millisecond; t.members.anyLiving(func(m *member) bool { return m.asked }) && time.Now().Before(deadline); pause *= 2 {
		pause = min(pause, maxPause)
		if !sleep(ctx, t.EndOfGrace, min(max(pause, t.seen.cost), time.Until(deadline))) {
			return
		}
		t.look(ctx)
		for _, m := range t.members.living() {
			// A new child may be part of its parent's clean-up, so the child is asked only after the parent has ended.
			if !m.triedAsking && !t.members.hasLivingParent(m, t.seen.last) {
				t.signals.ask(ctx, m)
			}
		}
	}
}

// byForce kills members until a census shows no member that can be killed.
func (t *teardown) byForce(ctx context.Context) {
	t.signals.hurried = true
	progress, left := time.Now(), 0
	for rounds, pause := 0, time.Millisecond; ctx.Err() == nil; {
		t.gather(ctx, rounds >= freezeAfter)
		living := t.members.living()
		hit := t.signals.killAll(ctx, living, t.Owns)
		switch {
		case rounds == maxRounds:
			t.remarks.Problems = append(t.remarks.Problems, fmt.Sprintf("the tree still had new processes after %d rounds of killing", maxRounds))
			return
		case hit > 0:
			rounds++
			progress = time.Now()
		case !t.members.anyLiving((*member).mayStillEnd) && !t.hasUnlistedMember():
			return
		case len(living) < left:
			progress = time.Now()
		case time.Since(progress) > killWait:
			return
		default:
			pause = min(2*pause, maxPause)
		}
		left = len(living)
		sleep(ctx, nil, pause)
	}
}

// hasUnlistedMember reports whether the system still knows of a member, though all the listed members have ended.
func (t *teardown) hasUnlistedMember() bool {
	return t.Remaining != nil && len(t.members.living()) == 0 && t.Remaining()
}

// gather takes censuses until no member can have an unknown child that would be lost when the member ends. It freezes
// the members that have no mark. If all is set, it freezes every member, which stops a tree that forks faster than its
// processes are killed.
func (t *teardown) gather(ctx context.Context, all bool) {
	var frozenAt time.Time
	stopping := func(m *member) bool { return m.frozen && !m.stopped && !m.killed }
	for rounds := 0; rounds < maxRounds && ctx.Err() == nil; {
		for _, m := range t.members.living() {
			if (all || !m.marked) && ctx.Err() == nil && t.signals.freeze(ctx, m) {
				frozenAt = time.Now()
			}
		}
		// A process that has not stopped yet may be in the middle of a fork.
		waiting := t.members.anyLiving(stopping) && time.Since(frozenAt) < freezeWait
		found := t.look(ctx)
		switch {
		case found.unmarked > 0 || all && len(found.all) > 0:
			rounds++
		case !waiting:
			return
		default:
			sleep(ctx, nil, time.Millisecond)
		}
	}
}

// restore resumes and unmarks each member that was not killed. A member that was already stopped at the start is not
// stopped again, because another teardown may have frozen the member and then exited.
func (t *teardown) restore(ctx context.Context) {
	t.signals.thawAll(ctx, t.members.living())
	if ctx.Err() != nil {
		t.look(ctx)
	}
	t.finder.unmarkAll(ctx)
}

// sleep reports false if ctx ends or cut is closed first.
func sleep(ctx context.Context, cut <-chan struct{}, d time.Duration) bool {
	select {
	case <-cut:
		return false
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
