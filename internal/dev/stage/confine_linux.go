package stage

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

// WithCapabilities is AsNobody, with these capabilities for the calling goroutine alone.
func WithCapabilities(t testing.TB, capabilities []int, body func()) {
	t.Helper()
	AsNobody(t, func() {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		header := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
		var sets [2]unix.CapUserData
		Must(t, unix.Capget(&header, &sets[0]))
		for _, c := range capabilities {
			sets[c/32].Effective |= 1 << (c % 32)
		}
		Must(t, unix.Capset(&header, &sets[0]))
		body()
	})
}

// PassUnshared requires another test of this binary to pass under unshare(1) with these options.
func PassUnshared(t testing.TB, test string, options ...string) {
	t.Helper()
	NeedRoot(t)
	if slices.Contains(options, "--time") {
		NeedLinux(t, 5, 11) // before that, the start times in procfs take no notice of a time namespace
	}
	self, err := os.Executable()
	Must(t, err)
	args := append([]string{"--fork", "--kill-child"}, options...)
	out, err := exec.Command(Tool(t, "unshare"), append(args, self, "-test.run=^"+test+"$", "-test.v")...).CombinedOutput()
	out = bytes.ReplaceAll(out, []byte("=== "), []byte("... ")) // or it would be read as our own
	switch {
	case bytes.HasPrefix(out, []byte("unshare: ")):
		Skip(t, "needs namespaces: "+string(out))
	case bytes.Contains(out, []byte("--- SKIP: "+test+" ")):
		t.Skip(string(out)) // that test has found that it may
	case err != nil || !bytes.Contains(out, []byte("--- PASS: "+test+" ")):
		t.Fatalf("under unshare %v: %v\n%s", options, err, out)
	}
}

// ServeAs starts the built exporter as a user who owns no other process, with only these capabilities.
func ServeAs(t testing.TB, capabilities []uintptr, flags ...string) *Server {
	t.Helper()
	NeedRoot(t)
	cmd := exec.Command(Exporter(t), append([]string{"--web.listen-address=127.0.0.1:0"}, flags...)...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: ExporterUID, Gid: ExporterUID}, AmbientCaps: capabilities}
	server := StartServer(t, cmd)
	server.AwaitLog(t, "Started")
	return server
}

// ExporterUID is the user of ServeAs.
const ExporterUID = 10137

// AsInstalled are the capabilities that the packaged unit starts with.
var AsInstalled = []uintptr{unix.CAP_BPF, unix.CAP_PERFMON}

// PublicFile is File, for a file that any user may read.
func PublicFile(t testing.TB, name, content string) string {
	t.Helper()
	path := File(t, name, content)
	Must(t, errors.Join(os.Chmod(filepath.Dir(path), 0o755), os.Chmod(filepath.Dir(filepath.Dir(path)), 0o755)))
	return path
}
