package stage

import (
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"golang.org/x/sys/windows"
)

const exeSuffix = ".exe"

// prepare gives the actor its subsystem. Unless asked, it gives it no console, so that no conhost.exe joins its tree.
func (s script) prepare(cmd *exec.Cmd) {
	cmd.Path, cmd.Err = withSubsystem(cmd.Path, s.GUI, filepath.Dir(s.Report)) // Start returns cmd.Err
	cmd.Args[0] = cmd.Path
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.DETACHED_PROCESS}
	if s.Console {
		cmd.SysProcAttr.CreationFlags = windows.CREATE_NO_WINDOW
	}
}

func (s *script) become() error {
	if err := s.hold(); err != nil {
		return err
	}
	if s.OnClose != nil {
		last := script{Role{Children: s.OnClose}, s.Report + ".closed"}
		if err := showWindow(last.playAndExit); err != nil {
			return err
		}
	}
	if s.Job == "" {
		return nil
	}
	return joinJob(s.Job)
}

// hold asks only for the right to wait, so its handles cannot be used to learn what they refer to.
func (r *Role) hold() error {
	for _, pid := range r.HoldProcesses {
		if _, err := windows.OpenProcess(windows.SYNCHRONIZE, false, uint32(pid)); err != nil {
			return err
		}
	}
	for _, id := range r.HoldThreads {
		if _, err := windows.OpenThread(windows.SYNCHRONIZE, false, uint32(id)); err != nil {
			return err
		}
	}
	return nil
}

func (s *script) playAndExit() {
	if s.takePlace() != nil {
		os.Exit(99)
	}
	os.Exit(0)
}

func (r *Role) rest() { time.Sleep(lifetime) }
