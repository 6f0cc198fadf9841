package e2e

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/proctreeexporter/proctree_exporter/internal/dev/stage"
)

// stageTrouble leaves three zombies under "careless", and has an exporter see "launcher" alive and then
// killed. That orphans a tree which only history can tell from a child of init.
func stageTrouble(t *testing.T, flags ...string) (server *stage.Server, careless, launcher *stage.Actor) {
	t.Helper()
	task := stage.Role{Name: "task", Exit: true}
	careless = stage.Start(t, stage.Role{Name: "careless", Neglect: true, Children: []stage.Role{task, task, task}})
	for _, zombie := range careless.Children {
		stage.Until(t, "a task is a zombie", func() bool { return cli(t, "probe", pidFlag(zombie.PID)).code == 1 })
	}
	launcher = stage.Start(t, stage.Role{Name: "launcher", Children: []stage.Role{
		{Name: "browser", Setsid: true, Piped: true, Children: []stage.Role{{Name: "renderer"}}},
	}})
	server = stage.Serve(t, flags...)
	server.Scrape(t)
	launcher.End()
	return server, careless, launcher
}

func TestCensusFindsZombiesAndOrphans(t *testing.T) {
	t.Parallel()
	isolated(t, func(t *testing.T) {
		server, careless, launcher := stageTrouble(t)
		remote, browser := "--url="+server.URL, launcher.Children[0]
		members := []int{browser.PID, browser.Children[0].PID}
		zombies := []int{careless.Children[0].PID, careless.Children[1].PID, careless.Children[2].PID}

		doc := censusJSON(t, "--zombies")
		expectListed(t, doc.Processes, zombies...)
		if got := fmt.Sprint(doc.Counts, doc.Restricted, doc.Processes[0].ParentName); got != "map[alive:6 omitted:0 unverifiable:0 zombie:3] [pid_namespace]careless" {
			t.Errorf("got %s", got)
		}
		expectText(t, censusText(t, "--zombies"), "  careless\n", "└─ 3 × task (", "[zombie]", "restricted view: only this pid namespace")
		expectNoText(t, censusText(t, "--format=cim-csv"), `"task"`)
		expectText(t, censusText(t, "--format=cim-csv", "--zombies"), `"task",,,`)

		for _, doc := range []censusDoc{censusJSON(t, "--orphans", remote), decodeDoc[censusDoc](t, server.Get(t, "/api/v1/orphans"))} {
			if len(doc.Orphans) != 1 {
				t.Fatalf("the orphans are %+v", doc.Orphans)
			}
			o := doc.Orphans[0]
			expectListed(t, o.Processes, members...)
			if o.Root.PID != browser.PID || o.Kind != "abandoned" || o.Evidence != "observed" || o.FormerParent.PID != launcher.PID ||
				o.Resident != o.Processes[0].Resident+o.Processes[1].Resident {
				t.Errorf("the orphan is %+v", o)
			}
		}
		expectText(t, censusText(t, "--orphans", remote), "└─ renderer", "why: its parent, launcher, ",
			fmt.Sprintf("browser [orphan: abandoned, evidence observed, former parent %d launcher]", launcher.PID))
		expectListed(t, censusJSON(t, "--orphans", "--zombies", remote).Processes, append(members, zombies...)...)
		expectListed(t, censusJSON(t, "--orphans", "--zombies", remote, pidFlag(careless.PID)).Processes, zombies...)
		expectListed(t, censusJSON(t, "--orphans", "--zombies", remote, pidFlag(members[1])).Processes)

		// A command that has no history still sees a process in a session that is not its own.
		stray := stage.Start(t, stage.Role{Setsid: true, Children: []stage.Role{{Piped: true}}})
		stray.End()
		if found := censusJSON(t, "--orphans").Orphans; len(found) != 1 || found[0].Root.PID != stray.Children[0].PID || found[0].Evidence != "session" {
			t.Errorf("the orphans are %+v", found)
		}
	})
}

func TestCensusAndProbeSayWhatIsHidden(t *testing.T) {
	t.Parallel()
	exporter := stage.Exporter(t)
	stage.NeedRoot(t)
	stage.InNamespace(t, func(t *testing.T) {
		asNobody := func(args ...string) cliResult {
			cmd := exec.Command(exporter, args...)
			cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: stage.Nobody, Gid: stage.Nobody}}
			return cliResultOf(t, cmd)
		}
		stage.Must(t, unix.Mount("", "/proc", "", unix.MS_REMOUNT, "hidepid=1"))
		expectText(t, asNobody("census", "--format=json").exits(t, 0),
			`{"pid":1,"ppid":null,"name":null,"state":"unverifiable","reason":"denied","identity":null,"start_time":null,"depth":0,"resident_bytes":null,"threads":null,`)
		expectText(t, asNobody("census").exits(t, 0), "1       -         -  (unknown) [unverifiable: denied]")
		expectText(t, asNobody("census", "--format=cim-csv").exits(t, 0), "\n\"1\""+strings.Repeat(",", len(cimProperties)-1)+"\n")

		stage.Must(t, unix.Mount("", "/proc", "", unix.MS_REMOUNT, "hidepid=2"))
		expectText(t, asNobody("census", "--format=json").exits(t, 0), `"restricted":["hidepid",`)
		expectText(t, asNobody("census").exits(t, 0), "restricted view: hidepid")
		expectText(t, asNobody("census", "--format=cim-json").stderr, "restricted view: hidepid")
		asNobody("census", "--pid=1").refuses(t, 1, "hidepid")
		expectText(t, asNobody("probe", "--pid=1").exits(t, 3), "unverifiable pid=1 reason=denied")
		expectText(t, asNobody("probe", "--pidfile="+stage.File(t, "private.pid", "1")).exits(t, 3), "reason=denied")
	})
}

// onTerminal returns what a census shows on a pseudo-terminal.
func onTerminal(t *testing.T, variable string, flags ...string) string {
	t.Helper()
	master, terminal := stage.Channel(t, "terminal")
	cmd := exec.Command(stage.Exporter(t), append([]string{"census"}, flags...)...)
	cmd.Stdout, cmd.Env = terminal, []string{variable}
	stage.Must(t, cmd.Start())
	stage.Must(t, terminal.Close())
	text, _ := io.ReadAll(master) // which ends with EIO
	stage.Must(t, cmd.Wait())
	return string(text)
}

func TestCensusOnATerminal(t *testing.T) {
	t.Parallel()
	isolated(t, func(t *testing.T) {
		stage.Start(t, stage.Role{Comm: new([]byte("+\x1b[2J\u202e\n\xff")), Children: []stage.Role{{}}})
		expectText(t, onTerminal(t, "NO_COLOR="), "\x1b[1m", `+\x1b[2J\u202e\n`+"\ufffd")
		expectNoText(t, onTerminal(t, "NO_COLOR=1"), "\x1b")
		expectNoText(t, onTerminal(t, "TERM=dumb"), "\x1b")
		for _, format := range []string{"json", "prom", "cim-json", "cim-csv"} {
			text := onTerminal(t, "TERM=xterm", "--format="+format)
			expectText(t, text, `[2J\u202e`)
			expectNoText(t, text, "\x1b", "\u202e")
		}
	})
}

func TestCensusOutputFiles(t *testing.T) {
	dir := t.TempDir()
	file, link := filepath.Join(dir, "file"), filepath.Join(dir, "link")
	stage.Must(t, os.Symlink(file, link))
	stage.Must(t, os.WriteFile(file, nil, 0o666))
	for flag, want := range map[string]os.FileMode{"--format=prom": 0o644, "--format=json": 0o644, "--cmdline": 0o600, "--format=cim-csv": 0o600} {
		censusText(t, flag, "--output="+link)
		if info, err := os.Stat(file); err != nil || info.Mode() != want || info.Size() == 0 {
			t.Errorf("%s wrote %v (%v), want mode %v", flag, info, err, want)
		}
	}
}

func TestCensusFeedsNodeExportersTextfileCollector(t *testing.T) {
	t.Parallel()
	nodeExporter := stage.Tool(t, "prometheus-node-exporter", "node_exporter")
	isolated(t, func(t *testing.T) {
		stage.Start(t, stage.Role{Comm: new([]byte("a\"\\\n\xff")), Children: []stage.Role{{}}})
		dir := t.TempDir()
		censusText(t, "--format=prom", "--output="+filepath.Join(dir, "proctree.prom"))
		server := stage.StartServer(t, exec.Command(nodeExporter, "--web.listen-address=127.0.0.1:0",
			"--collector.disable-defaults", "--collector.textfile", "--collector.textfile.directory="+dir))
		server.Scrape(t).Expect(t, stage.Samples{
			"node_textfile_scrape_error": 0, "census_success": 1, `processes{state="alive"}`: 4, `census_source_info{source="procfs"}`: 1,
			`parent_max_children{name="a\"\\\n` + "\ufffd\"}": 1,
		})
		expectNoText(t, strings.ToLower(server.Log()), "level=error")
	})
}

func TestCensusGivesWhatACureNeeds(t *testing.T) {
	t.Parallel()
	inScene(t, func(s scene) {
		s.write("queue.pl", `fork or exit; fork or exec "sleep", 900 for 1..8; system "echo >ready"; sleep 900`)
		s.spawn("exec " + stage.Tool(s, "perl") + " queue.pl")
		stage.Until(s, "the zombie's parent is named with its script", func() bool {
			return strings.Contains(censusText(s, "--zombies"), "perl queue.pl")
		})
		stage.Until(s, "all the copies run", func() bool { return strings.Contains(censusText(s), "and 2 more") })
		expectNoText(s, censusText(s, "--cmdline"), "more)")
		expectText(s, cli(s, "census", "--orphans").stderr, "for older leaks")
	})
}
