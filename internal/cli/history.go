package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"runtime"
	"time"

	"github.com/alecthomas/kingpin/v2"
	"github.com/prometheus/common/model"

	"github.com/proctreeexporter/proctree_exporter/internal/cli/remote"
	"github.com/proctreeexporter/proctree_exporter/internal/monitor"
	"github.com/proctreeexporter/proctree_exporter/internal/output/eventlog"
	"github.com/proctreeexporter/proctree_exporter/internal/output/query"
	"github.com/proctreeexporter/proctree_exporter/internal/output/report"
	"github.com/proctreeexporter/proctree_exporter/internal/proc/defaults"
	"github.com/proctreeexporter/proctree_exporter/snapshot"
)

// packagedStateFile is the state file of the service, on the systems where its path is fixed.
var packagedStateFile = map[string]string{"linux": "/var/lib/proctree_exporter/state.json", "darwin": "/var/db/proctree_exporter.json"}

type historyCommand struct {
	shared    *monitor.Options
	filter    report.EventFilter
	format    string
	stateFile string
	url       string
	hasURL    bool
	client    *remote.Client
}

func addHistory(app *kingpin.Application, shared *monitor.Options) command {
	cmd := app.Command("history", "Print what an exporter has seen: orphans, how they ended, and the exits of watched roots.")
	c := &historyCommand{shared: shared}
	cmd.Flag("url", "Ask the exporter at this URL.").PlaceHolder("URL").IsSetByUser(&c.hasURL).StringVar(&c.url)
	bind(cmd.Flag("state.file", "Read the history beside this state file; with --url, only if that exporter gives none. "+
		"With neither flag, the state file is that of the packaged service.").PlaceHolder("FILE"), &c.stateFile, nonEmpty)
	bind(cmd.Flag("owner", "Print only the events of this owner, as the alerts and the page name it.").PlaceHolder("NAME"), &c.filter.Owner, nonEmpty)
	bind(cmd.Flag("program", "Print only the events of this program, such as 'node worker.js'.").PlaceHolder("NAME"), &c.filter.Program, nonEmpty)
	bind(cmd.Flag("since", "Print no event before this time, or older than this, such as '2030-01-31 14:00' or 2h.").PlaceHolder("TIME"), &c.filter.Since, pastTime)
	bind(cmd.Flag("until", "Print no event after this time, or younger than this.").PlaceHolder("TIME"), &c.filter.Until, pastTime)
	choose(cmd.Flag("format", "text or json.").Default("text"), &c.format, "text", "json")

	return func(ctx context.Context, stdout, stderr io.Writer) (int, error) {
		if err := c.check(); err != nil {
			return exitMisuse, err
		}
		history, err := c.fetch(ctx)
		if history == nil {
			return exitFailure, err
		}
		if err != nil {
			_, _ = fmt.Fprintf(stderr, "%s: warning: %s; printing what could be read from the file\n", program, err)
		}
		if err := c.print(history, stdout); err != nil {
			return exitFailure, err
		}
		return exitOK, nil
	}
}

func (c *historyCommand) check() (err error) {
	if !c.filter.Until.IsZero() && c.filter.Until.Before(c.filter.Since) {
		return errors.New("--until is earlier than --since")
	}
	if c.hasURL {
		if c.client, err = remote.NewClient(c.url); err != nil {
			return fmt.Errorf("--url %w", err)
		}
	} else if c.stateFile = cmp.Or(c.stateFile, packagedStateFile[runtime.GOOS]); c.stateFile == "" {
		return errors.New("history needs --url or --state.file")
	}
	return nil
}

// fetch returns both a history and an error if it could read only the second source, or only a part of the file.
func (c *historyCommand) fetch(ctx context.Context) (*report.History, error) {
	if !c.hasURL {
		return c.readFile()
	}
	ctx, cancel := context.WithTimeout(ctx, 2*c.shared.Timeout) // for the exporter's census, and for the transfer
	defer cancel()
	history, err := c.client.History(ctx)
	if err == nil || c.stateFile == "" {
		return history, err
	}
	history, fileErr := c.readFile()
	if fileErr != nil {
		err = fmt.Errorf("%w; %w", err, fileErr)
	}
	return history, err
}

func (c *historyCommand) readFile() (*report.History, error) {
	history, err := eventlog.Read(c.stateFile)
	switch {
	case errors.Is(err, fs.ErrPermission):
		return nil, fmt.Errorf("%w; run this as the exporter's user or an administrator, or give --url", err)
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("%w; give the exporter's own --state.file, or its --url", err)
	case history == nil:
		return nil, err
	}
	here := localOrigin(c.shared.ProcFS) // if it is unknown, no identity is printed
	here.Host = history.Host             // the file may be a copy from another host
	history.MoveTo(here)
	return history, err
}

func (c *historyCommand) print(history *report.History, stdout io.Writer) error {
	history.Keep(c.filter)
	if c.format == "json" {
		return history.WriteJSON(stdout)
	}
	_, err := stdout.Write(history.Text(time.Local))
	return err
}

// pastTime parses a time, which is local unless it has a zone, or a duration before now.
func pastTime(text string) (time.Time, error) {
	if ago, err := duration(text); err == nil {
		return time.Now().Add(-ago), nil
	}
	if ago, err := model.ParseDuration(text); err == nil { // has days and weeks, but no fractions
		return time.Now().Add(-time.Duration(ago)), nil
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateTime, "2006-01-02 15:04", time.DateOnly} {
		if t, err := time.ParseInLocation(layout, text, time.Local); err == nil {
			return t, nil
		}
	}
	return time.Time{}, errors.New("must be a duration such as 90m or 7d, or a time such as 2030-01-31, '2030-01-31 14:00' or 2030-01-31T14:00:00Z")
}

// localOrigin names this host and boot. It is empty if they cannot be read.
func localOrigin(procFS string) report.Origin {
	reader, err := snapshot.Open(snapshot.Options{Source: defaults.QuickestToOpen(snapshot.SourceAuto), ProcFS: procFS})
	if err != nil {
		return report.Origin{}
	}
	defer reader.Close()
	return query.OriginOf(reader, procFS)
}
