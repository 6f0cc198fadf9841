package cli

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"runtime/debug"
	"strconv"
	"syscall"
	"time"

	"github.com/alecthomas/kingpin/v2"
	"github.com/go-kit/log"
	"github.com/go-kit/log/level"
	"github.com/prometheus/common/version"
	toolkit "github.com/prometheus/exporter-toolkit/web"
	"github.com/prometheus/exporter-toolkit/web/kingpinflag"

	"github.com/proctreeexporter/proctree_exporter/internal/host/events"
	"github.com/proctreeexporter/proctree_exporter/internal/host/privilege"
	"github.com/proctreeexporter/proctree_exporter/internal/lineage/namedgroups"
	"github.com/proctreeexporter/proctree_exporter/internal/monitor"
	"github.com/proctreeexporter/proctree_exporter/internal/output/eventlog"
	"github.com/proctreeexporter/proctree_exporter/internal/output/logging"
	"github.com/proctreeexporter/proctree_exporter/internal/output/metrics"
	"github.com/proctreeexporter/proctree_exporter/internal/output/query"
	"github.com/proctreeexporter/proctree_exporter/internal/output/web"
	"github.com/proctreeexporter/proctree_exporter/snapshot"
)

type serveCommand struct {
	monitor             *monitor.Options
	web                 web.Options
	toolkit             *toolkit.FlagConfig
	stateFile           string
	events              monitor.EventMode
	logLevel, logFormat string
	privilege           privilege.Options
	groups              namedgroups.Options
	peer                peerOptions
	watch               configWatch
}

func addServe(app *kingpin.Application, shared *monitor.Options) command {
	cmd := app.Command("serve", "Serve metrics. This is the default, and needs no flag.").Default()
	s := &serveCommand{monitor: shared, toolkit: kingpinflag.AddFlags(cmd, ":10137")}
	bind(cmd.Flag("web.telemetry-path", "The path of the metrics.").
		Default("/metrics"), &s.web.TelemetryPath, web.ParseTelemetryPath)
	bind(cmd.Flag("web.max-requests", "The most scrapes and API requests to serve at once; 0 for no limit.").
		Default("64"), &s.web.MaxRequests, count)
	cmd.Flag("web.disable-exporter-metrics", "Leave out the go_* and process_* metrics of the exporter itself.").
		BoolVar(&s.web.NoExporterMetrics)
	bind(cmd.Flag("config.watch-interval", "Look at --config.file this often, and reload it when it has changed.").
		PlaceHolder("DURATION"), &s.watch.every, positiveDuration)
	cmd.Flag("web.enable-lifecycle", "Allow POST /-/reload.").BoolVar(&s.web.Lifecycle)
	cmd.Flag("web.inspect", "Serve the /tree page and the JSON API.").Default("true").BoolVar(&s.web.Inspect)
	cmd.Flag("web.expose-processes", "Trust every client with the list of all processes. By default, only a client on this host, "+
		"or one with a password or a certificate, sees more than the processes that alerts are about.").BoolVar(&s.web.ExposeProcesses)
	cmd.Flag("web.expose-cmdline", "Show command lines, which may hold secrets, to trusted clients of the page and the API.").
		BoolVar(&s.web.ExposeCmdline)
	cmd.Flag("state.file", "Keep observed lineage in this file across restarts, and the history in FILE.history.").
		PlaceHolder("FILE").StringVar(&s.stateFile)
	choose(cmd.Flag("census.events", "How to see exits between censuses: auto (the best way that works), on (BPF, or fail) or off.").
		Default(string(monitor.EventsAuto)), &s.events, monitor.EventsAuto, monitor.EventsOn, monitor.EventsOff)
	addGroupFlags(cmd, &s.groups)
	s.peer.addFlags(cmd, &s.groups)
	cmd.Flag("privilege.drop", "Give up CAP_BPF once the BPF programs are loaded. Capabilities with no use are always given up (Linux).").
		Default("true").BoolVar(&s.privilege.DropBPF)
	bind(cmd.Flag("privilege.uid", "When started as root, become this user and group once the BPF programs are loaded (Linux).").
		PlaceHolder("N"), &s.privilege.UID, count)
	choose(cmd.Flag("log.level", "The least severe messages to log: debug, info, warn or error.").
		Default("info"), &s.logLevel, "debug", "info", "warn", "error")
	choose(cmd.Flag("log.format", "The format of the log: logfmt or json.").
		Default("logfmt"), &s.logFormat, "logfmt", "json")

	return func(ctx context.Context, stdout, stderr io.Writer) (int, error) {
		if err := s.runUntilStopped(ctx, stdout, stderr); err != nil {
			return exitFailure, err
		}
		return exitOK, nil
	}
}

func addGroupFlags(cmd *kingpin.CmdClause, o *namedgroups.Options) {
	cmd.Flag("groups.children", "Put a process that no item of process_names matches in the group of its parent.").
		Default("true").BoolVar(&o.Children)
	cmd.Flag("groups.threads", "Add the metrics of groups by thread name and by wait channel, which are costly (Linux).").BoolVar(&o.Threads)
	cmd.Flag("groups.smaps", "Add the proportional memory of groups, which is costly (Linux).").BoolVar(&o.Smaps)
	cmd.Flag("groups.remove-empty", "Leave out each group that has no process, even if its name is fixed.").BoolVar(&o.RemoveEmpty)
	bind(cmd.Flag("groups.max", "The most groups to keep. Those that have been empty for the longest make room, and then the rest fold into (other).").
		Default(strconv.Itoa(namedgroups.Defaults.Max)), &o.Max, count)
}

// stopPatience is the longest that the exporter may take to stop, even if a read is blocked.
const stopPatience = 7 * time.Second

func (s *serveCommand) runUntilStopped(ctx context.Context, stdout, stderr io.Writer) error {
	signal.Ignore(syscall.SIGPIPE) // otherwise a log line would kill the process after the log's reader has exited
	lines := logging.NewQueue(stderr)
	defer lines.Flush(time.Second)
	logger, slogger := logging.New(lines, s.logLevel, s.logFormat)
	lines.OnRecovery(func(lost int) {
		level.Warn(logger).Log("msg", "Log lines were lost, as nothing read them", "lines", lost)
	})

	done := make(chan error, 1)
	go func() { done <- s.run(ctx, stdout, logger, slogger) }()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
	}
	select {
	case err := <-done:
		return err
	case <-time.After(stopPatience):
		level.Warn(logger).Log("msg", "Stopping, though a read has not returned")
		return nil
	}
}

func (s *serveCommand) run(ctx context.Context, stdout io.Writer, logger log.Logger, slogger *slog.Logger) (err error) {
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	defer signal.Stop(hangups)
	s.watch.path = s.monitor.ConfigFile
	s.watch.changed() // before the first load, so that no change is missed

	opts, all := *s.monitor, metrics.New()
	opts.Logger, opts.StateFile, opts.Events, opts.Groups = logger, s.stateFile, s.events, &s.groups
	opts.MoreGroups = s.peer.groups()
	history := eventlog.New(logger)
	defer history.Close() // after the monitor, which may report changes until it is closed
	opts.OnChanges = history.Add
	opts.AfterLoad = func(keepBus func()) error {
		s.privilege.AsNobody = keepBus
		return privilege.AfterLoad(s.privilege)
	}
	mon, err := monitor.New(all.Observing(opts))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, mon.Close()) }()
	if s.peer.printAfter != 0 {
		return printOnce(ctx, stdout, mon, all, s.peer.printAfter)
	}
	s.web.Logger, s.web.WebConfigFile = slogger, *s.toolkit.WebConfigFile
	handler, err := web.Handler(mon, all, history, s.web)
	if err != nil {
		return err
	}

	server := web.Server{Handler: handler, Flags: s.toolkit, Logger: slogger, CensusTimeout: opts.Timeout, OnListen: func() {
		if err := privilege.AfterListen(); err != nil {
			level.Error(logger).Log("msg", "Cannot give up CAP_NET_BIND_SERVICE", "err", err)
		}
		history.Start(ctx, s.stateFile, query.OriginOf(mon.Host(), mon.ProcFS()))
		status := mon.Status()
		tuneGarbageCollector(status.Source) // before the first census, which needs the most memory
		mon.Start()
		level.Info(logger).Log("msg", "Started", "version", version.Version, "source", status.Source,
			"events", status.EventSource == events.BPF, "event_source", cmp.Or(status.EventSource, "none"))
		go s.watch.run(ctx, hangups, func() { _ = mon.Reload() }) // Reload logs the result
	}}
	return server.Run(ctx)
}

// printOnce prints the metrics of one scrape. Its counters cover the delay.
func printOnce(ctx context.Context, stdout io.Writer, mon *monitor.Monitor, all *metrics.Metrics, delay time.Duration) error {
	mon.Start()
	select {
	case <-time.After(delay):
	case <-ctx.Done():
	}
	view, err := mon.Census(ctx)
	text, err := expose(all.Of(view, mon.Status()), err)
	_, writeErr := stdout.Write(text)
	return errors.Join(err, writeErr)
}

// tuneGarbageCollector chooses between memory use and CPU use, unless GOGC is set. Garbage collection is a large part
// of the CPU time of a scrape with the BPF source, and a small part with any other source.
func tuneGarbageCollector(source snapshot.Source) {
	switch {
	case os.Getenv("GOGC") != "":
	case source == snapshot.SourceBPF:
		debug.SetGCPercent(150)
	default:
		debug.SetGCPercent(50)
	}
}
