// Package guardian is the process that starts a contained command on Linux and macOS, and outlives its caller.
//
// A guardian is a second instance of the calling program, and does its work in the init function of this package. On Linux
// the package imports almost nothing but syscall, so Go initializes it before package os and all that depends on os.
// That makes a guardian quick to start, and keeps the init functions of the caller's other packages from running in it.
package guardian

// Name is the name of a guardian in the list of processes.
const Name = "tree-guardian"
