package stage

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

const namespaceVariable = "PROCTREE_STAGE_NAMESPACE"

// Nobody is the user and group that tests drop to.
const Nobody = 65534

// InNamespace runs body as pid 1 of a private pid namespace with its own mounts, by running this one
// test again in there. Counts are exact, orphans come to the test, which reaps none unasked, and
// whatever is left dies with it. What comes before the call runs twice, outside and inside.
func InNamespace(t *testing.T, body func(t *testing.T)) {
	t.Helper()
	inNamespaces(t, 0, body)
}

// OtherAddress is the address that the network of InNetwork has besides loopback.
const OtherAddress = "192.0.2.1"

// InNetwork is InNamespace with a private network too, which leads nowhere.
func InNetwork(t *testing.T, body func(t *testing.T)) {
	t.Helper()
	ip := Tool(t, "ip", "/usr/sbin/ip")
	inNamespaces(t, unix.CLONE_NEWNET, func(t *testing.T) {
		Must(t, exec.Command(ip, "link", "set", "lo", "up").Run())
		Must(t, exec.Command(ip, "address", "add", OtherAddress+"/32", "dev", "lo").Run())
		body(t)
	})
}

func inNamespaces(t *testing.T, more uintptr, body func(t *testing.T)) {
	t.Helper()
	if os.Getenv(namespaceVariable) == t.Name() {
		if err := MountProc(); err != nil {
			Skip(t, "needs to mount a procfs in a namespace: "+err.Error())
		}
		// The tests of stop look for marks, so remove the mark of leaktest.
		Must(t, unix.Setrlimit(unix.RLIMIT_LOCKS, &unix.Rlimit{Cur: unix.RLIM_INFINITY, Max: unix.RLIM_INFINITY}))
		body(t)
		return
	}

	levels := strings.Split(t.Name(), "/")
	for i, level := range levels {
		levels[i] = "^" + regexp.QuoteMeta(level) + "$"
	}
	self, err := os.Executable()
	Must(t, err)
	cmd := exec.Command(self, "-test.run="+strings.Join(levels, "/"), "-test.v", "-test.timeout=10m")
	cmd.Env = append(os.Environ(), namespaceVariable+"="+t.Name())
	cmd.SysProcAttr = NewNamespace()
	cmd.SysProcAttr.Cloneflags |= more
	out, err := cmd.CombinedOutput()
	report := bytes.ReplaceAll(out, []byte("=== "), []byte("... ")) // or it would be read as our own

	var failed *exec.ExitError
	switch {
	case errors.As(err, &failed):
		t.Fatalf("in the namespace: %v\n%s", err, report)
	case err != nil:
		Skip(t, "needs a pid namespace: "+err.Error())
	case bytes.Contains(out, []byte("--- SKIP: "+t.Name()+" ")):
		t.Skip(string(report)) // the test in the namespace has found that it may
	case !bytes.Contains(out, []byte("--- PASS: "+t.Name()+" ")):
		t.Fatalf("the test did not run in the namespace:\n%s", report)
	}
}

// NewNamespace makes a command pid 1, and a session leader, in new pid and mount namespaces. A user
// who is not root becomes root of a new user namespace.
func NewNamespace() *syscall.SysProcAttr {
	attr := &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWPID | unix.CLONE_NEWNS, Setsid: true, Pdeathsig: unix.SIGKILL}
	if os.Geteuid() != 0 {
		attr.Cloneflags |= unix.CLONE_NEWUSER
		attr.UidMappings = []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}}
		attr.GidMappings = []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}}
	}
	return attr
}

// MountProc gives a process that was started with NewNamespace its own /proc.
func MountProc() error {
	if os.Getpid() != 1 {
		return errors.New("not pid 1 of a namespace")
	}
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return err
	}
	return unix.Mount("proc", "/proc", "proc", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, "")
}

// AsNobody runs body with the whole test process as an unprivileged user. Use it inside InNamespace.
func AsNobody(t testing.TB, body func()) {
	t.Helper()
	NeedRoot(t)
	Must(t, errors.Join(syscall.Setgroups(nil), syscall.Setresgid(Nobody, Nobody, 0), syscall.Setresuid(Nobody, Nobody, 0)))
	defer func() { Must(t, errors.Join(syscall.Setresuid(0, 0, 0), syscall.Setresgid(0, 0, 0))) }()
	body()
}
