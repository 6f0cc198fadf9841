//go:build unix

package stage

import (
	"os/exec"
	"os/signal"
	"syscall"
)

const exeSuffix = ""

// UnderWine reports whether the test runs under Wine.
func UnderWine() bool { return false }

func (r *Role) prepare(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: r.Setsid} }

func (r *Role) become() error {
	if r.IgnoreHangup {
		signal.Ignore(syscall.SIGHUP)
	}
	if err := r.becomeOnLinux(); err != nil || r.UID == 0 {
		return err
	}
	return syscall.Setuid(r.UID)
}
