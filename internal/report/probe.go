package report

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/proctreeexporter/proctree_exporter/internal/pidfile"
	"github.com/proctreeexporter/proctree_exporter/snapshot"
)

// Probe is the document of a verdict on one process.
type Probe struct {
	PID      *int              `json:"pid"` // nil if the pidfile could not be read
	Verdict  snapshot.Verdict  `json:"verdict"`
	Identity snapshot.Identity `json:"identity"`
	Reason   string            `json:"reason"`
	// Detail says in words what Reason cannot.
	Detail  string    `json:"detail,omitempty"`
	Started time.Time `json:"start_time,omitzero"`
	Exit
}

// Target is the process to probe. It has a PID or a Pidfile.
type Target struct {
	PID     int
	Pidfile string
	// Identity, if not zero, is who must have the pid.
	Identity snapshot.Identity
	// Confirm is how long the process must stay alive.
	Confirm time.Duration
}

// Check refuses a question that contradicts itself.
func (t Target) Check() error {
	if t.PID != 0 && !t.Identity.IsZero() && t.Identity.PID != t.PID {
		return fmt.Errorf("identity %s does not belong to pid %d", t.Identity, t.PID)
	}
	return nil
}

// Unverifiable is the verdict when an error stands in the way of any other.
func (t Target) Unverifiable(err error) Probe {
	reason := snapshot.ReasonUnreadable
	if errors.Is(err, fs.ErrPermission) {
		reason = snapshot.ReasonDenied
	} else if errors.Is(err, context.DeadlineExceeded) {
		reason = snapshot.ReasonTimeout
	}
	return t.document(snapshot.Result{Verdict: snapshot.VerdictUnverifiable, Reason: reason}, err.Error())
}

// Probe judges the target. timeout bounds each read, and not the confirm window.
func (t Target) Probe(ctx context.Context, reader *snapshot.Reader, timeout time.Duration) Probe {
	reading, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	file := pidfile.File{PID: t.PID}
	if t.Pidfile != "" {
		var err error
		if file, err = new(pidfile.Reader).Read(reading, t.Pidfile); err != nil {
			return t.Unverifiable(err)
		}
	}
	t.PID = cmp.Or(t.Identity.PID, file.PID)

	res, err := reader.Probe(reading, t.PID, t.Identity)
	switch {
	case err != nil:
		return t.Unverifiable(err)
	case res.Verdict == snapshot.VerdictAlive && file.PID != t.PID:
		return t.document(snapshot.Result{Verdict: snapshot.VerdictUnverifiable, Reason: snapshot.ReasonIdentityChanged},
			fmt.Sprintf("%s is alive, but %s names pid %d", t.Identity, t.Pidfile, file.PID))
	case t.Pidfile != "" && t.Identity.IsZero() && file.Predates(res.StartTime): // an identity is the better proof
		return t.document(snapshot.Result{Verdict: snapshot.VerdictGone, Reason: snapshot.ReasonIdentityChanged},
			t.Pidfile+" is older than the process that has this pid now")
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

func (t Target) document(res snapshot.Result, detail string) Probe {
	p := Probe{
		PID: known(t.PID, t.PID != 0), Verdict: res.Verdict, Identity: res.Identity, Reason: res.Reason.String(),
		Detail: detail, Started: stamp(res.StartTime),
	}
	if res.Exit != nil {
		p.Exit = exitOf(*res.Exit)
	}
	return p
}

// Text is one line: the verdict, then what is known as key=value.
func (p Probe) Text() []byte {
	line := []byte(p.Verdict)
	if p.PID != nil {
		line = fmt.Appendf(line, " pid=%d", *p.PID)
	}
	if !p.Identity.IsZero() {
		line = fmt.Appendf(line, " identity=%s", p.Identity)
	}
	if p.Code != nil {
		line = fmt.Appendf(line, " exit_code=%d", *p.Code)
	}
	if p.Signal != 0 {
		line = fmt.Appendf(line, " signal=%d", p.Signal)
	}
	if p.Reason != "" {
		line = fmt.Appendf(line, " reason=%s", p.Reason)
	}
	if p.Detail != "" {
		line = fmt.Appendf(line, " (%s)", Printable(p.Detail))
	}
	return append(line, '\n')
}
