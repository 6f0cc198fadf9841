package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/alecthomas/kingpin/v2"

	"github.com/proctreeexporter/proctree_exporter/internal/cli/remote"
	"github.com/proctreeexporter/proctree_exporter/internal/control/teardown"
	"github.com/proctreeexporter/proctree_exporter/internal/host/service"
	"github.com/proctreeexporter/proctree_exporter/internal/monitor"
	"github.com/proctreeexporter/proctree_exporter/internal/output/query"
	"github.com/proctreeexporter/proctree_exporter/internal/output/report"
	"github.com/proctreeexporter/proctree_exporter/internal/proc/defaults"
	"github.com/proctreeexporter/proctree_exporter/internal/proc/fact"
	"github.com/proctreeexporter/proctree_exporter/internal/proc/outcome"
	"github.com/proctreeexporter/proctree_exporter/snapshot"
)

type stopCommand struct {
	shared *monitor.Options
	plan   teardown.Plan
	format string
	// identities are the values of --identity, and moreIdentities are the positional arguments.
	identities, moreIdentities []string
	// targets are the processes of --pid and --pidfile.
	targets []query.Target

	abandoned bool
	url       string
	wanted    remote.Wanted
	client    *remote.Client
}

func addStop(app *kingpin.Application, shared *monitor.Options) command {
	cmd := app.Command("stop", "End processes and their descendants. Exit 0 if all are proven gone, 2 on misuse, 3 if any is not.")
	c := &stopCommand{shared: shared}
	cmd.Flag("identity", "A process to end, as a census, a probe or run names it.").PlaceHolder("ID").StringsVar(&c.identities)
	cmd.Arg("ID", "The same as --identity.").StringsVar(&c.moreIdentities)
	bindEach(cmd.Flag("pid", "A process to end. An identity is safer, because a pid may have been reused.").PlaceHolder("N"), &c.targets,
		func(text string) (t query.Target, err error) {
			t.PID, err = query.ParsePID(text)
			return t, err
		})
	bindEach(cmd.Flag("pidfile", "A file that holds the pid of a process to end.").PlaceHolder("FILE"), &c.targets,
		func(text string) (t query.Target, err error) {
			t.Pidfile, err = nonEmpty(text)
			return t, err
		})
	cmd.Flag("abandoned", "End the trees that the exporter at --url is certain are abandoned. With --identity, only those.").BoolVar(&c.abandoned)
	cmd.Flag("likely", "With --abandoned, also end the trees that are only likely to be leaks.").BoolVar(&c.wanted.Likely)
	bind(cmd.Flag("owner", "With --abandoned, take only the trees of this owner, as the alerts and the page name it.").PlaceHolder("NAME"), &c.wanted.Owner, nonEmpty)
	bind(cmd.Flag("program", "With --abandoned, take only the trees whose root runs this program, such as 'node worker.js'.").PlaceHolder("NAME"), &c.wanted.Program, nonEmpty)
	cmd.Flag("url", "The exporter for --abandoned. It must run on this host, in this pid namespace.").PlaceHolder("URL").StringVar(&c.url)
	cmd.Flag("exporter-user", "The user that the exporter runs as, if that is not root, this user or the packaged one.").PlaceHolder("USER").StringVar(&c.wanted.ExporterUser)
	bind(cmd.Flag("min-age", "With --abandoned, leave the trees that were abandoned less long ago.").PlaceHolder("DURATION"), &c.wanted.MinAge, duration)
	bind(cmd.Flag("grace", "How long the processes get to end before they are killed.").Default(defaults.Grace.String()), &c.plan.Grace, duration)
	cmd.Flag("dry-run", "List what would be ended, and send nothing.").BoolVar(&c.plan.DryRun)
	cmd.Flag("cmdline", "Show command lines, which may hold secrets.").BoolVar(&c.plan.Cmdline)
	choose(cmd.Flag("format", "text or json.").Default("text"), &c.format, "text", "json")

	return func(ctx context.Context, stdout, _ io.Writer) (int, error) {
		if err := c.check(); err != nil {
			return exitMisuse, err
		}
		ctx, release := service.UntilAnySignal(ctx)
		doc, err := c.run(ctx)
		release()
		if errors.Is(err, remote.ErrRefused) {
			return exitMisuse, err
		}
		if err != nil {
			return exitUnverifiable, err
		}
		text := doc.Text()
		if c.format == "json" {
			text, err = report.JSON(doc)
		}
		if err == nil {
			_, err = stdout.Write(text)
		}
		if !doc.Succeeded() {
			return exitUnverifiable, err
		}
		return exitOK, err
	}
}

// nonEmpty rejects the value of an unset shell variable, which would otherwise select every tree.
func nonEmpty(text string) (string, error) {
	if text == "" {
		return "", errors.New("must not be empty")
	}
	return text, nil
}

func (c *stopCommand) check() (err error) {
	switch {
	case len(c.identities)+len(c.moreIdentities)+len(c.targets) == 0 && !c.abandoned:
		return errors.New("stop needs an identity, --pid, --pidfile or --abandoned")
	case c.abandoned && len(c.targets) > 0:
		return errors.New("--abandoned takes identities, and not --pid or --pidfile")
	case c.shared.ConfigFile != "":
		return errors.New("stop takes no --config.file: the exporter's config says what --abandoned spares")
	case !c.abandoned && (c.url != "" || c.wanted.MinAge != 0 || c.wanted.Likely || c.wanted.ExporterUser != ""):
		return errors.New("--url, --exporter-user, --min-age and --likely are for --abandoned")
	case !c.abandoned && (c.wanted.Owner != "" || c.wanted.Program != ""):
		return errors.New("--owner and --program are for --abandoned")
	case c.abandoned && c.url == "":
		return errors.New("--abandoned needs the --url of a running exporter, because one census cannot show that a tree is abandoned")
	case c.abandoned:
		if c.client, err = remote.NewClient(c.url); err != nil {
			return fmt.Errorf("--url %w", err)
		}
	}
	for _, token := range append(c.identities, c.moreIdentities...) {
		id, err := query.ParseIdentity(token)
		if err != nil {
			if _, notPID := query.ParsePID(token); notPID == nil {
				err = fmt.Errorf("%w; for a pid, use --pid", err)
			}
			return fmt.Errorf("--identity=%s: %w", report.Printable(token), err)
		}
		c.plan.Roots = append(c.plan.Roots, id)
	}
	return nil
}

func (c *stopCommand) run(ctx context.Context) (*report.Stop, error) {
	reader, err := snapshot.Open(snapshot.Options{Source: defaults.QuickestToOpen(c.shared.Source), ProcFS: c.shared.ProcFS})
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	origin := query.OriginOf(reader, c.shared.ProcFS)
	c.plan.Timeout, c.plan.ProcFS = c.shared.Timeout, cmp.Or(c.shared.ProcFS, defaults.ProcFS)
	c.plan.TraceForks, c.plan.Named = c.shared.Source != snapshot.SourceProcfs, !c.abandoned
	choice := &remote.Choice{Roots: c.plan.Roots}
	if c.abandoned {
		// One time-out for the exporter's census, and one for the transfer.
		asking, cancel := context.WithTimeout(ctx, 2*c.shared.Timeout)
		defer cancel()
		c.wanted.Only = c.plan.Roots
		if choice, err = c.client.Abandoned(asking, origin, c.wanted); err != nil {
			return nil, err
		}
	}
	for _, target := range c.targets {
		c.resolve(ctx, reader, target, choice)
	}
	c.plan.Roots, c.plan.Spared = choice.Roots, outcome.Identities(choice.Spared)
	doc := &report.Stop{Origin: origin, Stop: *teardown.End(ctx, reader, c.plan), Time: fact.Stamp(time.Now())}
	for i, m := range doc.Processes {
		if m.Outcome == outcome.Gone && m.Identity.Start == 0 { // see resolve
			doc.Processes[i].Identity = snapshot.Identity{}
		}
	}
	doc.Processes = append(doc.Processes, choice.Spared...)
	doc.Add(choice.Remarks)
	return doc, nil
}

// resolve adds the process of a pid or a pid file to the roots, with the same checks as probe.
func (c *stopCommand) resolve(ctx context.Context, reader *snapshot.Reader, target query.Target, choice *remote.Choice) {
	target.ProcFS = c.plan.ProcFS
	found := target.Probe(ctx, reader, c.plan.Timeout)
	switch {
	case found.Verdict == snapshot.VerdictUnverifiable:
		choice.Problems = append(choice.Problems, cmp.Or(found.Detail, fmt.Sprintf("pid %d cannot be read: %s", target.PID, found.Reason)))
	case found.Identity.IsZero(): // no process has this identity, so it is reported as gone, with what it has left
		choice.Roots = append(choice.Roots, snapshot.Identity{PID: *found.PID})
	default:
		choice.Roots = append(choice.Roots, found.Identity)
	}
}
