package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/proctreeexporter/proctree_exporter/internal/dev/stage"
)

func TestProbeWithoutAProcfsIsUnverifiable(t *testing.T) {
	t.Parallel()
	expectText(t, cli(t, "probe", "--pid=1", "--path.procfs="+t.TempDir()).exits(t, 3), "unverifiable pid=1", "not a procfs")
}

func TestProbeTellsAReusedPID(t *testing.T) {
	t.Parallel()
	isolated(t, func(t *testing.T) {
		pid := stage.Spawn(t, "sleep", "900")
		identity := "--identity=" + probeJSON(t, 0, pidFlag(pid)).Identity
		stage.Reap(t, pid)
		stage.Reuse(t, pid, "sleep", "900")
		probeJSON(t, 0, pidFlag(pid))
		probeJSON(t, 1, pidFlag(pid), identity)
	})
}

func TestProbeWaitsOnAPidfdAndNamesTheSignal(t *testing.T) {
	t.Parallel()
	victim := stage.Start(t, stage.Role{})
	var out strings.Builder
	cmd := exec.CommandContext(t.Context(), stage.Exporter(t), "probe", pidFlag(victim.PID), "--confirm=2m", "--census.source=bpf")
	cmd.Stdout = &out
	stage.Must(t, cmd.Start())
	var held strings.Builder
	stage.Until(t, "the probe waits", func() bool {
		descriptors, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", cmd.Process.Pid))
		for _, fd := range descriptors {
			target, _ := os.Readlink(fd)
			held.WriteString(target + "\n")
		}
		return strings.Contains(held.String(), "pidfd")
	})
	expectNoText(t, held.String(), "bpf")
	victim.Kill()
	if err := cmd.Wait(); cmd.ProcessState.ExitCode() != 1 {
		t.Errorf("the probe ended with %v", err)
	}
	expectText(t, out.String(), "zombie pid=", " signal=9\n")
}

func TestAPidfileFromAContainerProvesNothingOnTheHost(t *testing.T) {
	stage.NeedHostPIDs(t)
	for _, pid := range []string{"1", "2"} { // init, and a kernel thread
		path := stage.File(t, "pid", pid)
		expectText(t, cli(t, "probe", "--format=json", "--pidfile="+path).exits(t, 3), "a container may have written it")
		stage.Serve(t, configFlag(t, "trees: [{name: t, pidfile: "+path+"}]")).Scrape(t).Expect(t, treeIs("t", "unverifiable", -1))
	}
}

// A test cannot set the clock. It moves the times of the files back instead, which is the same to a reader.
func TestAPidfileOutlastsAStepOfTheClock(t *testing.T) {
	t.Parallel()
	isolated(t, func(t *testing.T) {
		stage.NeedRoot(t)
		path := stage.File(t, "pid", fmt.Sprint(stage.Spawn(t, "sleep", "900")))
		moveBack := func(path string, by time.Duration) {
			info, err := os.Stat(path)
			stage.Must(t, err)
			stage.Must(t, os.Chtimes(path, time.Time{}, info.ModTime().Add(-by)))
		}
		moveBack(path, time.Hour-5*time.Second)
		probeJSON(t, 1, "--pidfile="+path)
		moveBack("/proc", time.Hour)
		probeJSON(t, 0, "--pidfile="+path)
		stage.Serve(t, configFlag(t, "trees: [{name: t, pidfile: "+path+"}]")).Scrape(t).Expect(t, treeIs("t", "alive", 1))
		moveBack(path, time.Hour)
		probeJSON(t, 1, "--pidfile="+path)
	})
}
