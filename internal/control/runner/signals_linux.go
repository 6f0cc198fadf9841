package runner

import (
	"context"
	"os"
	"runtime"
	"slices"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/proctreeexporter/proctree_exporter/internal/control/contain"
)

// rareSignals returns the other signals that are forwarded: SIGPWR, and the real-time signals that the C library does not reserve for itself.
func rareSignals() []syscall.Signal {
	signals := []syscall.Signal{syscall.SIGPWR}
	for s := syscall.Signal(34); s <= 64; s++ {
		signals = append(signals, s)
	}
	return signals
}

// signalInfo is the start of the kernel's siginfo, on a 64-bit system.
type signalInfo struct {
	signal, _, code, _, sender int32
	_                          [108]byte
}

// listen calls work, and meanwhile finds out who sends each signal.
//
// The command also gets the SIGINT of Ctrl-C, but not a SIGINT that another process sends to this process, and os/signal
// cannot tell the two apart. The kernel prefers to give a signal to the main thread, so that thread waits in sigtimedwait.
// A signal that comes while the thread is not waiting still goes to os/signal. Package main keeps its goroutine on that thread.
func (r *run) listen(_ context.Context, work func()) {
	const (
		done         = syscall.SIGURG // the Go runtime also sends this signal, to a thread that runs
		sentByKernel = 0x80
		maskSize     = 8
	)
	go r.receiveCaught()
	// To catch so many signals takes a millisecond, which a brief command need not pay.
	defer time.AfterFunc(20*time.Millisecond, func() { catch(rareSignals()) }).Stop()
	var wanted, before unix.Sigset_t
	for _, s := range slices.Concat(forwarded, rareSignals(), []syscall.Signal{done}) {
		wanted.Val[0] |= 1 << (s - 1)
	}
	if unix.Gettid() != os.Getpid() || unix.PthreadSigmask(unix.SIG_BLOCK, &wanted, &before) != nil {
		work()
		return
	}
	defer unix.PthreadSigmask(unix.SIG_SETMASK, &before, nil) //nolint:errcheck // the same call has just worked

	finished := make(chan struct{})
	go func() {
		work()
		close(finished)
		_ = unix.Tgkill(os.Getpid(), os.Getpid(), done)
	}()
	for {
		var info signalInfo
		_, _, errno := unix.Syscall6(unix.SYS_RT_SIGTIMEDWAIT, uintptr(unsafe.Pointer(&wanted)), uintptr(unsafe.Pointer(&info)), 0, maskSize, 0, 0)
		a := arrival{signal: syscall.Signal(info.signal), sender: int(info.sender)}
		// A hang-up goes only to the leader of the session, and to a process group only when that leader exits.
		a.fromTerminal = info.code == sentByKernel && (isKey(a.signal) || !leadsSession())
		if errno == 0 && a.signal != done {
			r.arrive(a)
		}
		if contain.Closed(finished) || errno != 0 && errno != unix.EINTR { // a sandbox may forbid the call
			<-finished
			return
		}
	}
}

// stopSelf signals the calling thread, so that it returns only when this process has been continued.
func stopSelf(by syscall.Signal) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	_ = unix.Tgkill(os.Getpid(), unix.Gettid(), by)
}
