package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/proctreeexporter/proctree_exporter/internal/dev/stage"
)

// codeBlock returns the first block of code in a page of the docs that has this text.
func codeBlock(t testing.TB, page, text string) string {
	t.Helper()
	manual, err := os.ReadFile("../docs/" + page)
	stage.Must(t, err)
	for _, block := range regexp.MustCompile("(?s)```\\w+\n(.*?)```").FindAllStringSubmatch(string(manual), -1) {
		if strings.Contains(block[1], text) {
			return block[1]
		}
	}
	t.Fatalf("no code in docs/%s has %q", page, text)
	return ""
}

func (s scene) write(name, text string) {
	s.Helper()
	stage.Must(s, os.WriteFile(filepath.Join(s.dir, name), []byte(text), 0o755))
}

func TestRecipeForCI(t *testing.T) {
	t.Parallel()
	inScene(t, func(s scene) {
		stage.Tool(s, "make")
		step := codeBlock(s, "containment.md", "make test")
		s.write("Makefile", "test:\n\ttrue\n")
		s.sh(step).exits(s, 0)

		s.write("Makefile", "test:\n\tsetsid sleep 900 &\n")
		s.sh(step).exits(s, 4)
		if doc := decodeDoc[actDoc](s, s.read("leaks.json")); len(doc.Survivors) != 1 {
			s.Errorf("the report is %+v", doc)
		}
		s.expectOnly()

		stage.Must(s, os.Symlink(stage.Tool(s, "sleep"), filepath.Join(s.dir, "postgres")))
		s.write("Makefile", "test:\n\t./postgres 900 & echo $$! >database\n")
		s.write("leaks.yml", codeBlock(s, "containment.md", "orphans:"))
		s.sh(strings.Replace(step, " -- ", " --config.file=leaks.yml -- ", 1)).exits(s, 0)
		s.expectOnly(s.pid("database"))
	})
}

func TestRecipesForAnAgent(t *testing.T) {
	t.Parallel()
	inScene(t, func(s scene) {
		stage.Tool(s, "bash")
		// cancel kills a shell that has left a daemon, as an agent does. It returns when the others are gone.
		cancel := func(cmd *exec.Cmd, others int) {
			s.sh("rm -f ready")
			cmd.SysProcAttr.Setsid = true
			stage.Must(s, cmd.Start())
			s.await("ready", "\n")
			s.signal(-cmd.Process.Pid, unix.SIGKILL)
			stage.Until(s, "the tree is gone", func() bool { return len(s.others()) == others })
		}
		const hangs = "(setsid sleep 900 &); echo >ready; exec sleep 900"

		shell := codeBlock(s, "containment.md", "--stop --no-fail")
		s.write("contained-shell", shell)
		s.sh(`exec ./contained-shell -c 'pgrep -f not-running'`).exits(s, 1)
		if got := s.sh(`./contained-shell -c 'printf "[%s]" "$@"' name "a 'b'" '' '$HOME;
é'`).exits(s, 0); got != "[a 'b'][][$HOME;\né]" {
			s.Errorf("the arguments arrive as %q", got)
		}
		result := s.sh(`./contained-shell -c 'sleep 900 &'`)
		result.exits(s, 0)
		expectText(s, result.stderr, "left 1 process", "ended")
		cancel(s.command("./contained-shell", "-c", hangs), 0)

		s.write("my-agent", "#!/bin/sh\n"+hangs)
		cancel(s.command("sh", "-c", "PATH=$PATH:.; "+codeBlock(s, "containment.md", "my-agent")), 0)

		s.write("contained-shell", strings.Replace(shell, "--stop", "--stop-on-cancel", 1))
		s.sh(`./contained-shell -c 'sleep 900 >/dev/null 2>&1 & echo $! >server'`).exits(s, 0)
		cancel(s.command("./contained-shell", "-c", hangs), 1)
		s.expectOnly(s.pid("server"))
	})
}

func TestRecipeForATimerAndTheRunbook(t *testing.T) {
	t.Parallel()
	inScene(t, func(s scene) {
		server, _, launcher := stageTrouble(s.T)
		server.Await(s, stage.Samples{`orphan_trees{kind="abandoned"}`: 1})
		root := launcher.Children[0].PID
		here := strings.NewReplacer("/usr/bin/", "", "http://localhost:10137", server.URL, " ID ", " "+identityOf(s.T, root)+" ")

		_, timer, _ := strings.Cut(codeBlock(s, "orphans.md", "ExecStart="), "ExecStart=")
		expectText(s, s.sh(here.Replace(timer)).exits(s, 0), "nothing to end") // the tree is too young

		runbook := strings.Split(here.Replace(codeBlock(s, "alerts.md", "--identity ID")), "\n")
		list, certain, one := runbook[0], runbook[1], runbook[2]
		expectText(s, s.sh(list).exits(s, 0), "would end 2 processes")
		expectText(s, s.sh(certain).exits(s, 0), "leads its own session", "nothing to end")
		expectAlive(s, root)
		expectText(s, s.sh(one).exits(s, 0), "2 of 2 processes proven gone")
	})
}
