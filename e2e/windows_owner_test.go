//go:build windows

package e2e

import (
	"os"
	"os/user"
	"testing"

	"github.com/proctreeexporter/proctree_exporter/internal/dev/stage"
)

// ownerOfTheTest returns the owner that every process of this test must have. That is the test's user, unless the
// test descends from a service, as a job on a CI runner does.
func ownerOfTheTest(t *testing.T, exporter *stage.Server) ownerDoc {
	t.Helper()
	byPID := map[int]processDoc{}
	stage.Until(t, "the exporter has listed the services", func() (listed bool) {
		for _, p := range decodeDoc[censusDoc](t, exporter.Get(t, "/api/v1/processes")).Processes {
			byPID[p.PID], listed = p, listed || p.Owner.Kind == "service"
		}
		return listed
	})
	own := byPID[os.Getpid()]
	if own.Owner.Kind == "service" && own.Owner == byPID[os.Getppid()].Owner {
		return own.Owner
	}
	me, err := user.Current()
	stage.Must(t, err)
	return ownerDoc{"user", me.Username}
}
