package web

import (
	"compress/gzip"
	"context"
	"log/slog"
	"net/http"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	versioncollector "github.com/prometheus/client_golang/prometheus/collectors/version"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	dto "github.com/prometheus/client_model/go"

	"github.com/proctreeexporter/proctree_exporter/internal/monitor"
	"github.com/proctreeexporter/proctree_exporter/internal/output/metrics"
)

// replyTime is the part of Prometheus's time-out that is kept for encoding and sending the answer.
const replyTime = 500 * time.Millisecond

// peerBuildInfo is this build under the name that the dashboards of process-exporter know.
var peerBuildInfo = versioncollector.NewCollector("process_exporter")

type scrapeHandler struct {
	monitor  *monitor.Monitor
	metrics  *metrics.Metrics
	slots    *slots
	errorLog promhttp.Logger
	own      bundle // about the exporter itself
	// spare is the last scrape's compressor. It takes over 1 MiB, and a sync.Pool would keep one for each CPU.
	spare atomic.Pointer[gzip.Writer]
}

func newScrapeHandler(mon *monitor.Monitor, all *metrics.Metrics, slots *slots, opts Options) *scrapeHandler {
	h := &scrapeHandler{monitor: mon, metrics: all, own: bundle{versioncollector.NewCollector("proctree_exporter")}}
	h.slots, h.errorLog = slots, slog.NewLogLogger(opts.Logger.Handler(), slog.LevelError)
	if !opts.NoExporterMetrics {
		h.own = append(h.own, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	}
	return h
}

func (h *scrapeHandler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	release := h.slots.takeForScrape(w)
	if release == nil {
		return
	}
	defer release()
	ctx, cancel := context.WithTimeout(r.Context(), censusTime(r.Header, h.monitor.Timeout()))
	defer cancel()
	view, _ := h.monitor.Census(ctx) // the metrics report a failure

	registry := prometheus.NewRegistry()
	status := h.monitor.Status()
	all := append(bundle{h.metrics.Of(view, status)}, h.own...)
	if status.HasGroups {
		all = append(all, peerBuildInfo)
	}
	registry.MustRegister(all)
	families, err := registry.Gather()
	release() // a client that reads slowly holds only its own answer

	gathered := prometheus.GathererFunc(func() ([]*dto.MetricFamily, error) { return families, err })
	opts := promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError, ErrorLog: h.errorLog}
	// promhttp has only gzip's default level, which costs twice as much. It still sends an error, which it does
	// if nothing was gathered.
	if acceptsGzip(r) && len(families) > 0 {
		compressor := h.spare.Swap(nil)
		if compressor == nil {
			compressor, _ = gzip.NewWriterLevel(nil, gzip.BestSpeed) // fails only for a level that does not exist
		}
		defer h.spare.Store(compressor)
		compressor.Reset(w)
		defer compressor.Close()
		w.Header().Set("Content-Encoding", "gzip")
		w, opts.DisableCompression = compressing{w, compressor}, true
	}
	promhttp.HandlerFor(gathered, opts).ServeHTTP(w, r)
}

// compressing is a response whose body goes through a compressor.
type compressing struct {
	http.ResponseWriter
	compressor *gzip.Writer
}

func (c compressing) Write(p []byte) (int, error) { return c.compressor.Write(p) }

// censusTime shortens the limit to fit the scraper's own, if it names one.
func censusTime(header http.Header, limit time.Duration) time.Duration {
	seconds, err := strconv.ParseFloat(header.Get("X-Prometheus-Scrape-Timeout-Seconds"), 64)
	if err != nil || !(seconds > 0 && seconds < 2*(limit+replyTime).Seconds()) {
		return limit
	}
	theirs := time.Duration(seconds * float64(time.Second))
	return min(limit, max(theirs-replyTime, theirs/2))
}

// bundle is several collectors as one. It describes nothing, which spares each scrape's registry from
// checking the same descriptions again.
type bundle []prometheus.Collector

func (bundle) Describe(chan<- *prometheus.Desc) {}

func (b bundle) Collect(ch chan<- prometheus.Metric) {
	for _, c := range b {
		c.Collect(ch)
	}
}
