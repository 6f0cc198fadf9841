// Command proctree_exporter is a Prometheus exporter for process-tree health.
package main

import (
	"context"
	_ "embed"
	"io"
	"os"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/prometheus/common/version"

	"github.com/proctreeexporter/proctree_exporter/internal/cli"
	"github.com/proctreeexporter/proctree_exporter/internal/host/service"
)

//go:embed VERSION
var release string

// No other goroutine may run on the main thread. Linux gives a signal to that thread even while the thread is blocked on a
// dead file system, and the signal is then never handled.
func init() { runtime.LockOSThread() }

func main() {
	if version.Version == "" { // not stamped by make dist
		version.Version = builtVersion()
	}
	os.Exit(service.Run(func(ctx context.Context, stderr io.Writer) int {
		return cli.Run(ctx, os.Args[1:], os.Stdout, stderr)
	}))
}

// builtVersion is the tag that go install was given, or else the release that this source leads up to.
func builtVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && strings.HasPrefix(info.Main.Version, "v") && !strings.HasPrefix(info.Main.Version, "v0.0.0-") {
		return info.Main.Version[1:]
	}
	return strings.TrimSpace(release) + "-dev"
}
