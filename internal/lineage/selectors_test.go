package lineage

import (
	"strings"
	"testing"
	"time"

	"github.com/proctreeexporter/proctree_exporter/internal/lineage/watch"
	"github.com/proctreeexporter/proctree_exporter/internal/proc/defaults"
	"github.com/proctreeexporter/proctree_exporter/internal/proc/system"
)

func TestSelectorsOfProgramsThatRenameThemselves(t *testing.T) {
	for _, c := range []struct {
		selector, name, exe string
		args                []string
		want                watch.Verdict
	}{
		{"comm: [node]", "node-MainThread", "/bin/node", []string{"node", "a.js"}, watch.Alive},
		{"comm: [node]", "MainThread", "/bin/node", []string{"/bin/node", "a.js"}, watch.Alive},
		{"comm: [gunicorn]", "gunicorn: maste", "/bin/python3", []string{"gunicorn: master [app]"}, watch.Alive},
		{"comm: [gunicorn]", "python3", "/bin/python3", []string{"/bin/python3", "/bin/gunicorn", "app"}, watch.Alive},
		{"comm: [gunicorn]", "python3", "/bin/python3", []string{"/bin/python3", "/bin/pip", "gunicorn"}, watch.Gone},
		{"comm: [node]", "node_exporter", "/bin/node_exporter", []string{"node_exporter"}, watch.Gone},
		{"comm: [node]", "MainThread", "/bin/python3", []string{"python3"}, watch.Gone},
		{"comm: [python3]", "python3-tool", "/bin/python3", []string{"python3", "/bin/python3-tool"}, watch.Gone},
		{"exe: [redis-server]", "redis-server", "/bin/redis-check-rdb", []string{"/bin/redis-server 127.0.0.1:6379"}, watch.Alive},
		{"exe: [/bin/redis-server]", "redis-server", "/bin/redis-check-rdb", []string{"/bin/redis-server *:6379"}, watch.Alive},
		{"exe: [nginx]", "nginx", "", []string{"nginx: master process /sbin/nginx"}, watch.Alive},
		{"exe: [my]", "app", "/opt/my app/app", []string{"/opt/my app/app", "-v"}, watch.Gone},
	} {
		w, shell := plainLinux(t, "trees: [{name: t, root: {"+c.selector+"}}]")
		p := shell.spawn("x")
		p.Name, p.Executable, p.Args = c.name, c.exe, c.args
		if got := w.census().Trees[0].Verdict; got != c.want {
			t.Errorf("{%s} on %q: %s", c.selector, c.args, got)
		}
	}
}

func TestAnExeThatIsALinkPicksOnlyWhatItStarted(t *testing.T) {
	w, shell := plainLinux(t, "trees: [{name: t, root: {exe: [/bin/redis-server]}}]")
	w.config.Trees[0].Root.Links = map[string]string{"/bin/redis-server": "/bin/redis-check-rdb"}
	shell.spawn("redis-sentinel").Executable = "/bin/redis-check-rdb"
	expectTree(t, w.census(), "gone 0/0/0")
	shell.spawn("redis-server").Executable = "/bin/redis-check-rdb"
	expectTree(t, w.census(), "alive 1/1/0")
}

func TestSelectorsByParentAndCgroup(t *testing.T) {
	w, shell := plainLinux(t, `
trees: [{name: t, root: {comm: [app], parent: [supervisord], cgroup: ['^/system\.slice/a-\d+\.service$']}}]
orphans: {ignore: [{parent: [jenkins]}], workers: [{cgroup: [ci]}]}`)
	supervisor, jenkins := shell.spawn("supervisord"), shell.spawn("jenkins")
	shell.spawn("app").in("/system.slice/a-1.service")
	supervisor.spawn("app").in("/system.slice/b-1.service")
	jenkins.spawn("step").cutOff()
	expectTree(t, w.census(), "gone 0/0/0")

	supervisor.spawn("app").in("/system.slice/a-2.service")
	shell.spawn("daemon").daemonize().in("/ci")
	jenkins.kill()
	v := w.census()
	expectTree(t, v, "alive 1/1/0")
	expectOrphans(t, v, "daemon abandoned session 1")
}

func TestACommandLineIsMatchedWholeHoweverLong(t *testing.T) {
	w, shell := plainLinux(t, "trees: [{name: t, root: {cmdline: ['agent$']}}]")
	padding := strings.Repeat("x", defaults.CommandLineLimit-len("java  agent"))
	shell.spawn("java " + padding + " agent --not")
	expectTree(t, w.census(), "gone 0/0/0")
	shell.spawn("java " + padding + padding + " agent")
	expectTree(t, w.census(), "alive 1/1/0")
}

func TestASelectorMeansTheSameForRootsAndOrphans(t *testing.T) {
	for _, c := range []struct {
		selector, name, command, cgroup string
		want                            bool
	}{
		{"comm: [shipper.py]", "python3", "python3 /opt/shipper.py", "/", true},
		{"comm: [shipper.js]", "MainThread", "node shipper.js", "/", true},
		{"comm: [node, shipper.js]", "node-MainThread", "nodejs shipper.js", "/", true},
		{"comm: [shipper.py]", "python3", "python3 other.py shipper.py", "/", false},
		{"program: [python3 shipper.py]", "python3", "python3 -u /opt/shipper.py now", "/", true},
		{"program: [python3]", "python3", "python3 shipper.py", "/", false},
		{"program: [python3]", "python3", "python3 -m shipper", "/", true},
		{"program: [db]", "db -pSECRET", "db", "/", true},
		{`program: ["a\uFFFD\n"]`, "a\xff\xfe\n", "a", "/", true},
		{"comm: [job], owner: [a.service]", "job", "job", "/a.service", true},
		{"comm: [job], owner: [a.service]", "job", "job", "/lxc.payload.web/a.service", false},
		{"comm: [job], owner: [web]", "job", "job", "/lxc.payload.web/a.service", true},
		{"comm: [job], owner: [pod-" + podUID + "]", "job", "job", "/kubepods/pod" + podUID, true},
		{"comm: [job], owner: [user-7]", "job", "job", "/", true},
		{"comm: [job], owner: [user-7]", "job", "job", "/a.service", false},
	} {
		viewWith := func(config string) *View {
			w, shell := plainLinux(t, config)
			p := shell.spawn("x").daemonize().in(c.cgroup)
			p.Name, p.Args, p.User = c.name, strings.Fields(c.command), "7"
			return w.census()
		}
		isRoot := viewWith("trees: [{name: t, root: {" + c.selector + "}}]").Trees[0].Verdict == watch.Alive
		ignored := len(viewWith("orphans: {ignore: [{"+c.selector+"}]}").Orphans) == 0
		if isRoot != c.want || ignored != c.want {
			t.Errorf("{%s} on %q in %s: root %t, ignored %t", c.selector, c.command, c.cgroup, isRoot, ignored)
		}
	}
}

func TestAWatchedTreeIsAnOwnerToSelect(t *testing.T) {
	w, shell := plainLinux(t, `
trees: [{name: t, root: {comm: [server]}}]
orphans: {ignore: [{program: [helper], owner: [t]}]}`)
	root := shell.spawn("server")
	root.spawn("helper")
	root.spawn("worker")
	w.after(time.Minute)
	root.kill()
	shell.spawn("helper").daemonize().in("/b.service")
	for range 2 {
		expectGroups(t, w.after(time.Hour).OwnerOrphans, "tree t worker abandoned 1", "unit b.service helper detached 1")
		w.restart()
	}
}

func TestAWindowsServiceIsAnOwnerToSelect(t *testing.T) {
	w := newWorld(t, system.Windows, "System", "orphans: {ignore: [{owner: [Agent]}]}")
	w.init.Cgroup = ""
	service := w.init.spawn("agent.exe")
	service.spawn("node.exe")
	w.census()
	service.spawn("cmd.exe")
	w.windowsServices, w.servicesListed = map[int]string{service.PID: "Agent"}, w.now
	w.census()
	service.kill()
	expectGroups(t, w.census().OwnerOrphans)
}
