package stage

import (
	"crypto/rand"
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

// NewJob makes an empty job, with the given security descriptor unless that is "".
func NewJob(t testing.TB, sddl string) *Job {
	t.Helper()
	j := &Job{Name: "proctree-" + rand.Text()}
	var err error
	j.Handle, err = windows.CreateJobObject(security(t, sddl), windows.StringToUTF16Ptr(j.Name))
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

// security returns the attributes that give a new object this descriptor, or nil for "".
func security(t testing.TB, sddl string) *windows.SecurityAttributes {
	t.Helper()
	if sddl == "" {
		return nil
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
