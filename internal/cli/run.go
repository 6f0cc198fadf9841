package cli

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/alecthomas/kingpin/v2"

	"github.com/proctreeexporter/proctree_exporter/internal/cli/outfile"
	"github.com/proctreeexporter/proctree_exporter/internal/config"
	"github.com/proctreeexporter/proctree_exporter/internal/control/runner"
	"github.com/proctreeexporter/proctree_exporter/internal/monitor"
	"github.com/proctreeexporter/proctree_exporter/internal/output/report"
	"github.com/proctreeexporter/proctree_exporter/internal/proc/defaults"
)

const (
	exitSurvivors = 4
	// These are the codes of timeout(1) and of a POSIX shell.
	exitTimedOut    = 124
	exitCannotStart = 126
	exitNotFound    = 127
	exitSignalBase  = 128
)

type runCommand struct {
	options runner.Options
	format  string
	fail    bool
	// output is nil unless outputName is set.
	output     *outfile.File
	outputName string
}

// addRun takes the place in which Run puts the command to run. The parser never sees that command.
func addRun(app *kingpin.Application, shared *monitor.Options, toRun *[]string) command {
	cmd := app.Command("run", "Run a command, and report what it leaves behind. "+
		"Exit with its code if it fails, 4 if it leaves survivors, 3 if that cannot be told.")
	c := &runCommand{}
	cmd.Flag("stop", "End the survivors. It implies --stop-on-cancel.").BoolVar(&c.options.Stop)
	cmd.Flag("stop-on-cancel", "End the whole tree if run is cancelled, hung up on or killed.").BoolVar(&c.options.StopOnCancel)
	bind(cmd.Flag("timeout", "If the command runs for longer, list the tree, end it and exit with 124.").
		PlaceHolder("DURATION"), &c.options.TimeLimit, duration)
	cmd.Flag("fail", "Exit with 4 if there are survivors. --no-fail keeps the command's exit code.").Default("true").BoolVar(&c.fail)
	bind(cmd.Flag("grace", "How long descendants get to end by themselves, and again between SIGTERM and SIGKILL.").
		Default(defaults.Grace.String()), &c.options.Grace, duration)
	cmd.Flag("cmdline", "Show command lines, which may hold secrets.").BoolVar(&c.options.Cmdline)
	choose(cmd.Flag("format", "text or json.").Default("text"), &c.format, "text", "json")
	cmd.Flag("output", "Write the report to this file, pipe or device. - is stdout. Survivors are still named on stderr.").
		PlaceHolder("FILE").StringVar(&c.outputName)
	cmd.Arg("command", "The program and its arguments. No shell reads them. The flags of run come before them.").Strings()

	return func(ctx context.Context, _, stderr io.Writer) (int, error) {
		c.options.Command = *toRun
		if err := c.prepare(ctx, shared); err != nil {
			return exitMisuse, err
		}
		result, err := runner.Run(ctx, c.options)
		switch {
		case errors.Is(err, runner.ErrNotFound):
			return exitNotFound, err
		case err != nil:
			return exitCannotStart, err
		}
		if c.format == "json" {
			result.Report.Origin = localOrigin(shared.ProcFS)
		}
		err = c.write(result.Report, stderr)
		result.PassInterruptOn()
		return c.exitCode(result, err), err
	}
}

// splitOffCommand divides the arguments of run into its own and the command to run. The command begins after "--", or
// at the first argument that is neither a flag nor the value of a flag. For the other commands, toRun is nil.
func splitOffCommand(app *kingpin.Application, args []string) (own, toRun []string) {
	takesValue := func(arg string) bool {
		name := strings.TrimPrefix(arg, "--")
		flag := cmp.Or(app.GetFlag(name), app.GetCommand("run").GetFlag(name))
		return flag != nil && !flag.Model().IsBoolFlag()
	}
	for i := 0; i < len(args); i++ {
		switch arg, inRun := args[i], slices.Contains(own, "run"); {
		case arg == "--" && inRun:
			return own, args[i+1:]
		case strings.HasPrefix(arg, "--") && takesValue(arg) && i+1 < len(args):
			i++
			own = append(own, arg+"="+args[i]) // kingpin would read a separate "-" as an empty value
		case strings.HasPrefix(arg, "-") || strings.HasPrefix(arg, "@") || arg == "run" && !inRun:
			own = append(own, arg)
		case inRun:
			return own, args[i:]
		default:
			return args, nil
		}
	}
	return args, nil
}

func (c *runCommand) prepare(ctx context.Context, shared *monitor.Options) (err error) {
	o := &c.options
	if len(o.Command) == 0 {
		return errors.New("run needs a command, as in: run -- make test")
	}
	o.Source, o.ProcFS, o.Timeout = defaults.QuickestToOpen(shared.Source), cmp.Or(shared.ProcFS, defaults.ProcFS), shared.Timeout
	o.ConfigFile, o.PodLogs = shared.ConfigFile, shared.PodLogs
	if o.Config, err = config.Load(shared.ConfigFile); err != nil || c.outputName == "" {
		return err
	}
	c.output, err = outfile.Open(ctx, c.outputName)
	return err
}

// write ignores a failure to write to stderr, because the exit code still gives the result.
func (c *runCommand) write(doc *report.Run, stderr io.Writer) (err error) {
	text := doc.Text(program)
	chosen := text
	if c.format == "json" {
		if chosen, err = report.JSON(doc); err != nil {
			return err
		}
	}
	if c.output != nil {
		err, chosen = c.output.Write(chosen, false), text
		if c.output.Shares(os.Stderr) {
			return err // the report went to stderr, and already names the survivors
		}
	}
	if len(chosen) > 0 {
		_, _ = stderr.Write(chosen)
	}
	return err
}

func (c *runCommand) exitCode(result runner.Result, writeErr error) int {
	switch doc := result.Report; {
	case doc.TimedOut:
		return exitTimedOut
	case result.Exit.Signal != 0:
		return exitSignalBase + int(result.Exit.Signal)
	case result.Exit.Code != 0:
		return int(result.Exit.Code)
	case len(doc.Survivors) > 0 && !doc.Cancelled && c.fail:
		return exitSurvivors
	case len(doc.Problems) > 0 && c.fail || doc.Exit == (report.Exit{}) || writeErr != nil:
		return exitUnverifiable
	default:
		return exitOK
	}
}
