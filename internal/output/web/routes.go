// Package web serves the exporter over HTTP.
package web

import (
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"strings"

	toolkit "github.com/prometheus/exporter-toolkit/web"

	"github.com/proctreeexporter/proctree_exporter/internal/monitor"
	"github.com/proctreeexporter/proctree_exporter/internal/output/eventlog"
	"github.com/proctreeexporter/proctree_exporter/internal/output/metrics"
	"github.com/proctreeexporter/proctree_exporter/internal/output/query"
)

// Options configure the routes.
type Options struct {
	TelemetryPath string
	// MaxRequests bounds the scrapes in progress, and also all requests together; 0 is no bound.
	MaxRequests       int
	NoExporterMetrics bool
	Lifecycle         bool
	Inspect           bool
	ExposeCmdline     bool
	// ExposeProcesses trusts every client. WebConfigFile has the passwords that make a client trusted.
	ExposeProcesses bool
	WebConfigFile   string
	Logger          *slog.Logger
}

var plainPath = regexp.MustCompile(`^(/[\w~-][\w.~-]*)*/?$`)

// ParseTelemetryPath rejects a path that cannot be served.
func ParseTelemetryPath(route string) (string, error) {
	switch {
	case route == "" || !plainPath.MatchString(route):
		return "", errors.New("must be a plain path that starts with /")
	case route == "/tree" || strings.HasPrefix(route, "/-/") || strings.HasPrefix(route, "/api/"):
		return "", errors.New("is taken by another route")
	default:
		return route, nil
	}
}

// Handler returns every route.
func Handler(mon *monitor.Monitor, all *metrics.Metrics, events *eventlog.Log, opts Options) (http.Handler, error) {
	mux := http.NewServeMux()
	slots := &slots{most: int64(opts.MaxRequests)}
	limit, clients := slots.limit, &trust{everyone: opts.ExposeProcesses, webConfig: opts.WebConfigFile}
	links := []toolkit.LandingLinks{{Address: opts.TelemetryPath, Text: "Metrics"}}

	exact := opts.TelemetryPath
	if strings.HasSuffix(exact, "/") {
		exact += "{$}"
	}
	mux.Handle("GET "+exact, newScrapeHandler(mon, all, slots, opts))
	// The server accepts no request before the first census has ended, so the exporter is ready whenever it responds.
	mux.Handle("GET /-/healthy", say("Healthy"))
	mux.Handle("GET /-/ready", say("Ready"))
	mux.Handle("POST /-/reload", reloadHandler(mon, opts.Lifecycle, clients))
	if opts.Inspect {
		in := inspector{
			monitor: mon, events: events, origin: query.OriginOf(mon.Host(), mon.ProcFS()),
			exposeCmdline: opts.ExposeCmdline, trust: clients, bodies: newBodies(),
		}
		mux.Handle("GET /tree", limit(in.page()))
		mux.Handle("GET /api/v1/processes", limit(clients.only(in.processes)))
		mux.Handle("GET /api/v1/orphans", limit(endpoint(in.orphans)))
		mux.Handle("GET /api/v1/history", limit(endpoint(in.history)))
		mux.Handle("GET /api/v1/probe", limit(clients.only(in.probe)))
		links = append(links,
			toolkit.LandingLinks{Address: "/tree", Text: "Process tree"},
			toolkit.LandingLinks{Address: "/api/v1/processes", Text: "Processes (JSON)"},
			toolkit.LandingLinks{Address: "/api/v1/orphans", Text: "Orphans (JSON)"},
			toolkit.LandingLinks{Address: "/api/v1/history", Text: "History (JSON)"})
	}

	if opts.TelemetryPath == "/" {
		return ignoreBodies(dropFinalSlash(mux)), nil
	}
	landing, err := landingPage(links)
	mux.Handle("GET /{$}", landing)
	return ignoreBodies(dropFinalSlash(mux)), err
}

// dropFinalSlash redirects /tree/ to /tree, and does the same for every other route.
func dropFinalSlash(mux *http.ServeMux) http.HandlerFunc {
	isRoute := func(r *http.Request, route string) bool {
		_, pattern := mux.Handler(&http.Request{Method: r.Method, URL: &url.URL{Path: route}})
		return pattern != ""
	}
	return func(w http.ResponseWriter, r *http.Request) {
		route, hasSlash := strings.CutSuffix(r.URL.Path, "/")
		if !hasSlash || isRoute(r, r.URL.Path) || !isRoute(r, route) {
			mux.ServeHTTP(w, r)
			return
		}
		// http.Redirect would make the location absolute, and so lose a reverse proxy's prefix.
		location := url.URL{Path: "../" + path.Base(route), RawQuery: r.URL.RawQuery}
		w.Header().Set("Location", location.String())
		w.WriteHeader(http.StatusTemporaryRedirect)
	}
}

func say(text string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprintln(w, text) }
}

func reloadHandler(mon *monitor.Monitor, enabled bool, clients *trust) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if !enabled {
			http.Error(w, "Reloading over HTTP needs --web.enable-lifecycle", http.StatusForbidden)
			return
		}
		switch err := mon.Reload(); {
		case err == nil:
			say("Reloaded")(w, r)
		case clients.trusts(r): // the error names the file, and may quote it
			http.Error(w, "Reload failed; keeping the old config: "+err.Error(), http.StatusInternalServerError)
		default:
			http.Error(w, "Reload failed; keeping the old config. The exporter's log says why", http.StatusInternalServerError)
		}
	}
}
