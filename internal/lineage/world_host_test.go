package lineage

import (
	"context"
	"io/fs"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/proctreeexporter/proctree_exporter/internal/host/pidfile"
	"github.com/proctreeexporter/proctree_exporter/internal/host/systemd"
	"github.com/proctreeexporter/proctree_exporter/internal/lineage/owner"
	"github.com/proctreeexporter/proctree_exporter/snapshot"
)

// The world as a Host. It answers only for the identity, the path and the fields that it is asked about.

func (w *world) InspectUpTo(ctx context.Context, ids []snapshot.Identity, want snapshot.Field, limit int) []snapshot.Details {
	details := make([]snapshot.Details, len(ids))
	for i, id := range ids {
		for field := snapshot.FieldCommandLine; field <= snapshot.FieldSockets; field <<= 1 {
			if want.Has(field) {
				w.reads[field] = append(w.reads[field], id.PID)
			}
		}
		switch p := w.procs[id.PID]; {
		case w.timesOut(ctx, id.String()):
			details[i].Reason = snapshot.ReasonTimeout
		case p == nil || p.Identity() != id:
			details[i].Gone = true
		default:
			details[i] = p.read(want, limit)
		}
	}
	return details
}

func (p *proc) read(want snapshot.Field, limit int) snapshot.Details {
	if p.State != snapshot.Alive {
		return snapshot.Details{Ending: true}
	}
	d := p.Details
	d.Usage, d.Known = p.Process.Usage, want&^p.denied
	if want&p.denied != 0 {
		d.Reason = snapshot.ReasonDenied
	}
	if limit > 0 && len(d.CommandLine) > limit {
		d.CommandLine, d.CommandLineCut = d.CommandLine[:limit], true
		d.Args = strings.Fields(d.CommandLine)
	}
	return d
}

func (w *world) Resources(ctx context.Context, ids []snapshot.Identity, extras snapshot.Figure) []snapshot.Resources {
	const figures = snapshot.FigureThreads | snapshot.FigureCPU | snapshot.FigureMemory | snapshot.FigureIO | snapshot.FigureDescriptors
	all := make([]snapshot.Resources, len(ids))
	for i, id := range ids {
		if w.betweenReads != nil {
			w.betweenReads()
		}
		switch p, r := w.procs[id.PID], &all[i]; {
		case w.timesOut(ctx, id.String()):
			r.Reason = snapshot.ReasonTimeout
		case p == nil || p.Identity() != id:
			r.Gone = true
		case p.deniedFigures != 0:
			r.Known, r.Usage, r.Reason = figures&^p.deniedFigures, p.Process.Usage, snapshot.ReasonDenied
		default:
			r.Known, r.Usage, r.WriteBytes, r.ReapMark, r.Descriptors = figures, p.Process.Usage, p.written, p.reaps, 3
			if extras.Has(snapshot.FigureThreadList) {
				r.Known, r.Extras = r.Known|snapshot.FigureThreadList, &snapshot.Extras{ThreadList: slices.Clone(p.threads)}
			}
		}
	}
	return all
}

func (w *world) timesOut(ctx context.Context, subject string) bool {
	w.reading = subject
	return ctx.Err() != nil || w.fails != nil && w.fails()
}

func (w *world) Probe(ctx context.Context, pid int, expect snapshot.Identity) (snapshot.Result, error) {
	switch p := w.procs[pid]; {
	case w.timesOut(ctx, strconv.Itoa(pid)):
		return snapshot.Result{Verdict: snapshot.VerdictUnverifiable, Reason: snapshot.ReasonTimeout}, nil
	case p != nil && p.hidden:
		return snapshot.Result{Verdict: snapshot.VerdictUnverifiable, Reason: snapshot.ReasonDenied}, nil
	case p == nil || !expect.IsZero() && expect != p.Identity():
		return snapshot.Result{Verdict: snapshot.VerdictGone}, nil
	default:
		return snapshot.Result{Verdict: snapshot.VerdictAlive, Identity: p.Identity(), StartTime: p.StartTime}, nil
	}
}

func (p *proc) writePidfile() *proc {
	p.w.pidfiles["/run/t.pid"] = pidfile.File{PID: p.PID, Written: p.w.now.Add(time.Nanosecond)}
	return p
}

func (w *world) Pidfile(ctx context.Context, path string) (pidfile.File, error) {
	if w.timesOut(ctx, path) {
		return pidfile.File{}, context.DeadlineExceeded
	}
	file, exists := w.pidfiles[path]
	if !exists {
		return file, fs.ErrNotExist
	}
	return file, w.failures[path]
}

func (w *world) Job(ctx context.Context, name string) ([]int, error) { return w.Cgroup(ctx, name) }

func (w *world) Cgroup(ctx context.Context, path string) ([]int, error) {
	if w.timesOut(ctx, path) {
		return nil, context.DeadlineExceeded
	}
	if err := w.failures[path]; err != nil {
		return nil, err
	}
	members, exists := w.groups[path]
	if !exists {
		return nil, fs.ErrNotExist
	}
	var pids []int
	for _, p := range members {
		if p.State == snapshot.Alive {
			pids = append(pids, p.PID)
		}
	}
	return pids, nil
}

func (w *world) Service(name string, after time.Time) systemd.Service {
	s := w.services[name]
	if !s.Asked.After(after) {
		w.questions = append(w.questions, name)
	}
	return s
}

func (w *world) UserName(_ context.Context, id string) (string, bool) { return w.lookUp("user-", id) }
func (w *world) PodName(_ context.Context, uid string) (string, bool) { return w.lookUp("pod-", uid) }

func (w *world) lookUp(prefix, id string) (name string, answered bool) {
	if w.failures["names"] != nil {
		return id, false
	}
	return prefix + id, true
}

func (w *world) Services(context.Context) (map[int]string, time.Time) {
	switch {
	case w.failures["services"] != nil:
		return nil, time.Time{}
	case w.windowsServices == nil:
		return nil, w.now
	default:
		return w.windowsServices, w.servicesListed
	}
}
func (w *world) CgroupLimits(context.Context) []owner.CgroupLimit { return w.limits }

func (w *world) CgroupRefusals() []owner.CgroupRefusal {
	taken := w.refusals
	w.refusals = nil
	return taken
}

func (w *world) Frozen(ctx context.Context) ([]int, error) {
	if w.timesOut(ctx, "frozen") {
		return nil, context.DeadlineExceeded
	}
	return slices.Clone(w.frozen), nil
}
