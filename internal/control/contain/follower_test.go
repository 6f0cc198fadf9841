package contain

import (
	"fmt"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/proctreeexporter/proctree_exporter/internal/dev/stage"
	"github.com/proctreeexporter/proctree_exporter/internal/dev/table"
	"github.com/proctreeexporter/proctree_exporter/internal/proc/fact"
	"github.com/proctreeexporter/proctree_exporter/internal/proc/system"
	"github.com/proctreeexporter/proctree_exporter/snapshot"
)

func TestMain(m *testing.M) { stage.Main(m) }

// mac is a scripted macOS, in which a shell with pid 10 has started this process as pid 11.
type mac struct {
	table.Table
	*follower
	// environments has an entry for each process that may be asked about. Apple's programs show "".
	environments map[int]string
}

func newMac(t *testing.T, group int, sole bool) *mac {
	m := &mac{Table: table.Table{T: t, Self: 11}, environments: map[int]string{}}
	m.Add(1, 0, 1)
	m.Add(10, 1, 10)
	m.Add(11, 10, group)
	traits, err := system.Of(system.MacOS)
	stage.Must(t, err)
	m.follower = &follower{timeout: time.Minute, variable: newVariable(), parent: 11, group: group}
	m.arguments = func(pid int) ([]byte, error) {
		environment, known := m.environments[pid]
		if !known {
			t.Errorf("it asked for the arguments of pid %d", pid)
		}
		if environment == "refused" {
			return nil, syscall.EINVAL
		}
		return fmt.Appendf(nil, "\x01\x00\x00\x00/bin/program\x00\x00program\x00%s\x00", environment), nil
	}
	stage.Must(t, m.begin(t.Context(), Reader{&m.Table, traits}, sole))
	return m
}

func (m *mac) start(pid, parent, group int, environment string) {
	m.Add(pid, parent, group)
	m.environments[pid] = environment
}

func (m *mac) expect(doubt bool, want ...int) {
	m.T.Helper()
	l, err := m.list(m.T.Context(), m.reader)
	stage.Must(m.T, err)
	var got []int
	for _, row := range l.Rows {
		got = append(got, l.Census.Processes[row].PID)
	}
	if slices.Sort(got); !slices.Equal(got, want) || doubt != (l.Doubt != "") {
		m.T.Errorf("the descendants are %v with the doubt %q, want %v", got, l.Doubt, want)
	}
}

func TestMacKeepsWhatItHasSeen(t *testing.T) {
	m := newMac(t, 10, true)
	m.Add(12, 11, 10)
	m.Add(13, 12, 13)
	m.expect(false, 12, 13)
	m.Exit(12)
	m.Add(14, 1, 13) // forked twice by 13, in a group of its own
	m.expect(false, 13, 14)
	m.start(13, 1, 30, "") // the pid is reused
	m.expect(false, 14)
}

func TestMacFindsADaemonByItsEnvironment(t *testing.T) {
	m := newMac(t, 10, true)
	m.start(20, 1, 20, "HOME=/\x00"+m.variable+"=1")
	m.start(21, 1, 21, "HOME=/\x00"+newMac(t, 10, true).variable+"=1")
	m.start(22, 1, 22, "refused")
	m.start(23, 1, 23, "") // this is where it is not exact
	m.expect(false, 20)
	m.environments[22] = m.variable + "=1"
	m.expect(false, 20, 22)
}

func TestMacJudgesAnOrphanInItsOwnGroup(t *testing.T) {
	alone := newMac(t, 11, true)
	alone.start(20, 1, 11, "")
	alone.start(21, 10, 11, "") // the rest of a pipeline
	alone.expect(false, 20)

	withOtherChildren := newMac(t, 11, false)
	withOtherChildren.start(20, 1, 11, "HOME=/")
	withOtherChildren.expect(false)

	ownGroup := newMac(t, 10, true)
	ownGroup.group = 12
	stage.Must(t, ownGroup.begin(t.Context(), ownGroup.reader, true))
	ownGroup.start(20, 1, 12, "")
	ownGroup.expect(false, 20)

	shared := newMac(t, 10, true)
	shared.start(20, 1, 10, "HOME=/")
	shared.expect(false)
	shared.start(21, 1, 10, "")
	shared.expect(true)
	shared.Exit(21)
	shared.expect(false)
}

func TestMacDoesNotClaimWhatLaunchdOpened(t *testing.T) {
	m := newMac(t, 10, true)
	m.start(20, 1, 20, m.variable+"=1")
	m.Launched = map[int]bool{20: true}
	m.expect(true)
}

func TestMacKeepsADoubtThatPassesToAChild(t *testing.T) {
	m := newMac(t, 10, true)
	m.start(20, 1, 10, "")
	m.start(21, 20, 10, "")
	m.expect(true)
	m.Exit(20)
	m.expect(true)
}

func TestMacCannotTellWhileARowIsUnreadable(t *testing.T) {
	m := newMac(t, 10, true)
	m.Add(12, 11, 10)
	m.expect(false, 12)
	m.Rows[12] = &snapshot.Process{PID: 12, Reason: snapshot.ReasonTimeout}
	m.expect(true)
}

func TestMacTakesNoNewLeaderForAMemberOfAnOldGroup(t *testing.T) {
	m := newMac(t, 10, true)
	m.Add(12, 11, 12)
	m.expect(false, 12)
	m.start(12, 1, 12, "HOME=/") // the pid is reused
	m.expect(false)
}

func TestMacClaimsAMarkedOrphanInTheCommandsGroup(t *testing.T) {
	m := newMac(t, 10, true)
	m.start(20, 1, 10, "HOME=/\x00"+m.variable+"=1")
	m.Launched = map[int]bool{20: true} // as older versions say of a process that has called exec as an orphan
	m.expect(false, 20)
}

func TestMacAsksAgainAfterAnExec(t *testing.T) {
	for _, group := range []int{10, 20} {
		m := newMac(t, 10, true)
		m.start(20, 1, group, "")
		read := m.arguments
		m.arguments = func(pid int) ([]byte, error) {
			defer func() { m.environments[20] = "HOME=/\x00" + m.variable + "=1" }()
			return read(pid)
		}
		m.expect(group == 10)
		m.expect(false, 20)
	}
}

func TestMacLooksAgainForTheChildOfAnOrphanThatHasExited(t *testing.T) {
	m := newMac(t, 10, true)
	m.start(20, 1, 20, "refused")
	read := m.arguments
	m.arguments = func(pid int) ([]byte, error) {
		if pid == 20 {
			m.Exit(20)
			m.start(21, 1, 20, m.variable+"=1")
		}
		return read(pid)
	}
	tree := newTree(Defaults())
	tree.enclosure = m.follower
	l, err := tree.List(t.Context(), m.reader)
	stage.Must(t, err)
	if members := l.Members(); len(members) != 1 || members[0].PID != 21 || l.unsettled {
		t.Errorf("the listing is %+v", l)
	}
}

// A teardown asks about every process, and not only about the new ones.
func TestMacNeverClaimsAnOlderProcess(t *testing.T) {
	m := newMac(t, 11, true)
	m.environments[11] = ""
	m.Exit(10) // so this process is the only orphan in its group
	if answer := m.claim(m.Rows[11]); answer != fact.No {
		t.Errorf("the answer about this process is %v", answer)
	}
}
