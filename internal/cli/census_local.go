package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/prometheus/client_golang/prometheus"
	versioncollector "github.com/prometheus/client_golang/prometheus/collectors/version"
	"github.com/prometheus/common/expfmt"

	"github.com/proctreeexporter/proctree_exporter/internal/monitor"
	"github.com/proctreeexporter/proctree_exporter/internal/output/metrics"
	"github.com/proctreeexporter/proctree_exporter/internal/output/query"
	"github.com/proctreeexporter/proctree_exporter/internal/output/report"
)

// takeLocal takes one census of this host, with no records from earlier censuses.
func takeLocal(ctx context.Context, opts monitor.Options, q query.Query) (*report.Census, error) {
	mon, err := monitor.New(opts)
	if err != nil {
		return nil, err
	}
	defer mon.Close()
	view, err := mon.SettledCensus(ctx)
	if err != nil {
		return nil, fmt.Errorf("the census failed: %w", err)
	}
	if showsHolders := !q.NoOwners && (q.Zombies || !q.Orphans); showsHolders {
		view = withHolders(ctx, view, mon.Census)
	}
	ctx, cancel := context.WithTimeout(ctx, mon.Timeout())
	defer cancel()
	census, err := query.Describe(ctx, view, mon.Host(), q)
	if err == nil {
		census.Origin = query.OriginOf(mon.Host(), mon.ProcFS())
	}
	return census, err
}

// textfile takes one census for a textfile collector. After an error it still returns metrics, which say that the
// census failed. Otherwise the file from the previous run would stay, and would still report success.
func textfile(ctx context.Context, opts monitor.Options, stderr io.Writer) ([]byte, error) {
	all := metrics.New()
	mon, err := monitor.New(all.Observing(opts))
	if err != nil {
		return expose(metrics.Unavailable(), err)
	}
	defer mon.Close()
	view, err := mon.SettledCensus(ctx)
	if err != nil {
		err = fmt.Errorf("the census failed: %w", err)
	} else {
		view = withHolders(ctx, view, mon.Census)
	}
	if denial := monitor.Denial(view); denial != "" {
		_, _ = fmt.Fprintf(stderr, "%s: warning: %s\n", program, denial)
	}
	return expose(all.Of(view, mon.Status()), err)
}

func expose(census prometheus.Collector, failure error) ([]byte, error) {
	registry := prometheus.NewRegistry()
	registry.MustRegister(census, versioncollector.NewCollector("proctree_exporter"))
	families, err := registry.Gather()
	var out bytes.Buffer
	for _, family := range families {
		_, writeErr := expfmt.MetricFamilyToText(&out, family)
		err = errors.Join(err, writeErr)
	}
	return out.Bytes(), errors.Join(failure, err)
}
