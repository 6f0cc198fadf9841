package runner

import (
	"cmp"
	"errors"
	"io/fs"
	"os/exec"
	"slices"
	"strings"

	"golang.org/x/sys/windows"

	"github.com/proctreeexporter/proctree_exporter/internal/control/contain"
)

// start does not use os/exec, which would keep from the command the other handles that this process has inherited.
func (r *run) start() error {
	info, err := startSuspended(r.Command)
	if err != nil {
		return err
	}
	if r.tree, err = contain.Resume(int(info.ProcessId), r.Options.Options); err != nil {
		_ = windows.TerminateProcess(info.Process, 1)
	}
	_, _ = windows.CloseHandle(info.Thread), windows.CloseHandle(info.Process)
	return err
}

// outputPipes returns nothing, because Windows does not tell which process holds a pipe.
func outputPipes() []uint64 { return nil }

// startSuspended creates the command's process with the handles and the environment that this process has inherited.
// The new process is suspended, and has not run any code yet.
func startSuspended(command []string) (*windows.ProcessInformation, error) {
	path, err := exec.LookPath(command[0])
	if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
		return nil, ErrNotFound
	}
	if err != nil && !errors.Is(err, exec.ErrDot) { // cmd.exe also looks in the current directory
		return nil, cmp.Or(errors.Unwrap(err), err) // unwrapped, to leave out the program's name
	}
	raw := rawArguments(windows.UTF16PtrToString(windows.GetCommandLine()), command[1:])
	line := windows.EscapeArg(path) + raw
	if script, ok := batchFile(path); ok {
		if path, line, err = batchCommand(script, command[1:], raw); err != nil {
			return nil, err
		}
	}

	var startup windows.StartupInfo
	_ = windows.GetStartupInfo(&startup) // cannot fail; includes the C runtime's inherited descriptors
	startup.Flags |= windows.STARTF_USESTDHANDLES
	startup.StdInput, startup.StdOutput, startup.StdErr = windows.Stdin, windows.Stdout, windows.Stderr
	for _, h := range []windows.Handle{windows.Stdin, windows.Stdout, windows.Stderr} {
		// The handle may not exist.
		_ = windows.SetHandleInformation(h, windows.HANDLE_FLAG_INHERIT, windows.HANDLE_FLAG_INHERIT)
	}
	var info windows.ProcessInformation
	return &info, windows.CreateProcess(windows.StringToUTF16Ptr(path), windows.StringToUTF16Ptr(line), nil, nil, true,
		windows.CREATE_SUSPENDED, nil, nil, &startup, &info)
}

// rawArguments returns the end of the command line that contains args, including the leading space. Each Windows
// program splits its own command line, and some programs, such as cmd.exe, would misread arguments that were quoted
// again.
func rawArguments(line string, args []string) string {
	if len(args) == 0 {
		return ""
	}
	whole, _ := windows.DecomposeCommandLine(line)
	for i := range len(line) {
		if line[i] != ' ' && line[i] != '\t' {
			continue
		}
		before, _ := windows.DecomposeCommandLine(line[:i])
		after, _ := windows.DecomposeCommandLine("program" + line[i:])
		if len(before)+len(args) == len(whole) && len(after) > 0 && slices.Equal(after[1:], args) {
			return line[i:]
		}
	}
	return strings.TrimPrefix(windows.ComposeCommandLine(append([]string{"program"}, args...)), "program")
}
