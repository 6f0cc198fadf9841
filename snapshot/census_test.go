package snapshot

import (
	"encoding/json"
	"os"
	"slices"
	"testing"

	"github.com/proctreeexporter/proctree_exporter/internal/dev/stage"
)

func TestDescendantsLeaveOutTheChildrenOfAnEarlierHolderOfAPID(t *testing.T) {
	row := func(pid, parent int, start uint64) Process {
		return Process{PID: pid, PPID: parent, Start: start, Known: FieldIdentity | FieldTopology}
	}
	// 4 is older than 2, and 1 and 5 are each other's parent.
	c := &Census{Processes: []Process{row(1, 5, 10), row(2, 3, 30), row(3, 1, 20), row(4, 2, 25), row(5, 1, 10), row(6, 0, 40)}}
	var got []int
	for _, p := range c.Descendants(Identity{1, 10}) {
		got = append(got, p.PID)
	}
	if !slices.Equal(got, []int{3, 5, 2}) || c.Descendants(Identity{1, 11}) != nil {
		t.Errorf("the descendants are %v", got)
	}
}

func TestACensusAndResourcesAreSafeToUseAsTheyAre(t *testing.T) {
	reader, err := Open(Options{})
	stage.Must(t, err)
	defer reader.Close()
	child := stage.Start(t, stage.Role{Children: []stage.Role{{}}})
	census, err := reader.Census(t.Context())
	stage.Must(t, err)

	text, err := json.Marshal(census)
	stage.Must(t, err)
	var decoded Census
	stage.Must(t, json.Unmarshal(text, &decoded))
	row, _ := decoded.Index(child.PID)
	id := decoded.Processes[row].Identity()
	if below := decoded.Descendants(id); len(below) != 1 || below[0].PID != child.Children[0].PID || decoded.Processes[row].PPID != os.Getpid() {
		t.Errorf("the descendants of %v are %+v", id, below)
	}
	if read := reader.Resources(t.Context(), []Identity{id}, 0)[0]; read.PeakResidentBytes != 0 || read.Known.Has(FigurePeaks) {
		t.Errorf("a figure that was not asked for was read: %+v", read)
	}
}
