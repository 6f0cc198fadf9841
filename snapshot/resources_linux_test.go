package snapshot_test

import (
	"os"
	"slices"
	"strconv"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/proctreeexporter/proctree_exporter/internal/dev/stage"
	"github.com/proctreeexporter/proctree_exporter/snapshot"
)

func resourcesOf(t *testing.T, r *snapshot.Reader, pid int, extras snapshot.Figure) snapshot.Resources {
	return r.Resources(t.Context(), []snapshot.Identity{row(t, take(t, r), pid).Identity()}, extras)[0]
}

// stageWriter returns a process that may open 50 descriptors, and has reaped a child that wrote a MiB.
func stageWriter(t *testing.T) int {
	pid := stage.Spawn(t, "sh", "-c", `ulimit -n 50; dd if=/dev/zero of="$0/f" bs=1M count=1 conv=fsync; exec sleep 900 3<"$0/f" 9<&3`, stage.DiskDir(t))
	stage.Until(t, "it sleeps", func() bool {
		name, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/comm")
		return string(name) == "sleep\n"
	})
	stage.AwaitState(t, pid, 'S')
	return pid
}

func TestResourcesOfRealProcesses(t *testing.T) {
	stage.NeedRoot(t)
	stage.InNamespace(t, func(t *testing.T) {
		r, pid := openProcfs(t), stageWriter(t)
		got := resourcesOf(t, r, pid, snapshot.FigureProportional|snapshot.FigureThreadList)
		if got.Known != snapshot.FigureThreadList<<1-1 || int(got.Descriptors) != stage.Entries(t, "/proc/"+strconv.Itoa(pid)+"/fd") ||
			got.DescriptorLimit != 50 || got.WriteBytes < 1<<20 ||
			got.ReapMark == 0 || got.ProportionalBytes == 0 || got.ProportionalBytes > got.VirtualBytes || got.ThreadList[0].Name != "sleep" {
			t.Errorf("as root: %+v, %+v", got, got.Extras)
		}
		stage.AsNobody(t, func() {
			got := resourcesOf(t, r, pid, snapshot.FigureProportional)
			if got.Known&(snapshot.FigureIO|snapshot.FigureProportional) != 0 || !got.Known.Has(snapshot.FigureCPU) || got.Reason != snapshot.ReasonDenied {
				t.Errorf("as another user: %+v", got)
			}
		})

		id := row(t, take(t, r), pid).Identity()
		stage.Reap(t, pid)
		stage.Reuse(t, pid, "sleep", "900")
		if got := r.Resources(t.Context(), []snapshot.Identity{id}, 0)[0]; !got.Gone || got.Known != 0 {
			t.Errorf("after its pid was reused: %+v", got)
		}
	})
}

func TestSourcesAgreeOnResources(t *testing.T) {
	stage.InNamespace(t, func(t *testing.T) {
		s := openBoth(t)
		stopped, zombie := stage.Spawn(t, "sleep", "900"), stage.Spawn(t, "true")
		stage.Must(t, unix.Kill(stopped, unix.SIGSTOP))
		threaded := stage.Start(t, stage.Role{Threads: 300}).PID
		stage.Must(t, unix.Kill(threaded, unix.SIGSTOP))
		stage.AwaitState(t, zombie, 'Z')

		for _, pid := range []int{stageWriter(t), stopped, zombie, threaded} {
			stage.Until(t, "the sources agree", func() bool {
				procfs, bpf := resourcesOf(t, s.procfs, pid, 0), resourcesOf(t, s.bpf, pid, 0)
				bpf.UserTime, bpf.SystemTime = bpf.UserTime.Truncate(10*time.Millisecond), bpf.SystemTime.Truncate(10*time.Millisecond)
				if pid == zombie { // its limit means nothing
					bpf.DescriptorLimit, bpf.Known = 0, bpf.Known&^snapshot.FigureDescriptorLimit
				}
				if bpf != procfs {
					t.Logf("bpf    %+v\nprocfs %+v", bpf, procfs)
					time.Sleep(time.Second)
				}
				return bpf == procfs
			})
		}
	})
}

func TestBPFGivesTheThreadsThatProcfsDenies(t *testing.T) {
	stage.NeedRoot(t)
	if stage.LinuxBefore(5, 17) {
		t.Skip("before Linux 5.17, the figures come from procfs")
	}
	stage.InNamespace(t, func(t *testing.T) {
		s := openBoth(t)
		threaded := stage.Start(t, stage.Role{Threads: 30}).PID
		stage.Must(t, unix.Kill(threaded, unix.SIGSTOP))
		for _, pid := range []int{stageWriter(t), threaded} {
			stage.Until(t, "the sources agree", func() bool {
				var got snapshot.Resources
				stage.WithCapabilities(t, []int{unix.CAP_BPF}, func() { got = resourcesOf(t, s.bpf, pid, snapshot.FigureThreadList) })
				want := resourcesOf(t, s.procfs, pid, snapshot.FigureThreadList).ThreadList
				for i := range got.ThreadList {
					thread := &got.ThreadList[i]
					thread.UserTime, thread.SystemTime = thread.UserTime.Truncate(10*time.Millisecond), thread.SystemTime.Truncate(10*time.Millisecond)
				}
				agree := got.Reason == snapshot.ReasonNone && want[0].WaitChannel != "" && slices.Equal(got.ThreadList, want)
				if !agree {
					t.Logf("bpf    %+v\nprocfs %+v", got.ThreadList, want)
					time.Sleep(time.Second)
				}
				return agree
			})
		}
	})
}
