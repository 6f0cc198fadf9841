// Package cli is the command line. Each command has a file of its own.
package cli

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/alecthomas/kingpin/v2"
	"github.com/prometheus/common/version"

	"github.com/proctreeexporter/proctree_exporter/internal/control/runner"
	"github.com/proctreeexporter/proctree_exporter/internal/host/service"
)

const program = "proctree_exporter"

// The exit codes that all commands share.
const (
	exitOK      = 0
	exitFailure = 1
	exitMisuse  = 2
	// exitUnverifiable says that the command could not verify the result.
	exitUnverifiable = 3
)

// command runs after the command line is parsed. A returned error is printed as one line.
type command func(ctx context.Context, stdout, stderr io.Writer) (exitCode int, err error)

// Run runs the command that the arguments name, and returns its exit code.
func Run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	if runner.TakeOver(ctx) {
		return exitOK
	}
	app := kingpin.New(program, "A Prometheus exporter for process-tree health: zombies, orphaned trees and watched trees.")
	app.Version(version.Print(program)).UsageWriter(stdout).HelpFlag.Short('h')
	useOwnManPage(app)
	shared := addSharedFlags(app)
	var toRun []string
	commands := map[string]command{
		"serve":        untilSignal(addServe(app, shared)),
		"census":       untilSignal(addCensus(app, shared)),
		"probe":        untilSignal(addProbe(app, shared)),
		"history":      untilSignal(addHistory(app, shared)),
		"run":          addRun(app, shared, &toRun),
		"stop":         addStop(app, shared),
		"check-config": untilSignal(addCheckConfig(app, shared)),
		"own-state":    addOwnState(app),
	}

	args, toRun = splitOffCommand(app, args)
	fitHelp(app, args)
	name, err := parse(app, args, stderr)
	code := exitMisuse
	if err != nil {
		err = fmt.Errorf("%w; try --help", err)
	} else {
		code, err = commands[name](ctx, stdout, stderr)
	}
	if err != nil {
		_, _ = fmt.Fprintf(stderr, "%s: %s\n", program, strings.Join(strings.Fields(err.Error()), " "))
	}
	return code
}

// untilSignal cancels the context of a command on SIGINT or SIGTERM. run and stop handle signals themselves.
func untilSignal(c command) command {
	return func(ctx context.Context, stdout, stderr io.Writer) (int, error) {
		ctx, stop := service.UntilSignal(ctx)
		defer stop()
		return c(ctx, stdout, stderr)
	}
}
