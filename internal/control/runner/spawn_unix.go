//go:build unix

package runner

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/proctreeexporter/proctree_exporter/internal/control/contain"
	"github.com/proctreeexporter/proctree_exporter/internal/host/guardian"
)

// start finds and starts a program as a shell would. The command joins the process group of this process, so that it is in
// the foreground of the terminal whenever this process is. Other descriptors that were inherited stay open in it too.
func (r *run) start() error {
	path, err := lookPath(r.Command[0])
	if err != nil {
		return err
	}
	r.Meanwhile = func() { catch(forwarded) }
	try := func(path string, args []string) (err error) {
		cmd := &exec.Cmd{Path: path, Args: args, Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr}
		r.tree, err = contain.Start(cmd, r.Options.Options)
		r.reap = cmd.Wait
		return err
	}
	if err = try(path, r.Command); errors.Is(err, syscall.ENOEXEC) { // a script with no #! line
		err = try("/bin/sh", append([]string{"sh", path}, r.Command[1:]...))
	}
	if failed, ok := errors.AsType[*fs.PathError](err); ok && failed.Path == path {
		if failed.Err == syscall.ENOENT { //nolint:errorlint // the guardian gives a plain number
			return ErrNotFound
		}
		return failed.Err // without the path, which may hold a secret
	}
	if err != nil {
		return err
	}
	// The command was not there yet to get a signal that has come from the terminal.
	for range len(r.signals) {
		r.arrive(arrival{signal: (<-r.signals).signal})
	}
	for _, s := range ignoredAtStart {
		signal.Notify(caught, s) // the command has inherited it as ignored, but may set a handler of its own
	}
	// Files stay open, because to close a file would release the locks that this process has on it.
	guardian.LetGo(func(fd int) bool { return fd != syscall.Stderr && pipeInode(fd) != 0 })
	if os.Getpid() == 1 {
		go reapStrangers()
	}
	return nil
}

// reapStrangers does the duty of pid 1, which adopts the orphans of its whole namespace.
func reapStrangers() {
	ended := make(chan os.Signal, 1)
	signal.Notify(ended, syscall.SIGCHLD)
	for {
		if pid, _ := unix.Wait4(-1, nil, unix.WNOHANG, nil); pid <= 0 {
			<-ended
		}
	}
}

// lookPath searches like a shell. Unlike exec.LookPath, it allows a relative entry in PATH. If it finds no executable
// file, it returns a file that is not executable, so that the error is "permission denied" and not "not found".
func lookPath(name string) (string, error) {
	if strings.Contains(name, "/") {
		return name, nil
	}
	dirs, set := os.LookupEnv("PATH")
	if !set {
		dirs = "/usr/bin:/bin"
	}
	found, err := "", ErrNotFound
	for dir := range strings.SplitSeq(dirs, ":") {
		path := filepath.Join(dir, name)
		if info, statErr := os.Stat(path); statErr != nil || info.IsDir() {
			continue
		}
		if unix.Access(path, unix.X_OK) == nil {
			return path, nil
		}
		found, err = path, nil
	}
	return found, err
}

// pipeInode returns the inode of a pipe or a socket, and 0 for any other descriptor.
func pipeInode(fd int) uint64 {
	var stat unix.Stat_t
	if unix.Fstat(fd, &stat) != nil || stat.Mode&unix.S_IFMT != unix.S_IFIFO && stat.Mode&unix.S_IFMT != unix.S_IFSOCK {
		return 0
	}
	return stat.Ino
}

func outputPipes() []uint64 { return []uint64{pipeInode(syscall.Stdout), pipeInode(syscall.Stderr)} }
