package report

import (
	"bytes"
	"net/netip"
	"strings"
	"testing"

	"github.com/proctreeexporter/proctree_exporter/internal/proc/outcome"
	"github.com/proctreeexporter/proctree_exporter/snapshot"
)

func TestMembersAreShownAsFoldedTrees(t *testing.T) {
	var members []outcome.Member
	add := func(pid, parent int, program, directory string) *outcome.Member {
		members = append(members, outcome.Member{
			PID: pid, PPID: &parent, Identity: snapshot.Identity{PID: pid, Start: 1}, Program: &program,
			ResidentBytes: new(uint64(1 << 20)), Directory: directory, Outcome: outcome.Ended,
		})
		return &members[len(members)-1]
	}
	add(10, 1, "browser", "/a")
	add(11, 10, "browser", "/a")
	add(12, 11, "browser", "/proc").Ports = []outcome.Port{{Protocol: "tcp", Address: netip.IPv6Loopback(), Port: 9222}}
	add(13, 12, "cat", "/a")
	add(14, 10, "browser", "/a").Outcome = outcome.Denied
	for pid := 20; pid < 23; pid++ {
		add(pid, 1, "worker", "/a")
	}
	add(23, 1, "worker", "/b\n")

	var out bytes.Buffer
	writeMembers(&out, members)
	want := `
OUTCOME  IDENTITY     AGE    MEMORY  PROGRAM
ended    10:1           -   3.0 MiB  3 × browser
                                       directory: /a
                                       ports: tcp [::1]:9222
denied   14:1           -   1.0 MiB  └─ browser
ended    13:1           -   1.0 MiB  └─ cat
ended    20:1           -   3.0 MiB  3 × worker
                                       directory: /a
ended    23:1           -   1.0 MiB  worker
                                       directory: /b\n
`
	if out.String() != strings.TrimPrefix(want, "\n") {
		t.Errorf("got\n%s", &out)
	}
}
