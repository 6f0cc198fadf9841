package e2e

import (
	"fmt"
	"net"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/proctreeexporter/proctree_exporter/internal/dev/stage"
)

// serveAsInstalled starts an exporter with the packaged privileges, and makes a copy of sleep for each name.
func (s scene) serveAsInstalled(config string, names ...string) *stage.Server {
	s.Helper()
	for _, name := range names {
		stage.Must(s, os.Symlink(stage.Tool(s, "sleep"), s.dir+"/"+name))
	}
	return stage.ServeAs(s, stage.AsInstalled, "--config.file="+stage.PublicFile(s, "config.yml", config))
}

// abandon runs a script under a parent, and kills that parent once the script has made the note "ready".
// It returns the pid of the script.
func (s scene) abandon(server *stage.Server, script string) int {
	s.Helper()
	s.write("script", "echo $$ >root; "+script)
	parent := s.spawn(`sh script; :`)
	server.Scrape(s)
	s.signal(parent, unix.SIGKILL)
	stage.Reap(s, parent)
	return s.pid("root")
}

// awaitName waits until the process that a note names has run its program.
func (s scene) awaitName(name string) int {
	s.Helper()
	pid := s.pid(name + ".pid")
	stage.Until(s, name+" runs", func() bool {
		comm, _ := os.ReadFile(fmt.Sprintf("/proc/%d/comm", pid))
		return string(comm) == name+"\n"
	})
	return pid
}

func stopAbandoned(t testing.TB, server *stage.Server, flags ...string) actDoc {
	t.Helper()
	return stopJSON(t, 0, append([]string{"--abandoned", "--url=" + server.URL, "--grace=3s"}, flags...)...)
}

func expectReasons(t testing.TB, members []memberDoc, want map[int]string) {
	t.Helper()
	for _, m := range members {
		if !strings.Contains(m.Detail, want[m.PID]) || (m.Outcome == "spared" || m.Outcome == "ignored") && m.Detail == "" {
			t.Errorf("the reason of %+v is not %q", m, want[m.PID])
		}
	}
}

const protectingConfig = `{orphans: {daemons: [{comm: [daemon]}], ignore: [{comm: [ignored]}]}, trees: [{name: web, root: {comm: [server]}}]}`

func TestStopAbandonedSparesWhatIsProtected(t *testing.T) {
	t.Parallel()
	inScene(t, func(s scene) {
		server := s.serveAsInstalled(protectingConfig, "daemon", "ignored", "server", "child", "leak")
		// The launcher would pass SIGTERM on.
		launcher := s.abandon(server, `trap 'kill $(cat *.pid)' TERM
			for name in daemon ignored leak; do ./$name 900 & echo $! >$name.pid; done
			(./child 900 & echo $! >child.pid; exec ./server 900) & echo $! >server.pid; echo >ready; wait`)
		daemon, ignored, root, child, leak := s.awaitName("daemon"), s.awaitName("ignored"), s.awaitName("server"), s.awaitName("child"), s.awaitName("leak")

		b := openBrowser(s.T)
		b.open(server.URL + "/tree")
		expectText(s, b.text("#orphans .advice:has(.command)"), "Leave daemon", "orphans.daemons", "And 1 more process")
		offered := b.text("#orphans .command code")
		expectText(s, s.sh(offered+" --dry-run").exits(s, 0), "would end 2 processes; 4 spared")

		doc, want := stopAbandoned(s, server), each("spared", daemon, ignored, root, child)
		want[launcher], want[leak] = "killed", "ended"
		expectOutcomes(s, doc.Processes, want)
		expectReasons(s, doc.Processes, map[int]string{daemon: "orphans.daemons", ignored: "orphans.ignore", root: "watched tree web", child: "under server"})

		// The watched root has now lost its parent to SIGKILL.
		expectOutcomes(s, stopAbandoned(s, server, "--likely").Processes, each("spared", root, child))
		expectAlive(s, daemon, ignored, root, child)
		b.open(server.URL + "/tree")
		expectText(s, b.text("#orphans"), "Leave server", "the root of the watched tree web")
		expectNoText(s, b.text("#orphans"), "proctree_exporter stop")
		expectOutcomes(s, s.stop(0, root).Processes, each("ended", root, child))
	})
}

func TestStopAbandonedSparesWhatADaemonNeeds(t *testing.T) {
	t.Parallel()
	for name, pipeline := range map[string]string{"its input": "run helper | run daemon", "its output": "run daemon | run helper"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			inScene(t, func(s scene) {
				server := s.serveAsInstalled(protectingConfig, "daemon", "helper")
				launcher := s.abandon(server, `run() { exec sh -c "echo \$\$ >$1.pid; exec ./$1 900"; }; `+pipeline+` & echo >ready; wait`)
				daemon, helper := s.awaitName("daemon"), s.awaitName("helper")
				expectText(s, fmt.Sprint(stopAbandoned(s, server).Notes), "--likely", "serves a process that must stay")

				doc := stopAbandoned(s, server, "--likely")
				expectOutcomes(s, doc.Processes, map[int]string{launcher: "ended", daemon: "spared", helper: "spared"})
				expectReasons(s, doc.Processes, map[int]string{helper: fmt.Sprintf("daemon (pid %d) needs it", daemon)})
				// Each is an orphan of its own now.
				expectOutcomes(s, stopAbandoned(s, server, "--likely").Processes, each("spared", helper))
				expectAlive(s, daemon, helper)
			})
		})
	}
}

func TestATreeIsNotCertainWhileItHasAClient(t *testing.T) {
	t.Parallel()
	for _, address := range []string{"tcp 127.0.0.1:8000", "unix @leak"} {
		t.Run(address, func(t *testing.T) {
			t.Parallel()
			inSceneWithNetwork(t, func(s scene) {
				servers := []*stage.Server{s.serveAsInstalled(""), stage.Serve(s, "--census.source=procfs")}
				leak := s.abandon(servers[0], `exec perl -MIO::Socket -e '
					@l = (IO::Socket::INET->new(Listen => 1, LocalAddr => "127.0.0.1:8000"), IO::Socket::UNIX->new(Listen => 1, Local => "\0leak"));
					system "echo >ready"; $c = $l["`+address+`" =~ /unix/]->accept; print $c "!"; <$c>; close $c; system "echo >closed"; sleep'`)
				network, name, _ := strings.Cut(address, " ")
				client, err := net.Dial(network, name)
				stage.Must(s, err)
				_, err = client.Read(make([]byte, 1))
				stage.Must(s, err)
				for _, server := range servers {
					expectText(s, fmt.Sprint(stopAbandoned(s, server).Notes), "it has a client")
				}
				stage.Must(s, client.Close())
				s.await("closed", "\n")
				expectEnded(s, stopAbandoned(s, servers[1]).Processes)
				cli(s, "probe", pidFlag(leak)).exits(s, 1)
			})
		})
	}
}

func TestATreeIsNotCertainWhileItWritesAFile(t *testing.T) {
	t.Parallel()
	inScene(t, func(s scene) {
		server := s.serveAsInstalled("")
		stage.Must(s, unix.Mkfifo(s.dir+"/finish", 0o600))
		leak := s.abandon(server, `exec >log 3>result; echo started; echo half >&3; echo >ready; : <finish; exec 3>&-; echo >closed; exec sleep 900`)
		expectText(s, fmt.Sprint(stopAbandoned(s, server).Notes), "it is in the middle of writing a file")
		expectAlive(s, leak)

		s.write("finish", "")
		s.await("closed", "\n")
		expectOutcomes(s, stopAbandoned(s, server).Processes, each("ended", leak))
	})
}

func TestAServerIsNotCertainAfterItsParentsError(t *testing.T) {
	t.Parallel()
	inSceneWithNetwork(t, func(s scene) {
		server := s.serveAsInstalled("")
		s.spawn(`exec perl -MIO::Socket -MPOSIX -e '
			for $name ("server", "leak") {
				next if open $pipes{$name}, "-|";
				close $pipes{server};
				$listener = IO::Socket::UNIX->new(Listen => 1, Local => "\0server") if $name eq "server";
				system "echo $$ >$name.pid"; sleep;
			}
			system "echo >ready"; select undef, undef, undef, 0.05 until -e "fail"; _exit(1)'`)
		listener, leak := s.pid("server.pid"), s.pid("leak.pid")
		server.Scrape(s)
		s.write("fail", "")
		stage.Until(s, "both are abandoned", func() bool {
			return strings.Contains(server.Get(s, "/metrics"), `proctree_orphan_trees{kind="abandoned"} 2`)
		})
		doc := stopAbandoned(s, server)
		expectOutcomes(s, doc.Processes, each("ended", leak))
		expectText(s, fmt.Sprint(doc.Notes), "it listens for clients")
		expectAlive(s, listener)
	})
}

func TestAKnownWorkerThatWasStartedAsAServiceIsNotCertain(t *testing.T) {
	t.Parallel()
	inSceneWithNetwork(t, func(s scene) {
		server := s.serveAsInstalled("")
		s.write("driver", `exec perl -MIO::Socket -e '$0 = "chromedriver"; $l = IO::Socket::INET->new(Listen => 1, LocalAddr => "127.0.0.1");
			system "echo $$ >$ARGV[0].pid; echo >ready"; sleep' $1 >/dev/null`)
		s.sh("sh driver service >/dev/null 2>&1 &").exits(s, 0)
		service := s.pid("service.pid")
		stage.Must(s, os.Remove(s.dir+"/ready"))
		leak := s.abandon(server, ". ./driver")
		doc := stopAbandoned(s, server)
		expectOutcomes(s, doc.Processes, each("ended", leak))
		expectText(s, fmt.Sprint(doc.Notes), "it listens for clients")
		expectAlive(s, service)
	})
}

func TestAServerThatWasSetApartIsNoLeakWhileItHasAClient(t *testing.T) {
	t.Parallel()
	inSceneWithNetwork(t, func(s scene) {
		server := s.serveAsInstalled("")
		s.write("server", `exec setsid perl -MIO::Socket -e '$0 = "server"; $l = IO::Socket::INET->new(Listen => 1, LocalAddr => "127.0.0.1:8000");
			system "echo >ready"; $c = $l->accept; print $c "!"; <$c>; close $c; sleep' >/dev/null`)
		agent := s.spawn(`exec perl -e 'system "sh", "server"'`)
		client, err := net.Dial("tcp", "127.0.0.1:8000")
		stage.Must(s, err)
		_, err = client.Read(make([]byte, 1))
		stage.Must(s, err)
		s.signal(agent, unix.SIGTERM)
		stage.Reap(s, agent)
		stage.Until(s, "it is detached", func() bool { return strings.Contains(server.Get(s, "/api/v1/orphans"), "a server that has a client") })
		stage.Must(s, client.Close())
		stage.Until(s, "it is abandoned", func() bool { return strings.Contains(server.Get(s, "/api/v1/orphans"), `"abandoned"`) })
	})
}

func TestMinAgeCountsFromTheAbandonment(t *testing.T) {
	t.Parallel()
	inScene(t, func(s scene) {
		state := "--state.file=" + s.dir + "/state.json"
		server := stage.ServeAs(s, stage.AsInstalled, state)
		began := time.Now()
		leak := s.abandon(server, "sleep 4; echo >ready; exec sleep 900")
		since := func() time.Time {
			return decodeDoc[censusDoc](s, server.Get(s, "/api/v1/orphans")).Orphans[0].Since
		}
		first := since()
		if first.Before(began.Add(4*time.Second)) || first.After(time.Now()) {
			s.Fatalf("it is abandoned since %s, and was started at %s", first, began)
		}
		// It is older than this, but has not been abandoned for so long.
		expectOutcomes(s, stopAbandoned(s, server, "--min-age="+(time.Since(began)-100*time.Millisecond).String()).Processes, nil)

		server.Kill()
		server = stage.ServeAs(s, stage.AsInstalled, state)
		if again := since(); again.Sub(first).Abs() > 50*time.Millisecond {
			s.Errorf("after a restart it is abandoned since %s, not %s", again, first)
		}
		expectOutcomes(s, stopAbandoned(s, server, "--min-age="+time.Since(first.Add(100*time.Millisecond)).String()).Processes, each("ended", leak))
	})
}

func TestStopBelievesNoOtherLocalUser(t *testing.T) {
	t.Parallel()
	// The second hangs up at once, after which the kernel no longer tells whose socket it was.
	for name, afterAnswer := range map[string]string{"patient": "", "hasty": "close $c"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			inSceneWithNetwork(t, func(s scene) {
				server := s.serveAsInstalled("")
				victim := s.abandon(server, "echo >ready; exec sleep 900")
				answer := server.Get(s, "/api/v1/processes?orphans=true")
				s.write("answer", fmt.Sprintf("HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s", len(answer), answer))
				server.Kill()
				s.asNobody().spawn(`exec perl -MIO::Socket -e '$SIG{PIPE} = "IGNORE"; $l = IO::Socket::INET->new(Listen => 9, LocalAddr => "127.0.0.1:10137"); $answer = qx(cat answer);
					system "echo >ready"; while ($c = $l->accept) { push @open, $c; <$c> if -e "polite"; print $c $answer; ` + afterAnswer + ` }'`)
				stop := []string{"stop", "--abandoned", "--likely", "--census.timeout=500ms", "--url=http://localhost:10137"}
				if result := cli(s, stop...); name == "patient" {
					result.refuses(s, 2, "--exporter-user="+strconv.Itoa(stage.Nobody))
				} else if result.code == 0 {
					s.Errorf("got %+v", result)
				}
				expectAlive(s, victim)

				s.write("polite", "")
				expectText(s, cli(s, append(stop, "--exporter-user="+strconv.Itoa(stage.Nobody))...).exits(s, 0), "1 of 1 process proven gone")
			})
		})
	}
}

func TestStopBelievesAnyUserWhoWasGivenBPF(t *testing.T) {
	t.Parallel()
	inScene(t, func(s scene) {
		cmd := s.asNobody().exporter("--web.listen-address=127.0.0.1:0")
		cmd.SysProcAttr.AmbientCaps = stage.AsInstalled
		server := stage.StartServer(s, cmd)
		server.AwaitLog(s, "Started")
		leak := s.abandon(server, "echo >ready; exec sleep 900")
		expectOutcomes(s, stopAbandoned(s, server).Processes, each("ended", leak))
	})
}

func TestNohupIsRememberedOverARestart(t *testing.T) {
	t.Parallel()
	inScene(t, func(s scene) {
		state := "--state.file=" + s.dir + "/state.json"
		server := stage.ServeAs(s, stage.AsInstalled, state)
		parent := s.spawn(`nohup perl -e '$SIG{HUP} = "DEFAULT"; system "echo >ready"; sleep' & wait`)
		server.Scrape(s)
		server.Kill()
		server = stage.ServeAs(s, stage.AsInstalled, state)
		s.signal(parent, unix.SIGKILL)
		server.Await(s, orphanTotals(0, 1, 0))
	})
}

func TestATreeOfPID1AbandonsNothing(t *testing.T) {
	t.Parallel()
	inScene(t, func(s scene) {
		server := s.serveAsInstalled("trees: [{name: t, pidfile: " + stage.PublicFile(s, "pid", "1\n") + "}]")
		server.Scrape(s)
		s.sh("sleep 900 &").exits(s, 0)
		server.Await(s, orphanTotals(0, 1, 0)).Expect(s, treeIs("t", "alive", -1))
	})
}
