package orphan

import (
	"cmp"
	"strings"
	"testing"

	"github.com/proctreeexporter/proctree_exporter/internal/config"
	"github.com/proctreeexporter/proctree_exporter/internal/dev/stage"
	"github.com/proctreeexporter/proctree_exporter/internal/proc/fact"
	"github.com/proctreeexporter/proctree_exporter/internal/proc/match"
	"github.com/proctreeexporter/proctree_exporter/internal/proc/system"
	"github.com/proctreeexporter/proctree_exporter/snapshot"
)

func TestEveryEntryOfTheCatalogueNamesItsPrograms(t *testing.T) {
	classes, err := config.ParseCatalogue(catalogueText)
	stage.Must(t, err)
	entries := 0
	for class, list := range classes {
		for _, entry := range list {
			if entries++; len(entry.Comm) == 0 {
				t.Errorf("%s: %q has no comm, so every orphan would be read for it", class, entry.Reason)
			}
		}
	}
	if entries != len(builtIn()) {
		t.Errorf("%d entries, of which %d are in a class that is known", entries, len(builtIn()))
	}
}

func TestClasses(t *testing.T) {
	own, err := config.Parse([]byte("orphans: {workers: [{comm: [adb]}, {parent: [runner]}], daemons: [{comm: [chromedriver], user: [7]}]}"))
	stage.Must(t, err)
	for _, c := range []struct {
		system        system.Name
		config        *config.Config
		name, command string
		want          Class
	}{
		{system.Linux, nil, "slurmstepd", "slurmstepd: [7.batch]", Infrastructure},
		{system.Linux, nil, "gitstatusd-linu", "gitstatusd-linux-x86_64 -G v1", Infrastructure},
		{system.Linux, nil, "ssh", "ssh host", Unlisted},
		{system.Linux, nil, "ssh-agent", "ssh-agent -s", Agent},
		{system.Linux, nil, "java", "java -cp g.jar org.gradle.launcher.daemon.bootstrap.GradleDaemon 8.5", Daemon},
		{system.Linux, nil, "java", "java -jar app.jar", Unlisted},
		{system.Linux, nil, "PM2 v6.0.8: God", "PM2 v6.0.8: God Daemon (/root/.pm2)", Daemon},
		{system.Linux, nil, "chromium", "/usr/lib/chromium/chromium --headless=new about:blank", Worker},
		{system.Linux, nil, "chromium", "/usr/lib/chromium/chromium", Unlisted},
		{system.Linux, nil, "node-MainThread", "node /x/typescript-language-server --stdio", Worker},
		{system.Linux, nil, "node", "node /x/.bin/mcp-server-filesystem /home", Worker},
		{system.Linux, nil, "node", "node /x/.bin/mcp-server-fetch --port 80", Unlisted},
		{system.MacOS, nil, "tmux", "tmux new", Multiplexer},
		{system.Linux, nil, "git", "/usr/lib/git-core/git gc --auto --quiet", Daemon},
		{system.Linux, nil, "git", "git maintenance run --auto --quiet --detach", Daemon},
		{system.Linux, nil, "git", "git commit -m gc --auto", Unlisted},
		{system.Windows, nil, "MSBuild.exe", "MSBuild.exe /nologo /nodemode:1 /nodeReuse:true", Daemon},
		{system.Windows, nil, "chromedriver.exe", "chromedriver.exe --port=9", Worker},
		{system.Linux, own, "adb", "adb -L tcp:5037 fork-server server", ConfiguredWorker},
		{system.Linux, own, "chromedriver", "chromedriver", Undecided}, // its user is not known
		{system.Linux, &config.Config{NoDefaultIgnores: true}, "ssh-agent", "ssh-agent", Unlisted},
	} {
		traits, err := system.Of(c.system)
		stage.Must(t, err)
		args := strings.Fields(c.command)
		if strings.Contains(c.command, ": ") { // a title is one argument
			args = []string{c.command}
		}
		p := &match.Process{Name: c.name, Details: &fact.Details{
			Details: snapshot.Details{Known: snapshot.FieldCommandLine, Args: args, CommandLine: c.command}, Asked: ^snapshot.Field(0),
		}}
		if got, missing := NewCatalogue(traits, cmp.Or(c.config, &config.Config{})).Classify(p); got != c.want || missing != 0 {
			t.Errorf("%s: class %d, want %d", c.command, got, c.want)
		}
	}
}
