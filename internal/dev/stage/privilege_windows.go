package stage

import (
	"testing"
	"unsafe"

	"golang.org/x/sys/windows"
)

// setDebugPrivilege enables or disables SeDebugPrivilege until the test ends, if the account has it. That privilege opens
// any process, whatever its access rules say. PowerShell enables it for an administrator, and each child inherits that.
func setDebugPrivilege(t testing.TB, enabled bool) {
	t.Helper()
	var token windows.Token
	Must(t, windows.OpenProcessToken(windows.CurrentProcess(), windows.TOKEN_ADJUST_PRIVILEGES|windows.TOKEN_QUERY, &token))
	wanted, before := windows.Tokenprivileges{PrivilegeCount: 1}, windows.Tokenprivileges{}
	Must(t, windows.LookupPrivilegeValue(nil, windows.StringToUTF16Ptr("SeDebugPrivilege"), &wanted.Privileges[0].Luid))
	if enabled {
		wanted.Privileges[0].Attributes = windows.SE_PRIVILEGE_ENABLED
	}
	var size uint32
	Must(t, windows.AdjustTokenPrivileges(token, false, &wanted, uint32(unsafe.Sizeof(before)), &before, &size))
	t.Cleanup(func() {
		Must(t, windows.AdjustTokenPrivileges(token, false, &before, 0, nil, nil)) // before is empty if nothing was changed
		Must(t, token.Close())
	})
}
