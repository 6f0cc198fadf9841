package teardown

import (
	"errors"
	"testing"
	"time"

	"github.com/proctreeexporter/proctree_exporter/internal/dev/stage"
	"github.com/proctreeexporter/proctree_exporter/internal/proc/outcome"
	"github.com/proctreeexporter/proctree_exporter/snapshot"
)

func identify(t *testing.T, pid int) (*snapshot.Reader, snapshot.Identity) {
	t.Helper()
	reader, err := snapshot.Open(snapshot.Options{})
	stage.Must(t, err)
	res, err := reader.Probe(t.Context(), pid, snapshot.Identity{})
	stage.Must(t, err)
	return reader, res.Identity
}

func TestAReusedPIDIsNeverHit(t *testing.T) {
	earlier := map[int]snapshot.Identity{}
	for range 5000 {
		p := stage.StartSuspended(t, stage.DefaultAccess)
		reader, id := identify(t, p.PID)
		old, reused := earlier[p.PID]
		if !reused {
			earlier[p.PID] = id
			p.End()
			continue
		}
		c, err := openControl(reader, "")
		stage.Must(t, err)
		for _, err := range []error{c.mark(t.Context(), old), c.send(t.Context(), old, kill)} {
			if !errors.Is(err, errGone) {
				t.Errorf("the error is %v", err)
			}
		}
		if res, _ := reader.Wait(t.Context(), p.PID, id, 100*time.Millisecond); res.Verdict != snapshot.VerdictAlive {
			t.Errorf("the stranger is %s", res.Verdict)
		}
		return
	}
	stage.Skip(t, "needs a reused pid: the system did not hand one out")
}

func TestDeniedIsNotGone(t *testing.T) {
	const queryAndWait = 0x101000
	reader, id := identify(t, stage.StartSuspended(t, queryAndWait).PID)
	doc := End(t.Context(), reader, Plan{Roots: []snapshot.Identity{id}, Grace: time.Hour, Timeout: time.Minute})
	if doc.Succeeded() || doc.Processes[0].Outcome != outcome.Denied {
		t.Errorf("the report is:\n%+v", doc)
	}
}
