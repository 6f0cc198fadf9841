package snapshot_test

// These tests hold the BPF source to what procfs says of the same processes.

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/proctreeexporter/proctree_exporter/internal/dev/stage"
	"github.com/proctreeexporter/proctree_exporter/snapshot"
)

func openBPF(t testing.TB) *snapshot.Reader {
	t.Helper()
	r, err := snapshot.Open(snapshot.Options{Source: snapshot.SourceBPF})
	if err != nil {
		stage.Skip(t, "needs BPF: "+err.Error())
	}
	t.Cleanup(func() { stage.Must(t, r.Close()) })
	return r
}

type bothSources struct{ bpf, procfs *snapshot.Reader }

func openBoth(t testing.TB) bothSources {
	t.Helper()
	return bothSources{openBPF(t), open(t, snapshot.Options{Source: snapshot.SourceProcfs})}
}

// sameRow names all that may differ.
func sameRow(bpf, procfs snapshot.Process) bool {
	if bpf.StartTime.Sub(procfs.StartTime).Abs() < time.Second { // each Reader measures the moment of boot
		bpf.StartTime = procfs.StartTime
	}
	if bpf.PID == os.Getpid() { // the reader cannot hold still
		bpf.Usage, bpf.Faults, bpf.Activity = procfs.Usage, procfs.Faults, procfs.Activity
	}
	if bpf.Kernel && len(procfs.Name) == 15 && strings.HasPrefix(bpf.Name, procfs.Name) { // 6.1 cuts a worker's name
		bpf.Name = procfs.Name
	}
	if stage.LinuxBefore(5, 17) && bpf.Threads > 256 { // without bpf_loop, only so many can be added up
		bpf.UserTime, bpf.SystemTime, bpf.Faults = procfs.UserTime, procfs.SystemTime, procfs.Faults
		procfs.Known &^= snapshot.FieldCPU | snapshot.FieldFaults
	}
	if stage.LinuxBefore(5, 17) && procfs.Exit == (snapshot.Exit{}) { // procfs shows 0 there as it shows a denial
		bpf.Exit, bpf.Known = procfs.Exit, bpf.Known&^snapshot.FieldExit|procfs.Known&snapshot.FieldExit
	}
	bpf.ExecMark, bpf.Known = procfs.ExecMark, bpf.Known&^snapshot.FieldExecMark|procfs.Known&snapshot.FieldExecMark // each has its own
	bpf.DirectoryDeleted, bpf.Known = false, bpf.Known&^snapshot.FieldDirectoryState                                 // procfs has it only as a detail
	return bpf == procfs
}

// agree requires each chosen row of either source to be the other's too, in every field. A process
// may stir between two censuses, so a row that differs has further chances.
func (s bothSources) agree(t testing.TB, chosen func(*snapshot.Process) bool) {
	t.Helper()
	agreed := map[int]bool{}
	var differences map[int]string
	for attempt := range 40 {
		time.Sleep(time.Duration(attempt) * 10 * time.Millisecond)
		bpf, procfs := take(t, s.bpf), take(t, s.procfs)
		differences = map[int]string{}
		for _, p := range slices.Concat(bpf.Processes, procfs.Processes) {
			if a, b := rowOrZero(bpf, p.PID), rowOrZero(procfs, p.PID); sameRow(a, b) {
				agreed[p.PID] = true
			} else if chosen(&p) && !agreed[p.PID] {
				differences[p.PID] = fmt.Sprintf("bpf    %+v\nprocfs %+v", a, b)
			}
		}
		if bpf.Self != procfs.Self || bpf.PIDLimit != procfs.PIDLimit || bpf.PIDNamespace != procfs.PIDNamespace {
			t.Fatal("the sources describe the census as a whole differently")
		}
		if len(differences) == 0 {
			return
		}
	}
	t.Fatalf("the sources differ:\n%s", strings.Join(slices.Collect(maps.Values(differences)), "\n\n"))
}

func rowOrZero(c *snapshot.Census, pid int) snapshot.Process {
	if i, ok := c.Index(pid); ok {
		return c.Processes[i]
	}
	return snapshot.Process{}
}

func everyRow(*snapshot.Process) bool { return true }

func (s bothSources) await(t testing.TB, pid int, activity snapshot.Activity) {
	t.Helper()
	stage.Until(t, "a process is "+activity.String(), func() bool { return row(t, take(t, s.procfs), pid).Activity == activity })
}

func TestSourcesAgreeOnEverySituation(t *testing.T) {
	stage.InNamespace(t, func(t *testing.T) {
		s := openBoth(t)
		for _, name := range []string{"a) Z 1 (b", "two\nlines", "", "half \xc3", "fifteen-bytes-long"} {
			stage.Start(t, stage.Role{Comm: new([]byte(name))})
		}
		stage.Start(t, stage.Role{Threads: 300})
		stage.Start(t, stage.Role{Setsid: true, Children: []stage.Role{{IgnoreHangup: true}, {UID: stage.Nobody}}})
		orphaning := stage.Role{Exit: true, Setsid: true, Children: []stage.Role{{}}}
		stage.Start(t, orphaning)
		stage.Start(t, stage.Role{Subreaper: true, Neglect: true, Children: []stage.Role{orphaning}})
		stage.Crowd(t, 400) // more than one read of the iterator holds
		stage.AwaitState(t, stage.Zombie(t, 7).PID, 'Z')

		killed := stage.Start(t, stage.Role{Threads: 3})
		killed.Kill()
		stage.AwaitState(t, killed.PID, 'Z')

		// Its status is the group's, and not that of the main thread, which left with 0.
		killedLeaderless := stage.Start(t, stage.Role{Leaderless: true})
		s.await(t, killedLeaderless.PID, snapshot.ActivityLeaderless)
		killedLeaderless.Kill()

		stopped := stage.Spawn(t, "sleep", "900")
		stage.Must(t, unix.Kill(stopped, unix.SIGSTOP))
		s.await(t, stopped, snapshot.ActivityStopped)
		s.await(t, stage.Start(t, stage.Role{Leaderless: true}).PID, snapshot.ActivityLeaderless)
		s.await(t, stage.Perform(t, stage.AwaitVfork), snapshot.ActivityBlocked)

		reused := stage.Spawn(t, "sleep", "900")
		stage.Reap(t, reused)
		stage.Reuse(t, reused, "sleep", "900")

		runtime.LockOSThread() // for good: this thread becomes a tracer, and its children get another namespace
		traced := stage.Start(t, stage.Role{Children: []stage.Role{{}}}).Children[0].PID
		stage.Must(t, unix.PtraceAttach(traced))
		stage.AwaitState(t, traced, 't')

		// The init of a namespace cannot finish exiting while another member is unreaped.
		stage.Must(t, unix.Unshare(unix.CLONE_NEWPID))
		nested := stage.Crowd(t, 2)
		s.agree(t, everyRow)
		stage.Must(t, unix.Kill(nested[0], unix.SIGKILL))
		s.await(t, nested[0], snapshot.ActivityExiting)
		s.agree(t, everyRow)
		stage.Reap(t, nested[1])
		stage.Must(t, unix.PtraceDetach(traced))
	})
}

func TestSourcesAgreeOnKernelThreads(t *testing.T) {
	stage.NeedHostPIDs(t)
	s := openBoth(t)
	s.agree(t, func(p *snapshot.Process) bool { return p.Kernel })
}

func TestSourcesAgreeOnTheReaderAndInit(t *testing.T) {
	s := openBoth(t)
	s.agree(t, func(p *snapshot.Process) bool { return p.PID == os.Getpid() })
	if a, b := row(t, take(t, s.bpf), 1).Identity(), row(t, take(t, s.procfs), 1).Identity(); a != b {
		t.Errorf("init is %v under bpf and %v under procfs", a, b)
	}
}

func TestSourcesAgreeInOtherNamespaces(t *testing.T) {
	var uptime unix.Timespec
	stage.Must(t, unix.ClockGettime(unix.CLOCK_BOOTTIME, &uptime))
	for name, options := range map[string][]string{
		"parent and session outside": {"--pid", "--mount-proc"},
		"earlier boot":               {"--time", "--boottime=86400"},
		"boot after init started":    {"--time", fmt.Sprint("--boottime=-", uptime.Sec)},
	} {
		t.Run(name, func(t *testing.T) { stage.PassUnshared(t, "TestSourcesAgreeOnTheReaderAndInit", options...) })
	}
}

func TestSourcesAgreeOnCPU(t *testing.T) {
	stage.InNamespace(t, func(t *testing.T) {
		s := openBoth(t)
		burners := []int{stage.Spawn(t, "dd", "if=/dev/zero", "of=/dev/null", "bs=512"), stage.Perform(t, stage.ChurnThreads)}
		// A read of stat fixes the kernel's answer, so BPF must go first. The second round starts from the first's.
		for _, total := range []time.Duration{200 * time.Millisecond, 400 * time.Millisecond} {
			for _, pid := range burners {
				stage.Must(t, unix.Kill(pid, unix.SIGCONT))
				stage.Until(t, "it has spent enough", func() bool {
					p := row(t, take(t, s.bpf), pid)
					return p.UserTime+p.SystemTime >= total
				})
				stage.Must(t, unix.Kill(pid, unix.SIGSTOP))
				_, err := unix.Wait4(pid, nil, unix.WUNTRACED, nil)
				stage.Must(t, err)
			}
			bpf, procfs := take(t, s.bpf), take(t, s.procfs)
			for _, pid := range burners {
				// It reports that it has stopped a moment before it leaves the CPU.
				a, b := row(t, bpf, pid), row(t, procfs, pid)
				if max((a.UserTime-b.UserTime).Abs(), (a.SystemTime-b.SystemTime).Abs()) > 10*time.Millisecond {
					t.Errorf("bpf gives %+v, procfs %+v", a.Usage, b.Usage)
				}
			}
			s.agree(t, everyRow)
		}
	})
}

func TestBPFNeedsOnlyTwoCapabilities(t *testing.T) {
	stage.InNamespace(t, func(t *testing.T) {
		stage.Start(t, stage.Role{Threads: 4, Children: []stage.Role{{}}})
		stage.WithCapabilities(t, []int{unix.CAP_BPF, unix.CAP_PERFMON}, func() { openBoth(t).agree(t, everyRow) })
	})
}

func TestBPFKeepsAProcessThatExecsFromAThread(t *testing.T) {
	stage.InNamespace(t, func(t *testing.T) {
		r := openBPF(t)
		pid := stage.Perform(t, stage.ExecFromThread)
		id := row(t, take(t, r), pid).Identity()
		for {
			c := take(t, r)
			p := row(t, c, pid)
			if len(c.Processes) != 2 || c.Omitted != 0 || p.Identity() != id || p.State == snapshot.Zombie && p.Exit.Code != 7 {
				t.Fatalf("census = %+v, want init and %v", c, id)
			}
			if p.State == snapshot.Zombie {
				return
			}
		}
	})
}

func TestBPFGivesNoRowOfAProcessBeingReaped(t *testing.T) {
	stage.InNamespace(t, func(t *testing.T) {
		r := openBPF(t)
		storm := exec.Command(stage.Tool(t, "sh"), "-c", `i=0; while [ $i -lt 3000 ]; do (:); i=$((i+1)); done`)
		stage.Must(t, storm.Start())
		for over := false; !over; {
			c := take(t, r)
			for _, p := range c.Processes[1:] {
				if p.PID <= 1 || p.PPID == 0 || p.Session != 1 || p.Threads != 1 || p.Name != "sh" {
					t.Fatalf("row = %+v", p)
				}
			}
			over = row(t, c, storm.Process.Pid).State == snapshot.Zombie
		}
		stage.Must(t, storm.Wait())
	})
}
