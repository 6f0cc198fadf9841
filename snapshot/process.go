package snapshot

import (
	"context"
	"io/fs"
	"strconv"
	"syscall"
	"time"

	"github.com/proctreeexporter/proctree_exporter/internal/host/blocking"

	"github.com/proctreeexporter/proctree_exporter/internal/host/kernel"
)

// Process is one row of a census. Known says which of its fields were read.
type Process struct {
	PID int
	// PPID is the parent as the system reports it. On Windows that process may have ended, and its
	// pid may belong to another.
	PPID int
	// Name is the kernel's name for the process. It is untrusted, and need not be valid UTF-8.
	Name string
	// Start is the raw start time of [Identity]. StartTime is the same moment on the wall clock.
	Start     uint64
	StartTime time.Time
	// Session is the POSIX session on Linux, and the logon session on Windows.
	Session int
	// Group is the POSIX process group.
	Group int
	// Sequence counts the processes of a Windows boot in the order of their creation. Unlike Start, it
	// keeps that order when the clock is set.
	Sequence uint64
	Usage
	// Faults counts page faults. Every exec increases the count.
	Faults uint64
	// Exit is how a zombie ended.
	Exit Exit
	// ExecMark changes when the process execs. Compare only the marks that one Reader gives for one identity.
	ExecMark uint32

	Known    Field
	State    State
	Activity Activity // of an alive process
	Reason   Reason   // of an unverifiable process
	// Kernel marks a kernel thread, or one of the system's own pseudo-processes.
	Kernel bool
	// IgnoresHangup says that SIGHUP is ignored, as under nohup.
	IgnoresHangup bool
	// HandlesHangup and HandlesTerminate say that the process has a handler for SIGHUP, and for SIGTERM.
	HandlesHangup, HandlesTerminate bool
	// LeadsSession says that the process made its own POSIX session.
	LeadsSession bool
	// Forked says that the process is still a copy of its creator: it has not run a program of its own.
	Forked bool
	// DirectoryDeleted says that its working directory no longer exists.
	DirectoryDeleted bool
	// Rested says that the process has not run since the Reader's last census. Rested is false at least once every 5
	// minutes. Reused says that the row was copied from an earlier census. Both need [Options.ReuseRows].
	Rested, Reused bool
}

// The bits of SIGHUP and SIGTERM in a set of signals, on Linux and macOS.
const (
	hangupBit    = 1 << 0  // signal 1
	terminateBit = 1 << 14 // signal 15
)

// Identity returns the identity of the process, or the zero Identity if it could not be read.
func (p *Process) Identity() Identity {
	if !p.Known.Has(FieldIdentity) {
		return Identity{}
	}
	return Identity{PID: p.PID, Start: p.Start}
}

// CreatedAfter reports whether p is known to be younger than other. Windows dates a process by the wall clock, which can
// step back, so its sequence numbers are the better order.
func (p *Process) CreatedAfter(other *Process) bool {
	both := p.Known & other.Known
	if both.Has(FieldSequence) {
		return p.Sequence > other.Sequence
	}
	return both.Has(FieldIdentity) && p.Start > other.Start
}

// Usage is the threads, memory and CPU time of a process, without its children.
type Usage struct {
	Threads              int
	ResidentBytes        uint64
	UserTime, SystemTime time.Duration
}

// Exit is how a process ended: by Signal if that is not 0, otherwise with Code.
type Exit struct {
	Code   uint32
	Signal int32
}

func exitFromWaitStatus(status uint32) Exit { return Exit(kernel.DecodeWaitStatus(status)) }

// Field is a set of facts about a process. A fact outside a Known set was not read, and its zero
// value means nothing.
type Field uint32

// The facts of a [Process]. Where a census lacks threads, memory or CPU, [Reader.Inspect] has them.
const (
	FieldIdentity Field = 1 << iota // Start, StartTime
	FieldTopology                   // PPID, Name
	FieldSession
	FieldThreads
	FieldMemory // ResidentBytes
	FieldCPU    // UserTime, SystemTime
	FieldFaults
	FieldExit

	// The facts of [Details].

	FieldCommandLine // Args, CommandLine
	FieldExecutable
	FieldUser
	FieldCgroup        // Linux
	FieldStreams       // Linux and macOS: Stdout, Stderr and their ends
	FieldNamespaceInit // Linux: NamespaceInit, Namespaced
	FieldReparented    // macOS
	FieldConsole       // Windows
	FieldImage         // Linux

	// More facts of a [Process].

	FieldGroup    // Linux and macOS: Group, LeadsSession, Forked
	FieldSequence // Windows 10 1709 and later

	// FieldSockets is Listens and HasDisplay of [Details]. It is known where FieldChannels would be.
	FieldSockets
	// FieldCgroups is Cgroups of [Details], on Linux.
	FieldCgroups
	// FieldExecMark is ExecMark of a [Process], on Linux. Procfs gives it only to a reader who may trace the process.
	FieldExecMark
	// FieldChannels is Channels of [Details], on Linux. Procfs lacks it for a process in another network namespace that has sockets.
	FieldChannels
	// FieldPorts is Ports of [Details]. On Linux it is known where FieldChannels is. Windows gives a port to the process
	// that bound it, and lists UDP sockets that have a peer too. There it is unknown while any port has no pid.
	FieldPorts
	// FieldFiles is Locks and DeletedFiles of [Details]. It is known where FieldChannels is.
	FieldFiles
	// FieldDirectory is Directory and DirectoryDeleted of [Details], on Linux and Windows.
	FieldDirectory
	// FieldDirectoryState is DirectoryDeleted of a [Process]. Only BPF gives it.
	FieldDirectoryState

	// FieldUsage is all of [Usage].
	FieldUsage = FieldThreads | FieldMemory | FieldCPU
)

// Has reports whether f holds every fact of want.
func (f Field) Has(want Field) bool { return f&want == want }

// State is what a census found a process to be. The fourth state, omitted, has no row.
type State uint8

// The states of a row.
const (
	// Unverifiable means that the process is not proven gone, but its identity or state is unknown.
	Unverifiable State = iota
	// Alive has not exited. It may be stopped, or in the middle of exiting.
	Alive
	// Zombie has exited and is not yet reaped. On Windows, its object is still held open.
	Zombie
)

func (s State) String() string { return nameOf(s, "unverifiable", "alive", "zombie") }

// Activity is what an alive process is doing.
type Activity uint8

// The activities.
const (
	ActivityUnknown Activity = iota
	ActivityRunning
	ActivitySleeping
	ActivityBlocked // in an uninterruptible wait
	ActivityStopped // by a signal or a debugger
	ActivityExiting
	ActivityLeaderless // the main thread has ended, and other threads still run
)

func (a Activity) String() string {
	return nameOf(a, "unknown", "running", "sleeping", "blocked", "stopped", "exiting", "leaderless")
}

// Reason is why a process is unverifiable.
type Reason uint8

// The reasons.
const (
	ReasonNone            Reason = iota
	ReasonDenied                 // the system refused the read, or hides the process
	ReasonIdentityChanged        // the pid was reused between two reads
	ReasonTimeout                // the read did not return in time
	ReasonUnreadable             // any other failure, or an invalid record
)

func (r Reason) String() string {
	return nameOf(r, "", "denied", "identity_changed", "timeout", "unreadable")
}

// MayPass reports whether a read that failed for this reason may work when it is tried again.
func (r Reason) MayPass() bool { return blocking.MayPass(r.typicalError()) }

// typicalError returns the error of the system that a reason stands for, or nil.
func (r Reason) typicalError() error {
	switch r {
	case ReasonDenied:
		return fs.ErrPermission
	case ReasonTimeout:
		return context.DeadlineExceeded
	case ReasonUnreadable:
		return syscall.EIO
	default:
		return nil
	}
}

// note records one more reason why a fact is missing. A transient reason has priority over a denial.
func (r *Reason) note(why Reason) {
	if why != ReasonNone && !r.MayPass() {
		*r = why
	}
}

// nameOf returns the name of a constant, or its number if it is none of those with a name.
func nameOf[T ~uint8](value T, names ...string) string {
	if int(value) >= len(names) {
		return strconv.Itoa(int(value))
	}
	return names[value]
}
