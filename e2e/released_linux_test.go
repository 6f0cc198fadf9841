//go:build released

package e2e

import (
	"encoding/json"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/proctreeexporter/proctree_exporter/internal/dev/stage"
)

// These tests run a released build beside this one. scripts/check-released makes that build.

func releasedFile(name string) string { return filepath.Join(os.Getenv("PROCTREE_RELEASED"), name) }

func released(args ...string) *exec.Cmd {
	return exec.Command(releasedFile("proctree_exporter"), args...)
}

func serveReleased(t *testing.T, flags ...string) *stage.Server {
	return stage.StartServer(t, released(slices.Concat(withProcfs, flags, []string{"--web.listen-address=127.0.0.1:0"})...))
}

// expectKept requires every item of the released build in this one. atLeast guards against an empty list.
func expectKept(t *testing.T, what string, atLeast int, old, now []string) {
	t.Helper()
	if len(old) < atLeast {
		t.Errorf("%s: the released build has only %q", what, old)
	}
	for _, item := range old {
		if !slices.Contains(now, item) {
			t.Errorf("%s: %s is gone", what, item)
		}
	}
}

func TestReleasedFlags(t *testing.T) {
	flag := regexp.MustCompile(`(?m)^ +(?:-\w, )?(--\S+)`)
	flagsIn := func(help string) (flags []string) {
		for _, match := range flag.FindAllStringSubmatch(help, -1) {
			if !strings.HasPrefix(match[1], "--help") { // a line of the description of --help can begin with one
				flags = append(flags, match[1]) // with its default
			}
		}
		return flags
	}
	// Every command accepts the shared flags, but its help shows only those that it uses.
	shared, _, _ := strings.Cut(cli(t, "--help").exits(t, 0), "Commands:")
	for _, command := range []string{"serve", "census", "probe", "check-config"} {
		before := cliResultOf(t, released("help", command)).exits(t, 0)
		expectKept(t, command, 8, flagsIn(before), flagsIn(shared+cli(t, "help", command).exits(t, 0)))
	}
}

func TestReleasedConfig(t *testing.T) {
	cli(t, "check-config", "--config.file="+releasedFile("deploy/config.example.yml")).exits(t, 0)
}

const releasedTrees = `trees:
- {name: left, confirm: 0s, root: {comm: [server], cmdline: [server], exe: [server], user: [0]}}
- {name: live, confirm: 0s, root: {comm: [careless]}}
- {name: typo, pidfile: /no/such/file}`

// stageAllThatIsReported stages an orphan that only history shows, a tree without its root, and a zombie.
func stageAllThatIsReported(t *testing.T, servers ...*stage.Server) {
	stageZombies(t, stage.Role{Name: "careless"}, 1)
	launcher := stage.Start(t, stage.Role{Name: "launcher", Children: []stage.Role{{Name: "browser", Setsid: true, Piped: true}}})
	root := stage.Start(t, stage.Role{Name: "server", Children: []stage.Role{{Name: "server"}}})
	time.Sleep(2100 * time.Millisecond)
	for _, server := range servers {
		server.Scrape(t)
	}
	launcher.End()
	root.End()
}

// leaves lists the path to each value in a JSON text, and with values, the value too.
func leaves(t *testing.T, text string, values bool) (paths []string) {
	var visit func(path string, raw json.RawMessage)
	visit = func(path string, raw json.RawMessage) {
		switch raw[0] {
		case '{':
			object := decodeDoc[map[string]json.RawMessage](t, string(raw))
			if values {
				path += string(object["identity"])
			}
			for key, value := range object {
				visit(path+"."+key, value)
			}
		case '[':
			for _, item := range decodeDoc[[]json.RawMessage](t, string(raw)) {
				visit(path+"[]", item)
			}
		default:
			if values {
				path += "=" + string(raw)
			}
			paths = append(paths, path)
		}
	}
	visit("", json.RawMessage(text))
	return slices.Compact(slices.Sorted(slices.Values(paths)))
}

func TestReleasedSeriesAndKeys(t *testing.T) {
	isolated(t, func(t *testing.T) {
		flags := []string{configFlag(t, releasedTrees), "--web.expose-cmdline", "--web.disable-exporter-metrics"}
		old, now := serveReleased(t, flags...), stage.Serve(t, append(flags, "--census.source=procfs")...)
		stageAllThatIsReported(t, old, now)

		// The kind of an orphan may be corrected, and the labels of the build differ.
		varying := regexp.MustCompile(`(?m)^# HELP.*| [-+\d.e]+$|(kind|version|revision|branch|tags)="[^"]*"`)
		gained := regexp.MustCompile(`(?m)^(proctree_owner_orphan_.*),program="[^"]*"`) // an upgrade step in CHANGELOG.md
		series := func(s *stage.Server) []string {
			scrape := gained.ReplaceAllString(s.Get(t, "/metrics"), "$1")
			return strings.Split(varying.ReplaceAllString(scrape, "$1"), "\n")
		}
		expectKept(t, "metrics", 150, series(old), series(now))

		for path, atLeast := range map[string]int{"processes": 40, "orphans": 30, "probe?pid=1": 5, "probe": 1} {
			wasStatus, was := old.Do(t, http.MethodGet, "/api/v1/"+path)
			status, is := now.Do(t, http.MethodGet, "/api/v1/"+path)
			expectKept(t, path, atLeast, leaves(t, was, false), leaves(t, is, false))
			if status != wasStatus {
				t.Errorf("%s: the status was %d, and is %d", path, wasStatus, status)
			}
		}

		census := func(format string) (was, is string) {
			return cliResultOf(t, released("census", "--format="+format)).exits(t, 0), censusText(t, "--format="+format)
		}
		was, is := census("cim-json")
		expectKept(t, "cim-json", 11, leaves(t, was, false), leaves(t, is, false))
		was, is = census("cim-csv")
		if header, _, _ := strings.Cut(was, "\n"); !strings.HasPrefix(is, header) {
			t.Errorf("the CSV columns have moved from %s", header)
		}
	})
}

func TestReleasedStateFile(t *testing.T) {
	isolated(t, func(t *testing.T) {
		path := filepath.Join(t.TempDir(), "state.json")
		flags := []string{configFlag(t, releasedTrees), "--state.file=" + path}
		old := serveReleased(t, flags...)
		stageAllThatIsReported(t, old)
		const zombie = `parent_oldest_zombie_timestamp_seconds{name="careless"}`
		want := treeIs("left", "orphaned", 1)
		want[orphanGroup("abandoned", "browser")], want[orphanGroup("abandoned", "server")] = 1, 1
		want[zombie] = old.Await(t, want)[zombie]
		want[`tree_starts_total{tree="live"}`] = 0
		stage.Must(t, old.Cmd.Process.Signal(unix.SIGTERM))
		old.Wait()
		written, err := os.ReadFile(path)
		stage.Must(t, err)

		stageZombies(t, stage.Role{Name: "other"}, 1) // so that the file is written again
		now := serveProcfs(t, flags...)
		now.Scrape(t).Expect(t, want)
		var rewritten []byte
		stage.Until(t, "the file is written again", func() bool {
			rewritten, _ = os.ReadFile(path)
			return len(rewritten) > 0 && string(rewritten) != string(written)
		})
		kept := slices.DeleteFunc(leaves(t, string(written), true), func(leaf string) bool { return strings.HasPrefix(leaf, ".version=") })
		expectKept(t, "the state file", 20, kept, leaves(t, string(rewritten), true))
	})
}
