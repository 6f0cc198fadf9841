package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/proctreeexporter/proctree_exporter/internal/dev/stage"
)

func TestPageKeepsNamesAsText(t *testing.T) {
	t.Parallel()
	const markup = `</script><img src=x onerror="alert(1)"><!--`
	const name, shown = "<b>x\u202e\x1b\xff", `<b>x\u{202e}\u{1b}` + "\ufffd"
	isolated(t, func(t *testing.T) {
		role := stage.Role{Comm: new([]byte(name)), Args: []string{markup}}
		orphan, parent := role, role
		orphan.Piped, orphan.Setsid, orphan.Neglect, orphan.Children = true, true, true, []stage.Role{{Comm: role.Comm, Exit: true}}
		parent.Children = []stage.Role{orphan}
		actor := stage.Start(t, parent)
		stage.AwaitState(t, actor.Children[0].Children[0].PID, 'Z')
		stage.Must(t, unix.Kill(actor.Children[0].PID, unix.SIGSTOP))
		server, b := stage.Serve(t, "--web.expose-cmdline"), openBrowser(t)
		server.Scrape(t)
		actor.End()
		stage.Until(t, "the orphan is stuck", func() bool { return strings.Contains(server.Get(t, "/api/v1/orphans"), "stuck_since") })

		b.open(server.URL + "/tree?name=<b>x&owner=<b>owner&program=<b>program&tree=<b>tree")
		expectText(t, b.text("#notices"), "<b>x", "<b>owner", "<b>program", "<b>tree")
		b.expect(`$$("b").length`, "0")
		b.open(server.URL + "/tree")
		b.typeFilter("<b>x")
		for _, section := range []string{"#orphans", "#zombies", "#stuck", "#forest"} {
			expectText(t, b.text(section), shown, markup)
		}
		expectText(t, b.text("#history"), "Its parent, "+shown, "Ancestors: "+shown)
		b.expect(`$$("b, img").length + performance.getEntriesByType("resource").length`, "0")

		res, err := http.Get(server.URL + "/tree")
		stage.Must(t, err)
		defer res.Body.Close()
		policy := res.Header.Get("Content-Security-Policy")
		expectText(t, policy, "default-src 'none'", "script-src 'sha256-", "require-trusted-types-for 'script'")
		expectNoText(t, policy, "unsafe")
	})
}

func TestPageAndTerminalKeepJoiners(t *testing.T) {
	t.Parallel()
	const persian, emoji = "می\u200cرود", "👩\u200d💻"
	isolated(t, func(t *testing.T) {
		for _, name := range []string{persian, emoji + "\u202e"} {
			stage.Start(t, stage.Role{Comm: new([]byte(name))})
		}
		b := openBrowser(t)
		b.open(stage.Serve(t).URL + "/tree")
		expectText(t, b.text("#forest"), persian, emoji+`\u{202e}`)
		expectText(t, cli(t, "census").exits(t, 0), persian, emoji+`\u202e`)
	})
}

// stageSecrets has a parent killed and its child orphaned. Each of the three runs a script, and has secrets
// in its other arguments. It returns the killer's pid, and leaves the killer running.
func stageSecrets(t *testing.T, servers ...*stage.Server) (killer int) {
	t.Helper()
	secrets := func(whose string) []string {
		return []string{"--token=hunter2-" + whose, "--password", "hunter2-" + whose, "hunter2-" + whose + ".js", "https://me:hunter2@db/"}
	}
	parent := stage.Start(t, stage.Role{
		Name: "node", Args: append([]string{"--title=hunter2", "/srv/hunter2/server.js"}, secrets("parent")...),
		Children: []stage.Role{
			{Name: "node", Args: append([]string{"worker.js"}, secrets("orphan")...)},
			{Name: "python3", Args: append([]string{"-c", "hunter2"}, secrets("code")...)},
			{Name: "plain", Args: append([]string{"hunter2"}, secrets("plain")...)},
		},
	})
	for _, server := range servers {
		server.Await(t, treeIs("shop", "alive", 4))
	}
	script := stage.File(t, "deploy.sh", fmt.Sprintf("kill -9 %d; kill -STOP $$", parent.PID))
	killer = stage.Spawn(t, "sh", append([]string{script}, secrets("killer")...)...)
	stage.AwaitState(t, killer, 'T')
	stage.AwaitState(t, parent.PID, 'Z')
	return killer
}

func TestNoArgumentShowsUnlessExposed(t *testing.T) {
	t.Parallel()
	for name, flags := range map[string][]string{"procfs": withProcfs, "bpf": {"--census.source=bpf", "--census.events=on"}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			isolated(t, func(t *testing.T) {
				if name == "bpf" {
					stage.NeedRoot(t)
				}
				config := configFlag(t, `trees: [{name: shop, root: {cmdline: ['server\.js']}}]`)
				closed, open := stage.Serve(t, append(flags, config, "--log.level=debug")...), stage.Serve(t, config, "--web.expose-cmdline")
				killer := stageSecrets(t, closed, open)
				closed.Await(t, orphanTotals(3, 0, 0))
				closed.AwaitLog(t, "A watched root failed")
				stage.Until(t, "each tree is logged", func() bool { return strings.Count(closed.Log(), "A tree was abandoned") == 3 })

				b := openBrowser(t)
				b.open(closed.URL + "/tree")
				expectText(t, b.text("#orphans"), "node worker.js", "node server.js")
				expectText(t, b.text("#forest"), "sh deploy.sh")
				if name == "bpf" {
					end := fmt.Sprintf("was killed by SIGKILL from sh (pid %d)", killer)
					expectText(t, b.text("#history"), "It "+end)
					expectText(t, b.text("#trees"), end)
					expectText(t, b.text("#orphans"), "Its parent, node server.js, "+end)
				}
				outputs := map[string]string{"the drawn page": b.eval("document.documentElement.outerHTML"), "the log": closed.Log()}
				for _, path := range []string{"/tree", "/api/v1/processes", "/api/v1/orphans", "/api/v1/history", "/metrics"} {
					outputs[path] = closed.Get(t, path)
				}
				for where, text := range outputs {
					if !strings.Contains(text, "node") || strings.Contains(text, "hunter2") {
						t.Errorf("%s must have the orphan and no secret:\n%s", where, text)
					}
				}

				b.open(open.URL + "/tree") // the secrets were there to be found
				expectText(t, b.text("#orphans"), "hunter2-orphan")
				expectNoText(t, open.Get(t, "/api/v1/history")+open.Get(t, "/metrics")+open.Log(), "hunter2")
			})
		})
	}
}

// Perl, like Node and Ruby, puts a title both in the first argument and in the name.
func TestNoOptionInATitleShows(t *testing.T) {
	t.Parallel()
	const titled = `$0 = "db -phunter2"; if (!fork) { fork or exit } sleep 900`
	isolated(t, func(t *testing.T) {
		config := configFlag(t, `{process_names: [{cmdline: ['^db ']}], trees: [{name: db, root: {cmdline: ['^db ']}}]}`)
		parent := stage.Spawn(t, "perl", "-e", titled)
		server := stage.Serve(t, config, "--groups.threads")
		server.Await(t, stage.Samples{named("num_procs", "db"): 3, `parent_zombies{name="db"}`: 1})
		stage.Must(t, unix.Kill(parent, unix.SIGKILL))
		server.Await(t, orphanTotals(1, 0, 0))
		server.AwaitLog(t, "its parent, db, ")
		for _, path := range []string{"/tree", "/api/v1/processes", "/api/v1/history", "/metrics"} {
			expectNoText(t, server.Get(t, path), "hunter2")
		}
		expectNoText(t, server.Log()+censusText(t), "hunter2")
		expectText(t, censusText(t, "--cmdline"), "hunter2")
	})
}
