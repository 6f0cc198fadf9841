package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/proctreeexporter/proctree_exporter/internal/dev/stage"
)

func TestStopEndsOneTreeAndNoOther(t *testing.T) {
	privately(t, func(t *testing.T) {
		boss, family := stageFamily(t)
		neighbour, identity := stage.Start(t, stage.Role{Name: "worker"}), "--identity="+identityOf(t, boss.PID)

		expectOutcomes(t, stopJSON(t, 0, identity, "--dry-run").Processes, each("running", family...))
		text := cli(t, "stop", identity, "--dry-run").exits(t, 0)
		expectText(t, text, "boss", "dry run: would end 6 processes")
		expectNoText(t, text, stagedSecret)
		expectOutcomes(t, stopJSON(t, 0, identity+"1").Processes, each("gone", boss.PID))
		expectAlive(t, family...)

		doc := stopJSON(t, 0, identity, identity, "--grace=1h")
		expectOutcomes(t, doc.Processes, each(politeEnd, family...))
		expectEnded(t, doc.Processes)
		expectAlive(t, neighbour.PID)
		expectText(t, cli(t, "stop", identity).exits(t, 0), "gone", "1 of 1 process proven gone")
	})
}

func TestStopTakesAnIdentityAPIDAndAPIDFile(t *testing.T) {
	privately(t, func(t *testing.T) {
		var pids []int
		for range 4 {
			pids = append(pids, stage.Start(t, stage.Role{}).PID)
		}
		identity, file := identityOf(t, pids[0]), "--pidfile="+stage.File(t, "a.pid", fmt.Sprint("\uFEFF", pids[1], "\r\n"))
		cli(t, "probe", "--identity", identity).exits(t, 0)
		expectOutcomes(t, stopJSON(t, 0, identity, file, pidFlag(pids[2]), pidFlag(pids[3])).Processes, each(politeEnd, pids...))
		cli(t, "probe", identity).exits(t, 1)
		expectOutcomes(t, stopJSON(t, 0, file).Processes, each("gone", pids[1]))
		expectText(t, cli(t, "stop", "--pidfile=missing.pid").exits(t, 3), "could not tell", "missing.pid")

		// The file is older than the process that has its pid.
		stranger := stage.Start(t, stage.Role{})
		stale := stage.File(t, "stale.pid", fmt.Sprint(stranger.PID))
		stage.Must(t, os.Chtimes(stale, time.Time{}, time.Now().AddDate(-1, 0, 0)))
		cli(t, "stop", "--pidfile="+stale)
		expectAlive(t, stranger.PID)
	})
}

func TestStopNamesWhatARootHasLeft(t *testing.T) {
	privately(t, func(t *testing.T) {
		gone := stage.Start(t, stage.Role{Exit: true, Setsid: true, Children: []stage.Role{{Name: "left"}}})
		cli(t, "probe", pidFlag(gone.PID), "--confirm=2m").exits(t, 1)
		gone.End()
		expectText(t, cli(t, "stop", pidFlag(gone.PID)).exits(t, 3), "no longer under it: "+identityOf(t, gone.Children[0].PID)+" (left")
		expectAlive(t, gone.Children[0].PID)
	})
}

func TestStopRefusesItsAncestorAndGoesOn(t *testing.T) {
	privately(t, func(t *testing.T) {
		sibling, victim := stage.Start(t, stage.Role{}), stage.Start(t, stage.Role{})
		doc := stopJSON(t, 3, "--grace=1h", "--identity", identityOf(t, os.Getpid()), identityOf(t, victim.PID))
		expectOutcomes(t, doc.Processes, map[int]string{os.Getpid(): "refused", victim.PID: politeEnd})
		expectAlive(t, sibling.PID)
	})
}

// fakeExporter answers with a census of this host, in which each process is an orphan of the given kind.
// An abandoned one is only likely.
func fakeExporter(t *testing.T, edit *strings.Replacer, kinds map[int]string) string {
	t.Helper()
	head, _, _ := strings.Cut(censusText(t, "--format=json"), `"processes":[`)
	var rows []string
	for pid, kind := range kinds {
		p := censusJSON(t, pidFlag(pid)).Processes[0]
		rows = append(rows, fmt.Sprintf(`{"pid":%d,"state":"alive","identity":%q,"orphan_root":%[1]d,"orphan":{"kind":%[3]q,"certain":false,"abandoned_since":%q}}`,
			pid, p.Identity, kind, p.Start.Format("2006-01-02T15:04:05Z")))
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = edit.WriteString(w, head+`"processes":[`+strings.Join(rows, ",")+"]}")
	}))
	t.Cleanup(server.Close)
	return "--url=" + server.URL
}

func TestStopTakesOnlyAbandonedTreesOfThisBoot(t *testing.T) {
	privately(t, func(t *testing.T) {
		abandoned, detached := stage.Start(t, stage.Role{}).PID, stage.Start(t, stage.Role{}).PID
		edited := func(oldAndNew ...string) cliResult {
			return cli(t, "stop", "--abandoned", "--likely", fakeExporter(t, strings.NewReplacer(oldAndNew...), map[int]string{abandoned: "abandoned"}))
		}
		edited(`"boot":"`, `"boot":"1`).refuses(t, 2, "another boot")
		edited(`"boot":`, `"other":`).refuses(t, 2, "does not say")
		edited(`{`, `<`).refuses(t, 3, "not a census")
		expectText(t, edited(`"identity":`, `"other":`).exits(t, 3), "could not read")
		expectText(t, edited(`"certain":`, `"other":`).exits(t, 3), "upgrade it")

		url := fakeExporter(t, strings.NewReplacer(), map[int]string{abandoned: "abandoned", detached: "detached"})
		expectText(t, cli(t, "stop", "--abandoned", url).exits(t, 0), "needs --likely", "nothing to end")
		expectText(t, cli(t, "stop", "--abandoned", "--likely", url, "--min-age=1h").exits(t, 0), "nothing to end")
		expectText(t, cli(t, "stop", "--abandoned", "--likely", url, "--identity", identityOf(t, detached)).exits(t, 0), "not the root of an abandoned", "nothing to end")
		expectOutcomes(t, stopJSON(t, 0, "--abandoned", "--likely", url, "--dry-run").Processes, each("running", abandoned))
		expectOutcomes(t, stopJSON(t, 0, "--abandoned", "--likely", url, "--grace=1h").Processes, each(politeEnd, abandoned))
		expectAlive(t, detached)
	})
}

func TestStopMisuse(t *testing.T) {
	free := fmt.Sprintf("--identity=%d:1", freePID)
	for flags, text := range map[string]string{
		"":                           "needs an identity",
		"--abandoned --pid=7":        "not --pid",
		"--pid=0":                    "--pid",
		"--pidfile=":                 "--pidfile",
		"--abandoned":                "--url",
		"--abandoned --url=nonsense": "--url",
		free + " --likely":           "for --abandoned",
		free + " --owner=web":        "for --abandoned",
		free + " --min-age=1m":       "for --abandoned",
		free + " --config.file=c":    "--config.file",
		free + " --grace=2":          "--grace",
		free + " 1234":               "use --pid",
		"--identity=":                "--identity",
		"--identity=0:1":             "--identity",
	} {
		cli(t, append([]string{"stop", "--dry-run"}, strings.Fields(flags)...)...).refuses(t, 2, text)
	}
}
