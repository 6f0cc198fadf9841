//go:build unix

package guardian

import (
	"errors"
	"io"
	"strconv"
	"syscall"
)

// Variable is the environment variable that makes a program a guardian. Its value is the guardian's descriptor of
// the socket, or is empty for a process that is to exit at once.
const Variable = "PROCTREE_GUARDIAN"

func init() {
	value, set := syscall.Getenv(Variable)
	if !set {
		return
	}
	fd, err := strconv.Atoi(value)
	// Anyone can start a program as a guardian, so a guardian must not lend the privileges of its program's file.
	if err != nil || syscall.Getuid() != syscall.Geteuid() || syscall.Getgid() != syscall.Getegid() || dropFilePrivileges() != nil {
		syscall.Exit(1)
	}
	Heir = guard(socket(fd))
}

// Estate is a tree that must be ended when its caller has died.
type Estate struct {
	Will string
	Birth
	// Exited is closed when the command has ended, and Orphaned when the caller has died.
	Exited, Orphaned chan struct{}
}

// Heir is nil unless this process is a guardian whose Launch had a Will. Such a guardian lets the rest of its program
// start: on Linux when the caller has died, and on macOS at once, because there the members must be followed. The process
// exits by itself if the caller releases the tree, and on Linux when the tree is empty.
var Heir *Estate

// guard starts the command. It returns only if there is a will.
func guard(caller socket) *Estate {
	syscall.CloseOnExec(int(caller))
	var l Launch
	if Receive(caller, &l) != nil {
		syscall.Exit(1)
	}
	directory, _ := syscall.Getwd()
	e := &Estate{Will: l.Will, Birth: l.start(int(caller)), Exited: make(chan struct{}), Orphaned: make(chan struct{})}
	_ = Send(caller, &e.Birth) // if the caller has died, the next read says so
	if e.Failure != 0 {
		syscall.Exit(0)
	}

	oneByte := make([]byte, 1)
	_, _ = caller.Read(oneByte)
	go e.reap(caller)
	awaitCaller := func() {
		if _, err := caller.Read(oneByte); err == nil || e.Will == "" {
			syscall.Exit(0)
		}
		close(e.Orphaned)
	}
	if adoptsOrphans || e.Will == "" {
		awaitCaller()
	} else {
		go awaitCaller()
	}
	_ = syscall.Chdir(directory) // the init functions that run next may read a file there
	return e
}

// start starts the command with the descriptors below socket, and then cuts this process off from the caller's
// session, streams and working directory.
func (l *Launch) start(socket int) (born Birth) {
	if syscall.Getpid() != l.Guardian { // in another pid namespace, the caller would take the command's pid for a stranger's
		return Birth{Failure: syscall.EINVAL}
	}
	outliveSignals(syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGABRT, syscall.SIGTERM, syscall.SIGPIPE)
	born.Guardian, born.Uncontained = becomeReaper(l.ProcFS)

	attr := &syscall.ProcAttr{Dir: l.Dir, Env: l.Env, Sys: &l.Sys}
	if l.Group != 0 {
		defer l.leaveOwnGroup()()
		if !l.Sys.Setsid && !l.Sys.Setpgid && !l.Sys.Foreground {
			l.Sys.Setpgid, l.Sys.Pgid = true, l.Group
		}
	}
	for fd := range socket {
		attr.Files = append(attr.Files, uintptr(fd))
		if !IsInheritable(fd) {
			attr.Files[fd] = ^uintptr(0) // closed
		}
	}
	defer hideMemory(&l.Sys)()
	var err error
	if born.Command, err = syscall.ForkExec(l.Path, l.Args, attr); err != nil {
		born.Failure = syscall.EINVAL
		errors.As(err, &born.Failure)
		return born
	}

	// A parent in another group of the same session would change how the terminal treats the command's group.
	_, _ = syscall.Setsid()
	_ = syscall.Chdir("/")
	LetGo(func(int) bool { return true })
	return born
}

// leaveOwnGroup makes setsid possible, which the leader of a process group may not call. The guardian cannot use the
// caller's group for that, because a SIGKILL to that group in the same moment would leave the tree with no guardian.
// So it joins the group of a process that exists only for this purpose, and that the returned function reaps.
func (l *Launch) leaveOwnGroup() (reap func()) {
	attr := &syscall.ProcAttr{Env: []string{Variable + "="}, Sys: &syscall.SysProcAttr{Setpgid: true}}
	pid, err := syscall.ForkExec(l.Executable, []string{Name}, attr)
	if err != nil {
		return func() {}
	}
	_ = syscall.Kill(pid, syscall.SIGKILL)
	_ = syscall.Setpgid(0, pid)
	return func() { _, _ = syscall.Wait4(pid, nil, 0, nil) }
}

// reap collects every child that ends, including the adopted children, and tells the caller of each change.
func (e *Estate) reap(caller socket) {
	for command := e.Command; ; {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, syscall.WUNTRACED|waitForAll, nil)
		switch {
		case errors.Is(err, syscall.EINTR):
		case err != nil && adoptsOrphans && e.Uncontained == 0:
			_ = Send(caller, &Change{Empty: true})
			syscall.Exit(0)
		case err != nil:
			return
		case pid == command:
			_ = Send(caller, &Change{Status: status})
			if status.Exited() || status.Signaled() {
				command = 0 // the pid may be reused
				close(e.Exited)
			}
		}
	}
}

// socket is a descriptor in blocking mode. The Go runtime makes the kernel restart its calls after a signal.
type socket int

func (s socket) Read(into []byte) (int, error) {
	n, err := syscall.Read(int(s), into)
	if n == 0 && err == nil {
		err = io.EOF
	}
	return max(n, 0), err
}

func (s socket) Write(text []byte) (int, error) { return syscall.Write(int(s), text) }
