package e2e

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/proctreeexporter/proctree_exporter/internal/dev/stage"
)

const groupsByName = `process_names: [{name: "{{.Comm}}", cmdline: [".+"]}]`

// renamed returns a link to a program, which gives its processes another name.
func renamed(t *testing.T, program, name string) string {
	link := filepath.Join(t.TempDir(), name)
	stage.Must(t, os.Symlink(stage.Tool(t, program), link))
	return link
}

func TestTheCPUTimeOfProcessesBetweenTwoScrapesCounts(t *testing.T) {
	t.Parallel()
	stage.NeedRoot(t)
	isolated(t, func(t *testing.T) {
		server := stage.ServeAs(t, stage.AsInstalled, "--census.events=on", "--config.file="+stage.PublicFile(t, "config.yml", "process_names: [{comm: [brief]}]"))
		server.Scrape(t)
		brief := renamed(t, "sh", "brief")
		var used time.Duration
		for range 10 {
			cmd := exec.Command(brief, "-c", `i=0; while [ $i -lt 200000 ]; do i=$((i+1)); done`)
			stage.Must(t, cmd.Run())
			used += cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
		}
		got := server.Scrape(t)
		got.ExpectNone(t, named("num_procs", "brief"), named("num_procs", "(other)"))
		counted := got[named("cpu_seconds_total", "(other)", `mode="user"`)] + got[named("cpu_seconds_total", "(other)", `mode="system"`)]
		if ratio := counted / used.Seconds(); ratio < 0.8 || ratio > 1.2 {
			t.Errorf("%v s were counted, and the kernel says %v", counted, used)
		}
	})
}

func TestTheIOOfAReapedChildCountsOnce(t *testing.T) {
	t.Parallel()
	stage.NeedRoot(t)
	for _, source := range []string{"procfs", "bpf"} {
		t.Run(source, func(t *testing.T) {
			t.Parallel()
			isolated(t, func(t *testing.T) {
				server := stage.Serve(t, "--census.source="+source, configFlag(t, groupsByName))
				server.Scrape(t)
				time.Sleep(20 * time.Millisecond) // so that they start after the first census, in ticks too
				// The writer has 8 MiB when it is scraped, and adds 2 MiB before it is reaped.
				const write = `trap 'head -c 2M /dev/zero >"$0/b"; exit' TERM; head -c 8M /dev/zero >"$0/a"; echo $$ >"$0/pid"; while :; do sleep 0.05; done`
				dir := stage.DiskDir(t)
				stage.Spawn(t, renamed(t, "sh", "reaper"), "-c", `"$0" -c "$1" "$2"; while :; do sleep 0.05; done`, renamed(t, "sh", "writer"), write, dir)
				mib := func(groups ...string) (sum int) {
					got := server.Scrape(t)
					for _, group := range groups {
						sum += int(got[named("write_bytes_total", group)])
					}
					return sum >> 20
				}
				pid := stage.AwaitPidfile(t, dir+"/pid")
				stage.Until(t, "the first file is counted", func() bool { return mib("head", "writer") == 8 })
				stage.Must(t, unix.Kill(pid, unix.SIGTERM))
				stage.Until(t, "the second file is counted", func() bool { return mib("head", "writer", "reaper") >= 10 })
				for range 3 {
					if got := mib("head", "writer", "reaper"); got != 10 {
						t.Fatalf("%d MiB were counted, and 10 written", got)
					}
				}
			})
		})
	}
}

func TestAGroupShowsTheMemoryThatAnIdleProcessHasLost(t *testing.T) {
	t.Parallel()
	stage.NeedRoot(t)
	const mapAndSleep = `
import mmap, os, signal, sys
os.dup2(os.memfd_create("pages"), 9)
os.write(9, bytes(64 << 20))
pages = mmap.mmap(9, 0)
pages[::mmap.PAGESIZE]
open(sys.argv[1], "w").write(str(os.getpid()))
signal.pause()`
	for _, source := range []string{"procfs", "bpf"} {
		t.Run(source, func(t *testing.T) {
			t.Parallel()
			isolated(t, func(t *testing.T) {
				// A test must not make the whole machine short of memory. So it cuts a mapped file, and does the counting itself.
				vmstat, pidfile := stage.PublicFile(t, "vmstat", "pgsteal_file 0\n"), filepath.Join(t.TempDir(), "pid")
				stage.Must(t, unix.Mount(vmstat, "/proc/vmstat", "", unix.MS_BIND, ""))
				stage.Spawn(t, renamed(t, "/usr/bin/python3", "idle"), "-c", mapAndSleep, pidfile)
				pid := stage.AwaitPidfile(t, pidfile)
				stage.AwaitState(t, pid, 'S')
				server := stage.Serve(t, "--census.source="+source, "--groups.smaps", configFlag(t, groupsByName))
				expect := func(hasFile bool) {
					got := server.Scrape(t)
					for _, kind := range []string{"resident", "proportionalResident"} {
						if bytes := got[named("memory_bytes", "idle", `memtype="`+kind+`"`)]; bytes == 0 || (bytes > 60<<20) != hasFile {
							t.Errorf("%s is %v bytes. Has the file: %v", kind, bytes, hasFile)
						}
					}
				}
				expect(true)
				stage.Must(t, os.Truncate(fmt.Sprintf("/proc/%d/fd/9", pid), 0))
				stage.Must(t, os.WriteFile(vmstat, []byte("pgsteal_file 16384\n"), 0o644))
				expect(false)
			})
		})
	}
}

func TestGroupsHaveWhatThePrivilegeGives(t *testing.T) {
	t.Parallel()
	stage.NeedRoot(t)
	isolated(t, func(t *testing.T) {
		stage.Start(t, stage.Role{Name: "foreign", Comm: new([]byte("half \xc3"))})
		config := "--config.file=" + stage.PublicFile(t, "config.yml", groupsByName)
		writes := named("write_bytes_total", "half \uFFFD")

		stage.ServeAs(t, stage.AsInstalled, config).Scrape(t).Expect(t, stage.Samples{writes: 0, "namedprocess_scrape_partial_errors": 0})
		got := stage.ServeAs(t, nil, config).Scrape(t)
		got.Expect(t, stage.Samples{named("num_procs", "half \uFFFD"): 1})
		if got.ExpectNone(t, writes); got["namedprocess_scrape_partial_errors"] == 0 {
			t.Error("no denial was counted")
		}
	})
}

func TestACommandLineOfProcessExporterGetsItsDefaults(t *testing.T) {
	t.Parallel()
	stage.NeedRoot(t)
	onOwnNetwork(t, func(t *testing.T) {
		config := stage.File(t, "config.yml", `process_names: [{name: db, comm: [dbd]}, {name: titled, cmdline: ['^ready-title']}]`)
		stage.Spawn(t, stage.Exporter(t), "-config.path", config)
		stage.Until(t, "port 9256 is open", func() bool {
			conn, err := net.Dial("tcp", "127.0.0.1:9256")
			return err == nil && conn.Close() == nil
		})
		server := &stage.Server{URL: "http://127.0.0.1:9256"}
		ready := filepath.Join(t.TempDir(), "pid")
		late := stage.Spawn(t, stage.Tool(t, "perl"), "-e", `$SIG{USR1} = sub { $0 = "ready-title" }; sleep 2; open F, ">", shift; print F $$; close F; sleep 900 while 1`, ready)
		stage.AwaitPidfile(t, ready)
		server.Scrape(t).Expect(t, stage.Samples{named("num_procs", "db"): 0, named("num_procs", "titled"): 0})
		stage.Must(t, unix.Kill(late, unix.SIGUSR1))
		got := server.Await(t, stage.Samples{named("num_procs", "titled"): 1, named("threads_wchan", "titled", `wchan="hrtimer_nanosleep"`): 1})
		if got[named("memory_bytes", "titled", `memtype="proportionalResident"`)] == 0 {
			t.Error("there is no proportional memory")
		}
	})
}

func TestADeniedFigureIsNamedOnce(t *testing.T) {
	t.Parallel()
	stage.NeedRoot(t)
	isolated(t, func(t *testing.T) {
		stage.Start(t, stage.Role{Name: "foreign", Threads: 3})
		server := stage.ServeAs(t, stage.AsInstalled, "-config.path", stage.PublicFile(t, "config.yml", groupsByName))
		server.Scrape(t)
		server.Scrape(t).Expect(t, stage.Samples{named("thread_io_bytes_total", "foreign", `iomode="write"`, `threadname="foreign"`): 0})
		server.AwaitLog(t, "denies them: proportional memory (smaps). To get them, give the exporter CAP_SYS_PTRACE")
		if n := strings.Count(server.Log(), "denies them"); n != 1 {
			t.Errorf("the log has %d such warnings", n)
		}
	})
}
