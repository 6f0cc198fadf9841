// Package snapshot takes a census of a host's processes, and probes single ones, through the
// operating system's own interfaces on Linux, Windows and macOS.
//
// It keeps three rules. "Could not tell" is never "dead": a denial, a time-out or a missing record
// makes a process unverifiable. A process is an [Identity], never a bare pid. And it only observes:
// it starts no child, sends no signal but 0, and keeps no handle on a process between calls.
package snapshot
