package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/alecthomas/kingpin/v2"

	"github.com/proctreeexporter/proctree_exporter/internal/cli/outfile"
	"github.com/proctreeexporter/proctree_exporter/internal/cli/remote"
	"github.com/proctreeexporter/proctree_exporter/internal/lineage/namedgroups"
	"github.com/proctreeexporter/proctree_exporter/internal/monitor"
	"github.com/proctreeexporter/proctree_exporter/internal/output/query"
	"github.com/proctreeexporter/proctree_exporter/internal/output/report"
	"github.com/proctreeexporter/proctree_exporter/internal/proc/defaults"
)

type censusCommand struct {
	monitor *monitor.Options
	format  report.Format
	query   query.Query
	search  query.Search
	groups  namedgroups.Options
	output  string
	url     string
	hasURL  bool
	client  *remote.Client
}

func addCensus(app *kingpin.Application, shared *monitor.Options) command {
	cmd := app.Command("census", "Take one census and print it.")
	c := &censusCommand{monitor: shared}
	choose(cmd.Flag("format", "tree, json, prom (for a textfile collector, with groups), or cim-json or cim-csv (as Win32_Process).").Default("tree"),
		&c.format, report.FormatTree, report.FormatJSON, report.FormatProm, report.FormatCIMJSON, report.FormatCIMCSV)
	cmd.Flag("orphans", "List only orphaned trees.").BoolVar(&c.query.Orphans)
	cmd.Flag("zombies", "List only zombies.").BoolVar(&c.query.Zombies)
	bind(cmd.Flag("pid", "List only this process and its descendants.").PlaceHolder("N"), &c.query.PID, query.ParsePID)
	bind(cmd.Flag("port", "Say who holds this TCP or UDP port.").PlaceHolder("N"), &c.search.Port, query.ParsePort)
	bind(cmd.Flag("path", "Say who holds this file, or anything in this folder.").PlaceHolder("PATH"), &c.search.Path, nonEmptyPath)
	cmd.Flag("cmdline", "Show command lines, which may hold secrets.").BoolVar(&c.query.Cmdline)
	cmd.Flag("resources", "Add handles, memory peaks and I/O to the JSON.").BoolVar(&c.query.Resources)
	cmd.Flag("output", "Replace this file atomically, or write to this pipe or device. - is stdout.").PlaceHolder("FILE").StringVar(&c.output)
	// --url does not use bind, because the errors of bind quote the value, which may contain a password.
	cmd.Flag("url", "Ask the exporter at this URL, which has seen parents end, instead of reading this host. With --port or --path, ask it which holders are leaks.").
		PlaceHolder("URL").IsSetByUser(&c.hasURL).StringVar(&c.url)
	addGroupFlags(cmd, &c.groups)

	return func(ctx context.Context, _, stderr io.Writer) (int, error) {
		if err := c.check(); err != nil {
			return exitMisuse, err
		}
		output, err := outfile.Open(ctx, cmp.Or(c.output, "-"))
		if err != nil {
			return exitFailure, err
		}
		if c.searches() {
			return c.runSearch(ctx, output)
		}
		if err := c.run(ctx, output, stderr); err != nil {
			return exitFailure, err
		}
		return exitOK, nil
	}
}

func (c *censusCommand) check() (err error) {
	if err := c.checkSearch(); err != nil {
		return err
	}
	switch {
	case c.format == report.FormatProm && c.query != query.Query{}:
		return errors.New("--format=prom sums up the whole host, and takes none of --orphans, --zombies, --pid, --cmdline and --resources")
	case c.format != report.FormatProm && c.groups != namedgroups.Defaults:
		return errors.New("the --groups flags need --format=prom")
	case !c.hasURL:
		return nil
	case c.format == report.FormatProm:
		return errors.New("--format=prom takes no --url; scrape that exporter's metrics instead")
	case c.monitor.ConfigFile != "":
		return errors.New("--url takes no --config.file; that exporter has its own")
	}
	if c.client, err = remote.NewClient(c.url); err != nil {
		return fmt.Errorf("--url %w", err)
	}
	return nil
}

func (c *censusCommand) run(ctx context.Context, output *outfile.File, stderr io.Writer) error {
	opts := *c.monitor
	opts.Source = defaults.QuickestToOpen(opts.Source)
	if c.format == report.FormatProm {
		opts.Groups = &c.groups
		text, err := textfile(ctx, opts, stderr)
		return errors.Join(err, output.WriteMetrics(text))
	}

	census, err := c.take(ctx, opts)
	if err != nil {
		return err
	}
	for _, caveat := range census.Caveats(c.format, c.query.Selection) {
		_, _ = fmt.Fprintf(stderr, "%s: warning: %s\n", program, caveat)
	}
	text, err := census.Encode(c.format, c.query.Selection, output.Coloured())
	if err != nil {
		return err
	}
	return output.Write(text, census.Cmdlines)
}

func (c *censusCommand) take(ctx context.Context, opts monitor.Options) (*report.Census, error) {
	q := c.query
	q.Resources = q.Resources || c.format.IsCIM()
	if c.hasURL {
		// One time-out for the exporter's census, and one for the transfer.
		ctx, cancel := context.WithTimeout(ctx, 2*opts.Timeout)
		defer cancel()
		return c.client.Census(ctx, q, c.format.IsCIM())
	}
	q.Cmdline, q.NoOwners = q.Cmdline || c.format.IsCIM(), c.format.IsCIM()
	return takeLocal(ctx, opts, q)
}
