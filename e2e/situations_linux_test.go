package e2e

import (
	"cmp"
	"errors"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/proctreeexporter/proctree_exporter/internal/dev/stage"
)

// Situations that tell a leak from a daemon, on real processes. scripts/survey-orphans has the same ones
// with the real programs.

// situation is a shell script that leaves one or more processes named job.
type situation struct {
	// login runs the script in an interactive shell on a terminal, which is hung up once the script has
	// made the file "done". Otherwise it runs under sh, with its output on a pipe that stays open.
	login  bool
	script string
	// want is the kind as installed. pidfds and censuses are the kinds with pidfds in place of BPF, and with
	// no events at all, where they differ. Those two exporters are allowed to read the streams.
	want, pidfds, censuses string
	// certain says that "stop --abandoned" ends the job, as installed. Otherwise no exporter may be certain.
	certain bool
	config  string
}

// In a script, "seen" waits until the exporters have seen what runs, for longer than a daemon needs to start.
// "launch" is a launcher that is no shell. It takes Perl to run in its child, and then in itself.
const situationPrelude = `
seen() { sleep 2.2; : >scrape; while [ -e scrape ]; do sleep 0.05; done; }
launch() { exec perl -MPOSIX -e 'sub job { exec "job", 900 } if (!fork) { eval $ARGV[0]; exit } eval $ARGV[1]' "$1" "${2:-sleep}"; }
listen='exec "perl", "-e", q{$0 = "job"; socket S, 2, 1, 0; bind S, pack "Sx2C4x8", 2, 127, 0, 0, 1; listen S, 1; accept C, S}'
graceful='$SIG{TERM} = sub { exit 0 }; sleep'
`

const watchesBash = "trees: [{name: t, root: {comm: [bash]}}]"

var situations = map[string]situation{
	"a disowned job, then logout":  {login: true, script: `job 900 >log & disown; seen; :>done; exit`, want: "detached"},
	"a disowned job, then hang-up": {login: true, script: `job 900 >log 2>&1 & disown; seen; :>done`, want: "detached"},
	"nohup of a program that resets SIGHUP, from a nested shell": {login: true, want: "detached",
		script: "bash --norc -i\n" + situationPrelude + `nohup perl -e '$SIG{HUP} = "DEFAULT"; exec "job", 900' & seen; exit` + "\n:>done"},
	"nohup into tee": {login: true, script: `nohup job 900 2>&1 | job 900 >/dev/null & seen; :>done; exit`, want: "detached"},
	"a foreground program that outlives its terminal": {login: true, want: "abandoned", pidfds: "detached", censuses: "detached",
		script: `(seen; :>done) & perl -e '$0 = "job"; $SIG{HUP} = sub {}; sleep while 1'`},
	"a job rescued by Ctrl-Z, bg and disown": {login: true, want: "detached",
		script: `(seen; kill -TSTP $(cat pid)) & sh -c 'echo $$ >pid; exec job 900'` + "\nbg; disown; :>done"},
	"such a job with a handler for SIGHUP": {login: true, want: "detached",
		script: `(seen; kill -TSTP $(cat pid)) & perl -e '$0 = "job"; $SIG{HUP} = sub {}; system "echo $$ >pid"; sleep while 1'` + "\nbg; disown; :>done"},
	"a disowned job in a watched tree": {login: true, config: watchesBash, script: `job 900 >log 2>&1 & disown; seen; :>done; exit`, want: "detached"},

	"nohup, then Ctrl-C to the script": {want: "detached",
		script: `setsid perl -e '$SIG{INT} = "DEFAULT"; exec "sh", "-c", "nohup job 900 >log & tail -f /dev/null"' & seen; kill -INT -$!; wait`},
	"nohup, then a step of the script fails": {script: `sh -ec "$prelude nohup job 900 >log & seen; false"`, want: "detached"},
	"nohup from a program that exits later": {want: "detached",
		script: `(launch 'exec "nohup", "job", 900' 'sleep 1 until -e "leave"') >log 2>&1 & seen; :>leave; wait`},
	"nohup of a program that sets its own handlers, and a killed script": {want: "detached", pidfds: "unverifiable", censuses: "unverifiable",
		script: `(nohup perl -e '$0 = "job"; $SIG{HUP} = "DEFAULT"; $SIG{TERM} = sub { exit }; sleep' >log 2>&1 & wait) & seen; kill -9 $!; wait`},
	"setsid nohup in a watched tree": {config: watchesBash, want: "detached",
		script: `bash -c "$prelude"'(setsid nohup job 900 >log 2>&1 & seen); :>done; sleep 900; :' & wait`},
	"a failed parent, and output that nothing reads": {script: `(launch job 'exit 1') | true`, want: "abandoned", certain: true},
	"a server whose parent fails on SIGTERM, and output that nothing reads": {want: "abandoned", certain: true,
		script: `(launch "$listen" 'open P, ">pid"; print P $$; close P; $SIG{TERM} = sub { exit 143 }; sleep') | true & seen; kill $(cat pid); wait`},
	"a failed parent, and output to a log": {script: `(launch job 'select undef, undef, undef, 0.3; exit 1') 2>&1 >log | true`, want: "abandoned", pidfds: "detached", censuses: "detached"},
	"a leak that has a job under nohup": {want: "abandoned",
		script: `(launch 'fork or exec "nohup", "sleep", 900; job') >log 2>&1 & seen; kill -9 $!; wait`},
	"a leak whose input is still open": {script: `sleep 900 | (launch job) >log 2>&1 & seen; kill -9 $!; sleep 0.3`, want: "abandoned"},
	"workers that share their parent's pipes": {want: "abandoned", certain: true,
		script: `perl -e '$^F = 99; for (1 .. 3) { pipe $r[$_], $w[$_]; fork or close $w[$_], exec "job", 900 } sleep' >log 2>&1 & seen; kill -9 $!; wait`},
	"a configured worker in its own session": {want: "abandoned", certain: true, config: "orphans: {workers: [{comm: [job]}]}",
		script: `(launch 'setsid; job' "$graceful") & seen; kill $!; wait`},

	"a start script that waits": {want: "detached", pidfds: "unverifiable", censuses: "unverifiable",
		script: `printf '#!/bin/sh\n%s\njob 900 >log 2>&1 & seen' "$prelude" >start; chmod +x start; ./start`},
	"nohup in a CI step whose pipe is read": {script: `sh -c "$prelude nohup job 900 & seen"`, want: "detached"},
	"a daemon whose client stays a while":   {script: `(launch 'setsid; job' "$graceful") & seen; kill $!; wait`, want: "detached"},
	"a daemon whose client's build fails": {want: "detached",
		script: `(launch 'setsid; $0 = "job"; sleep' '$SIG{TERM} = sub { exit 1 }; sleep') & seen; kill $!; wait`},
	"a daemon that keeps an open stream": {script: `(launch 'setsid; fork and exit; job' wait)`, want: "detached"},
	"a server whose launcher is done": {want: "detached", pidfds: "unverifiable", censuses: "unverifiable",
		script: `(launch "$listen" 'sleep 1 until -e "leave"') >log 2>&1 & seen; :>leave; wait`},
	"a server whose launcher is stopped": {script: `(launch "$listen" "$graceful") >log 2>&1 & seen; kill $!; wait`, want: "abandoned", pidfds: "unverifiable", censuses: "unverifiable"},
	"a worker that only inherited a port": {want: "abandoned", pidfds: "unverifiable", censuses: "unverifiable",
		script: `(launch '$^F = 9; socket S, 2, 1, 0; bind S, pack "Sx2C4x8", 2, 127, 0, 0, 1; listen S, 1; job' 'sleep 1 until -e "leave"') >log 2>&1 & seen; :>leave; wait`},
	"a windowed program whose launcher is stopped": {want: "detached", script: `mkdir x; perl -MIO::Socket -e '$l = IO::Socket::UNIX->new(Listen => 1, Local => "x/wayland-0"); $c = $l->accept; sleep' &
		(launch 'use IO::Socket; $^F = 9; sleep 1 until $c = IO::Socket::UNIX->new("x/wayland-0"); job' "$graceful") >log 2>&1 & seen; kill $!; wait $!`},
	"a live upgrade": {want: "detached",
		script: `(launch '$0 = "job"; fork; sleep' '$0 = "job"; '"$graceful") & seen; kill $!; wait`},

	"workers of a server under nohup that is killed": {want: "abandoned", certain: true,
		script: `trap '' HUP; (launch job) >log 2>&1 & seen; kill -9 $!; wait`},
	"a time-out kills only the shell": {want: "abandoned", certain: true, pidfds: "detached", censuses: "detached",
		script: `setsid timeout --foreground -s KILL 1 sh -c 'job 900; :' >log 2>&1`},
	"a browser whose launcher is killed": {want: "abandoned", censuses: "detached",
		script: `(launch 'setsid; job') >log 2>&1 & seen; kill $!; wait`},
	"a server on pipes whose client exits": {script: `(launch job 'select undef, undef, undef, 0.3') | true`, want: "abandoned"},
	"a worker that a graceful stop leaves": {script: `(launch job "$graceful") >log 2>&1 & seen; kill $!; wait`, want: "abandoned"},
	"a leak in a container with an init": {want: "abandoned", certain: true,
		script: `setsid unshare --pid --fork sh -c "$prelude (launch job) & seen; kill -9 \$!; wait; :>done; sleep 900" & wait`},
	"a leak in a container with none": {want: "abandoned", certain: true,
		script: `setsid unshare --pid --fork sh -c "$prelude (launch job) & (seen; kill -9 \$!; sleep 0.3; :>done) & exec sleep 900" & wait`},
}

func TestSituations(t *testing.T) {
	for name, s := range situations {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			stage.Tool(t, "perl")
			isolated(t, s.play)
		})
	}
}

func (s situation) play(t *testing.T) {
	config := "--config.file=" + stage.PublicFile(t, "config.yml", s.config)
	installed := stage.ServeAs(t, stage.AsInstalled, config)
	want := map[*stage.Server]string{installed: s.want, serveProcfs(t, config): cmp.Or(s.censuses, s.want)}
	if stage.TellsExitStatus() {
		want[stage.ServeAs(t, []uintptr{unix.CAP_SYS_PTRACE, unix.CAP_DAC_OVERRIDE}, config)] = cmp.Or(s.pidfds, s.want)
	}
	dir := t.TempDir()
	stage.Must(t, os.Symlink(stage.Tool(t, "sleep"), dir+"/job"))
	finish := s.start(t, dir)
	stage.Until(t, "the script is done", func() bool {
		if _, err := os.Stat(dir + "/scrape"); err == nil {
			for server := range want {
				server.Scrape(t).Expect(t, orphanTotals(0, 0, 0))
			}
			stage.Must(t, os.Remove(dir+"/scrape"))
		}
		_, err := os.Stat(dir + "/done")
		return err == nil
	})
	finish()

	for server, kind := range want {
		for _, o := range decodeDoc[censusDoc](t, server.Get(t, "/api/v1/orphans")).Orphans {
			if o.Root.Name == "job" && o.Kind != kind {
				t.Errorf("%s: job is %s, want %s: %s", server.Cmd, o.Kind, kind, o.Why)
			}
			if o.Root.Name == "job" && o.Certain != s.certain && (o.Certain || server == installed) {
				t.Errorf("%s: certain is %t: %s; %s", server.Cmd, o.Certain, o.Why, o.Doubt)
			}
		}
		if got := server.Scrape(t)[orphanGroup(kind, "job")]; got == 0 {
			t.Errorf("%s: no job is %s:\n%s", server.Cmd, kind, censusText(t, "--url="+server.URL))
		}
	}
	if ended := stopAbandoned(t, installed).Processes; (len(ended) > 0) != s.certain {
		t.Errorf("stop --abandoned has ended %+v", ended)
	}
}

// start runs the script. finish ends its login, if it has one.
func (s situation) start(t *testing.T, dir string) (finish func()) {
	cmd := exec.Command("sh", "-c", situationPrelude+s.script+"\n:>done; exec sleep 900")
	_, output := stage.Channel(t, "pipe")
	cmd.SysProcAttr, finish = &syscall.SysProcAttr{Setsid: true}, func() {}
	if s.login {
		var keyboard *os.File
		keyboard, output = stage.Channel(t, "terminal")
		cmd = exec.Command(stage.Tool(t, "bash"), "--norc", "--noediting", "-i")
		cmd.Stdin, cmd.SysProcAttr = output, &syscall.SysProcAttr{Setsid: true, Setctty: true}
		_, err := keyboard.WriteString(situationPrelude + s.script + "\n")
		stage.Must(t, err)
		finish = func() {
			if strings.HasSuffix(s.script, "exit") { // a logout
				_ = cmd.Wait()
			}
			stage.Must(t, keyboard.Close())
			_ = cmd.Wait() // it ends by SIGHUP, or has ended
		}
	}
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, output, output
	cmd.Env = []string{"PATH=" + dir + ":" + os.Getenv("PATH"), "prelude=" + situationPrelude, "HISTFILE=/dev/null"}
	stage.Must(t, errors.Join(cmd.Start(), output.Close()))
	return finish
}

func TestAPileOfKeyAgents(t *testing.T) {
	isolated(t, func(t *testing.T) {
		server := stage.Serve(t)
		start := func(n int) {
			stage.Start(t, stage.Role{Setsid: true, Children: slices.Repeat([]stage.Role{{Name: "ssh-agent"}}, n)}).End()
		}
		start(19)
		server.Scrape(t).Expect(t, orphanTotals(0, 0, 0))
		start(6)
		server.Scrape(t).Expect(t, orphanTotals(0, 25, 0))
	})
}

func TestWatchedTreesOfProgramsThatForkAndUpgrade(t *testing.T) {
	const server = `
		$0 = "server";
		$SIG{USR1} = sub { if (!fork) { POSIX::setsid(); fork and exit; sleep while 1 } wait };
		$SIG{USR2} = sub { fork or exec "perl", "-MPOSIX", "-e", $ENV{SERVER}, "worker" };
		$SIG{TERM} = sub { exit 0 };
		fork if @ARGV;
		sleep while 1`
	for name, c := range map[string]struct {
		prepare, end unix.Signal
		members      float64
		verdict      string
		starts       float64
	}{
		"a helper that was forked twice": {unix.SIGUSR1, unix.SIGKILL, 2, "orphaned", 1},
		"a live upgrade":                 {unix.SIGUSR2, unix.SIGTERM, 3, "alive", 2},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			stage.Tool(t, "perl")
			isolated(t, func(t *testing.T) {
				flag := "--config.file=" + stage.PublicFile(t, "config.yml", "trees: [{name: t, root: {cmdline: ['^server|^perl']}}]")
				exporters := []*stage.Server{stage.ServeAs(t, stage.AsInstalled, flag), serveProcfs(t, flag)}
				stage.Must(t, os.Setenv("SERVER", server))
				root := stage.Spawn(t, "perl", "-MPOSIX", "-e", server)
				time.Sleep(3 * time.Second)
				stage.Must(t, unix.Kill(root, c.prepare))
				for _, exporter := range exporters {
					exporter.Await(t, treeIs("t", "alive", c.members)).Expect(t, stage.Samples{`tree_roots{tree="t"}`: 1})
				}
				stage.Must(t, unix.Kill(root, c.end))
				_, err := unix.Wait4(root, nil, 0, nil)
				stage.Must(t, err)
				want := treeIs("t", c.verdict, c.members-1)
				want[`tree_starts_total{tree="t"}`], want[`tree_early_exits_total{result="ok",tree="t"}`] = c.starts, 0
				for _, exporter := range exporters {
					exporter.Await(t, want)
				}
			})
		})
	}
}

func TestAPidfdGivesAnEarlyExitItsResult(t *testing.T) {
	isolated(t, func(t *testing.T) {
		stage.NeedLinux(t, 6, 15)
		server := stage.ServeAs(t, nil, "--config.file="+stage.PublicFile(t, "config.yml", "trees: [{name: t, confirm: 1h, root: {comm: [server]}}]"))
		root := stage.Start(t, stage.Role{Name: "server"})
		server.Scrape(t).Expect(t, stage.Samples{"events_enabled": 0, `events_source_info{source="pidfd"}`: 1})
		root.End()
		server.Scrape(t).Expect(t, stage.Samples{`tree_early_exits_total{result="signaled",tree="t"}`: 1})
	})
}
