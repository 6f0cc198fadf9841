package e2e

import (
	"os/exec"
	"slices"
	"testing"
	"time"

	"github.com/proctreeexporter/proctree_exporter/internal/dev/stage"
)

// BenchmarkRun compares run --stop with a command that leaves nothing, and --version, which only starts the program.
// The two take turns, so that a busy machine slows both.
func BenchmarkRun(b *testing.B) {
	const target = 2.2
	exporter, command := stage.Exporter(b), stage.Tool(b, "true")
	var version, run []time.Duration
	measure := func(into *[]time.Duration, args ...string) {
		began := time.Now()
		stage.Must(b, exec.Command(exporter, args...).Run())
		*into = append(*into, time.Since(began))
	}
	for b.Loop() {
		measure(&version, "--version")
		measure(&run, "run", "--stop", "--", command)
	}
	median := func(times []time.Duration) float64 {
		return slices.Sorted(slices.Values(times))[len(times)/2].Seconds() * 1000
	}
	b.ReportMetric(median(version), "version-ms")
	b.ReportMetric(median(run), "run-ms")
	ratio := median(run) / median(version)
	if b.ReportMetric(ratio, "ratio"); ratio > target {
		b.Errorf("run takes %.2f ms, which is %.2f times as long as --version; the target is %v", median(run), ratio, target)
	}
}
