package query

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/proctreeexporter/proctree_exporter/internal/host/blocking"
	"github.com/proctreeexporter/proctree_exporter/internal/host/pidfile"
	"github.com/proctreeexporter/proctree_exporter/internal/output/report"
	"github.com/proctreeexporter/proctree_exporter/internal/proc/fact"
	"github.com/proctreeexporter/proctree_exporter/snapshot"
)

// Prober gives the verdict on one process. *snapshot.Reader implements it.
type Prober interface {
	Probe(ctx context.Context, pid int, expect snapshot.Identity) (snapshot.Result, error)
	Wait(ctx context.Context, pid int, expect snapshot.Identity, window time.Duration) (snapshot.Result, error)
}

// Target is the process to probe. It has a PID or a Pidfile.
type Target struct {
	PID     int
	Pidfile string
	// ProcFS is the procfs mount that the reader uses, on Linux. It is needed only with a Pidfile.
	ProcFS string
	// Identity, if not zero, is the identity that the process with the pid must have.
	Identity snapshot.Identity
	// Confirm is how long the process must stay alive.
	Confirm time.Duration
}

// Check returns an error if PID and Identity name different pids.
func (t Target) Check() error {
	if t.PID != 0 && !t.Identity.IsZero() && t.Identity.PID != t.PID {
		return fmt.Errorf("identity %s does not belong to pid %d", t.Identity, t.PID)
	}
	return nil
}

// Unverifiable returns the document for a probe that could not reach a verdict because of err.
func (t Target) Unverifiable(err error) report.Probe {
	reason := snapshot.ReasonUnreadable
	if errors.Is(err, fs.ErrPermission) {
		reason = snapshot.ReasonDenied
	} else if errors.Is(err, context.DeadlineExceeded) {
		reason = snapshot.ReasonTimeout
	}
	return t.document(snapshot.Result{Verdict: snapshot.VerdictUnverifiable, Reason: reason}, err.Error())
}

// Probe returns the verdict on the target. timeout limits each read, but not the confirm window.
func (t Target) Probe(ctx context.Context, reader Prober, timeout time.Duration) report.Probe {
	reading, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	file := pidfile.File{PID: t.PID}
	if t.Pidfile != "" {
		var err error
		if file, err = pidfile.Read(reading, new(blocking.Guard), t.Pidfile, t.ProcFS); err != nil {
			return t.Unverifiable(err)
		}
	}
	t.PID = cmp.Or(t.Identity.PID, file.PID)

	res, err := reader.Probe(reading, t.PID, t.Identity)
	if err == nil && t.Pidfile != "" && t.Identity.IsZero() { // an identity is better proof than the file's time
		err = file.Check(res.StartTime)
	}
	switch {
	case errors.Is(err, pidfile.ErrReused):
		return t.document(snapshot.Result{Verdict: snapshot.VerdictGone, Reason: snapshot.ReasonIdentityChanged}, err.Error())
	case err != nil:
		return t.Unverifiable(err)
	case res.Verdict == snapshot.VerdictAlive && file.PID != t.PID:
		return t.document(snapshot.Result{Verdict: snapshot.VerdictUnverifiable, Reason: snapshot.ReasonIdentityChanged},
			fmt.Sprintf("%s is alive, but %s names pid %d", t.Identity, t.Pidfile, file.PID))
	case res.Verdict != snapshot.VerdictAlive || t.Confirm == 0:
		return t.document(res, "")
	}

	waiting, cancel := context.WithDeadline(ctx, time.Now().Add(t.Confirm).Add(timeout))
	defer cancel()
	last, err := reader.Wait(waiting, t.PID, res.Identity, t.Confirm)
	if err != nil {
		return t.Unverifiable(err)
	}
	last.Identity, last.StartTime = res.Identity, res.StartTime
	return t.document(last, "")
}

func (t Target) document(res snapshot.Result, detail string) report.Probe {
	p := report.Probe{
		PID: report.Known(t.PID, t.PID != 0), Verdict: res.Verdict, Identity: res.Identity, Reason: res.Reason.String(),
		Detail: detail, Started: fact.Stamp(res.StartTime),
	}
	if res.Exit != nil {
		p.Exit = report.ExitOf(*res.Exit)
	}
	return p
}
