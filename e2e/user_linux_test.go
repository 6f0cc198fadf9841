package e2e

import (
	"flag"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/proctreeexporter/proctree_exporter/internal/dev/stage"
)

// userPrograms builds the programs of testdata/user as a module of their own, which can use only the public packages.
// It returns their folder. Call it before InNamespace too, so that the build is shared.
func userPrograms(t *testing.T, system string) string {
	t.Helper()
	userBuild.Lock()
	defer userBuild.Unlock()
	dir := filepath.Join(filepath.Dir(stage.Exporter(t)), "user-"+system)
	if userBuild.done[system] || os.Getpid() == 1 {
		return dir
	}
	script := `rm -rf "$1"; cp -r testdata/user "$1"; cp ../go.mod ../go.sum "$1"; root=$(cd .. && pwd); cd "$1"
		go mod edit -module=example.com/user -require="$2@v0.0.0" -replace="$2=$root"
		go build -o bin/ ./harness; go test -c -vet=off -o bin/ ./leaky`
	cmd := exec.Command("sh", "-ec", script, "sh", dir, "github.com/proctreeexporter/proctree_exporter")
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+system)
	stage.Tool(t, "go")
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("building the user's module: %v\n%s", err, out)
	}
	userBuild.done[system] = true
	return dir
}

var userBuild = struct {
	sync.Mutex
	done map[string]bool
}{done: map[string]bool{}}

// expectLeakySuite runs the leaky suite in each way. run takes its arguments.
func expectLeakySuite(t testing.TB, run func(args string) cliResult) {
	t.Helper()
	run("-test.run=EndsSoon|CleansUp").exits(t, 0)

	result := run("-test.run=TestLeaks$")
	expectText(t, result.exits(t, 1), "PASS")
	expectText(t, result.stderr, "left behind", "sleep 802s")
	expectNoText(t, result.stderr, "801s")

	result = run("-test.run=.")
	expectText(t, result.exits(t, 1), "--- FAIL: TestLeaksAndIsChecked", "sleep 803s")
	expectNoText(t, result.stdout, "802s", "804s", "FAIL: TestEndsSoon", "FAIL: TestCleansUp")
	expectText(t, result.stderr, "sleep 802s")
	expectNoText(t, result.stderr, "803s")
}

func TestAUsersLeakySuiteFailsWithoutPrivilege(t *testing.T) {
	t.Parallel()
	bin := userPrograms(t, "linux") + "/bin"
	inScene(t, func(s scene) {
		s = s.asNobody()
		neighbour := s.spawn("echo >ready; exec sleep 900")
		expectLeakySuite(s, func(args string) cliResult { return s.sh(bin + "/leaky.test '" + args + "'") })
		expectText(s, s.sh("prlimit --locks=9 "+bin+"/leaky.test -test.run=EndsSoon").exits(s, 0), "PASS")
		stage.Until(s, "only the neighbour is left", func() bool { return len(s.others()) == 1 })
		s.expectOnly(neighbour)
	})
}

func TestAUsersHarnessContainsACallWithoutPrivilege(t *testing.T) {
	t.Parallel()
	harness := userPrograms(t, "linux") + "/bin/harness"
	inScene(t, func(s scene) {
		s = s.asNobody()
		// The orphan keeps the output open.
		text := s.sh(harness+` sh -c '(setsid env -i sleep 900 &); echo out; echo err >&2; exit 3'`).exits(s, 0)
		expectText(s, text, `output: "out\nerr\n"`, "error: exit status 3", `left: "sleep" (pid`, "ended: true")
		s.expectOnly()

		expectText(s, s.sh(harness+` sh -c 'cat /proc/$PPID/environ'`).exits(s, 0), "Permission denied")
		text = s.sh(harness+` -limit=2s sh -c '(setsid sleep 900 &); sleep 900'`).exits(s, 0)
		expectText(s, text, "error: signal: killed")
		s.expectOnly()
	})
}

var kills = flag.Int("kills", 100, "how often TestNothingSurvivesAKillAtARandomMoment kills a caller")

// restless keeps forking and detaching. Some of its processes ignore SIGTERM, and one keeps changing its pid.
const restless = `perl -e '$SIG{TERM} = "IGNORE"; for (1..200) { exit if fork } sleep 900' &
	for i in $(seq 100); do (setsid env -i sleep 900 &); (trap '' TERM; setsid sh -c 'sleep 900 & exec sleep 900' &); done; wait`

func TestNothingSurvivesAKillAtARandomMoment(t *testing.T) {
	t.Parallel()
	harness := userPrograms(t, "linux") + "/bin/harness"
	inScene(t, func(s scene) {
		s = s.asNobody()
		stage.Tool(s, "perl")
		// One neighbour is contained too, and has an orphan. Each notes any signal that it gets.
		const notes = `perl -e '$SIG{$_} = sub { system "echo touched >>log" } for qw(TERM CONT HUP); system "echo >ready"; sleep 900 while 1'`
		s.spawn("exec " + notes)
		s.write("orphan", "setsid "+notes+" & exec sleep 900")
		s.spawn("exec proctree_exporter run --stop -- sh -c '(sh orphan &); exec sleep 900'")
		var neighbours []int
		stage.Until(s, "the neighbours are in place", func() bool { return len(s.others()) == 6 })
		for _, p := range s.others() {
			neighbours = append(neighbours, p.PID)
		}

		random := rand.New(rand.NewPCG(1, 2))
		callers := [][]string{{stage.Exporter(s), "run", "--stop", "--grace=5ms"}, {harness, "-grace=5ms"}}
		for i := range *kills {
			// Short delays are the most likely, so that many kills hit the start.
			s.killAfter(callers[i%2], time.Duration(random.ExpFloat64()*float64(25*time.Millisecond)), i%4 < 2)
		}
		stage.Until(s, "the last guardian has exited", func() bool { return len(s.others()) <= len(neighbours) })
		s.expectOnly(neighbours...)
		if log := s.read("log"); log != "" {
			s.Errorf("a neighbour got a signal: %s", log)
		}
	})
}

// killAfter starts a caller with a restless tree, kills the caller or its process group, and waits until the tree is gone.
func (s scene) killAfter(caller []string, delay time.Duration, group bool) {
	s.Helper()
	r, w, err := os.Pipe()
	stage.Must(s, err)
	defer r.Close()
	// Every member inherits descriptor 3.
	cmd := s.command(append(caller, "sh", "-c", restless)...)
	cmd.ExtraFiles, cmd.SysProcAttr.Setpgid = []*os.File{w}, true
	stage.Must(s, cmd.Start())
	stage.Must(s, w.Close())
	time.Sleep(delay)
	target := cmd.Process.Pid
	if group {
		target = -target
	}
	s.signal(target, unix.SIGKILL)
	_ = cmd.Wait() // it was killed

	stage.Must(s, r.SetReadDeadline(time.Now().Add(time.Minute)))
	if _, err := io.ReadAll(r); err != nil {
		s.Fatalf("members survived the kill of %s after %v (group: %t):\n%s", filepath.Base(caller[0]), delay, group, censusText(s))
	}
	for pid := 1; pid > 0; { // this test is pid 1
		pid, _ = unix.Wait4(-1, nil, unix.WNOHANG, nil)
	}
}

// A program's file may have capabilities, and anyone can start the program as a guardian.
func TestAGuardianLendsNoCapability(t *testing.T) {
	t.Parallel()
	harness := userPrograms(t, "linux") + "/bin/harness"
	inScene(t, func(s scene) {
		stage.NeedRoot(s)
		s.sh("mkdir -m 700 closed; mkdir closed/inner; cp "+harness+" .").exits(s, 0)
		// struct vfs_cap_data, revision 2, with CAP_DAC_READ_SEARCH permitted and effective.
		stage.Must(s, unix.Setxattr(s.dir+"/harness", "security.capability", append([]byte{1, 0, 0, 2, 1 << unix.CAP_DAC_READ_SEARCH}, make([]byte, 15)...), 0))
		s.sh("cp /bin/true closed/inner/").exits(s, 0)
		result := cliResultOf(s, s.asNobody().command("./harness", "closed/inner/true"))
		if result.code == 0 || !strings.Contains(result.stderr, "permission denied") {
			s.Errorf("the guardian ran a program that its user cannot reach: %+v", result)
		}
	})
}

// No package that can have side effects is initialized before os.
func TestAGuardianBeginsBeforePackageOS(t *testing.T) {
	cmd := exec.Command(stage.Exporter(t))
	cmd.Env = []string{"PROCTREE_GUARDIAN=", "GODEBUG=inittrace=1"}
	trace := cliResultOf(t, cmd).stderr
	expectText(t, trace, "init syscall @")
	expectNoText(t, trace, "init os @")
}

func TestPackageTreeBringsNoLibraryOfTheExporter(t *testing.T) {
	list := exec.Command(stage.Tool(t, "go"), "list", "-deps", "../tree/...")
	imports := cliResultOf(t, list).exits(t, 0)
	expectText(t, imports, "proctree_exporter/snapshot")
	expectNoText(t, imports, "prometheus", "yaml", "kingpin", "go-kit")
}
