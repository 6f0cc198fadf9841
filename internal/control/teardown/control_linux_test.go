package teardown

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/proctreeexporter/proctree_exporter/internal/dev/stage"
	"github.com/proctreeexporter/proctree_exporter/internal/proc/system"
	"github.com/proctreeexporter/proctree_exporter/snapshot"
)

// hookedReader lets a test act just after a probe.
type hookedReader struct {
	*snapshot.Reader
	afterProbe func()
}

func (r *hookedReader) Probe(ctx context.Context, pid int, expect snapshot.Identity) (snapshot.Result, error) {
	defer r.afterProbe()
	return r.Reader.Probe(ctx, pid, expect)
}

// withSleeper gives a test a control, and a process to use it on, in a private pid namespace.
func withSleeper(t *testing.T, body func(t *testing.T, c *pidfds, r *hookedReader, id snapshot.Identity)) {
	t.Helper()
	stage.InNamespace(t, func(t *testing.T) {
		reader, err := snapshot.Open(snapshot.Options{Source: snapshot.SourceProcfs})
		stage.Must(t, err)
		res, err := reader.Probe(t.Context(), stage.Spawn(t, "sleep", "900"), snapshot.Identity{})
		stage.Must(t, err)
		r := &hookedReader{reader, func() {}}
		c, err := openControl(r, "/proc")
		stage.Must(t, err)
		body(t, c.(*pidfds), r, res.Identity)
	})
}

func expectVerdict(t *testing.T, r *hookedReader, pid int, window time.Duration, want snapshot.Verdict) {
	t.Helper()
	if res, err := r.Wait(t.Context(), pid, snapshot.Identity{}, window); err != nil || res.Verdict != want {
		t.Errorf("pid %d is %+v (%v), want %s", pid, res, err, want)
	}
}

func TestAReusedPIDIsNeverHit(t *testing.T) {
	for _, name := range []string{"kill before the open", "kill after the open", "kill after the check", "mark after the check"} {
		t.Run(name, func(t *testing.T) {
			withSleeper(t, func(t *testing.T, c *pidfds, r *hookedReader, id snapshot.Identity) {
				reuse := func() {
					stage.Reap(t, id.PID)
					stage.Reuse(t, id.PID, "sleep", "900")
				}
				switch what := name[len("kill "):]; what {
				case "before the open":
					reuse()
				case "after the open":
					c.open = func(pid, flags int) (int, error) {
						defer reuse()
						return unix.PidfdOpen(pid, flags)
					}
				default:
					r.afterProbe = reuse
				}
				var err error
				if strings.HasPrefix(name, "kill") {
					err = c.send(t.Context(), id, kill)
				} else {
					err = c.mark(t.Context(), id)
				}
				if !errors.Is(err, errGone) || c.hasMark(id.PID) {
					t.Errorf("the error is %v, and the stranger's mark %v", err, c.hasMark(id.PID))
				}
				expectVerdict(t, r, id.PID, 100*time.Millisecond, snapshot.VerdictAlive)
			})
		})
	}
}

func TestWithoutPidfdsItSaysSo(t *testing.T) {
	withSleeper(t, func(t *testing.T, c *pidfds, r *hookedReader, id snapshot.Identity) {
		c.open = func(int, int) (int, error) { return -1, unix.ENOSYS }
		traits, err := system.Of(system.Linux)
		stage.Must(t, err)
		doc := end(t.Context(), r, c, traits, Plan{Roots: []snapshot.Identity{id}, Grace: time.Hour, Timeout: time.Minute})
		if !doc.Succeeded() || !strings.Contains(strings.Join(doc.Notes, ""), "a pid could be reused") {
			t.Errorf("the report is:\n%+v", doc)
		}
		expectVerdict(t, r, id.PID, 0, snapshot.VerdictZombie)
	})
}

func TestSweepKillsOnlyWhatIsMarkedAndNew(t *testing.T) {
	withSleeper(t, func(t *testing.T, c *pidfds, r *hookedReader, listed snapshot.Identity) {
		stage.Must(t, c.mark(t.Context(), listed))
		_, err := c.Census(t.Context())
		stage.Must(t, err)
		stranger, marked := stage.Spawn(t, "sleep", "900"), stage.Spawn(t, "sleep", "900")
		stage.Must(t, unix.Prlimit(marked, unix.RLIMIT_LOCKS, &unix.Rlimit{Cur: c.marks.value, Max: unix.RLIM_INFINITY}, nil))
		if killed := c.sweep(nil); killed != 1 {
			t.Fatalf("it killed %d", killed)
		}
		expectVerdict(t, r, marked, time.Minute, snapshot.VerdictZombie)
		expectVerdict(t, r, stranger, 50*time.Millisecond, snapshot.VerdictAlive)
		expectVerdict(t, r, listed.PID, 0, snapshot.VerdictAlive)
	})
}

func TestAMarkIsReadFromAnotherUser(t *testing.T) {
	withSleeper(t, func(t *testing.T, c *pidfds, _ *hookedReader, id snapshot.Identity) {
		stranger := stage.Spawn(t, "sleep", "900")
		stage.Must(t, c.mark(t.Context(), id))
		stage.AsNobody(t, func() {
			if !c.hasMark(id.PID) || c.hasMark(stranger) {
				t.Errorf("the member's mark is %v, and the stranger's %v", c.hasMark(id.PID), c.hasMark(stranger))
			}
		})
	})
}
