package contain

import (
	"errors"
	"fmt"
	"os"
	"os/exec"

	"golang.org/x/sys/unix"

	"github.com/proctreeexporter/proctree_exporter/internal/host/guardian"
)

const exact = true

// executable prefers the link in procfs, which still works after the program's file was replaced or deleted.
func executable() (string, error) {
	const link = "/proc/self/exe"
	if _, err := os.Lstat(link); err == nil {
		return link, nil
	}
	return exec.LookPath(os.Args[0])
}

func socketPair() ([2]int, error) {
	return unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
}

// prepare refuses the attributes that tie a command to its direct parent.
func prepare(l *guardian.Launch, w *will) error {
	if l.Sys.Ptrace || l.Sys.PidFD != nil || l.Sys.UseCgroupFD {
		return errors.New("a contained command cannot have Ptrace, PidFD or UseCgroupFD in its SysProcAttr")
	}
	// The kernel would send Pdeathsig when the guardian ends, but the caller's own death is what was meant.
	w.EndWithCaller = w.EndWithCaller || l.Sys.Pdeathsig != 0
	return nil
}

func (t *Tree) enclose(_ will, born guardian.Birth) {
	t.enclosure = &subreaper{procFS: t.ProcFS, pid: born.Guardian}
	if born.Uncontained != 0 {
		t.Uncontained = fmt.Errorf("the guardian cannot become a subreaper: %w", born.Uncontained)
	}
}
