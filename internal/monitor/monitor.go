// Package monitor connects the operating system to package lineage. It takes the censuses, and shares each census among
// all callers who ask at the same time. It also owns the config, the state file and the event source.
package monitor

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/proctreeexporter/proctree_exporter/internal/config"
	"github.com/proctreeexporter/proctree_exporter/internal/lineage"
	"github.com/proctreeexporter/proctree_exporter/internal/lineage/owner"
	"github.com/proctreeexporter/proctree_exporter/snapshot"
)

// loadTimeout is the longest wait for each read at the start or in a reload.
const loadTimeout = 5 * time.Second

// Monitor is safe for concurrent use.
type Monitor struct {
	opts    Options
	sources *sources
	config  *configFile
	shared  *sharedCensus

	life       context.Context
	stop       context.CancelFunc
	background sync.WaitGroup

	// mu is held for the whole of a census, so that the tracker gets no event in the middle of a census.
	mu      sync.Mutex
	tracker *lineage.Tracker
	state   state
	feed    *eventFeed
	windows *windowProbes
	failing bool // the last census failed
	// deniedFigures are those that the log has named.
	deniedFigures snapshot.Figure
}

// Status describes the health of the Monitor itself.
type Status struct {
	Source snapshot.Source
	// EventSource is the name of the event source in use, or "".
	EventSource string
	EventsLost  uint64
	// Unfollowed counts the parents and roots that the event source had no room for after the last census.
	Unfollowed   int
	ReadFailures [len(Reads)]uint64
	// StateWriteFailures counts the failed writes of the state file.
	StateWriteFailures uint64
	ConfigStatus
}

// New checks everything that can make a start fail. It logs nothing and writes nothing.
func New(opts Options) (*Monitor, error) { return newOn(thisMachine, opts) }

func newOn(on machine, opts Options) (*Monitor, error) {
	opts.setDefaults()
	m := &Monitor{opts: opts, config: newConfigFile(&opts)}
	m.life, m.stop = context.WithCancel(context.Background())
	m.sources = newSources(on, &m.opts)
	cfg, err := m.config.read(m.life)
	if err == nil {
		err = m.sources.open(m.life)
	}
	if err == nil {
		m.tracker, err = lineage.New(on.system, m.sources.host, opts.MaxNames)
	}
	if err != nil {
		return nil, errors.Join(err, m.Close())
	}
	m.shared = &sharedCensus{life: m.life, take: m.take}
	m.feed = newEventFeed(m.sources.events, m.tracker)
	m.windows = newWindowProbes(m.sources.host, m.tracker, &m.mu)
	if opts.Groups != nil {
		groups := *opts.Groups
		if m.sources.host.Source() == snapshot.SourceProcfs { // other sources visit every process in each batch
			groups.Batch = 2048
		}
		m.tracker.EnableGroups(groups)
	}
	if opts.Piles {
		m.tracker.EnablePiles(opts.MaxNames)
	}
	m.tracker.Configure(cfg)
	m.config.setInUse(cfg)
	return m, nil
}

// Start prepares a Monitor to keep running. It reads the state file, starts to follow events, and takes a first census,
// so that the first scrape has an earlier census to compare with, and has systemd's answers.
func (m *Monitor) Start() {
	m.sources.logFallbacks()
	m.config.logWarnings()
	m.openState()
	m.background.Go(func() { m.feed.drainWhenFull(m.life, &m.mu) })
	_, _ = m.Census(m.life) // a failure is logged and counted like any other
	m.sources.host.awaitSystemd(m.life)
}

// Host provides the data that a report needs from the machine, besides a census.
type Host interface {
	Reader
	owner.Directory
}

// Host returns the machine that the censuses come from, for probes, details and names.
func (m *Monitor) Host() Host { return m.sources.host }

// ProcFS returns where the procfs of the censuses is mounted.
func (m *Monitor) ProcFS() string { return m.opts.ProcFS }

// Timeout returns the longest that a census may take.
func (m *Monitor) Timeout() time.Duration { return m.opts.Timeout }

// Status never waits for a census.
func (m *Monitor) Status() Status {
	status := Status{
		Source: m.sources.host.Source(), EventSource: m.sources.eventSource,
		EventsLost: m.feed.lost.Load(), Unfollowed: int(m.feed.unfollowed.Load()), ConfigStatus: m.config.status(),
	}
	status.StateWriteFailures = m.state.writeFailures()
	for read := range status.ReadFailures {
		status.ReadFailures[read] = m.sources.host.failures[read].Load()
	}
	return status
}

// Reload reads the config file again. If that fails, the old config stays.
func (m *Monitor) Reload() error {
	return m.config.reload(m.life, func(cfg *config.Config) {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.feed.drain() // these events happened under the old config
		m.tracker.Configure(cfg)
	})
}

// Close waits for the census in progress, writes the state file, and releases everything. Later censuses fail.
func (m *Monitor) Close() error {
	saving := m.life.Err() == nil && m.state.file.Load() != nil
	if saving {
		m.takeLastCensus()
	}
	m.stop()
	m.background.Wait()
	m.mu.Lock()
	defer m.mu.Unlock()
	if saving {
		m.feed.drain()
		m.state.saveLast(m.tracker)
	}
	if m.feed != nil {
		m.feed.source = nil // a later Reload must not drain a closed source
	}
	return m.sources.close()
}
