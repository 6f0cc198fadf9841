package lineage

import (
	"testing"
	"time"

	"github.com/proctreeexporter/proctree_exporter/internal/proc/system"
)

func TestAZombieHasTheTimesBetweenWhichItExited(t *testing.T) {
	// The process starts at minute 0 and exits at minute 20. A census finds the zombie at minute 30.
	for _, c := range []struct {
		sight            sight
		seenAtMinute10   bool
		lastAlive, since float64
	}{
		{censusesAlone, false, 0, 30},
		{censusesAlone, true, 10, 30},
		{withBPF, true, 20, 20},
	} {
		w := newWorld(t, system.Linux, "init", "")
		w.see(c.sight)
		w.init.neglectful = true
		child := w.init.spawn("child")
		w.wait(10 * time.Minute)
		if c.seenAtMinute10 {
			w.census()
		}
		w.wait(10 * time.Minute)
		child.exit(0)
		w.after(10 * time.Minute)

		zombie := w.after(time.Hour).Zombies[0]
		minute := func(at time.Time) float64 { return at.Sub(child.StartTime).Round(time.Minute).Minutes() }
		if minute(zombie.LastAlive) != c.lastAlive || minute(zombie.Since) != c.since {
			t.Errorf("%+v: it exited between the minutes %v and %v", c, minute(zombie.LastAlive), minute(zombie.Since))
		}
	}
}
