package orphan

import (
	"strings"
	"testing"

	"github.com/proctreeexporter/proctree_exporter/internal/lineage/records"
	"github.com/proctreeexporter/proctree_exporter/internal/proc/system"
	"github.com/proctreeexporter/proctree_exporter/snapshot"
)

func TestWhySaysHowAParentWithNoKnownNameEnded(t *testing.T) {
	traits, err := system.Of(system.Linux)
	if err != nil {
		t.Fatal(err)
	}
	tree := Tree{traits: traits}
	tree.FormerParent, tree.ParentEnd = records.Relative{PID: 10}, records.End{Status: &snapshot.Exit{Signal: 15}}
	if why := tree.Why(); !strings.HasPrefix(why, "its parent, pid 10, was killed by SIGTERM") {
		t.Errorf("why = %q", why)
	}
}
