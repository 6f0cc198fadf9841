package e2e

import (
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
	"sync"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/proctreeexporter/proctree_exporter/internal/dev/stage"
)

// withProcfs are the flags of an exporter that has no privilege to use.
var withProcfs = []string{"--census.source=procfs", "--census.events=off"}

// isolated runs a test of the built exporter as pid 1 of a private pid namespace.
func isolated(t *testing.T, body func(t *testing.T)) {
	t.Helper()
	stage.Exporter(t)
	stage.InNamespace(t, body)
}

func serveProcfs(t *testing.T, flags ...string) *stage.Server {
	t.Helper()
	server := stage.Serve(t, slices.Concat(withProcfs, flags)...)
	server.AwaitLog(t, "Started")
	return server
}

// stageZombies starts a parent that fails to reap n children.
func stageZombies(t *testing.T, parent stage.Role, n int) {
	t.Helper()
	parent.Neglect, parent.Children = true, slices.Repeat([]stage.Role{{Exit: true}}, n)
	for _, child := range stage.Start(t, parent).Children {
		stage.AwaitState(t, child.PID, 'Z')
		stage.Until(t, "its threads have left", func() bool { return stage.Entries(t, fmt.Sprintf("/proc/%d/task", child.PID)) == 1 })
	}
}

func TestPrometheusFindsTheZombiesAndTheLatency(t *testing.T) {
	t.Parallel()
	isolated(t, func(t *testing.T) {
		stageZombies(t, stage.Role{Name: "careless"}, 3)
		prometheus := stage.StartPrometheus(t, stage.Serve(t), "")
		for _, query := range []string{`proctree_parent_zombies{name="careless"}`, `proctree_processes{state="zombie"}`} {
			if got := prometheus.AwaitValue(t, query); got != 3 {
				t.Errorf("%s = %v", query, got)
			}
		}
		if median := prometheus.AwaitValue(t, `histogram_quantile(0.5, rate(proctree_census_duration_seconds_bucket[1m])) > 0`); median > 10 {
			t.Errorf("median latency = %v", median)
		}
	})
}

// TestAGoldenScrape pins every name, label and type that programs are written against.
func TestAGoldenScrape(t *testing.T) {
	t.Parallel()
	isolated(t, func(t *testing.T) {
		stageZombies(t, stage.Role{Comm: new([]byte("a\"\\\n\xe2\x82"))}, 2)
		stage.Start(t, stage.Role{Name: "server", Children: []stage.Role{{}}})
		stage.Start(t, stage.Role{Setsid: true, Children: []stage.Role{{Name: "leak", Piped: true}}}).End()
		server := serveProcfs(t, "--web.disable-exporter-metrics",
			"--config.file="+stage.File(t, "config.yml", "trees: [{name: t, confirm: 0s, root: {comm: [server]}}]"))
		scrape := server.Get(t, "/metrics")

		promtool := exec.Command(stage.Tool(t, "promtool"), "check", "metrics")
		promtool.Stdin = strings.NewReader(scrape)
		if out, err := promtool.CombinedOutput(); err != nil || len(out) > 0 {
			t.Errorf("promtool: %v\n%s", err, out)
		}

		varying := regexp.MustCompile(`(?m)^(proctree_\w*(?:_seconds|_bytes|threads|pid_limit|alive_processes)\S*) \S+$`)
		scrape = varying.ReplaceAllString(scrape, "$1 _")
		scrape = regexp.MustCompile(`build_info{.*}`).ReplaceAllString(scrape, "build_info{_}")
		scrape = strings.ReplaceAll(scrape, filepath.Base(os.Args[0]), "init")
		if os.Getenv("PROCTREE_UPDATE") != "" {
			stage.Must(t, os.WriteFile("testdata/golden.prom", []byte(scrape), 0o644))
		}
		golden, err := os.ReadFile("testdata/golden.prom")
		if stage.Must(t, err); scrape != string(golden) {
			t.Errorf("the scrape differs from testdata/golden.prom (PROCTREE_UPDATE=1 rewrites that):\n%s", scrape)
		}

		manual, err := os.ReadFile("../docs/metrics.md")
		stage.Must(t, err)
		for _, family := range regexp.MustCompile(`# TYPE (proctree_\w+)`).FindAllStringSubmatch(scrape, -1) {
			if !strings.Contains(string(manual), "`"+family[1]+"`") {
				t.Errorf("docs/metrics.md lacks %s", family[1])
			}
		}
	})
}

func TestTheManualCountsTheSeriesOfAnIdleHost(t *testing.T) {
	t.Parallel()
	isolated(t, func(t *testing.T) {
		scrape := stage.Serve(t).Get(t, "/metrics")
		count := func(name string) int { return len(regexp.MustCompile(`(?m)^proctree_`+name).FindAllString(scrape, -1)) }
		manual, err := os.ReadFile("../docs/metrics.md")
		stage.Must(t, err)
		all := count("") - count("owner_pid") // the host's own limits on pids show in the namespace
		expectText(t, string(manual), fmt.Sprintf("has %d `proctree_` series", all),
			fmt.Sprintf("are %d of the %d", count(`\w+_duration`), all), fmt.Sprint("this saves ", count("census_phase")))
	})
}

func TestNamesAreCapped(t *testing.T) {
	t.Parallel()
	isolated(t, func(t *testing.T) {
		for n := 1; n <= 4; n++ {
			stageZombies(t, stage.Role{Name: fmt.Sprint("parent", n)}, n)
		}
		samples := stage.Serve(t, "--collector.max-names=2").Scrape(t)
		samples.Expect(t, stage.Samples{`parent_zombies{name="parent4"}`: 4, `parent_zombies{name="parent3"}`: 3, `parent_zombies{name="(other)"}`: 3})
		samples.ExpectNone(t, `parent_zombies{name="parent2"}`, `parent_max_children{name="parent3"}`)
	})
}

func TestAProcfsThatFails(t *testing.T) {
	t.Parallel()
	isolated(t, func(t *testing.T) {
		root := t.TempDir()
		expectRefusal(t, 1, root+" is not a procfs", "--web.listen-address=127.0.0.1:0", "--path.procfs="+root)
		expectRefusal(t, 1, "no such file", "--web.listen-address=127.0.0.1:0", "--path.procfs="+root+"/absent")

		stage.Must(t, unix.Mount("proc", root, "proc", 0, ""))
		server := stage.Serve(t, "--path.procfs="+root, "--config.file="+stage.File(t, "c.yml", "trees: [{name: t, root: {comm: [x]}}]"))
		server.Scrape(t).Expect(t, stage.Samples{"census_success": 1, `processes{state="alive"}`: 2})

		stage.Must(t, unix.Unmount(root, unix.MNT_DETACH))
		server.Scrape(t)
		samples := server.Scrape(t)
		samples.Expect(t, stage.Samples{"census_success": 0, `census_failures_total{reason="unreadable"}`: 2})
		samples.ExpectNone(t, "processes", "alive_", "unverifiable_", "threads", "pid_limit", "max_depth", "parent_", "orphan_", "tree_")

		stage.Must(t, unix.Mount("proc", root, "proc", 0, ""))
		defer func() { stage.Must(t, unix.Unmount(root, unix.MNT_DETACH)) }()
		server.Scrape(t).Expect(t, stage.Samples{"census_success": 1})
		if server.AwaitLog(t, "works again"); strings.Count(server.Log(), "The census failed") != 1 {
			t.Error("the failure was not logged exactly once")
		}
	})
}

func TestAStuckReadCostsAScrapeOneRow(t *testing.T) {
	t.Parallel()
	isolated(t, func(t *testing.T) {
		server, victim := serveProcfs(t), stage.Crowd(t, 5)[2]
		logged := server.Log()
		stage.Jam(t, fmt.Sprintf("/proc/%d/stat", victim))
		for range 50 {
			server.Scrape(t, "X-Prometheus-Scrape-Timeout-Seconds", "3").Expect(t, stage.Samples{
				"census_success": 1, `processes{state="alive"}`: 6, `processes{state="unverifiable"}`: 1, `unverifiable_processes{reason="timeout"}`: 1,
			})
		}
		if threads := stage.Entries(t, fmt.Sprintf("/proc/%d/task", server.Cmd.Process.Pid)); threads > 40 || server.Log() != logged {
			t.Errorf("%d threads after 50 scrapes; log:\n%s", threads, server.Log())
		}
	})
}

// startScrape sends a request, and does not wait for the answer.
func startScrape(t *testing.T, server *stage.Server) net.Conn {
	t.Helper()
	conn, err := net.Dial("tcp", strings.TrimPrefix(server.URL, "http://"))
	stage.Must(t, err)
	_, err = fmt.Fprint(conn, "GET /metrics HTTP/1.0\r\n\r\n")
	stage.Must(t, err)
	return conn
}

func TestShutdownLetsAScrapeFinish(t *testing.T) {
	t.Parallel()
	isolated(t, func(t *testing.T) {
		server := serveProcfs(t)
		jammed := fmt.Sprintf("/proc/%d/stat", stage.Crowd(t, 1)[0])
		stage.Jam(t, jammed)
		conn := startScrape(t, server)
		defer conn.Close()
		// This open returns when the census opens the other end, whose read then waits for data.
		writer, err := os.OpenFile(jammed, os.O_WRONLY, 0)
		stage.Must(t, err)
		defer writer.Close()

		stage.Must(t, server.Cmd.Process.Signal(unix.SIGTERM))
		if text, err := io.ReadAll(conn); err != nil || !strings.Contains(string(text), "proctree_census_success 1") {
			t.Errorf("the scrape in progress got %v:\n%s", err, text)
		}
		if code := server.Wait(); code != 0 {
			t.Errorf("exit %d", code)
		}
	})
}

func TestScrapesAndTheAPIShareCensuses(t *testing.T) {
	t.Parallel()
	isolated(t, func(t *testing.T) {
		const censuses, readers = `census_duration_seconds_count{source="procfs"}`, 20
		server := serveProcfs(t)
		before := server.Scrape(t)[censuses]
		stage.Jam(t, fmt.Sprintf("/proc/%d/stat", stage.Crowd(t, 1)[0])) // so that the next census is a long one
		var all sync.WaitGroup
		for range readers {
			all.Go(func() { server.Get(t, "/metrics") })
			all.Go(func() { server.Get(t, "/api/v1/processes") })
		}
		all.Wait()
		if taken := server.Scrape(t)[censuses] - before; taken >= readers {
			t.Errorf("%d readers of each kind cost %v censuses", readers, taken)
		}
	})
}

// underLoad scrapes from several clients at once, and then returns the least of many readings, which
// is one from just after a garbage collection.
func underLoad(t *testing.T, server *stage.Server, scrapers, each int) stage.Samples {
	var all sync.WaitGroup
	for range scrapers {
		all.Go(func() {
			for range each {
				server.Get(t, "/metrics", "Accept-Encoding", "identity")
			}
		})
	}
	all.Wait()
	http.DefaultClient.CloseIdleConnections()
	least := server.Scrape(t)
	for range 200 {
		for series, value := range server.Scrape(t) {
			least[series] = min(least[series], value)
		}
	}
	return least
}

func TestLoadLeavesNothingBehind(t *testing.T) {
	t.Parallel()
	for name, flags := range map[string][]string{"procfs": withProcfs, "default": nil} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			isolated(t, func(t *testing.T) {
				stage.Crowd(t, 20)
				server := stage.Serve(t, flags...)
				server.Scrape(t) // the first compressed answer makes the compressor, which stays
				before := underLoad(t, server, 50, 4)
				underLoad(t, server, 50, 20)
				after := underLoad(t, server, 1, 10_000)
				for series, slack := range map[string]float64{"go_goroutines": 2, "process_open_fds": 0, "go_memstats_heap_alloc_bytes": 1 << 20} {
					if before[series] == 0 || after[series] > before[series]+slack {
						t.Errorf("%s went from %v to %v", series, before[series], after[series])
					}
				}
			})
		})
	}
}
