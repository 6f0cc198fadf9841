package contain

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"

	"github.com/proctreeexporter/proctree_exporter/internal/control/descent"
	"github.com/proctreeexporter/proctree_exporter/internal/host/jobobject"
	"github.com/proctreeexporter/proctree_exporter/internal/proc/fact"
	"github.com/proctreeexporter/proctree_exporter/internal/proc/outcome"
	"github.com/proctreeexporter/proctree_exporter/snapshot"
)

const exact = true

// job is the enclosure of Windows. The job object does not allow a member to break away.
type job struct{ handle windows.Handle }

// assign is AssignProcessToJobObject. Tests replace it, because the call never fails under Wine.
var assign = windows.AssignProcessToJobObject

// procResumeProcess needs no handle on the first thread, which os/exec does not keep.
var procResumeProcess = windows.NewLazySystemDLL("ntdll.dll").NewProc("NtResumeProcess")

// HandedOver returns nil, because Windows needs no guardian.
func HandedOver() *Tree { return nil }

// Start starts cmd in a job. After Released is closed, the caller must call cmd.Wait.
func Start(cmd *exec.Cmd, opts Options) (*Tree, error) {
	var attr syscall.SysProcAttr
	if cmd.SysProcAttr != nil {
		attr = *cmd.SysProcAttr
	}
	attr.CreationFlags |= windows.CREATE_SUSPENDED
	cmd.SysProcAttr = &attr
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	t, err := Resume(cmd.Process.Pid, opts)
	if err != nil {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	}
	return t, err
}

// Resume puts a process that was created suspended into a job, and then lets it run. The caller must hold a handle on the
// process, so that the pid is not reused.
func Resume(pid int, opts Options) (*Tree, error) {
	const rights = windows.PROCESS_SET_QUOTA | windows.PROCESS_TERMINATE | windows.PROCESS_SUSPEND_RESUME |
		windows.PROCESS_QUERY_LIMITED_INFORMATION | windows.SYNCHRONIZE
	process, err := windows.OpenProcess(rights, false, uint32(pid))
	if err != nil {
		return nil, os.NewSyscallError("OpenProcess", err)
	}
	t, j := newTree(opts), &job{}
	if err := j.create(process, opts.EndWithCaller); err != nil {
		t.Uncontained = fmt.Errorf("the command could not join a job object: %w", err)
	}
	if t.Process, err = os.FindProcess(pid); err == nil {
		if status, _, _ := procResumeProcess.Call(uintptr(process)); status != 0 {
			err = windows.NTStatus(status)
		}
	}
	if err != nil {
		_, _ = windows.CloseHandle(j.handle), windows.CloseHandle(process)
		return nil, err
	}

	stop := make(chan struct{})
	t.enclosure, t.release = j, sync.OnceFunc(func() { close(stop) })
	go func() {
		// None of these calls can fail on an open handle with these rights.
		_, _ = windows.WaitForSingleObject(process, windows.INFINITE)
		_ = windows.GetExitCodeProcess(process, &t.exit.Code)
		_ = windows.CloseHandle(process)
		close(t.Exited)
	}()
	go func() {
		if t.poll(stop, j.isEmpty) { // a job's notifications can get lost
			close(t.Empty)
		}
		t.mutex.Lock()
		defer t.mutex.Unlock()
		_, _ = j.setEndOnClose(false), windows.CloseHandle(j.handle)
		close(t.Released)
	}()
	return t, nil
}

func (t *Tree) encloseSelf(context.Context, Reader) error {
	j := &job{}
	t.enclosure = j
	return j.create(windows.CurrentProcess(), false)
}

func (j *job) create(first windows.Handle, endOnClose bool) error {
	handle, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return err
	}
	j.handle = handle
	if err = j.setEndOnClose(endOnClose); err == nil {
		err = assign(handle, first)
	}
	if err != nil {
		_, j.handle = windows.CloseHandle(handle), 0
	}
	return err
}

// setEndOnClose says whether Windows ends the members when the job's handle is closed, as it is when this process dies.
func (j *job) setEndOnClose(end bool) error {
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	var pinner runtime.Pinner
	pinner.Pin(&limits) // the call takes the address as a uintptr
	defer pinner.Unpin()
	if end {
		limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	}
	_, err := windows.SetInformationJobObject(j.handle, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	return err
}

// pids leaves out this process, which is in the job of Self.
func (j *job) pids() ([]int, error) {
	if j.handle == 0 { // Windows would take 0 for the job that this process is in
		return nil, windows.ERROR_INVALID_HANDLE
	}
	pids, err := jobobject.MembersByHandle(j.handle)
	return slices.DeleteFunc(pids, func(pid int) bool { return pid == os.Getpid() }), err
}

func (j *job) isEmpty() bool {
	pids, err := j.pids()
	return err == nil && len(pids) == 0
}

func (j *job) list(ctx context.Context, reader Reader) (Listing, error) {
	census, err := reader.Census(ctx)
	if err != nil {
		return Listing{}, err
	}
	pids, err := j.pids()
	if err != nil {
		return Listing{}, err
	}
	l := Listing{Census: census}
	l.Rows = descent.New(reader.Traits, reader).Update(ctx, census, func(p *snapshot.Process) fact.Answer {
		return fact.Of(slices.Contains(pids, p.PID))
	})
	for _, pid := range pids {
		if row, listed := census.Index(pid); !listed || census.Processes[row].State != snapshot.Zombie && !slices.Contains(l.Rows, row) {
			l.Doubt, l.unsettled = outcome.UnlistedDescendant, true
		}
	}
	l.Rows = slices.DeleteFunc(l.Rows, func(row int) bool { return isConsole(&census.Processes[row]) })
	return l, nil
}

func (j *job) claim(p *snapshot.Process) fact.Answer {
	pids, err := j.pids()
	return fact.If(err == nil, slices.Contains(pids, p.PID) && !isConsole(p))
}

// isConsole reports whether a process is the host of a console. Windows starts that in the job of the console's first
// client, and ends it after the last client. So it is never a leak, and a daemon that stays may need it.
func isConsole(p *snapshot.Process) bool { return strings.EqualFold(p.Name, "conhost.exe") }

func (*job) owns(int) bool { return false }
