package teardown

import (
	"context"
	"errors"
	"slices"

	"github.com/proctreeexporter/proctree_exporter/snapshot"
)

// signaller sends signals to members, and records each result in the member.
type signaller struct {
	machine
	// neverAsk holds the processes that have a handler for SIGTERM and a spared descendant. The handler might
	// pass the signal on to that descendant.
	neverAsk map[snapshot.Identity]bool
	// askedBefore is the Asked of the plan.
	askedBefore snapshot.Identity
	// hurried says that some member is frozen or being killed, so the teardown must not spend time on reading details.
	hurried bool
	// swept counts the killed processes that were too new for any census.
	swept int
}

func newSignaller(seen *censuses, spared []snapshot.Identity, asked snapshot.Identity) *signaller {
	s := &signaller{machine: seen.machine, neverAsk: map[snapshot.Identity]bool{}, askedBefore: asked}
	for row := range seen.ancestorsOf(spared) {
		p := &seen.first.Processes[row]
		s.neverAsk[p.Identity()] = p.HandlesTerminate
	}
	return s
}

func (s *signaller) send(ctx context.Context, m *member, a action) error {
	ctx, cancel := s.bound(ctx)
	defer cancel()
	err := s.control.send(ctx, m.Identity, a)
	switch {
	case errors.Is(err, errGone):
		m.noteEnd()
	case errors.Is(err, errors.ErrUnsupported):
	case err != nil || a == ask || a == kill: // the system may allow SIGCONT where it denies SIGKILL
		m.err = err
	}
	return err
}

func (s *signaller) ask(ctx context.Context, m *member) {
	m.triedAsking = true
	m.asked = m.Identity == s.askedBefore || !s.neverAsk[m.Identity] && s.send(ctx, m, ask) == nil
	if m.asked && m.stopped && !m.frozen { // another program stopped the member, and a stopped process cannot handle SIGTERM
		_ = s.send(ctx, m, thaw) // if SIGCONT fails, the member is killed after the grace period
	}
}

func (s *signaller) kill(ctx context.Context, m *member) bool {
	m.killed = s.send(ctx, m, kill) == nil
	return m.killed
}

// freeze reports whether the member was running, and is now frozen.
func (s *signaller) freeze(ctx context.Context, m *member) bool {
	if m.frozen || m.stopped || m.killed || !m.mayStillEnd() || s.send(ctx, m, freeze) != nil {
		return false
	}
	m.frozen, s.hurried = true, true
	return true
}

// thawAll resumes children before their parents, so that a parent does not see its children stopped.
func (s *signaller) thawAll(ctx context.Context, members []*member) {
	for _, m := range slices.Backward(members) {
		if m.frozen && !m.killed && s.send(ctx, m, thaw) == nil {
			m.frozen, m.stopped = false, false
		}
	}
	s.hurried = false
}

// killAll returns the number of processes that it killed. The number includes processes that are too new for the
// census, if they have a mark or owns returns true for them.
func (s *signaller) killAll(ctx context.Context, members []*member, owns func(pid int) bool) (hit int) {
	for _, m := range members {
		if !m.killed && ctx.Err() == nil && s.kill(ctx, m) {
			hit++
		}
	}
	swept := s.control.sweep(owns)
	s.swept += swept
	return hit + swept
}
