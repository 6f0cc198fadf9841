package stage

import "golang.org/x/sys/windows"

// TellsExitStatus reports whether the system tells a waiter how a reaped process ended. Windows does.
func TellsExitStatus() bool { return true }

// UnderWine reports whether the test runs under Wine, and not on Windows.
func UnderWine() bool {
	return windows.NewLazySystemDLL("ntdll.dll").NewProc("wine_get_version").Find() == nil
}
