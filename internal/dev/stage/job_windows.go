package stage

import (
	"crypto/rand"
	"fmt"
	"runtime"
	"sync"
	"testing"
	"unsafe"

	"golang.org/x/sys/windows"
)

// Job is a named job object that kills its members when its last handle is closed.
type Job struct {
	Name   string
	Handle windows.Handle
	// Close closes the test's handle. The end of the test does so too.
	Close func()
}

// NewJob makes an empty job.
func NewJob(t testing.TB, access Access) *Job {
	t.Helper()
	j := &Job{Name: "proctree-" + rand.Text()}
	var err error
	j.Handle, err = windows.CreateJobObject(access.attributes(t), windows.StringToUTF16Ptr(j.Name))
	Must(t, err)
	j.Close = sync.OnceFunc(func() { Must(t, windows.CloseHandle(j.Handle)) })
	t.Cleanup(j.Close)

	limits := &windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION{}
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	var pinner runtime.Pinner
	pinner.Pin(limits)
	defer pinner.Unpin()
	_, err = windows.SetInformationJobObject(j.Handle, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(limits)), uint32(unsafe.Sizeof(*limits)))
	Must(t, err)
	return j
}

// Access is the rights that others may open a new object with. They bind the test too, and the programs that it starts later.
type Access uint32

// DefaultAccess leaves that to the system.
const DefaultAccess = ^Access(0)

func (a Access) attributes(t testing.TB) *windows.SecurityAttributes {
	t.Helper()
	if a == DefaultAccess {
		return nil
	}
	setDebugPrivilege(t, false)
	sddl := "D:P"
	if a != 0 {
		sddl += fmt.Sprintf("(A;;%#x;;;WD)", a)
	}
	// Wine lets an owner wait on anything, and Windows lets nobody give an object away.
	if UnderWine() {
		sddl = "O:SYG:SY" + sddl
	}
	descriptor, err := windows.SecurityDescriptorFromString(sddl)
	Must(t, err)
	return &windows.SecurityAttributes{Length: uint32(unsafe.Sizeof(windows.SecurityAttributes{})), SecurityDescriptor: descriptor}
}

func joinJob(name string) error {
	job, err := windows.CreateJobObject(nil, windows.StringToUTF16Ptr(name)) // opens the one that exists
	if err != nil {
		return err
	}
	defer windows.CloseHandle(job) //nolint:errcheck // cannot fail on an open handle
	return windows.AssignProcessToJobObject(job, windows.CurrentProcess())
}
