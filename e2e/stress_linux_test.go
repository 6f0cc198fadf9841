package e2e

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/proctreeexporter/proctree_exporter/internal/dev/stage"
)

// No conclusion from a failed read, and no wait without an end.

func TestAGoneTreeStaysGoneBesideAForkLoop(t *testing.T) {
	t.Parallel()
	for name, flags := range map[string][]string{"procfs": withProcfs, "default": nil} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			isolated(t, func(t *testing.T) {
				server := stage.Serve(t, append(flags, configFlag(t, "trees: [{name: a, root: {cmdline: [^never]}}, {name: b, root: {exe: [never]}}]"))...)
				stage.Spawn(t, "sh", "-c", `i=0; while [ $((i+=1)) -lt 50000 ]; do /bin/true; done`)
				for range 500 {
					samples := server.Scrape(t)
					samples.Expect(t, treeIs("a", "gone", 0))
					samples.Expect(t, treeIs("b", "gone", 0))
				}
			})
		})
	}
}

func TestAHurriedScrapeChangesNoKind(t *testing.T) {
	t.Parallel()
	isolated(t, func(t *testing.T) {
		const orphans = 300
		script := fmt.Sprintf(`for i in $(seq %d); do perl -e '$0 = "busy"; select(undef, undef, undef, 0.2), push @a, "x" x 5000 for 1..3000' & done`, orphans)
		stage.Tool(t, "perl")
		stageShell(t, "("+script+") | true")
		server := serveProcfs(t)
		server.Await(t, orphanTotals(orphans, 0, 0))
		failed := 0.0
		for round := range 60 {
			samples := server.Scrape(t, "X-Prometheus-Scrape-Timeout-Seconds", fmt.Sprint(0.002*float64(round+1)))
			if samples["census_success"] == 1 {
				samples.Expect(t, orphanTotals(orphans, 0, 0))
			} else {
				failed++
			}
		}
		after := server.Scrape(t)
		after.Expect(t, orphanTotals(orphans, 0, 0))
		after.Expect(t, stage.Samples{`census_failures_total{reason="timeout"}`: failed})
	})
}

func TestHundredsOfStuckCommandLinesCostOnlyThemselves(t *testing.T) {
	t.Parallel()
	isolated(t, func(t *testing.T) {
		for _, pid := range stage.Crowd(t, 270) {
			stage.Jam(t, fmt.Sprintf("/proc/%d/cmdline", pid))
		}
		stage.Start(t, stage.Role{Args: []string{"agent.js"}})
		server := serveProcfs(t, configFlag(t, "trees: [{name: t, root: {cmdline: [agent.js]}}]"))
		if failures := server.Await(t, treeIs("t", "alive", 1))[`read_failures_total{read="details"}`]; failures < 270 {
			t.Errorf("%v failed reads were counted", failures)
		}
	})
}

func TestACgroupThatHangsHoldsUpNothing(t *testing.T) {
	t.Parallel()
	isolated(t, func(t *testing.T) {
		cgroupfs := t.TempDir()
		procs := filepath.Join(cgroupfs, "t", "cgroup.procs")
		stage.Must(t, errors.Join(os.Mkdir(filepath.Dir(procs), 0o755), os.WriteFile(procs, nil, 0o644), os.WriteFile(cgroupfs+"/cgroup.procs", nil, 0o644)))
		server := serveProcfs(t, "--path.cgroupfs="+cgroupfs, configFlag(t, "trees: [{name: t, cgroup: /t}]"))
		stage.Must(t, errors.Join(os.Remove(procs), unix.Mkfifo(procs, 0o644)))
		for failures := range 3 {
			want := treeIs("t", "gone", -1)
			want["census_success"], want[`read_failures_total{read="group"}`] = 1, float64(failures+1)
			server.Scrape(t).Expect(t, want)
		}
		expectCleanStop(t, server)
	})
}

func expectCleanStop(t *testing.T, server *stage.Server) {
	t.Helper()
	stage.Must(t, server.Cmd.Process.Signal(unix.SIGTERM))
	if code := server.Wait(); code != 0 {
		t.Errorf("exit %d", code)
	}
}

// deadMount mounts a FUSE file system that has no server, so that every call on it blocks.
func deadMount(t *testing.T) string {
	stage.NeedRoot(t)
	device, err := os.OpenFile("/dev/fuse", os.O_RDWR, 0)
	dir := t.TempDir()
	if err == nil {
		err = unix.Mount("dead", dir, "fuse", 0, fmt.Sprintf("fd=%d,rootmode=40000,user_id=0,group_id=0", device.Fd()))
	}
	if err != nil {
		stage.Skip(t, "needs FUSE: "+err.Error())
	}
	t.Cleanup(func() { stage.Must(t, errors.Join(device.Close(), unix.Unmount(dir, unix.MNT_DETACH))) })
	return dir
}

func TestFilesThatHangAtTheStart(t *testing.T) {
	t.Parallel()
	isolated(t, func(t *testing.T) {
		server, dir := stage.Serve(t, "--state.file="+deadMount(t)+"/state.json"), deadMount(t)
		expectRefusal(t, 1, dir+"/config.yml", "--web.listen-address=127.0.0.1:0", "--config.file="+dir+"/config.yml")
		server.AwaitLog(t, "Running without a state file")
		server.Scrape(t).Expect(t, stage.Samples{"census_success": 1})
		expectCleanStop(t, server)
	})
}

// A read that hangs on the main thread would keep SIGTERM from being handled. Which thread a read gets cannot be staged.
func TestNoReadCanGetTheMainThread(t *testing.T) {
	t.Parallel()
	isolated(t, func(t *testing.T) {
		server := serveProcfs(t)
		stage.Must(t, server.Cmd.Process.Signal(unix.SIGQUIT))
		server.Wait()
		if dump := server.Log(); !regexp.MustCompile(`(?m)^goroutine 1 .*locked to thread`).MatchString(dump) {
			t.Errorf("the main goroutine does not keep its thread:\n%s", dump)
		}
	})
}

func TestALogThatNobodyReads(t *testing.T) {
	t.Parallel()
	isolated(t, func(t *testing.T) {
		reader, writer := stage.Channel(t, "pipe")
		cmd := exec.Command(stage.Exporter(t), "--web.listen-address=127.0.0.1:0", "--web.enable-lifecycle")
		cmd.Stderr = writer
		stage.Must(t, errors.Join(cmd.Start(), writer.Close()))
		first, err := bufio.NewReader(reader).ReadString('\n')
		stage.Must(t, err)
		server := &stage.Server{URL: "http://" + regexp.MustCompile(`127\.0\.0\.1:\d+`).FindString(first)}

		for _, lines := range []int{3000, 10} { // first the pipe fills up, and then its reader is gone
			for range lines {
				server.Do(t, http.MethodPost, "/-/reload")
			}
			server.Scrape(t).Expect(t, stage.Samples{"census_success": 1})
			_ = reader.Close() // twice
		}
		stage.Must(t, errors.Join(cmd.Process.Signal(unix.SIGTERM), cmd.Wait()))
	})
}

func TestSlowClientsNeverTakeAScrapesPlace(t *testing.T) {
	t.Parallel()
	isolated(t, func(t *testing.T) {
		for range 40 { // so that the page is far larger than a socket's buffers
			stage.Spawn(t, "sh", "-c", "sleep 900; :", strings.Repeat("x", 130_000), strings.Repeat("y", 130_000))
		}
		server := serveProcfs(t, "--web.max-requests=4", "--web.expose-cmdline")
		for _, request := range []string{"GET /metrics HTTP/1.1\r\nHost: h\r\nContent-Length: 9\r\n\r\n", "GET /tree HTTP/1.1\r\nHost: localhost\r\n\r\n"} {
			for range 4 {
				conn, err := net.Dial("tcp", strings.TrimPrefix(server.URL, "http://"))
				stage.Must(t, err)
				defer conn.Close()
				_, err = io.WriteString(conn, request)
				stage.Must(t, err)
				if status, _ := bufio.NewReader(conn).ReadString('\n'); !strings.Contains(status, "200") {
					t.Fatalf("%q got %q", request, status)
				}
			}
			server.Scrape(t).Expect(t, stage.Samples{"census_success": 1})
		}
		expectStatus(t, server, "/tree", http.StatusServiceUnavailable, "--web.max-requests")
	})
}

func TestManyPatternsOnManyProcesses(t *testing.T) {
	t.Parallel()
	isolated(t, func(t *testing.T) {
		config := []byte("trees:\n")
		for i := range 500 {
			config = fmt.Appendf(config, "- {name: t%d, root: {cmdline: ['(node|java).*agent%d\\.js']}}\n", i, i)
		}
		stage.Crowd(t, 500)
		stage.Start(t, stage.Role{Name: "node", Args: []string{"agent499.js"}})
		samples := stage.Serve(t, configFlag(t, string(config))).Await(t, treeIs("t499", "alive", 1))
		samples.Expect(t, treeIs("t49", "gone", 0))
	})
}

func TestEveryEarlyExitIsCountedWhileScrapesRun(t *testing.T) {
	t.Parallel()
	isolated(t, func(t *testing.T) {
		stage.NeedRoot(t)
		const launches = 3000
		program := filepath.Join(t.TempDir(), "crasher")
		stage.Must(t, os.Symlink(stage.Tool(t, "false"), program))
		server := stage.Serve(t, "--census.events=on", configFlag(t, `trees:
- {name: comm, confirm: 1m, root: {comm: [crasher]}}
- {name: cmdline, confirm: 1m, root: {cmdline: ['^/\S+/crasher$']}}`))
		server.Scrape(t)
		loop := exec.Command("sh", "-c", fmt.Sprintf(`i=0; while [ $((i+=1)) -le %d ]; do $0; done; :`, launches), program)
		done := make(chan error, 1)
		go func() { done <- loop.Run() }()
		for len(done) == 0 {
			server.Scrape(t)
		}
		server.Scrape(t).Expect(t, stage.Samples{
			`tree_early_exits_total{result="failed",tree="comm"}`: launches, `tree_early_exits_total{result="failed",tree="cmdline"}`: launches, "events_lost_total": 0,
		})
	})
}

func TestALongCommandLineIsCutOnlyWhereItIsShown(t *testing.T) {
	t.Parallel()
	isolated(t, func(t *testing.T) {
		args := append(slices.Repeat([]string{strings.Repeat("x", 100_000)}, 15), "agent.js")
		for range 8 {
			stage.Spawn(t, "sh", append([]string{"-c", "sleep 900; :"}, args...)...)
		}
		server := stage.Serve(t, "--web.expose-cmdline", configFlag(t, `trees: [{name: t, root: {cmdline: ['x agent\.js$']}}, {name: u, root: {cmdline: ['x$']}}]`))
		server.Await(t, stage.Samples{`tree_roots{tree="t"}`: 8}).Expect(t, treeIs("u", "gone", 0))
		if page := server.Get(t, "/api/v1/processes"); strings.Count(page, `"cmdline_cut":true`) != 8 || len(page) > 9<<20 {
			t.Errorf("%d bytes, with %d cut command lines", len(page), strings.Count(page, `"cmdline_cut":true`))
		}
		expectText(t, censusText(t, "--cmdline", "--url="+server.URL), "x [cut]")
		expectText(t, censusText(t, "--cmdline"), "x agent.js")
	})
}
