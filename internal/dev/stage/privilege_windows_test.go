package stage

import (
	"testing"
	"unsafe"

	"golang.org/x/sys/windows"
)

func debugPrivilegeIsEnabled(t *testing.T) bool {
	var debug windows.LUID
	Must(t, windows.LookupPrivilegeValue(nil, windows.StringToUTF16Ptr("SeDebugPrivilege"), &debug))
	buffer, size := make([]byte, 4096), uint32(0)
	Must(t, windows.GetTokenInformation(windows.GetCurrentProcessToken(), windows.TokenPrivileges, &buffer[0], uint32(len(buffer)), &size))
	for _, p := range (*windows.Tokenprivileges)(unsafe.Pointer(&buffer[0])).AllPrivileges() {
		if p.Luid == debug {
			return p.Attributes&windows.SE_PRIVILEGE_ENABLED != 0
		}
	}
	return false
}

func TestAProcessRefusesEvenATestThatHadTheDebugPrivilege(t *testing.T) {
	setDebugPrivilege(t, true)
	if !debugPrivilegeIsEnabled(t) {
		Skip(t, "needs an elevated prompt")
	}
	t.Run("meanwhile", func(t *testing.T) {
		_, err := windows.OpenProcess(windows.PROCESS_QUERY_LIMITED_INFORMATION, false, uint32(StartSuspended(t, 0).PID))
		if err == nil || debugPrivilegeIsEnabled(t) {
			t.Errorf("the privilege still counts: opening the process gave %v", err)
		}
	})
	if !debugPrivilegeIsEnabled(t) {
		t.Error("the privilege was not given back")
	}
}
