package teardown

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/proctreeexporter/proctree_exporter/internal/dev/stage"
	"github.com/proctreeexporter/proctree_exporter/internal/dev/table"
	"github.com/proctreeexporter/proctree_exporter/internal/proc/outcome"
	"github.com/proctreeexporter/proctree_exporter/internal/proc/system"
	"github.com/proctreeexporter/proctree_exporter/snapshot"
)

// mac is a scripted macOS: launchd, a shell with this command, and a tree of pids 20 and 21 in group 20.
type mac struct {
	table.Table
	sent []string
	// before runs before a signal takes effect. An error refuses the signal.
	before func(pid int, a action) error
	// stubborn processes ignore SIGTERM. The others have it pending while they are stopped.
	stubborn, pending map[int]bool
}

func newMac(t *testing.T) *mac {
	m := &mac{Table: table.Table{T: t, Self: 11}, stubborn: map[int]bool{}, pending: map[int]bool{}}
	m.Add(1, 0, 1)
	m.Add(10, 1, 10)
	m.Add(11, 10, 11)
	m.Add(20, 1, 20)
	m.Add(21, 20, 20)
	return m
}

func (m *mac) signal(pid int, a action) error {
	p := m.Rows[pid]
	if p == nil || m.Probed != p.Identity() {
		m.T.Fatalf("%s to pid %d follows a probe of %s", a, pid, m.Probed)
	}
	m.Probed = snapshot.Identity{}
	if m.before != nil {
		if err := m.before(pid, a); err != nil {
			return err
		}
	}
	m.sent = append(m.sent, fmt.Sprint(a, " ", pid))
	switch a {
	case freeze:
		p.Activity = snapshot.ActivityStopped
	case thaw:
		p.Activity = snapshot.ActivityUnknown
	case ask:
		m.pending[pid] = !m.stubborn[pid]
	case kill:
	}
	if a == kill || m.pending[pid] && p.Activity != snapshot.ActivityStopped {
		m.Exit(pid)
	}
	return nil
}

func (m *mac) end(ctx context.Context, plan Plan, root int) *outcome.Stop {
	traits, err := system.Of(system.MacOS)
	stage.Must(m.T, err)
	plan.Roots, plan.Timeout = []snapshot.Identity{m.Rows[root].Identity()}, time.Minute
	return end(ctx, m, &byPID{Reader: m, signal: m.signal}, traits, plan)
}

func (m *mac) expect(doc *outcome.Stop, sent, outcomes string) {
	m.T.Helper()
	var got []string
	for _, p := range doc.Processes {
		got = append(got, fmt.Sprint(p.Outcome, " ", p.PID))
	}
	if strings.Join(m.sent, ", ") != sent || strings.Join(got, ", ") != outcomes {
		m.T.Errorf("sent %q, want %q\noutcomes %q, want %q", strings.Join(m.sent, ", "), sent, strings.Join(got, ", "), outcomes)
	}
}

func TestMacFreezesBeforeItAsksOrKills(t *testing.T) {
	m := newMac(t)
	m.stubborn[21] = true
	m.before = func(pid int, a action) error {
		if pid == 20 && a == freeze {
			m.Add(22, 20, 22) // born after the census
		}
		return nil
	}
	doc := m.end(t.Context(), Plan{}, 20)
	m.expect(doc, "freeze 20, freeze 21, freeze 22, ask 20, ask 21, ask 22, thaw 22, thaw 21, thaw 20, freeze 21, kill 21",
		"ended 20, killed 21, ended 22")
	if !doc.Succeeded() || !strings.Contains(strings.Join(doc.Notes, ""), "a pid could be reused") {
		t.Errorf("the report is:\n%+v", doc)
	}
}

func TestMacFindsAnOrphanOnlyInAGroupThatStaysTheTrees(t *testing.T) {
	for name, c := range map[string]struct {
		shared, keepsMember bool
		want                string
	}{
		"it keeps a member":                 {false, true, "ended 20, killed 21, ended 22"},
		"it has a stranger":                 {true, true, "ended 20, killed 21"},
		"it empties, so its number is free": {false, false, "ended 20, ended 21"},
	} {
		m := newMac(t)
		if m.stubborn[21] = c.keepsMember; c.shared {
			m.Add(30, 1, 20)
		}
		m.before = func(pid int, a action) error {
			if pid == 20 && a == thaw {
				m.Add(22, 1, 20)
			}
			return nil
		}
		doc := m.end(t.Context(), Plan{Grace: 50 * time.Millisecond}, 20)
		m.sent = nil
		m.expect(doc, "", c.want)
		if doc.Succeeded() != (m.Rows[22] == nil) {
			t.Errorf("%s: the report is:\n%+v", name, doc)
		}
	}
}

func TestGroupZeroTiesNothingToATree(t *testing.T) {
	m := newMac(t)
	m.Rows[20].Group, m.Rows[21].Group = 0, 0
	m.before = func(pid int, a action) error {
		if pid == 20 && a == thaw {
			m.Add(22, 1, 0)
		}
		return nil
	}
	m.expect(m.end(t.Context(), Plan{Grace: time.Hour}, 20), "freeze 20, freeze 21, ask 20, ask 21, thaw 21, thaw 20", "ended 20, ended 21")
}

func TestMacNeverSignalsAReusedPID(t *testing.T) {
	m := newMac(t)
	m.before = func(pid int, a action) error {
		if pid == 20 && a == freeze {
			m.Add(21, 1, 21)
		}
		return nil
	}
	m.expect(m.end(t.Context(), Plan{}, 20), "freeze 20, ask 20, thaw 20", "ended 20, ended 21")
}

func TestMacThawsWhenItIsInterrupted(t *testing.T) {
	m := newMac(t)
	m.Add(22, 20, 20).Activity = snapshot.ActivityStopped // by someone else
	ctx, cancel := context.WithCancel(t.Context())
	m.before = func(pid int, _ action) error {
		if pid == 21 {
			cancel()
		}
		return nil
	}
	doc := m.end(ctx, Plan{}, 20)
	m.expect(doc, "freeze 20, freeze 21, thaw 21, thaw 20", "running 20, running 21, running 22")
	if doc.Succeeded() {
		t.Error("it succeeded")
	}
}

func TestMacThawsWhatItMayNotKill(t *testing.T) {
	m := newMac(t)
	m.before = func(pid int, a action) error {
		if pid == 21 && (a == ask || a == kill) {
			return syscall.EPERM
		}
		return nil
	}
	doc := m.end(t.Context(), Plan{}, 20)
	if m.Rows[21].Activity == snapshot.ActivityStopped || doc.Processes[1].Outcome != outcome.Denied {
		t.Errorf("sent %q:\n%+v", m.sent, doc)
	}
}

func TestAFailedCensusProvesNothing(t *testing.T) {
	m := newMac(t)
	m.BeforeCensus = func() error {
		if len(m.sent) > 0 {
			return errors.New("no answer")
		}
		return nil
	}
	doc := m.end(t.Context(), Plan{}, 20)
	if doc.Succeeded() || m.Rows[20] != nil || m.Rows[21] != nil {
		t.Errorf("sent %q:\n%+v", m.sent, doc)
	}
}

func TestRefusalsAndDryRunSendNothing(t *testing.T) {
	m := newMac(t)
	m.Add(2, 0, 2).Kernel = true
	for _, pid := range []int{1, 2, 10, 11} {
		m.expect(m.end(t.Context(), Plan{}, pid), "", fmt.Sprint("refused ", pid))
	}
	m.expect(m.end(t.Context(), Plan{DryRun: true}, 20), "", "running 20, running 21")
}
