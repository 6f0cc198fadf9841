package monitor

import (
	"context"
	"errors"
	"time"

	"github.com/go-kit/log/level"

	"github.com/proctreeexporter/proctree_exporter/internal/lineage"
	"github.com/proctreeexporter/proctree_exporter/snapshot"
)

// Report describes the duration and the result of one census.
type Report struct {
	Source        snapshot.Source
	Read, Lineage time.Duration
	Omitted       int
	Err           error
}

var errClosed = errors.New("the monitor is closed")

// Census takes a census, or waits for the census in progress. It returns by ctx's deadline or the configured time-out,
// whichever is first.
func (m *Monitor) Census(ctx context.Context) (*lineage.View, error) {
	bounded, cancel := context.WithTimeout(ctx, m.opts.Timeout)
	defer cancel()
	view, err := m.shared.get(bounded)
	if err != nil && !errors.Is(ctx.Err(), context.Canceled) { // a cancellation by the caller is not a failure
		m.opts.OnFailure(err)
	}
	return view, err
}

// SettledCensus is for a command that needs only one census. If the census has sent a query to systemd, SettledCensus
// waits briefly for the answer and takes a second census.
func (m *Monitor) SettledCensus(ctx context.Context) (*lineage.View, error) {
	view, err := m.Census(ctx)
	if err != nil || !m.sources.host.systemd.Asked() {
		return view, err
	}
	m.sources.host.awaitSystemd(ctx)
	return m.Census(ctx)
}

// take does the steps of one census.
func (m *Monitor) take(ctx context.Context) (*lineage.View, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.life.Err() != nil {
		return nil, errClosed
	}
	began := time.Now()
	m.feed.drain()
	census, err := m.sources.census(ctx)
	report := Report{Source: m.sources.host.Source(), Read: time.Since(began), Err: err}
	m.logChange(err)
	if err != nil {
		m.opts.OnCensus(report)
		return nil, err
	}

	view, changes := m.tracker.Update(ctx, census)
	m.logDenial(view)
	m.opts.OnChanges(changes, census.Time)
	m.feed.follow(ctx, view.Follow)
	report.Lineage, report.Omitted = time.Since(began)-report.Read, census.Omitted
	m.opts.OnCensus(report)
	m.state.save(m.tracker, len(census.Processes))
	for _, window := range view.Unconfirmed {
		m.windows.schedule(m.life, window)
	}
	return view, nil
}

// logChange logs when censuses begin to fail and when they work again. It does not log the failures in between.
func (m *Monitor) logChange(err error) {
	switch {
	case err != nil && !m.failing:
		level.Error(m.opts.Logger).Log("msg", "The census failed", "err", err)
	case err == nil && m.failing:
		level.Info(m.opts.Logger).Log("msg", "The census works again")
	}
	m.failing = err != nil
}
