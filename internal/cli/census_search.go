package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/proctreeexporter/proctree_exporter/internal/cli/outfile"
	"github.com/proctreeexporter/proctree_exporter/internal/host/names"
	"github.com/proctreeexporter/proctree_exporter/internal/output/query"
	"github.com/proctreeexporter/proctree_exporter/internal/output/report"
	"github.com/proctreeexporter/proctree_exporter/internal/proc/defaults"
	"github.com/proctreeexporter/proctree_exporter/snapshot"
)

// searches reports whether the command has --port or --path, and so takes no whole census.
func (c *censusCommand) searches() bool { return c.search != query.Search{} }

func nonEmptyPath(text string) (string, error) {
	if text == "" {
		return "", errors.New("must name a file or a folder")
	}
	return text, nil
}

func (c *censusCommand) checkSearch() error {
	switch {
	case !c.searches():
		return nil
	case c.search.Port != 0 && c.search.Path != "":
		return errors.New("give either --port or --path")
	case c.format != report.FormatTree && c.format != report.FormatJSON:
		return errors.New("--port and --path take only --format=tree or --format=json")
	case c.query != query.Query{Cmdline: c.query.Cmdline} || c.monitor.ConfigFile != "":
		return errors.New("--port and --path take none of --orphans, --zombies, --pid, --resources and --config.file")
	default:
		return nil
	}
}

func (c *censusCommand) runSearch(ctx context.Context, output *outfile.File) (exitCode int, err error) {
	found, err := c.searchLocally(ctx)
	if err != nil {
		return exitFailure, fmt.Errorf("the search failed: %w", err)
	}
	if c.hasURL {
		if err := c.askForLeaks(ctx, found); err != nil {
			return exitFailure, err
		}
	}
	text := found.Text()
	if c.format == report.FormatJSON {
		text, err = report.JSON(found)
	}
	if err == nil {
		err = output.Write(text, c.query.Cmdline)
	}
	switch {
	case err != nil:
		return exitFailure, err
	case found.Verdict == report.SearchUnknown:
		return exitUnverifiable, nil
	default:
		return exitOK, nil
	}
}

func (c *censusCommand) searchLocally(ctx context.Context) (*report.Search, error) {
	reader, err := snapshot.Open(snapshot.Options{Source: defaults.QuickestToOpen(c.monitor.Source), ProcFS: c.monitor.ProcFS})
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	directory := names.New(ctx, c.monitor.PodLogs)
	defer directory.Close()

	search := c.search
	search.Cmdline = c.query.Cmdline
	found, err := search.Run(ctx, struct {
		*snapshot.Reader
		*names.Directory
	}{reader, directory}, c.monitor.Timeout)
	if err != nil {
		return nil, err
	}
	found.Origin = query.OriginOf(reader, c.monitor.ProcFS)
	return found, ctx.Err() // after Ctrl-C, the answer would be incomplete
}

func (c *censusCommand) askForLeaks(ctx context.Context, found *report.Search) error {
	ctx, cancel := context.WithTimeout(ctx, 2*c.monitor.Timeout)
	defer cancel()
	orphans, err := c.client.Census(ctx, query.Query{Selection: report.Selection{Orphans: true}}, false)
	if err != nil {
		return err
	}
	if err := found.AddLeaks(orphans); err != nil {
		return fmt.Errorf("--port and --path search this host, so --url must name an exporter of this host: %w", err)
	}
	return nil
}
