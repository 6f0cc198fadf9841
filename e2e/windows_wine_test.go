//go:build linux && wine

package e2e

// These tests drive the .exe from outside Wine. scripts/test-windows sets the stage for them.

import (
	"crypto/rand"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/proctreeexporter/proctree_exporter/internal/dev/stage"
)

func underWine(args ...string) *exec.Cmd {
	return exec.Command("../scripts/wine-go", append([]string{"exec"}, args...)...)
}

func TestPrometheusScrapesTheExeUnderWine(t *testing.T) {
	exporter := stage.StartServer(t, underWine(stage.Exporter(t), "--web.listen-address=127.0.0.1:0"))
	prometheus := stage.StartPrometheus(t, exporter, "")
	prometheus.AwaitValue(t, `up == 1 and on() proctree_census_success == 1 and on() proctree_census_source_info{source="ntquery"} == 1`)
	prometheus.AwaitValue(t, `proctree_parent_max_children{name="services.exe"} > 0`)
	if limit := prometheus.Query(t, "proctree_pid_limit"); len(limit) != 0 {
		t.Errorf("Windows has no pid limit, yet it is %v", limit)
	}
}

// Wine has no event log. It prints each event with its severity instead, and wine-go keeps that.
func TestServiceLogsEventsUnderWine(t *testing.T) {
	path := filepath.Join(os.Getenv("WINEGO_DIR"), "wine.log")
	stage.Must(t, os.Truncate(path, 0))
	sc := func(args ...string) error { return underWine(append([]string{"sc"}, args...)...).Run() }

	for name, tc := range map[string]struct{ flags, event string }{
		"info":    {"--log.format=json", `trace:eventlog:ReportEventW .*Listening on`},
		"warning": {"--state.file=Z:" + stage.File(t, "state", "damaged"), `warn:eventlog:ReportEventW .*level=warn`},
		"error":   {"--no-such-flag", `err:eventlog:ReportEventW .*unknown long flag`},
	} {
		t.Run(name, func(t *testing.T) {
			name := name + rand.Text() // the prefix may still list a service of an earlier run
			stage.Must(t, sc("create", name, "binpath=", `"Z:`+stage.Exporter(t)+`" --web.listen-address=127.0.0.1:0 `+tc.flags))
			t.Cleanup(func() {
				_ = sc("stop", name) // it may have failed to start
				stage.Must(t, sc("delete", name))
			})
			_ = sc("start", name)
			stage.Until(t, "an event matches "+tc.event, func() bool {
				log, err := os.ReadFile(path)
				stage.Must(t, err)
				return regexp.MustCompile(tc.event).Match(log)
			})
		})
	}
}

func TestAUsersProgramsUnderWine(t *testing.T) {
	bin := userPrograms(t, "windows") + "/bin/"
	// Wine's own processes would keep a pipe open, so the output goes through files.
	s := scene{T: t, dir: t.TempDir()}
	wine, err := filepath.Abs("../scripts/wine-go")
	stage.Must(t, err)
	expectLeakySuite(t, func(args string) cliResult { return s.sh(wine + " exec " + bin + "leaky.test.exe '" + args + "'") })

	text := s.sh(wine+" exec "+bin+"harness.exe Z:"+bin+"leaky.test.exe detach sleep 805s").exits(t, 0)
	expectText(t, text, "error: <nil>", `left: "leaky.test.exe" (pid`, "ended: true")
}
