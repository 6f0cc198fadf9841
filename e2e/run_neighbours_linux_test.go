package e2e

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/proctreeexporter/proctree_exporter/internal/dev/stage"
)

// startSSHD serves the host "server" on loopback, and gives it a shared connection through the host "jump".
func (s scene) startSSHD() {
	s.Helper()
	stage.NeedRoot(s)
	stage.Must(s, unix.Mount("none", "/run", "tmpfs", 0, "mode=755"))
	s.write("config", fmt.Sprintf("Host server\nProxyJump jump\nControlMaster auto\nControlPersist 900\nControlPath %s/socket\n"+
		"Host *\nHostName 127.0.0.1\nIdentityFile %[1]s/key\nStrictHostKeyChecking no\nUserKnownHostsFile /dev/null\nLogLevel error\n", s.dir))
	s.spawn(`mkdir /run/sshd; ssh-keygen -q -t ed25519 -N '' -f key
		` + stage.Tool(s, "sshd") + ` -f /dev/null -h $PWD/key -o ListenAddress=127.0.0.1 -o StrictModes=no -o AuthorizedKeysFile=$PWD/key.pub -o PidFile=$PWD/ready`)
}

func TestAnSSHMasterKeepsItsJumpHelper(t *testing.T) {
	t.Parallel()
	const stillWorks = "ssh -F config -o ProxyJump=none -o ProxyCommand=false server echo works"
	t.Run("run", func(t *testing.T) {
		t.Parallel()
		inSceneWithNetwork(t, func(s scene) {
			s.startSSHD()
			doc := decodeDoc[actDoc](s, s.sh("proctree_exporter run --stop --format=json -- ssh -F config server true 2>&1").exits(s, 0))
			if len(doc.Ignored) != 2 || !slices.ContainsFunc(doc.Ignored, func(m memberDoc) bool { return strings.Contains(m.Detail, "needs it") }) {
				s.Errorf("got %+v", doc)
			}
			expectReasons(s, doc.Ignored, nil)
			expectText(s, s.sh(stillWorks).exits(s, 0), "works")
		})
	})
	t.Run("stop", func(t *testing.T) {
		t.Parallel()
		inSceneWithNetwork(t, func(s scene) {
			server := s.serveAsInstalled("")
			s.startSSHD()
			client := s.spawn("exec ssh -F config server 'echo; exec sleep 900' >ready")
			s.signal(client, unix.SIGKILL)
			stage.Reap(s, client)
			doc := stopAbandoned(s, server, "--likely")
			if len(doc.Processes) != 1 || !strings.Contains(doc.Processes[0].Detail, "needs it") {
				s.Errorf("got %+v", doc)
			}
			expectText(s, s.sh(stillWorks).exits(s, 0), "works")
		})
	})
}

func TestRunSparesWhatSomeoneElseStartedInItsTmux(t *testing.T) {
	t.Parallel()
	inScene(t, func(s scene) {
		tmux := stage.Tool(s, "tmux") + " -f /dev/null -S socket "
		cmd := s.exporter("run", "--stop", "--grace=100ms", "--format=json", "--output=report", "--", "sh", "-c",
			`exec >/dev/null 2>&1; setsid -f sh -c 'echo $$ >before; exec sleep 900'; sleep 0.05; `+tmux+`new -d sleep 900
			sleep 900 & echo $! >after; until [ -s daemon ]; do sleep 0.05; done`)
		stage.Must(s, cmd.Start())
		before, after := s.pid("before"), s.pid("after")
		s.sh(tmux+`new -d "setsid -f sh -c 'echo \$\$ >daemon; exec sleep 900'; sleep 900"`).exits(s, 0)
		_ = cmd.Wait() // the report tells
		doc, daemon := decodeDoc[actDoc](s, s.read("report")), s.pid("daemon")
		want := map[int]string{}
		for _, p := range s.others() { // tmux, and what it has started
			want[p.PID] = "spared"
		}
		want[before], want[after] = "ended", "ended"
		expectOutcomes(s, doc.Survivors, want)
		expectReasons(s, slices.Concat(doc.Survivors, doc.Ignored), map[int]string{daemon: "may have started it"})
		expectAlive(s, daemon)
	})
}

func TestALeakedAgentOrMultiplexerFailsTheStep(t *testing.T) {
	t.Parallel()
	inScene(t, func(s scene) {
		s = s.asNobody()
		agent, tmux := stage.Tool(s, "ssh-agent"), stage.Tool(s, "tmux")
		// This agent holds the pipe, so cat ends only if the agent is ended.
		text := s.sh(`{ proctree_exporter run --stop --grace=0s -- sh -c '` + agent + ` -D -a held & until [ -S held ]; do :; done' 2>&1; echo "exit $?"; } | cat`).stdout
		expectText(s, text, "exit 4", "ssh-agent")
		s.expectOnly()

		for _, daemon := range []string{agent + " -a socket", "env SHELL=/bin/sh " + tmux + " -f /dev/null -S server new -d sleep 900"} {
			result := s.sh("proctree_exporter run --stop --grace=200ms -- " + daemon)
			result.exits(s, 4)
			expectText(s, result.stderr, "spared", "the catalogue knows it")
		}
	})
}

func TestGitsBackgroundGCNeitherFailsAStepNorIsEnded(t *testing.T) {
	t.Parallel()
	inScene(t, func(s scene) {
		// With two packs, the next commit starts a gc. Its git repack waits for the file "go".
		s.write("git", `#!/bin/sh
			case $1 in repack) echo >../packing; until [ -e ../go ]; do sleep 0.05; done;; esac; exec `+stage.Tool(s, "git")+` "$@"`)
		const commit = "git -c user.name=a -c user.email=a@example.com -c gc.autoPackLimit=1 commit -q --allow-empty -m "
		s.sh(`git init -q repository; cd repository; for i in 1 2; do `+commit+`$i; git repack -q; done`).exits(s, 0)
		step := "GIT_EXEC_PATH=" + s.dir + " " + commit + "3; until [ -s ../packing ]; do sleep 0.05; done"
		s.sh(`cd repository; proctree_exporter run --stop --grace=1h -- sh -c '`+step+`'`).exits(s, 0)
		s.write("go", "")
		stage.Until(s, "the gc has ended", func() bool { return len(s.others()) == 0 })
		expectText(s, s.sh("cd repository; git count-objects -v").stdout, "packs: 1\n")
	})
}

func TestCtrlCDoesNotEndACommandThatLivesOn(t *testing.T) {
	t.Parallel()
	inScene(t, func(s scene) {
		k, run := s.onNewTerminal(stage.Exporter(s), "run", "--stop", "--grace=50ms", "--", stage.Tool(s, "python3"), "-I", "-q")
		screen, err := os.Create(s.dir + "/screen")
		stage.Must(s, err)
		go func() { _, _ = io.Copy(screen, k.master) }()
		s.await("screen", ">>>")
		stage.Until(s, "Python has seen Ctrl-C", func() bool {
			k.press(ctrlC)
			time.Sleep(50 * time.Millisecond)
			return strings.Contains(s.read("screen"), "KeyboardInterrupt")
		})
		cli(s, "probe", pidFlag(run), "--confirm=1s").exits(s, 0)
		k.press("print(6 * 7)\r")
		s.await("screen", "42")
	})
}
