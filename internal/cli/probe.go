package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/alecthomas/kingpin/v2"

	"github.com/proctreeexporter/proctree_exporter/internal/monitor"
	"github.com/proctreeexporter/proctree_exporter/internal/output/query"
	"github.com/proctreeexporter/proctree_exporter/internal/output/report"
	"github.com/proctreeexporter/proctree_exporter/internal/proc/defaults"
	"github.com/proctreeexporter/proctree_exporter/snapshot"
)

var exitOfVerdict = map[snapshot.Verdict]int{
	snapshot.VerdictAlive:        exitOK,
	snapshot.VerdictZombie:       exitFailure,
	snapshot.VerdictGone:         exitFailure,
	snapshot.VerdictUnverifiable: exitUnverifiable,
}

func addProbe(app *kingpin.Application, shared *monitor.Options) command {
	cmd := app.Command("probe", "Judge one process. Exit 0 if it is alive, 1 if a zombie or gone, 2 on misuse, 3 if unverifiable.")
	var target query.Target
	var format string
	bind(cmd.Flag("pid", "The process.").PlaceHolder("N"), &target.PID, query.ParsePID)
	cmd.Flag("pidfile", "A file that holds its pid.").PlaceHolder("FILE").StringVar(&target.Pidfile)
	bind(cmd.Flag("identity", "Its identity, from a census or an earlier probe. Any other process with that pid is gone.").
		PlaceHolder("ID"), &target.Identity, query.ParseIdentity)
	id := cmd.Arg("ID", "The same as --identity.").String()
	bind(cmd.Flag("confirm", "Wait on the process for this long, such as 900ms, and return as soon as it ends.").
		PlaceHolder("DURATION"), &target.Confirm, duration)
	choose(cmd.Flag("format", "text or json.").Default("text"), &format, "text", "json")

	return func(ctx context.Context, stdout, stderr io.Writer) (int, error) {
		var err error
		switch {
		case *id != "" && !target.Identity.IsZero():
			return exitMisuse, errors.New("probe takes one identity")
		case *id != "":
			target.Identity, err = query.ParseIdentity(*id)
		}
		if target.Pidfile == "" {
			target.PID = cmp.Or(target.PID, target.Identity.PID)
		}
		if err == nil && (target.PID == 0) == (target.Pidfile == "") {
			err = errors.New("probe needs an identity, or either --pid or --pidfile")
		}
		err = cmp.Or(err, target.Check())
		if err != nil {
			return exitMisuse, err
		}
		if shared.ConfigFile != "" || shared.Source == snapshot.SourceBPF {
			_, _ = fmt.Fprintf(stderr, "%s: warning: probe takes no census, so --config.file and --census.source have no effect\n", program)
		}
		answer := probe(ctx, target, shared)
		text := answer.Text()
		if format == "json" {
			text, err = report.JSON(answer)
		}
		if err == nil {
			_, err = stdout.Write(text)
		}
		return exitOfVerdict[answer.Verdict], err
	}
}

func probe(ctx context.Context, target query.Target, opts *monitor.Options) report.Probe {
	reader, err := snapshot.Open(snapshot.Options{Source: defaults.QuickestToOpen(snapshot.SourceAuto), ProcFS: opts.ProcFS})
	if err != nil {
		return target.Unverifiable(err)
	}
	defer reader.Close()
	target.ProcFS = cmp.Or(opts.ProcFS, defaults.ProcFS)
	answer := target.Probe(ctx, reader, opts.Timeout)
	answer.Origin = query.OriginOf(reader, opts.ProcFS)
	return answer
}

func duration(text string) (time.Duration, error) {
	d, err := time.ParseDuration(text)
	if err != nil || d < 0 {
		return 0, errors.New("must be a duration such as 900ms or 5s")
	}
	return d, nil
}
