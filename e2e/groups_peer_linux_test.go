package e2e

// This test runs Debian's process-exporter beside the exporter. Each difference that it allows is a row of
// docs/groups.md.

import (
	"fmt"
	"maps"
	"math"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/proctreeexporter/proctree_exporter/internal/dev/stage"
)

// peerLines have the shapes of the Compose files, units and configs that people publish. CONFIG stands for the
// config's file, and HOSTPROC for a second mount of procfs.
var peerLines = []struct{ args, config string }{
	{"--procfs HOSTPROC -config.path CONFIG", "process_names:\n  - name: \"{{.Comm}}\"\n    cmdline:\n    - '.+'\n"},
	{"--config.path CONFIG -children=false -threads=false -gather-smaps=false -recheck", `
process_names:
  - comm: [a-name-of-over-fifteen-bytes]
  - comm: [nginx]
    name: web
  - exe: [python3, /usr/bin/dbus-daemon]
    unknown: ignored`},
	{"-config.path=CONFIG -web.telemetry-path /metrics --children=true -debug=false", `
process_names:
  - name: "{{.ExeBase}}:{{.Matches.Queue}}"
    exe: [python3]
    cmdline: ['worker', '--queue[= ](?P<Queue>\S+)']
  - name: "{{.Matches}}"
    cmdline: ['nginx: (master|worker)']
  - name: "{{.Matches}}"
    cmdline: [dbus-daemon --session]`},
	{"--config.path=CONFIG --children=false --threads", `
process_names:
  - name: "{{.Username}} {{.ExeFull}} {{.PID}} {{.Cgroups}}"
    comm: [python3, sleep]
  - name: "{{.Username}} {{.Comm}} {{.PID}}"
    comm: [nginx]
  - name: "broken {{.Missing}}"
    comm: [dbus-daemon]`},
	{args: `-procnames nginx,dbus-daemon,python3 -namemapping python3,--topic.(\w+)|--queue.(\w+),sleep,(902)`},
}

// threadedWorker has named threads, a child and a zombie. It works at its start, and again on SIGUSR1.
const threadedWorker = `
import os, signal, sys, threading
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
def work(name, turn):
    open("/proc/thread-self/comm", "w").write(name)
    while turn.acquire():
        open(sys.argv[1] + name, "ab", 0).write(bytes(range(256)) * 4096)
        sum(range(4_000_000))
        done.release()
def work_all(mark):
    for turn in turns:
        turn.release()
        done.acquire()
    open(sys.argv[1] + mark, "w").write(str(os.getpid()))
done, turns = threading.Semaphore(0), [threading.Semaphore(0) for _ in range(3)]
for name, turn in zip(("pool", "pool", "timer"), turns):
    threading.Thread(target=work, args=(name, turn)).start()
os.spawnlp(os.P_NOWAIT, "sleep", "sleep", "900")
zombie = os.spawnlp(os.P_NOWAIT, "true", "true")
os.waitid(os.P_PID, zombie, os.WEXITED | os.WNOWAIT)
work_all("")
while signal.sigwait([signal.SIGUSR1]):
    work_all(".again")`

// usePrivateCopies mounts a copy over each program and over its libraries. Proportional memory divides a page of a
// file among all processes of the machine that map it. No process outside this namespace maps a copy.
// The copies are in a tmpfs, because the kernel may take back the pages of a file on disk between two scrapes.
func usePrivateCopies(t *testing.T, programs ...string) {
	stage.Must(t, os.Setenv("LC_ALL", "C")) // any other locale is a mapped file too
	var files []string
	for _, program := range programs {
		path := stage.Tool(t, program)
		libraries, err := exec.Command(stage.Tool(t, "ldd"), path).Output()
		stage.Must(t, err)
		files = append(files, path)
		files = append(files, regexp.MustCompile(`/\S+`).FindAllString(string(libraries), -1)...)
	}
	slices.Sort(files)
	copies := t.TempDir()
	stage.Must(t, unix.Mount("copies", copies, "tmpfs", 0, ""))
	t.Cleanup(func() { stage.Must(t, unix.Unmount(copies, unix.MNT_DETACH)) })
	for i, file := range slices.Compact(files) {
		content, err := os.ReadFile(file)
		stage.Must(t, err)
		private := filepath.Join(copies, strconv.Itoa(i))
		stage.Must(t, os.WriteFile(private, content, 0o755))
		stage.Must(t, unix.Mount(private, file, "", unix.MS_BIND, ""))
	}
}

func stageServers(t *testing.T) (workAgain, stopBus func()) {
	usePrivateCopies(t, "nginx", "dbus-daemon", "sleep", "/usr/bin/python3")
	dir := stage.DiskDir(t)
	stage.Must(t, os.WriteFile(dir+"/nginx.conf", []byte("daemon off; pid nginx.pid; worker_processes 2; error_log stderr; events {}"), 0o644))
	stage.Spawn(t, stage.Tool(t, "nginx"), "-p", dir, "-c", "nginx.conf", "-e", "stderr")
	bus := stage.Spawn(t, stage.Tool(t, "dbus-daemon"), "--session", "--address=unix:path="+dir+"/bus")
	stage.Spawn(t, renamed(t, "sleep", "a-name-of-over-fifteen-bytes"), "900")
	for _, queue := range []string{"mail", "video"} {
		stage.Spawn(t, "/usr/bin/python3", "-c", threadedWorker, filepath.Join(dir, queue), "worker", "--queue", queue)
		stage.AwaitPidfile(t, filepath.Join(dir, queue))
	}
	stage.AwaitPidfile(t, dir+"/nginx.pid")
	stopped := stage.Spawn(t, "sleep", "901")
	time.Sleep(2 * time.Second) // until they have their titles, and the exporter no longer takes them to be starting
	stage.Must(t, unix.Kill(stopped, unix.SIGSTOP))
	stage.AwaitState(t, stopped, 'T')
	workAgain = func() {
		stage.Must(t, os.RemoveAll(dir+"/mail.again"))
		stage.Must(t, unix.Kill(stage.AwaitPidfile(t, dir+"/mail"), unix.SIGUSR1))
		stage.AwaitState(t, stage.AwaitPidfile(t, dir+"/mail.again"), 'S')
	}
	return workAgain, func() { stage.Reap(t, bus) }
}

// serveOnFreePort starts either exporter. It needs a network of its own, where no other test can take the port.
func serveOnFreePort(t *testing.T, program string, args ...string) *stage.Server {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	stage.Must(t, err)
	stage.Must(t, free.Close())
	server := stage.StartServer(t, exec.Command(program, append(args, "-web.listen-address", free.Addr().String())...))
	server.Scrape(t)
	return server
}

// swapped is process-exporter and this exporter, with one command line.
type swapped struct {
	line       string
	peer, ours *stage.Server
	// ourFirst is the first scrape of ours that has the servers.
	ourFirst stage.Samples
}

func TestGroupsEqualThoseOfProcessExporter(t *testing.T) {
	t.Parallel()
	stage.NeedRoot(t)
	onOwnNetwork(t, func(t *testing.T) {
		hostProc := t.TempDir()
		stage.Must(t, unix.Mount("/proc", hostProc, "", unix.MS_BIND, ""))
		t.Cleanup(func() { stage.Must(t, unix.Unmount(hostProc, unix.MNT_DETACH)) })
		var pairs []swapped
		for _, line := range peerLines {
			args := strings.Fields(strings.NewReplacer("CONFIG", stage.File(t, "config.yml", line.config), "HOSTPROC", hostProc).Replace(line.args))
			peer := serveOnFreePort(t, stage.Tool(t, "prometheus-process-exporter"), args...)
			pairs = append(pairs,
				swapped{line: line.args, peer: peer, ours: serveOnFreePort(t, stage.Exporter(t), args...)},
				swapped{line: line.args + ", without BPF", peer: peer, ours: serveOnFreePort(t, stage.Exporter(t), append(args, "--census.source=procfs", "--census.events=off")...)})
		}
		time.Sleep(time.Second) // process-exporter has the moment of boot in whole seconds
		workAgain, stopBus := stageServers(t)
		for i, p := range pairs {
			pairs[i].ourFirst = p.ours.Scrape(t)
			p.peer.Scrape(t)
		}
		workAgain()
		for _, p := range pairs {
			ours, theirs := steadyGroups(p.ours.Scrape(t)), steadyGroups(p.peer.Scrape(t))
			if len(theirs) < 60 {
				t.Errorf("%s: process-exporter has only %d series", p.line, len(theirs))
			}
			copyDefects(ours, p.ourFirst)
			if found := differences(ours, theirs); len(found) > 0 {
				t.Errorf("%s:\n%s", p.line, strings.Join(found, "\n"))
			}
		}
		compareQueries(t, pairs, func() {
			workAgain()
			stopBus()
		})
	})
}

// usualQueries are those of a dashboard and a set of alerts for process-exporter. Each has a result in the test.
var usualQueries = []string{
	`namedprocess_namegroup_num_procs{GROUPS}`,
	`namedprocess_namegroup_num_threads{GROUPS}`,
	`namedprocess_namegroup_open_filedesc{GROUPS}`,
	`namedprocess_namegroup_memory_bytes{GROUPS, memtype=~"resident|virtual|swapped"}`,
	`namedprocess_namegroup_memory_bytes{GROUPS, memtype="proportionalResident"} > 0`,
	`namedprocess_namegroup_thread_count{GROUPS}`,
	`namedprocess_namegroup_oldest_start_time_seconds{GROUPS} > 0`,
	`sum without (mode) (rate(namedprocess_namegroup_cpu_seconds_total{GROUPS}[5m])) > 0.0001`,
	`rate(namedprocess_namegroup_write_bytes_total{GROUPS}[5m]) > 0`,
	`sum without (ctxswitchtype) (rate(namedprocess_namegroup_context_switches_total{GROUPS, groupname=~".*python3.*"}[5m])) > 0`,

	`namedprocess_namegroup_num_procs{GROUPS} == 0`,
	`namedprocess_namegroup_states{GROUPS, state="Zombie"} > 0`,
	`namedprocess_namegroup_worst_fd_ratio{GROUPS} < 0.8`,
	`time() - namedprocess_namegroup_oldest_start_time_seconds{GROUPS} < bool 3600 and namedprocess_namegroup_num_procs{GROUPS} > 0`,
}

// compareQueries requires one Prometheus to give the same answers about both exporters, after something has happened.
func compareQueries(t *testing.T, pairs []swapped, happen func()) {
	jobs := map[string]string{}
	for i := 0; i < len(pairs); i += 2 {
		for job, server := range map[string]*stage.Server{"ours": pairs[i].ours, "peer": pairs[i].peer} {
			jobs[job] += fmt.Sprintf("{targets: [%q], labels: {instance: line%d}},", strings.TrimPrefix(server.URL, "http://"), i)
		}
	}
	const job = "  - {job_name: %s, scrape_interval: 2s, scrape_timeout: 2s, static_configs: [%s]}\n"
	prometheus := stage.StartPrometheus(t, pairs[1].ours, fmt.Sprintf(job, "ours", jobs["ours"])+fmt.Sprintf(job, "peer", jobs["peer"]))
	prometheus.AwaitValue(t, fmt.Sprintf(`sum(up{job=~"ours|peer"}) == %d`, len(pairs)))
	happen()
	for _, query := range usualQueries {
		about := func(job string) string {
			return "sum without (job) (" + strings.ReplaceAll(query, "GROUPS", `job="`+job+`", groupname!~"proctree_export|prometheus.*|e2e.test"`) + ")"
		}
		// A rate is extrapolated from scrapes at other moments. The first part of the test has compared the exact values.
		same := fmt.Sprintf(`count(abs(%[1]s - %[2]s) <= %[2]s / 2) == count(%[1]s or %[2]s)`, about("ours"), about("peer"))
		stage.Until(t, "both exporters give the same answer to "+query, func() bool { return len(prometheus.Query(t, same)) > 0 })
	}
}

// copyDefects changes a scrape to what process-exporter would say. It leaves out what a thread had spent at the
// first scrape that saw it, and counts the main thread of each threaded process twice.
func copyDefects(ours, first stage.Samples) {
	// Of the servers only the Python workers have threads, and only their main threads wait for signals.
	mainThreads := regexp.MustCompile(`threads_wchan\{groupname="(.*)",wchan="do_sigtimedwait[^"]*"}`)
	for series, n := range maps.Clone(ours) {
		if strings.HasPrefix(series, "namedprocess_namegroup_thread_") && strings.Contains(series, "_total{") {
			ours[series] -= first[series]
		}
		if match := mainThreads.FindStringSubmatch(series); match != nil {
			ours[named("states", match[1], `state="Sleeping"`)] += n
			ours[series] += n
		}
	}
}

// steadyGroups leaves out the exporters and the test, which move while they are read.
func steadyGroups(all stage.Samples) stage.Samples {
	maps.DeleteFunc(all, func(series string, _ float64) bool {
		return !strings.HasPrefix(series, "namedprocess_") ||
			slices.ContainsFunc([]string{"proctree_export", "prometheus-proc", "e2e.test"}, func(name string) bool { return strings.Contains(series, `"`+name) })
	})
	return all
}

func differences(ours, theirs stage.Samples) (found []string) {
	both := maps.Clone(ours)
	maps.Copy(both, theirs)
	for _, series := range slices.Sorted(maps.Keys(both)) {
		got, inOurs := ours[series]
		want, inTheirs := theirs[series]
		if inOurs != inTheirs || math.Abs(got-want) > allowance(series, want) {
			found = append(found, fmt.Sprintf("%s = %v (%v), and process-exporter has %v (%v)", series, got, inOurs, want, inTheirs))
		}
	}
	return found
}

func allowance(series string, want float64) float64 {
	switch {
	case series == "namedprocess_scrape_partial_errors": // it counts each zombie as one
		return want
	case strings.Contains(series, "oldest_start_time"):
		return 1
	case strings.Contains(series, "cpu_seconds"): // procfs rounds each process down to a tick
		return 0.03
	case strings.Contains(series, "proportional"): // all processes share the vDSO, and the kernel rounds each share to a KiB
		return 16 << 10
	default:
		return 0
	}
}
