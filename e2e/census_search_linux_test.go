package e2e

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/proctreeexporter/proctree_exporter/internal/dev/stage"
)

// holder starts a process that has these files open, and closes them in the test.
func (s scene) holder(files ...*os.File) int {
	s.Helper()
	cmd := s.command("sleep", "900")
	cmd.Dir, cmd.ExtraFiles = "/", files
	stage.Must(s, cmd.Start())
	for _, file := range files {
		stage.Must(s, file.Close())
	}
	return cmd.Process.Pid
}

// socketFile turns a new listener or connection into a file.
func (s scene) socketFile(socket any, err error) *os.File {
	s.Helper()
	stage.Must(s, err)
	conn := socket.(interface {
		File() (*os.File, error)
		Close() error
	})
	file, err := conn.File()
	stage.Must(s, errors.Join(err, conn.Close()))
	return file
}

func (s scene) open(name string) *os.File {
	s.Helper()
	file, err := os.OpenFile(s.dir+"/"+name, os.O_RDWR|os.O_CREATE, 0o644)
	stage.Must(s, err)
	return file
}

func TestSearchForAPort(t *testing.T) {
	t.Parallel()
	inSceneWithNetwork(t, func(s scene) {
		expectText(s, censusText(s, "--port=8080"), "No process holds port 8080.")

		listener, err := net.Listen("tcp", "127.0.0.1:8080")
		stage.Must(s, err)
		client := s.holder(s.socketFile(net.Dial("tcp", "127.0.0.1:8080")))
		accepted := s.holder(s.socketFile(listener.Accept()))
		copied, err := listener.(*net.TCPListener).File()
		stage.Must(s, err)
		first, second := s.holder(copied), s.holder(s.socketFile(listener, nil))
		mixed := s.holder(s.socketFile(net.Listen("tcp", "[::1]:8080")), s.socketFile(net.ListenPacket("udp", "127.0.0.1:8080")),
			s.socketFile(net.ListenPacket("udp", "[::1]:8080")), s.socketFile(net.Listen("tcp", "127.0.0.1:8081")))

		use := func(kind, protocol, address string) useDoc {
			return useDoc{Kind: kind, Protocol: protocol, Address: address, Count: 1}
		}
		shared := []useDoc{use("listening", "tcp", "127.0.0.1")}
		doc := searchJSON(s, "--port=8080")
		doc.expectUses(s, map[int][]useDoc{
			first: shared, second: shared, accepted: {use("connection", "tcp", "127.0.0.1")},
			mixed: {use("listening", "tcp", "::1"), use("listening", "udp", "127.0.0.1"), use("listening", "udp", "::1")},
		})
		if doc.Verdict != "held" || doc.Unread != 0 || len(doc.Unclaimed) != 0 || doc.Holders[0].Leak != "" || doc.Holders[0].Process.Cmdline != nil {
			s.Errorf("got %+v", doc)
		}
		expectText(s, censusText(s, "--port=8080", "--cmdline"), "4 processes hold port 8080.", fmt.Sprintf("2 × sleep (%d %d)", first, second),
			"tcp [::1]:8080, listening", "command     sleep 900", "user        root")

		for _, pid := range []int{accepted, first, second, mixed, client} {
			s.signal(pid, unix.SIGKILL)
			stage.AwaitState(s, pid, 'Z')
		}
		expectText(s, censusText(s, "--port=8080"), "No process holds port 8080.", "tcp 127.0.0.1:8080, closed, and the kernel will soon free it")
	})
}

func TestSearchSaysWhatItCannotSee(t *testing.T) {
	t.Parallel()
	inSceneWithNetwork(t, func(s scene) {
		nobody := s.asNobody()
		s.holder(s.socketFile(net.Listen("tcp", "127.0.0.1:8080")), s.open("data"))
		stage.AwaitState(s, stage.Zombie(s, 0).PID, 'Z') // it holds nothing, so it is not counted
		search := func(code int, flag string) string {
			return cliResultOf(s, nobody.exporter("census", flag)).exits(s, code)
		}
		const hidden = "tcp 127.0.0.1:8080, listening, made by user root"
		expectText(s, search(0, "--port=8080"), "Port 8080 is in use", hidden, "could not look into 2 processes")
		expectText(s, search(3, "--path=data"), "Could not tell", "could not look into 2 processes")
		s.hidePIDs("2")
		expectText(s, search(0, "--port=8080"), "Port 8080 is in use", hidden, "hidepid")
		expectText(s, search(0, "--port=8081"), "No process holds")
		expectText(s, search(3, "--path=data"), "Could not tell", "hidepid")
	})
}

func TestSearchForAPath(t *testing.T) {
	t.Parallel()
	inScene(t, func(s scene) {
		s.sh(`mkdir -p tree/sub tree/gone tree2 empty; ln -s tree/sub link; ln -s tree/old dangling; cp "$(command -v sleep)" tree/tool
			: >tree/linked; ln tree/linked second-name`).exits(s, 0)
		tree := s.dir + "/tree"
		locked := s.open("tree/lock")
		stage.Must(s, unix.Flock(int(locked.Fd()), unix.LOCK_EX))
		files := s.holder(locked, s.open("tree/old"), s.open("tree/x (deleted)"), s.open("tree/x (deleted)"), s.open("tree/\x1b[31m\n"), s.open("tree2/other"))
		linked := s.holder(s.open("second-name"))
		tool := s.command(tree+"/tool", "900")
		tool.Dir = tree + "/gone"
		stage.Must(s, errors.Join(tool.Start(), os.Remove(tool.Dir), os.Remove(tree+"/old")))

		old := useDoc{Kind: "file", Path: tree + "/old", Count: 1, Deleted: true}
		gone := useDoc{Kind: "directory", Path: tool.Dir, Count: 1, Deleted: true}
		all := map[int][]useDoc{
			files: {
				{Kind: "lock", Path: tree + "/lock", Count: 1}, {Kind: "file", Path: tree + "/\x1b[31m\n", Count: 1},
				old, {Kind: "file", Path: tree + "/x (deleted)", Count: 2},
			},
			tool.Process.Pid: {gone, {Kind: "executable", Path: tree + "/tool", Count: 1}},
		}
		for name, want := range map[string]map[int][]useDoc{
			"tree": all, "link/..": all, "empty": {}, "tree/x": {}, "tree/o": {},
			"tree/old": {files: {old}}, "dangling": {files: {old}}, "link/../gone/": {tool.Process.Pid: {gone}},
			"tree/linked": {linked: {{Kind: "file", Path: s.dir + "/second-name", Count: 1}}},
		} {
			decodeDoc[searchDoc](s, cliResultOf(s, s.exporter("census", "--format=json", "--path="+name)).exits(s, 0)).expectUses(s, want)
		}
		expectText(s, censusText(s, "--path="+tree), `/tree/\x1b[31m\n, open`, "/tree/lock, open and locked", "/tree/gone, working directory, deleted")
		expectText(s, s.sh("mkdir here; cd here; rmdir ../here; proctree_exporter census --path=.; :").stdout, s.dir+"/here, working directory, deleted")
		expectText(s, cli(s, "census", "--path="+tree, "--census.timeout=1ns").exits(s, 3), "Could not tell", "could not be read in time")
		expectText(s, censusText(s, "--path="+tree+"/typo"), "No process in this pid namespace holds "+tree+"/typo (which does not exist).")
	})
}

func TestSearchSeesThroughMounts(t *testing.T) {
	t.Parallel()
	stage.Tool(t, "unshare")
	inScene(t, func(s scene) {
		s.sh(`mkdir -p "a volume/data" "a volume/below" inside`).exits(s, 0)
		volume := s.dir + "/a volume"
		stage.Must(s, unix.Mount("tmpfs", volume+"/below", "tmpfs", 0, ""))
		defer func() { stage.Must(s, unix.Unmount(volume+"/below", unix.MNT_DETACH)) }()
		inOwnMounts := func(script string) int {
			return s.spawn(`exec unshare --mount sh -c '` + script + `; echo >"$0/ready"; exec sleep 900' "$PWD"`)
		}
		container := inOwnMounts(`mount --bind "a volume" inside; cd inside/data`)
		below := inOwnMounts(`cd "a volume/below"`)
		inOwnMounts(`mount -t tmpfs tmpfs "a volume"; cd "a volume"`) // the same name, and another folder
		searchJSON(s, "--path="+volume).expectUses(s, map[int][]useDoc{
			container: {{Kind: "directory", Path: s.dir + "/inside/data", Count: 1}},
			below:     {{Kind: "directory", Path: volume + "/below", Count: 1}},
		})
	})
}

func TestSearchFindsAProcessWhoseMainThreadHasEnded(t *testing.T) {
	t.Parallel()
	inSceneWithNetwork(t, func(s scene) {
		cmd, await := stage.Under(s, stage.Role{Leaderless: true}, "env")
		cmd.Dir, cmd.ExtraFiles = s.dir, []*os.File{s.socketFile(net.Listen("tcp", "127.0.0.1:8080"))}
		stage.Must(s, errors.Join(cmd.Start(), cmd.ExtraFiles[0].Close()))
		pid := await().PID
		stage.AwaitState(s, pid, 'Z')
		searchJSON(s, "--path="+s.dir).expectUses(s, map[int][]useDoc{pid: {{Kind: "directory", Path: s.dir, Count: 1}}})
		searchJSON(s, "--port=8080").expectUses(s, map[int][]useDoc{pid: {{Kind: "listening", Protocol: "tcp", Address: "127.0.0.1", Count: 1}}})
	})
}

func TestSearchOnADeadMount(t *testing.T) {
	t.Parallel()
	inScene(t, func(s scene) {
		dead := deadMount(s.T)
		fd, err := unix.Open(dead, unix.O_PATH|unix.O_CLOEXEC, 0)
		stage.Must(s, err)
		pid := s.holder(os.NewFile(uintptr(fd), dead))
		if doc := searchJSON(s, "--path="+s.dir); doc.Verdict != "free" {
			s.Errorf("beside a dead mount: %+v", doc)
		}
		searchJSON(s, "--path="+dead).expectUses(s, map[int][]useDoc{pid: {{Kind: "file", Path: dead, Count: 1}}})
		expectText(s, cli(s, "census", "--path="+dead+"/file").exits(s, 3), "Could not tell", "its links could not be followed")
	})
}

func TestSearchAsksTheExporterForLeaks(t *testing.T) {
	t.Parallel()
	inSceneWithNetwork(t, func(s scene) {
		healthy := s.holder(s.socketFile(net.ListenPacket("udp", "127.0.0.1:8080")))
		launcher := exec.Command("sh", "-c", `sh -c 'sleep 900 & echo $! >child; wait' & echo $! >root; wait`)
		launcher.Dir, launcher.SysProcAttr = s.dir, &syscall.SysProcAttr{Setsid: true}
		launcher.ExtraFiles = []*os.File{s.socketFile(net.Listen("tcp", "127.0.0.1:8080"))}
		stage.Must(s, errors.Join(launcher.Start(), launcher.ExtraFiles[0].Close()))
		root, child := s.pid("root"), s.pid("child")
		server := stage.Serve(s, "--config.file="+stage.File(s, "config.yml", "orphans: {workers: [{comm: [sh]}]}"))
		server.Scrape(s)
		stage.Must(s, launcher.Process.Kill())
		_ = launcher.Wait() // it was killed

		doc := searchJSON(s, "--port=8080", "--url="+server.URL)
		if len(doc.Holders) != 3 || doc.Holders[0].Process.PID != healthy || doc.Holders[0].Leak != "no" || doc.Holders[0].Orphan != nil {
			s.Fatalf("got %+v", doc)
		}
		for _, h := range doc.Holders[1:] {
			if !slices.Contains([]string{"certain", "likely"}, h.Leak) || h.Orphan.Certain != (h.Leak == "certain") || h.Orphan.FormerParent.PID != launcher.Process.Pid {
				s.Errorf("got %+v in %+v", h, h.Orphan)
			}
		}
		expectText(s, censusText(s, "--port=8080", "--url="+server.URL), fmt.Sprintf("(pid %d, identity %s,", child, identityOf(s.T, child)),
			fmt.Sprintf("its ancestor %d is an orphan, and abandoned", root), fmt.Sprintf("started by  sh (%d) < ", launcher.Process.Pid), "why         its parent")

		answer := server.Get(s, "/api/v1/processes?orphans=true")
		altered := func(from, to string) string {
			other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				_, _ = w.Write([]byte(strings.ReplaceAll(answer, from, to)))
			}))
			s.Cleanup(other.Close)
			return "--url=" + other.URL
		}
		cli(s, "census", "--port=8080", altered(`"boot":"`, `"boot":"x`)).refuses(s, 1, "another boot")
		if h := searchJSON(s, "--port=8080", altered(identityOf(s.T, child), fmt.Sprint(child, ":1"))).Holders[2]; h.Leak != "no" {
			s.Errorf("with a reused pid: %+v", h)
		}
		if h := searchJSON(s, "--port=8080", altered(`"pid_namespace"]`, `"hidepid"]`)).Holders[0]; h.Leak != "unknown" {
			s.Errorf("with an exporter under hidepid: %+v", h)
		}
	})
}

func TestSearchFindsAFileThatIsOnlyMapped(t *testing.T) {
	t.Parallel()
	inScene(t, func(s scene) {
		s.write("map.py", "import ctypes, os, time\nlibrary = ctypes.CDLL('disk/a b.so')\nopen('ready', 'w').write('\\n')\ntime.sleep(900)")
		holder := s.spawn(`mkdir disk; cp "$(grep -om1 '/.*libc\.so.*' /proc/$$/maps)" 'disk/a b.so'; exec ` + stage.Tool(s, "python3") + " map.py")
		expectText(s, s.sh("proctree_exporter census --path disk").exits(s, 0), fmt.Sprint("(pid ", holder, ","), "disk/a b.so, mapped into memory")
	})
}

func TestSearchFindsWhatKeepsAMountBusy(t *testing.T) {
	t.Parallel()
	inScene(t, func(s scene) {
		disk, below := s.dir+"/disk", s.dir+"/disk/mounts/below"
		for _, point := range []string{disk, below} {
			stage.Must(s, errors.Join(os.MkdirAll(point, 0o755), unix.Mount("tmpfs", point, "tmpfs", 0, "")))
		}
		defer func() { stage.Must(s, unix.Unmount(disk, unix.MNT_DETACH)) }()
		hold := func(code string) int {
			s.sh("rm -f ready").exits(s, 0)
			s.write("hold.py", "import os, socket, time\nready, s = open('ready', 'w'), socket.socket(socket.AF_UNIX)\n"+code+"\nprint(file=ready, flush=True)\ntime.sleep(900)")
			return s.spawn("exec " + stage.Tool(s, "python3") + " hold.py")
		}
		absolute, relative := hold("s.bind(os.path.abspath('disk/a'))"), hold("s.bind('disk/b')")
		jailed := hold("os.chroot('disk')")
		hold("s.bind(os.path.abspath('elsewhere'))")

		socket := []useDoc{{Kind: "socket", Path: disk + "/a", Count: 1}}
		searchJSON(s, "--path="+disk+"/a").expectUses(s, map[int][]useDoc{absolute: socket})
		searchJSON(s, "--path="+disk).expectUses(s, map[int][]useDoc{
			absolute: socket, relative: {{Kind: "socket", Path: "disk/b", Count: 1}}, jailed: {{Kind: "root", Path: disk, Count: 1}},
		})
		expectText(s, censusText(s, "--path="+disk+"/mounts"), "is in use", below+", mount point")
		expectText(s, censusText(s, "--path="+below), "No process")
	})
}
