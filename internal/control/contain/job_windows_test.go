package contain

import (
	"os/exec"
	"testing"

	"golang.org/x/sys/windows"

	"github.com/proctreeexporter/proctree_exporter/internal/dev/stage"
)

func TestAJobThatCannotBeJoinedIsNotEmpty(t *testing.T) {
	defer func() { assign = windows.AssignProcessToJobObject }()
	assign = func(_, process windows.Handle) error {
		if event, err := windows.WaitForSingleObject(process, 1000); event != uint32(windows.WAIT_TIMEOUT) {
			t.Errorf("the command ran before it was in the job: %v", err)
		}
		return windows.ERROR_ACCESS_DENIED
	}
	tree, err := Start(exec.Command("cmd", "/c", "exit", "5"), Defaults())
	stage.Must(t, err)
	defer tree.Release()
	exit, err := tree.Exit()
	stage.Must(t, err)
	if _, err := tree.List(t.Context(), Reader{}); exit.Code != 5 || tree.Exact() || err == nil {
		t.Errorf("got %+v, and the list's error is %v", exit, err)
	}
}
